//! A loop whose items differ widely in cost, so that equal shares would leave a thread idle.
//!
//! In `ramp` the cost grows with the index. In `cluster` 2% of the items, all neighbours, hold nine
//! tenths of the work.

use std::hint::black_box;

use framebeat::parallel;

use crate::harness::{Row, Target};
use crate::runtimes::splitters::{Chili, Pace, Rayon, Serial, Splitter};
use crate::runtimes::{BevyTasks, Framebeat};

const ITEMS: usize = 4096;
const GRAIN: usize = 4;

/// How many steps the item with an index takes.
type Cost = fn(usize) -> usize;

pub fn rows() -> Vec<Row> {
    vec![
        row("uneven/ramp", |index| index / 8),
        row("uneven/cluster", |index| if (600..682).contains(&index) { 11_000 } else { 25 }),
    ]
}

fn row(name: &str, cost: Cost) -> Row {
    Row::new(name)
        .metric("µs", [Target::LEVEL_WITH_BEST])
        .subject(Framebeat::NAME, move |length| {
            time::<Framebeat>(length, cost, |items| {
                parallel::for_each_mut(items, |index, item| *item = work(index, cost));
            })
        })
        .peer(Serial::NAME, move |length| in_parts::<Serial>(length, cost))
        .peer(Rayon::NAME, move |length| in_parts::<Rayon>(length, cost))
        .peer(Chili::NAME, move |length| in_parts::<Chili>(length, cost))
        .peer(BevyTasks::NAME, move |length| in_parts::<BevyTasks>(length, cost))
}

/// A chain in which each step needs the one before. It never gives zero.
#[inline(never)]
fn work(index: usize, cost: Cost) -> u64 {
    (0..cost(index))
        .fold(index as u64 + 1, |state, _| (state ^ (state >> 29)).wrapping_mul(0x9e37_79b9))
}

fn in_parts<S: Splitter>(length: usize, cost: Cost) -> [f64; 1] {
    time::<S>(length, cost, |items| {
        S::for_parts(items, GRAIN, |offset, part| {
            (offset..).zip(part).for_each(|(index, item)| *item = work(index, cost));
        });
    })
}

fn time<S: Splitter>(length: usize, cost: Cost, job: impl Fn(&mut [u64]) + Sync) -> [f64; 1] {
    let mut items = vec![0; ITEMS];
    let time = S::time(Pace::Hot, 30 * length, || job(black_box(&mut items)));
    assert!(items.into_iter().eq((0..ITEMS).map(|index| work(index, cost))), "an item was missed");
    time
}
