//! One poll: the checks before it, and what follows when the task stays pending or ends.

use std::sync::Arc;

use crate::runtime::group::{self, Restriction};
use crate::runtime::task::{Claim, Flags, Marks, Place, Polled, TaskRef, Traits};
use crate::runtime::{ThreadContext, running};

use super::panics::guarded;
use super::route::{route_wake, wake};

/// Whether the task's own flags call for [`poll_with_care`].
#[inline(always)]
pub(super) fn needs_care(task: &TaskRef) -> bool {
    let of_pauses = Flags::HELD | Flags::RESUMED | Flags::POSTPONED;
    task.flags().any(Flags::ABORTED | Flags::OWED | Flags::WOKEN | of_pauses)
}

/// Polls the task, unless it is paused or cancelled. Returns a claim that is to be queued: its own, if it
/// was woken meanwhile.
#[inline(always)]
pub(super) fn poll(thread: &ThreadContext, claim: Claim) -> Option<Claim> {
    if needs_care(&claim) || group::is_restricted(&thread.core, &claim) {
        poll_with_care(thread, claim)
    } else {
        poll_plainly(thread, claim)
    }
}

#[inline(always)]
pub(super) fn poll_plainly(thread: &ThreadContext, claim: Claim) -> Option<Claim> {
    thread.poller.take_up(&claim);
    follow_poll(thread, claim.poll(&thread.poller))
}

#[inline(never)]
pub(super) fn poll_with_care(thread: &ThreadContext, claim: Claim) -> Option<Claim> {
    let core = &thread.core;
    thread.poller.take_up(&claim);
    let mut flags = claim.flags();
    if flags.any(Flags::WOKEN) {
        // This poll answers the wakes so far, so it must see the flags that were set before them.
        flags = claim.clear(Flags::WOKEN);
    }
    if flags.any(Flags::OWED) {
        thread.stepper.collect_owed(&claim);
    }
    let restriction = match group::restriction(core, &claim, flags) {
        Some(Restriction::Paused | Restriction::PausedInCrowd) => {
            let is_exempt = flags.any(Flags::EXEMPT) && !thread.timetable.is_turn_of(&claim);
            if is_exempt { None } else { core.groups.hold(core, &claim) }
        }
        other => other,
    };
    let polled = match restriction {
        Some(Restriction::Cancelled) => {
            if core.gate.is_closed() {
                core.losses.note(&claim);
            }
            claim.cancel(Some(&thread.poller))
        }
        Some(Restriction::Unswept) => Polled::Pending(claim),
        Some(Restriction::Paused | Restriction::PausedInCrowd) => {
            let watchers = core.groups.watchers_of(&claim);
            guarded(core, "a waker", || watchers.iter().for_each(|waker| waker.wake_by_ref()));
            Polled::Pending(claim)
        }
        None => {
            if flags.any(Flags::HELD | Flags::RESUMED | Flags::POSTPONED) {
                claim.clear(Flags::RESUMED | Flags::POSTPONED);
                let was_postponed = flags.any(Flags::POSTPONED);
                thread.poller.mark(if was_postponed {
                    Marks::RESUMED | Marks::POSTPONED
                } else {
                    Marks::RESUMED
                });
            }
            claim.poll(&thread.poller)
        }
    };
    follow_poll(thread, polled)
}

#[inline(always)]
fn follow_poll(thread: &ThreadContext, polled: Polled) -> Option<Claim> {
    match polled {
        Polled::Pending(claim) => {
            // Most tasks join their scope only now, so one that ends at once never takes its lock.
            if claim.key().is_none() {
                register(&claim);
            }
            claim.sleep(&thread.poller)
        }
        Polled::Ended(None) => None,
        Polled::Ended(Some(task)) => follow_end(thread, &task),
        Polled::Refused(claim) => {
            send_home(thread, claim);
            None
        }
    }
}

/// Returns a task that the end of this one has started, as if it had been woken during the poll.
#[inline(never)]
fn follow_end(thread: &ThreadContext, task: &TaskRef) -> Option<Claim> {
    // Recordings depend on such a task going through a queue.
    let Some(follower) = task.follower().filter(|_| !thread.core.settings.is_seeded()) else {
        tell_of_end(task);
        return None;
    };
    leave_scope(task);
    let mut next = None;
    guarded(&thread.core, "a waker", || follower.pass_on(task.id(), &mut next));
    thread.poller.clear_marks();
    next
}

#[cold]
fn send_home(thread: &ThreadContext, claim: Claim) {
    debug_assert!(false, "{} was queued for a thread that it does not allow", claim.label());
    route_wake(Some(thread), claim);
}

#[cold]
fn register(task: &TaskRef) {
    task.scope().register(task.clone());
    // Shutdown closes the gate and then looks through the scopes, so it may have missed this task.
    if task.scope().core().gate.shuts_out(task.traits()) {
        wake(task);
    }
}

/// Calls `body` with the context whose loop this thread is in, if that is of the task's executor.
#[inline(always)]
fn running_for<R>(task: &TaskRef, body: impl FnOnce(Option<&ThreadContext>) -> R) -> R {
    running(|thread| body(thread.filter(|thread| Arc::ptr_eq(&thread.core, task.scope().core()))))
}

/// Follows the drop of the future, before the task's handle is ready. Returns the task if its group or
/// its follower must be told once that is.
pub(crate) fn retire(task: &TaskRef) -> Option<TaskRef> {
    let (core, traits, flags) = (task.scope().core(), task.traits(), task.set(Flags::DONE));
    if flags.any(Flags::OWED) {
        // A task that ends on no thread of its executor was refused at its spawn, and is owed nothing.
        running_for(task, |thread| thread.map(|thread| thread.stepper.collect_owed(task)));
    }
    if flags.any(Flags::HELD | Flags::POSTPONED) {
        core.groups.forget_held(task, flags);
    }
    if traits.place() == Place::FrameThread {
        core.queues.frame_mailbox().task_ended();
    } else if let Some(mailbox) = task.module_mailbox() {
        mailbox.task_ended();
    }
    if traits.any(Traits::CALL) {
        core.status.remove_call();
    }
    if traits.any(Traits::DEADLINE) {
        core.deadlines.close(core, task);
    }
    if traits.any(Traits::GROUPED) || task.follower().is_some() {
        return Some(task.clone());
    }
    tell_of_end(task);
    None
}

/// Tells the scope and the follower. Whoever they wake expects the task's handle to be ready.
#[inline]
pub(super) fn tell_of_end(task: &TaskRef) {
    leave_scope(task);
    if let Some(follower) = task.follower() {
        guarded(task.scope().core(), "a waker", || follower.task_ended(task.id()));
    }
}

#[inline]
fn leave_scope(task: &TaskRef) {
    if let Some(key) = task.key() {
        for scope in task.scope().unregister(key) {
            guarded(scope.core(), "a waker", || scope.tell_of_emptying());
        }
    }
}
