//! The part of an executor that does not depend on the world's type, and its ways of driving.

use std::sync::{Arc, mpsc};
use std::time::Duration;

use crate::affinity::{PinError, pin_worker};
use crate::error::Error;
use crate::platform::{Instant, Parker, PreciseTimers, defer, nanos};
use crate::runtime::group::{RootClock, Scope};
use crate::runtime::idle::Seat;
use crate::runtime::threads::{self, Phases};
use crate::runtime::{Core, Resident, Role, Settings, ThreadContext, running};
use crate::task::Handle;

use super::deterministic;
use super::frames::OpenFrame;
use super::main_task::with_main;
use super::pacer::Pacer;
use super::{FrameReport, ShutdownReport};

pub(super) type FrameHook = Box<dyn FnMut(&FrameReport)>;

/// The settings that only the frame thread needs.
#[derive(Clone, Copy, Debug)]
pub(super) struct Timing {
    pub(super) frame_rate: f64,
    pub(super) fixed_step: Duration,
    pub(super) max_delta: Duration,
    pub(super) spare_budget: Duration,
    pub(super) shutdown_grace: Duration,
    /// In frames.
    pub(super) profile_window: usize,
}

impl Timing {
    /// Rounded up, so that a whole number of periods leaves no sliver for one more frame.
    pub(super) fn period(&self) -> Duration {
        Duration::from_nanos((1e9 / self.frame_rate).ceil() as u64)
    }
}

pub(super) struct Engine {
    pub(super) handle: Handle,
    pub(super) thread: Resident,
    pub(super) timing: Timing,
    pub(super) phases: Phases,
    /// The frame that the host has begun, if it runs the phases itself.
    pub(super) hosted: Option<OpenFrame>,
    pub(super) on_frame: Option<FrameHook>,
    pub(super) shutdown: Option<ShutdownReport>,
    pub(super) worker_pins: Vec<Result<usize, PinError>>,
}

/// # Panics
///
/// If this thread is polling a task, since the task would hold up everything behind it.
#[track_caller]
pub(super) fn refuse_in_task(what: &str) {
    assert!(
        running(|thread| thread.is_none_or(|thread| thread.is_for_blocking())),
        "`{what}` was called inside a task, where it would block the executor's thread; \
         use `.await` there, or drive the executor from the host's loop"
    );
}

impl Engine {
    /// Returns the workers' parkers too, for [`Self::start_workers`].
    pub(super) fn new(
        workers: usize,
        settings: Settings,
        timing: Timing,
        on_frame: Option<FrameHook>,
    ) -> (Self, Vec<Parker>) {
        let mut parkers: Vec<_> = (0..=workers).map(|_| Parker::default()).collect();
        let new_seat = if settings.io_driver.is_some() { Seat::for_io } else { Seat::new };
        let seat = |(index, parker): (usize, &Parker)| {
            new_seat(format!("framebeat-{index}"), parker.unparker())
        };
        let (core, key) = Core::new(settings, parkers.iter().enumerate().map(seat).collect());
        let (seat, parker) = (core.idle.seats()[Core::FRAME_THREAD].clone(), parkers.remove(0));
        let step = nanos(timing.fixed_step);
        let clocks =
            [RootClock { step, is_exact: core.settings.exact_time, ..RootClock::default() }; 2];
        core.groups.agenda().set_now(clocks);
        core.roster.amend(|beat| beat.clocks = clocks);
        let handle = Handle { scope: Scope::root(&core) };
        let thread = Resident::new(ThreadContext::new(core, Role::FrameThread(key), seat, parker));
        threads::return_to_host(thread.context());
        let phases = Phases::default();
        (
            Self {
                handle,
                thread,
                timing,
                phases,
                hosted: None,
                on_frame,
                shutdown: None,
                worker_pins: Vec::new(),
            },
            parkers,
        )
    }

    pub(super) fn start_workers(&mut self, parkers: Vec<Parker>, pin: bool) -> Result<(), Error> {
        let core = &self.thread.context().core;
        for (index, parker) in (1..).zip(parkers) {
            let (report, outcome) = pin.then(mpsc::channel).unzip();
            let work = move |thread: &_| {
                if let Some(report) = report {
                    let _ = report.send(pin_worker(index));
                }
                threads::work(thread, index);
            };
            threads::start_thread(
                core,
                Role::Worker(index),
                (&core.idle.seats()[index], parker),
                work,
            )
            .inspect_err(|_| {
                core.idle.seats()[index..].iter().for_each(|seat| seat.mark_exited())
            })?;
            self.worker_pins.extend(outcome.and_then(|outcome| outcome.recv().ok()));
        }
        Ok(())
    }

    pub(super) fn core(&self) -> &Arc<Core> {
        &self.thread.context().core
    }

