//! A machine of any size on a virtual clock. Its threads ask the real policy what to do.
//!
//! It has one queue of steps and one of slices, and a wake-up of fixed length. It leaves out
//! stealing, caches and the operating system.

use std::collections::{BTreeSet, VecDeque};

use fastrand::Rng;

use crate::phase::Phase;
use crate::runtime::admission::{
    Admission, Demand, Estimate, Forecaster, Line, Outlook, Permit, Prediction, Rest, StageIndex,
};

use super::{MS, US};

pub(super) const PERIOD: u64 = 16_666_667;
pub(super) const FRAMES: usize = 200;
/// Frames that are not measured, in which the policy learns.
const WARM_UP: usize = 10;
/// Each frame has a millisecond of steps for every thread.
const STEP: u64 = 100 * US;
const STEPS_PER_THREAD: usize = (MS / STEP) as usize;
const TASKS_PER_THREAD: usize = 2;
const WAKE_UP: u64 = 60 * US;
const FRAME_THREAD: usize = 0;

pub(super) type Lengths = fn(&mut Rng) -> u64;

#[derive(Clone, Copy)]
pub(super) struct Scenario {
    pub(super) name: &'static str,
    /// The lengths of the slices of each kind of background task.
    pub(super) kinds: &'static [Lengths],
    /// Under `tick`: the times between frames. The frame thread then runs no slices.
    pub(super) host: Option<Lengths>,
}

#[derive(Debug, Default)]
pub(super) struct Outcome {
    /// For each frame, from when it was due to the end of its last step.
    pub(super) latencies: Vec<u64>,
    /// The time spent in slices.
    pub(super) background: u64,
    /// How long the measured frames took in all.
    pub(super) duration: u64,
    pub(super) slices_by_task: Vec<usize>,
    /// The most threads that were in a slice as a frame began.
    pub(super) most_caught: usize,
}

#[derive(Clone, Copy)]
struct Slice {
    task: usize,
    deferred_in: Option<usize>,
}

#[derive(Clone, Copy)]
enum Doing {
    Nothing,
    Step,
    Slice { task: usize, length: u64, permit: Option<Permit> },
}

pub(super) struct Machine {
    scenario: Scenario,
    is_protected: bool,
    rng: Rng,
    now: u64,
    /// Each thread's activity, and when it next acts.
    threads: Vec<(Doing, u64)>,
    agenda: BTreeSet<(u64, usize)>,

    frame: usize,
    /// When the current frame was due, or between frames the next.
    due: u64,
    /// During a frame: when it began, and when the next is due.
    in_frame: Option<(u64, u64)>,
    gap: u64,
    steps_queued: usize,
    steps_unfinished: usize,
    slices: VecDeque<Slice>,

    forecaster: Forecaster,
    outlook: Outlook,
    estimates: Vec<Option<Estimate>>,
    oversized: Line<(), usize>,
    outcome: Outcome,
}

impl Machine {
    /// Without protection, steps still go before slices, as in any pool with priorities.
    pub(super) fn run(scenario: Scenario, threads: usize, is_protected: bool) -> Outcome {
        let tasks = if scenario.kinds.is_empty() { 0 } else { TASKS_PER_THREAD * threads };
        let mut machine = Self {
            scenario,
            is_protected,
            rng: Rng::with_seed(1),
            now: 0,
            threads: vec![(Doing::Nothing, 0); threads],
            agenda: (0..threads).map(|thread| (0, thread)).collect(),
            frame: 0,
            due: 0,
            in_frame: None,
            gap: 0,
            steps_queued: 0,
            steps_unfinished: 0,
            slices: (0..tasks).map(|task| Slice { task, deferred_in: None }).collect(),
            forecaster: Forecaster::default(),
            outlook: Outlook::default(),
            estimates: vec![None; scenario.kinds.len()],
            oversized: Line::default(),
            outcome: Outcome { slices_by_task: vec![0; tasks], ..Outcome::default() },
        };
        while machine.outcome.latencies.len() < FRAMES {
            let thread;
            (machine.now, thread) = machine.agenda.pop_first().expect("no thread leaves");
            machine.finish(thread);
            let (doing, until) = machine.choose(thread);
            machine.threads[thread] = (doing, until);
            machine.agenda.insert((until, thread));
        }
        machine.outcome
    }

