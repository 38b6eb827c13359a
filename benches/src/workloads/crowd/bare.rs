//! The cost of a step itself, on one thread.

use std::time::Instant;

use framebeat::routine;
use framebeat::routine::{Crowd, next_frame};

use super::rules::DT;
use super::{SERIAL, Size, UNIT, time_frames};
use crate::harness::{Row, Target};

const SIZE: Size = Size { count: 10_000, awake_one_in: 1 };

pub fn row() -> Row {
    Row::new("crowd/bare")
        .metric(UNIT, [Target::Within(SERIAL, 3.0)])
        .subject("routines", |length| {
            let (nanos, counts) = as_routines(length);
            assert!(counts == as_enums(length).1, "it differs from the enum");
            [nanos]
        })
        .peer("enum", |length| [as_enums(length).0])
}

fn top(index: usize) -> u32 {
    10 + index as u32 % 13
}

#[routine]
async fn counter(count: &mut u32, top: u32) {
    loop {
        while *count < top {
            next_frame().await;
            *count += 1;
        }
        while *count > 0 {
            next_frame().await;
            *count -= 1;
        }
    }
}

fn as_routines(length: usize) -> (f64, Vec<u32>) {
    let (mut counts, mut crowd) = (vec![0; SIZE.count], Crowd::<u32, ()>::new());
    (0..SIZE.count).for_each(|index| crowd.start(index, counter(top(index))));
    let nanos = time_frames(SIZE, length, || {
        let start = Instant::now();
        crowd.step(&mut counts, &(), DT);
        start.elapsed()
    });
    (nanos, counts)
}

enum Counter {
    Up { top: u32 },
    Down { top: u32 },
}

fn as_enums(length: usize) -> (f64, Vec<u32>) {
    let mut world = hecs::World::new();
    world.extend((0..SIZE.count).map(|index| (0_u32, Counter::Up { top: top(index) })));
    let nanos = time_frames(SIZE, length, || {
        let start = Instant::now();
        for (count, counter) in world.query_mut::<(&mut u32, &mut Counter)>() {
            match *counter {
                Counter::Up { top } => {
                    *count += 1;
                    if *count >= top {
                        *counter = Counter::Down { top };
                    }
                }
                Counter::Down { top } => {
                    *count -= 1;
                    if *count == 0 {
                        *counter = Counter::Up { top };
                    }
                }
            }
        }
        start.elapsed()
    });
    (nanos, world.query_mut::<&u32>().into_iter().copied().collect())
}
