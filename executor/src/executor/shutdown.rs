//! Shutting down: the grace period, and then taking everything apart.

use std::sync::Arc;
use std::time::Duration;

use crate::error::TaskPanic;
use crate::module::{StateId, remove_state};
use crate::platform::{Instant, later};
use crate::runtime::ThreadContext;
use crate::runtime::idle::Seat;
use crate::runtime::observe::Running;
use crate::runtime::task::TaskRef;
use crate::runtime::threads::{self, ModuleEntry, guarded};

use super::ShutdownReport;
use super::engine::Engine;

/// The least time that a poll in progress gets before it counts as stuck.
const POLL_ALLOWANCE: Duration = Duration::from_millis(250);
/// The further time for a thread that is in no poll: it may just not have been scheduled.
const EXIT_ALLOWANCE: Duration = Duration::from_secs(1);
/// Exiting threads unpark the frame thread, but a task that ends elsewhere does not.
const RECHECK: Duration = Duration::from_micros(500);

/// The end of the grace period, and the panics that were reported in it.
pub(super) type GraceEnd = (Instant, Vec<TaskPanic>);

impl Engine {
    pub(super) fn shut_down(&mut self, grace: Duration) -> ShutdownReport {
        if self.shutdown.is_none() {
            self.enter(|engine| {
                let grace_end = engine.give_grace(grace);
                engine.tear_down(grace_end);
            });
        }
        self.shutdown.clone().unwrap_or_default()
    }

    /// Tells the tasks that listen, and ticks while any does.
    pub(super) fn give_grace(&mut self, grace: Duration) -> GraceEnd {
        let thread = self.thread.context().clone();
        let core = &thread.core;
        let (end, mut panics) = (later(Instant::now(), grace), Vec::new());
        threads::request_shutdown(core);
        let shown_end = if core.wall.is_virtual() { later(core.wall.shown(), grace) } else { end };
        let is_over = || core.gate.is_closed() || core.wall.shown() >= shown_end;
        if !is_over() {
            self.phases.set_give_up_at((!core.wall.is_virtual()).then_some(end));
            // A task that has just been spawned gets its chance to start listening.
            self.phases.catch_up(&thread);
            self.phases.end(&thread);
            let is_over = || is_over() || !core.status.has_listeners();
            self.pace(&is_over, &mut |report| panics.extend(report.panics));
        }
        (end, panics)
    }

    pub(super) fn tear_down(&mut self, (grace_end, mut panics): GraceEnd) {
        let thread = &**self.thread.context();
        let core = &thread.core;
        let tasks = threads::close(core);
        core.idle.worker_seats().iter().for_each(|seat| seat.dismiss());
        let blocking = core.blocking.close();
        drain(thread);

        let deadline = || grace_end.max(Instant::now() + POLL_ALLOWANCE);
        let (first_deadline, mut unfinished) = (deadline(), tasks.iter().peekable());
        drain_until(thread, || {
            while unfinished.next_if(|task| task.has_ended()).is_some() {}
            unfinished.peek().is_none() || Instant::now() >= first_deadline
        });
        let threads = core.idle.worker_seats().iter().chain(&blocking);
        let mut stuck: Vec<_> =
            threads.filter_map(|seat| await_exit(thread, seat, first_deadline, &tasks)).collect();

        for module in core.modules.close().into_iter().rev() {
            match module {
                ModuleEntry::Thread(mailbox) => {
                    let seat = mailbox.seat();
                    seat.dismiss();
                    let holder = await_exit(thread, seat, deadline(), &tasks);
                    // A call has no name of its own.
                    stuck.extend(holder.map(|holder| {
                        if holder == seat.name() {
                            holder
                        } else {
                            format!("{holder} on module {}", seat.name())
                        }
                    }));
                }
                ModuleEntry::FrameThread { state, name } => {
                    guarded(core, &name, || drop(remove_state(StateId(state))));
                }
            }
        }

        core.queues.close();
        drain_until(thread, || core.queues.frame_mailbox().try_close());
        let listed = core.roster.close();
        guarded(core, "a waker", || drop(listed));
        for guest in core.groups.agenda().close() {
            guarded(core, "a waker", || guest.wake());
        }
        core.timers.stop(core);
        core.recording.switch(false, core.wall.now());
        threads::finish(core);

        core.panics.take_into(&mut panics);
        let failure = core.status.failure();
        self.shutdown = Some(ShutdownReport { stuck, failure, panics });
    }
}

/// Runs everything that is queued. With the gate closed, that drops futures.
fn drain(thread: &ThreadContext) {
    threads::spend(thread, Duration::ZERO, usize::MAX);
}

fn drain_until(thread: &ThreadContext, mut is_over: impl FnMut() -> bool) {
    loop {
        drain(thread);
        if is_over() {
            return;
        }
        thread.parker.park_until(Instant::now() + RECHECK);
    }
}

/// Waits for a dismissed thread to end. If it does not, returns the name of what holds it.
fn await_exit(
    thread: &ThreadContext,
    seat: &Arc<Seat>,
    deadline: Instant,
    tasks: &[TaskRef],
) -> Option<String> {
    let mut running = None;
    drain_until(thread, || {
        // A module that was kept open by a spawn that then failed has not heard of that.
        seat.unpark();
        running = Running::on(&thread.core, seat);
        let allowance = if running.is_some() { Duration::ZERO } else { EXIT_ALLOWANCE };
        seat.has_exited() || Instant::now() >= deadline + allowance
    });
    if seat.has_exited() {
        seat.join();
        return None;
    }
    let label = running.and_then(|running| {
        let task = tasks.iter().find(|task| task.id() == running.task);
        task.map(|task| task.label()).or(running.site.map(ToString::to_string))
    });
    Some(label.unwrap_or_else(|| seat.name().to_owned()))
}