    fn finish(&mut self, thread: usize) {
        match std::mem::replace(&mut self.threads[thread].0, Doing::Nothing) {
            Doing::Nothing => {}
            Doing::Step => {
                self.steps_unfinished -= 1;
                if self.steps_unfinished == 0 {
                    self.end_frame(thread);
                }
            }
            Doing::Slice { task, length, permit } => {
                let estimate = &mut self.estimates[task % self.scenario.kinds.len()];
                *estimate = Some(estimate.map_or(Estimate::first(self.now, length, 0), |old| {
                    old.updated(self.now, length)
                }));
                permit.into_iter().for_each(|permit| self.oversized.end(permit, self.now));
                self.slices.push_back(Slice { task, deferred_in: None });
                if self.frame > WARM_UP {
                    self.outcome.background += length;
                    self.outcome.slices_by_task[task] += 1;
                }
            }
        }
    }

    fn choose(&mut self, thread: usize) -> (Doing, u64) {
        if thread == FRAME_THREAD && self.in_frame.is_none() && self.now >= self.due {
            self.begin_frame();
        }
        if self.steps_queued > 0 {
            self.steps_queued -= 1;
            (Doing::Step, self.now + STEP)
        } else if thread != FRAME_THREAD {
            self.start_slice(thread, self.outlook).unwrap_or_else(|| {
                let alarms = [Some(self.outlook.expires_at), self.oversized.due_at()];
                let alarm = alarms.into_iter().flatten().filter(|&alarm| alarm > self.now).min();
                (Doing::Nothing, alarm.unwrap_or(u64::MAX))
            })
        } else if self.in_frame.is_some() {
            (Doing::Nothing, u64::MAX)
        } else {
            let outlook = Outlook::of_gap(self.due, self.gap);
            let slice = self.scenario.host.is_none().then(|| self.start_slice(thread, outlook));
            slice.flatten().unwrap_or((Doing::Nothing, self.due))
        }
    }

    fn start_slice(&mut self, thread: usize, outlook: Outlook) -> Option<(Doing, u64)> {
        let (now, is_worker) = (self.now, thread != FRAME_THREAD);
        let (task, permit) = loop {
            if is_worker && let Some((task, permit)) = self.oversized.next(now) {
                break (task, Some(permit));
            }
            let mut slice = self.slices.pop_front()?;
            let frames_deferred = self.frame - *slice.deferred_in.get_or_insert(self.frame);
            let estimate = self.estimates[slice.task % self.scenario.kinds.len()];
            let prediction = estimate.map_or(Prediction::UNKNOWN, Estimate::prediction);
            match outlook.admit(now, prediction, frames_deferred as u8) {
                _ if !self.is_protected => break (slice.task, None),
                Admission::Run => break (slice.task, None),
                Admission::Oversized => self.oversized.join((), slice.task),
                Admission::Defer => {
                    self.slices.push_front(slice);
                    return None;
                }
            }
        };
        let length = self.scenario.kinds[task % self.scenario.kinds.len()](&mut self.rng);
        Some((Doing::Slice { task, length, permit }, now + length))
    }

    fn begin_frame(&mut self) {
        let next_due = match self.scenario.host {
            Some(interval) => self.due + interval(&mut self.rng),
            None => (self.now / PERIOD + 1) * PERIOD,
        };
        self.frame += 1;
        self.in_frame = Some((self.now, next_due));
        self.steps_queued = STEPS_PER_THREAD * self.threads.len();
        self.steps_unfinished = self.steps_queued;
        if self.frame > WARM_UP {
            let caught = self.threads.iter().filter(|it| matches!(it.0, Doing::Slice { .. }));
            self.outcome.most_caught = self.outcome.most_caught.max(caught.count());
        }
        let are_up = self.outlook.rest(self.now) == Rest::Spin;
        for worker in 1..self.threads.len() {
            self.wake(worker, if are_up { 0 } else { WAKE_UP });
        }
        let known = self.scenario.host.is_none().then_some((next_due, PERIOD));
        self.forecaster.begin_frame(self.now, known);
        self.outlook = self.forecaster.outlook(self.now, StageIndex::of(Phase::Update).next());
    }

    fn end_frame(&mut self, thread: usize) {
        let (start, next_due) = self.in_frame.take().expect("steps belong to a frame");
        let update = StageIndex::of(Phase::Update);
        self.forecaster.note(update, start, self.now, Demand::AtStart);
        self.outlook = self.forecaster.outlook(self.now, update.next());
        if self.frame > WARM_UP {
            self.outcome.latencies.push(self.now - self.due);
            self.outcome.duration += next_due - self.due;
        }
        (self.due, self.gap) = (next_due, next_due.saturating_sub(self.now));
        if thread != FRAME_THREAD {
            self.wake(FRAME_THREAD, 0);
        }
    }

    fn wake(&mut self, thread: usize, delay: u64) {
        if let (Doing::Nothing, alarm) = &mut self.threads[thread] {
            self.agenda.remove(&(*alarm, thread));
            *alarm = (self.now + delay).min(*alarm);
            self.agenda.insert((*alarm, thread));
        }
    }
}
