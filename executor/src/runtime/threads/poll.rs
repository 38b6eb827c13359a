//! One poll: the checks before it, and what follows when the task stays pending or ends.

use std::sync::Arc;
use std::time::Duration;

use crate::platform::{Instant, later};
use crate::runtime::group::{self, Restriction};
use crate::runtime::observe::is_observed;
use crate::runtime::queue::is_urgent_work_waiting;
use crate::runtime::task::{Claim, Flags, Marks, Place, Polled, TaskRef, Traits};
use crate::runtime::{Lane, ThreadContext, running};

use super::panics::guarded;
use super::route::{route_wake, wake};

/// Whether nothing calls for [`poll_with_care`]. The caller holds the claim, which orders this after the
/// task's last poll.
#[inline(always)]
pub(super) fn is_plain(thread: &ThreadContext, task: &TaskRef) -> bool {
    let of_pauses = Flags::HELD | Flags::RESUMED | Flags::POSTPONED;
    !task.flags().any(Flags::ABORTED | Flags::OWED | Flags::WOKEN | of_pauses)
        && !group::is_restricted(&thread.core, task)
}

/// Polls the task, unless it is paused or cancelled. Returns the claim if it was woken meanwhile.
#[inline(always)]
pub(super) fn poll(thread: &ThreadContext, claim: Claim) -> Option<Claim> {
    if is_plain(thread, &claim) {
        poll_plainly(thread, claim)
    } else {
        poll_with_care(thread, claim)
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
        Polled::Ended(Some(task)) => {
            tell_of_end(&task);
            None
        }
        Polled::Refused(claim) => {
            send_home(thread, claim);
            None
        }
    }
}

/// One poll of a task that runs several items.
pub(crate) struct Stint {
    end: Instant,
    last_read: Instant,
    /// How many items have ended since the clock was read.
    untimed: u32,
    /// Reading the clock costs as much as a small item, so it is read less often while items are small.
    stride: u32,
}

impl Stint {
    const LONGEST_STRIDE: u32 = 8;
    const BRIEF: Duration = Duration::from_micros(2);

    pub(crate) fn begin(thread: &ThreadContext) -> Self {
        let now = thread.core.wall.read();
        Self { end: later(now, thread.core.settings.slice), last_read: now, untimed: 0, stride: 1 }
    }

    /// Whether the task may begin another item. If not, that would have had to wait had it been a task,
    /// or is to be timed by itself.
    #[inline]
    pub(crate) fn may_go_on(&mut self, thread: &ThreadContext, task: &TaskRef) -> bool {
        let ring = task.ring();
        let lane = if thread.stepper.is_in_step() { Lane::step } else { Lane::free };
        ring.is_frame_ring()
            && is_plain(thread, task)
            && !is_observed(&thread.core)
            && !thread.seat.is_summoned()
            && !is_urgent_work_waiting(thread, lane(ring))
            && self.has_time(thread)
    }

    #[inline]
    fn has_time(&mut self, thread: &ThreadContext) -> bool {
        let needed_at = thread.allowance.needed_at();
        self.untimed += 1;
        // The next item may be a long one, so a thread that a frame will need always looks.
        if self.untimed < self.stride && needed_at.is_none() {
            return true;
        }
        let now = thread.core.wall.read();
        let is_brief = now.saturating_duration_since(self.last_read) < Self::BRIEF;
        self.stride = if is_brief { (2 * self.stride).min(Self::LONGEST_STRIDE) } else { 1 };
        (self.last_read, self.untimed) = (now, 0);
        now < self.end && needed_at.is_none_or(|needed_at| now < needed_at)
    }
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
    let core = task.scope().core();
    if let Some(key) = task.key() {
        for scope in task.scope().unregister(key) {
            guarded(core, "a waker", || scope.tell_of_emptying());
        }
    }
    if let Some(follower) = task.follower() {
        guarded(core, "a waker", || follower.task_ended(task.id()));
    }
}
