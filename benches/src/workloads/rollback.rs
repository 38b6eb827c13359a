//! One frame of rollback for 10,000 guards that walk, shoot and turn: a restore, and then 9 steps,
//! each with a snapshot. The world is copied too.

use std::time::{Duration, Instant};

use framebeat::routine;
use framebeat::routine::{Routines, next_frame};

use crate::harness::{Rival, Row, Target, allocator};

const COUNT: u32 = 10_000;
const DEPTH: usize = 9;
const SHOTS: u32 = 3;
const DT: Duration = Duration::from_nanos(16_666_667);

pub fn rows() -> Vec<Row> {
    let row = Row::new("rollback")
        .metric("ms", [Target::Within(Rival::Peer("enum"), 4.0)])
        .metric("allocations", [Target::AtMost(0.0)])
        .subject("routines", |length| {
            let (figures, world) = as_routines(length);
            assert!(world == as_enums(length).1, "it differs from the enum");
            figures
        })
        .peer("enum", |length| as_enums(length).0);
    vec![row]
}

#[derive(Clone, PartialEq)]
struct World {
    places: Vec<f32>,
    shots: u64,
}

impl World {
    fn copy_from(&mut self, source: &Self) {
        self.places.clone_from(&source.places);
        self.shots = source.shots;
    }
}

fn measure<M: Clone>(
    length: usize,
    minds: M,
    step: impl Fn(&mut M, &mut World),
) -> ([f64; 2], World) {
    let mut game = (minds, World { places: vec![0.0; COUNT as usize], shots: 0 });
    let mut history = vec![game.clone(); DEPTH];
    let copy = |to: &mut (M, World), from: &(M, World)| {
        to.0.clone_from(&from.0);
        to.1.copy_from(&from.1);
    };
    let mut frame = || {
        copy(&mut game, &history[0]);
        for snapshot in &mut history {
            step(&mut game.0, &mut game.1);
            copy(snapshot, &game);
        }
    };
    (0..30).for_each(|_| frame());
    allocator::start_counting();
    let (start, frames) = (Instant::now(), 200 * length);
    (0..frames).for_each(|_| frame());
    let millis = start.elapsed().as_secs_f64() * 1e3 / frames as f64;
    ([millis, allocator::allocations() as f64], game.1)
}

fn beat(id: u32) -> u32 {
    10 + id % 13
}

#[routine]
async fn guard(w: &mut World, id: u32) {
    let mut speed = 1.0;
    loop {
        walk(id, speed).await;
        for _ in 0..SHOTS {
            next_frame().await;
            w.shots += 1;
        }
        speed = -speed;
    }
}

#[routine]
async fn walk(w: &mut World, id: u32, speed: f32) {
    for _ in 0..beat(id) {
        next_frame().await;
        w.places[id as usize] += speed;
    }
}

fn as_routines(length: usize) -> ([f64; 2], World) {
    let mut routines = Routines::new();
    (0..COUNT).for_each(|id| _ = routines.start(guard(id)));
    measure(length, routines, |routines, world| _ = routines.step(world, DT))
}

#[derive(Clone, Copy)]
struct Guard {
    id: u32,
    speed: f32,
    duty: Duty,
}

#[derive(Clone, Copy)]
enum Duty {
    Walking { left: u32 },
    Shooting { left: u32 },
}

fn as_enums(length: usize) -> ([f64; 2], World) {
    let guard = |id| Guard { id, speed: 1.0, duty: Duty::Walking { left: beat(id) } };
    measure(length, Vec::from_iter((0..COUNT).map(guard)), |guards, world| {
        for Guard { id, speed, duty } in guards {
            match duty {
                Duty::Walking { left } => {
                    world.places[*id as usize] += *speed;
                    *left -= 1;
                    if *left == 0 {
                        *duty = Duty::Shooting { left: SHOTS };
                    }
                }
                Duty::Shooting { left } => {
                    world.shots += 1;
                    *left -= 1;
                    if *left == 0 {
                        (*speed, *duty) = (-*speed, Duty::Walking { left: beat(*id) });
                    }
                }
            }
        }
    })
}
