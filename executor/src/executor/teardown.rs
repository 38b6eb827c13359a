//! The end of a shutdown: dropping every task, running the last calls, and stopping the threads.

use std::sync::Arc;
use std::time::Duration;

use crate::module::{StateId, remove_state};
use crate::platform::Instant;
use crate::runtime::ThreadContext;
use crate::runtime::idle::Seat;
use crate::runtime::observe::Running;
use crate::runtime::task::TaskRef;
use crate::runtime::threads::{self, ModuleEntry, guarded};

/// The least time that a poll in progress gets before it counts as stuck.
const POLL_ALLOWANCE: Duration = Duration::from_millis(250);
/// The further time for a thread that is in no poll: it may just not have been scheduled.
const EXIT_ALLOWANCE: Duration = Duration::from_secs(1);
/// Exiting threads unpark the frame thread, but a task that ends elsewhere does not.
const RECHECK: Duration = Duration::from_micros(500);

struct Teardown<'a> {
    thread: &'a ThreadContext,
    grace_end: Instant,
    /// Every task that had joined a scope.
    tasks: Vec<TaskRef>,
    /// The blocking threads that are yet to be waited for, once their pool has closed.
    blocking: Vec<Arc<Seat>>,
    stuck: Vec<String>,
}

/// Runs module calls and blocking closures until `grace_end`. Returns what still holds a thread.
pub(super) fn tear_down(thread: &ThreadContext, grace_end: Instant) -> Vec<String> {
    let core = &thread.core;
    let tasks = threads::close(core, Instant::now() < grace_end);
    let mut teardown =
        Teardown { thread, grace_end, tasks, blocking: Vec::new(), stuck: Vec::new() };
    if !core.gate.takes_last_calls() {
        teardown.refuse_calls();
    }
    teardown.drop_tasks();
    let mailboxes = core.modules.mailboxes();
    teardown.stop_modules();
    teardown.refuse_calls();
    teardown.await_blocking_threads();

    core.queues.close();
    teardown.drain_until(|_| core.queues.frame_mailbox().try_close());
    let listed = core.roster.close();
    guarded(core, "a waker", || drop(listed));
    for guest in core.groups.agenda().close() {
        guarded(core, "a waker", || guest.wake());
    }
    core.timers.stop(core);
    // What is still queued waits behind a poll that has been left behind.
    mailboxes.iter().for_each(|mailbox| mailbox.visit(|task| core.losses.note(task)));
    teardown.stuck
}

impl Teardown<'_> {
    fn drop_tasks(&mut self) {
        let core = &self.thread.core;
        core.idle.worker_seats().iter().for_each(|seat| seat.dismiss());
        self.drain();
        // The allowances of the polls that are running now begin together, with this first look.
        let seats = core.idle.worker_seats().iter().cloned().chain(core.blocking.seats());
        seats.for_each(|seat| _ = Running::on(core, &seat));

        let (deadline, mut ended) = (self.grace_end.max(Instant::now() + POLL_ALLOWANCE), 0);
        self.drain_until(|teardown| {
            ended += teardown.tasks[ended..].iter().take_while(|task| task.has_ended()).count();
            ended == teardown.tasks.len() || Instant::now() >= deadline
        });
        for seat in core.idle.worker_seats() {
            let holder = self.await_exit(seat);
            self.stuck.extend(holder);
        }
        self.await_calls();
        self.await_blocking_threads();
    }

    /// The newest stops first, so that its state's destructor can still call an older one.
    fn stop_modules(&mut self) {
        let core = &self.thread.core;
        for module in core.modules.close().into_iter().rev() {
            match module {
                ModuleEntry::Thread(mailbox) => {
                    let (seat, name) = (mailbox.seat(), mailbox.seat().name());
                    seat.dismiss();
                    let holder = self.await_exit(seat);
                    // A call has no name of its own.
                    let on_module = |holder| {
                        if holder == name { holder } else { format!("{holder} on module {name}") }
                    };
                    self.stuck.extend(holder.map(on_module));
                }
                ModuleEntry::FrameThread { state, name } => {
                    guarded(core, &name, || drop(remove_state(StateId(state))));
                }
            }
            self.await_calls();
        }
    }

    fn await_calls(&mut self) {
        let core = &self.thread.core;
        self.drain_until(|_| !core.gate.takes_last_calls() || !core.status.has_calls());
    }

    /// From now on, a call that has not started is dropped.
    fn refuse_calls(&mut self) {
        self.thread.core.gate.refuse_calls();
        self.blocking.extend(self.thread.core.blocking.close());
    }

    fn await_blocking_threads(&mut self) {
        while let Some(seat) = self.blocking.pop() {
            let holder = self.await_exit(&seat);
            self.stuck.extend(holder);
        }
    }

    /// Runs everything that is queued, which is destructors and the last calls.
    fn drain(&mut self) {
        // One at a time, since calls may go on making calls.
        while self.thread.core.gate.takes_last_calls() {
            if Instant::now() >= self.grace_end {
                self.refuse_calls();
            } else if threads::spend(self.thread, Duration::ZERO, 1) == 0 {
                return;
            }
        }
        threads::spend(self.thread, Duration::ZERO, usize::MAX);
    }

    fn drain_until(&mut self, mut is_over: impl FnMut(&Self) -> bool) {
        loop {
            self.drain();
            if is_over(self) {
                return;
            }
            self.thread.parker.park_until(Instant::now() + RECHECK);
        }
    }

    /// Waits for a dismissed thread to end, for as long as it gets from one poll or destructor to the
    /// next. If it does not, returns the name of what holds it.
    fn await_exit(&mut self, seat: &Seat) -> Option<String> {
        let core = &self.thread.core;
        let (mut running, mut last_seen) = (None, Instant::now());
        self.drain_until(|teardown| {
            // A module that was kept open by a spawn that then failed has not heard of that.
            seat.unpark();
            let now = Instant::now();
            running = Running::on(core, seat);
            let give_up_at = match running {
                Some(running) => {
                    last_seen = now;
                    teardown.grace_end.max(core.wall.instant(running.first_seen) + POLL_ALLOWANCE)
                }
                None => teardown.grace_end.max(last_seen + POLL_ALLOWANCE) + EXIT_ALLOWANCE,
            };
            seat.has_exited() || now >= give_up_at
        });
        if seat.has_exited() {
            seat.join();
            return None;
        }
        let label = running.and_then(|running| {
            let task = self.tasks.iter().find(|task| task.id() == running.task);
            task.map(|task| task.label()).or(running.site.map(ToString::to_string))
        });
        Some(label.unwrap_or_else(|| seat.name().to_owned()))
    }
}
