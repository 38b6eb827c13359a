//! Routines that tasks step, roll back and cancel, while other threads read them for a dump.

use std::sync::Arc;

use fastrand::Rng;
use framebeat::routine::{Control, Crowd, Outbox, Routines, race, until, wait, wait_frames};
use framebeat::{Module, routine, yield_now};
use framebeat_tests::DT;

use crate::ledger::{Ledger, Witness};

/// What the routines of one store have done. Each that begins must clean up exactly once.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Tally {
    begun: u32,
    cleaned: u32,
}

impl Tally {
    pub fn assert_settled(&self) {
        assert_eq!(self.cleaned, self.begun, "a cleanup was lost");
    }
}

#[routine]
async fn errand(tally: &mut Tally, frames: u64) {
    tally.begun += 1;
    #[cleanup]
    {
        tally.cleaned += 1;
        assert!(tally.cleaned <= tally.begun, "a cleanup has run twice");
    }
    race(wait_frames(frames), wait(DT * 2)).await;
}

#[routine]
async fn foreman(tally: &mut Tally, control: &mut Control<Tally>, errands: u64) {
    let crew = control.new_owner();
    for frames in 0..errands {
        control.start_in(crew, errand(frames));
    }
    errand(1).await;
    control.cancel_owner(crew);
    until(|| tally.cleaned == tally.begun).await;
}

#[routine]
async fn walker(steps: &mut u32, stride: &u32, out: &mut Outbox<u32>, rest: u64) {
    loop {
        *steps += *stride;
        out.emit(*steps);
        wait_frames(rest).await;
    }
}

/// A store with a few routines, for a room to step.
pub fn store(random: &mut Rng) -> Routines<Tally> {
    let mut store = Routines::new();
    store.start(foreman(random.u64(..4)));
    store
}

/// Steps a store from whichever threads the task is on, and then again from a snapshot.
pub async fn roll_back(ledger: &Ledger, random: &mut Rng) {
    let (mut routines, mut tally) = (store(random), Tally::default());
    let (mut snapshot, mut again) = (routines.clone(), tally.clone());
    while !routines.is_empty() {
        ledger.count_operation();
        assert_eq!(routines.step(&mut tally, DT).panics, []);
        yield_now().await;
        assert_eq!(snapshot.step(&mut again, DT).panics, []);
        assert_eq!(tally, again, "a snapshot has played differently");
    }
    tally.assert_settled();
}

/// Steps a crowd that is large enough for other threads to help with.
pub fn step_crowd(ledger: &Ledger, random: &mut Rng) {
    let (mut steps, mut crowd) = (vec![0; 2000], Crowd::new());
    let walkers = Vec::from_iter((0..steps.len()).step_by(random.usize(100..400)));
    walkers.iter().for_each(|&index| crowd.start(index, walker(1)));
    for frame in 0..2 {
        ledger.count_operation();
        assert_eq!(crowd.step(&mut steps, &1, DT).panics, []);
        assert!(walkers.iter().all(|&index| steps[index] == frame + 2), "a routine missed a step");
    }
    assert_eq!(crowd.drain_emitted().count(), 3 * walkers.len());
}

/// Plays a routine in a task of `module`, where a cancel of the caller's group can cut it short.
pub async fn play(module: &Module<Tally>, ledger: &Arc<Ledger>, random: &mut Rng) {
    ledger.count_operation();
    let (frames, witness) = (random.u64(..3), Witness::new(ledger, false));
    let play = move |tally| witness.watch(routine::play(tally, errand(frames)));
    drop(module.spawn(play).await);
}
