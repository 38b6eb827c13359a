//! Threads take one lock in turn, for a section of a few instructions, with a little work between.
//!
//! The figure is the wall time for each entry. With one thread there is no work between, so it is
//! the cost of taking and freeing the lock. The row of 32 threads has more threads than cores.

use std::hint::black_box;
use std::sync::{Barrier, Mutex};
use std::thread;
use std::time::Instant;

use framebeat::sync::blocking::{CriticalSection, SpinLock};

use crate::harness::Row;
use crate::harness::stats::nanos_each;

const ENTRIES: usize = 1_600_000;

pub fn rows() -> Vec<Row> {
    vec![row("locks/uncontended", 1), row("locks/2-threads", 2), row("locks/32-threads", 32)]
}

fn row(name: &str, threads: usize) -> Row {
    Row::new(name)
        .metric("ns/entry", [])
        .subject("SpinLock", move |length| {
            let lock = SpinLock::new(0);
            time(length, threads, || count(&mut lock.lock()))
        })
        .subject("CriticalSection", move |length| {
            let lock = CriticalSection::new(0);
            time(length, threads, || count(&mut lock.lock()))
        })
        .peer("std", move |length| {
            let lock = Mutex::new(0);
            time(length, threads, || count(&mut lock.lock().expect("no holder panics")))
        })
        .peer("parking_lot", move |length| {
            let lock = parking_lot::Mutex::new(0);
            time(length, threads, || count(&mut lock.lock()))
        })
}

#[inline]
fn count(entries: &mut usize) -> usize {
    *entries = black_box(*entries) + 1;
    *entries
}

fn time(length: usize, threads: usize, enter: impl Fn() -> usize + Sync) -> [f64; 1] {
    let (entries, between) = (ENTRIES * length, if threads == 1 { 0 } else { 32 });
    let ready = Barrier::new(threads);
    let work = || {
        ready.wait();
        let start = Instant::now();
        for _ in 0..entries / threads {
            enter();
            (0..between).for_each(|step| _ = black_box(step));
        }
        start
    };
    let first_start = thread::scope(|scope| {
        let all: Vec<_> = (0..threads).map(|_| scope.spawn(work)).collect();
        all.into_iter().map(|thread| thread.join().expect("no thread panics")).min()
    });
    let took = first_start.expect("there is a thread").elapsed();
    assert_eq!(enter(), entries + 1, "an entry was lost");
    [nanos_each(took, entries)]
}
