//! A warm rollback allocates nothing. The allocator counts the whole process, so this is one test.

use std::alloc::System;

use framebeat::routine;
use framebeat::routine::{Control, Crowd, Routines, next_frame, wait};
use framebeat_tests::{DT, ms};
use stats_alloc::{INSTRUMENTED_SYSTEM, Region, StatsAlloc};

#[global_allocator]
static ALLOCATOR: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

#[routine]
async fn patrol(steps: &mut u64, rest: u64) {
    loop {
        for stride in [1, 2, 3] {
            *steps += stride;
            next_frame().await;
        }
        wait(ms(rest)).await;
    }
}

#[routine]
async fn herald(_: &mut u64, control: &mut Control<u64>, name: String) {
    loop {
        control.emit(name.len());
        next_frame().await;
    }
}

#[test]
fn restoring_stepping_and_taking_snapshots_allocate_nothing_once_warm() {
    let (mut routines, mut crowd) = (Routines::new(), Crowd::<u64, ()>::new());
    let owner = routines.new_owner();
    routines.start(herald("a name on the heap".to_owned()));
    for index in 0..300 {
        routines.start_in(owner, patrol(index % 40));
        crowd.start(index as usize, patrol(index % 40));
    }
    let (mut steps, mut items) = (0, [0; 300]);
    let mut snapshot = (routines.clone(), crowd.clone());
    let mut roll_back = || {
        routines.clone_from(&snapshot.0);
        crowd.clone_from(&snapshot.1);
        for _ in 0..9 {
            routines.step(&mut steps, DT);
            crowd.step(&mut items, &(), DT);
            snapshot.0.clone_from(&routines);
            snapshot.1.clone_from(&crowd);
        }
    };
    (0..130).for_each(|_| roll_back());
    let region = Region::new(ALLOCATOR);
    (0..20).for_each(|_| roll_back());
    assert_eq!((region.change().allocations, region.change().reallocations), (0, 0));
}