    /// Runs `body` in the frame thread's scheduling context.
    pub(super) fn enter<R>(&mut self, body: impl FnOnce(&mut Self) -> R) -> R {
        let thread = self.thread.context().clone();
        thread.core.idle.sleepers().unwatch();
        thread.seat.set_present(true);
        let _leave = defer(|| {
            threads::settle(&thread);
            thread.seat.set_present(false);
            threads::return_to_host(&thread);
        });
        thread.run(|| body(self))
    }

    /// Takes over a frame rate that has been asked for, and returns whether there was one.
    pub(super) fn update_frame_rate(&mut self) -> bool {
        let asked = self.core().requests.take_frame_rate();
        asked.map(|hz| self.timing.frame_rate = hz).is_some()
    }

    pub(super) fn advance(&mut self, total: Duration) -> FrameReport {
        let (mut sum, mut left) = (FrameReport::default(), total);
        while !left.is_zero() && self.shutdown.is_none() {
            self.update_frame_rate();
            let dt = self.timing.period().min(self.timing.max_delta).min(left);
            sum.add(self.tick(dt, None));
            left -= dt;
        }
        sum
    }

    pub(super) fn pump(&mut self) {
        let thread = self.thread.context();
        threads::start(&thread.core);
        thread.core.timers.fire_due(&thread.core);
        deterministic::spend(thread, self.timing.spare_budget, threads::ready_count(thread));
    }

    pub(super) fn next_wake(&self) -> Option<Instant> {
        // In this order, so that a timer that is just being fired is seen as one or the other.
        let core = self.core();
        let timer = core.timers.next_deadline(core).filter(|_| !core.wall.is_virtual());
        threads::has_ready_work(self.thread.context()).then(Instant::now).or(timer)
    }

    /// `None` after shutdown.
    pub(super) fn block_on<F: Future>(&mut self, future: F) -> Option<F::Output> {
        if self.shutdown.is_some() {
            return None;
        }
        let thread = self.thread.context();
        threads::start(&thread.core);
        with_main(thread, future, &mut |is_done| {
            let run_until = if thread.picker.is_seeded() {
                deterministic::run_until
            } else {
                threads::run_until
            };
            run_until(thread, is_done);
        })
    }

    pub(super) fn run<F: Future>(&mut self, main: F) -> Option<F::Output> {
        if self.shutdown.is_some() {
            return None;
        }
        let thread = self.thread.context().clone();
        let is_ending = || thread.core.gate.is_ending();
        let mut grace_end = None;
        let output = with_main(&thread, main, &mut |is_done| {
            self.pace(&|| is_done() || is_ending(), &mut |_| {});
            if is_ending() {
                grace_end = Some(self.give_grace(self.timing.shutdown_grace));
            }
        });
        if let Some(grace_end) = grace_end {
            self.tear_down(grace_end);
        }
        output
    }

    /// Runs frames at the frame rate until `is_over`.
    pub(super) fn pace(
        &mut self,
        is_over: &dyn Fn() -> bool,
        on_report: &mut dyn FnMut(FrameReport),
    ) {
        let _precise = PreciseTimers::request();
        self.update_frame_rate();
        let mut pacer = Pacer::new(self.timing.frame_rate, self.core().wall.read());
        while !is_over() {
            let start = pacer.start_frame(self.core().wall.read());
            if self.thread.context().picker.is_seeded() {
                on_report(self.tick(self.timing.period(), None));
            } else {
                on_report(self.tick(start.dt, Some(&start)));
            }
            // The wait ends early for a new rate, which may bring the next frame much nearer.
            loop {
                pacer.set_frame_rate(self.timing.frame_rate, self.core().wall.read());
                let requests = &self.core().requests;
                self.await_frame(&mut pacer, &|| is_over() || requests.has_frame_rate());
                if !self.update_frame_rate() {
                    break;
                }
            }
        }
    }

    fn await_frame(&self, pacer: &mut Pacer, is_over: &dyn Fn() -> bool) {
        let (thread, due) = (self.thread.context(), pacer.next_due());
        if thread.picker.is_seeded() {
            while !is_over() && thread.parker.park_until(due) {}
            return;
        }
        let cut_short = self.phases.give_up_at().filter(|&end| end < due);
        // A paused game has no use for a precise frame, and should not spin for one.
        let is_paused = thread.core.gate.is_paused();
        let wake_at = cut_short.unwrap_or(if is_paused { due } else { pacer.wake_at() });
        if threads::fill_gap(thread, wake_at, is_over) {
            pacer.note_oversleep(thread.core.wall.read() - wake_at);
        }
        while thread.core.wall.read() < due && !is_over() {
            thread.core.wall.spin();
        }
    }
}
