//! What happens just before and after a task's future is polled.

use crate::context::{Flags, Gate, Marks, Place, TaskRef, ThreadContext, Traits};
use crate::platform::atomic::Ordering;

use super::hold_watch::tell_watchers;
use super::panics::guarded;
use super::route::wake;

pub(crate) enum Verdict {
    Poll,
    /// The task is paused. Its wake is kept until it resumes.
    Hold,
    Cancel,
}

/// Whether [`admit`] has anything to do. This is all that an ordinary poll pays for abort, pause,
/// shutdown and owed steps.
#[inline(always)]
pub(crate) fn needs_admission(task: &TaskRef, thread: &ThreadContext) -> bool {
    is_restricted(task, thread, Flags::ATTENTION | Flags::WOKEN)
}

#[inline(always)]
pub(super) fn is_restricted(task: &TaskRef, thread: &ThreadContext, by: Flags) -> bool {
    task.flags().any(by) || thread.core.gate().any(Gate::PAUSED | Gate::CLOSED)
}

#[cold]
pub(crate) fn admit(task: &TaskRef, thread: &ThreadContext) -> Verdict {
    // This poll answers the wakes so far, so it must see the flags that were set before them.
    let flags = task.clear(Flags::WOKEN);
    if flags.any(Flags::OWED) {
        task.clear(Flags::OWED);
        take_over_owed_unit(thread);
    }
    if flags.any(Flags::ABORTED) || is_shut_out(task) {
        return Verdict::Cancel;
    }
    if task.traits.can_pause() && hold(task, flags) {
        tell_watchers(task);
        return Verdict::Hold;
    }
    if flags.any(Flags::HELD | Flags::RESUMED) {
        task.clear(Flags::RESUMED);
        thread.mark(Marks::RESUMED);
    }
    Verdict::Poll
}

fn is_shut_out(task: &TaskRef) -> bool {
    task.scope.core.gate().any(Gate::CLOSED) && !task.traits.any(Traits::MAIN)
}

fn take_over_owed_unit(thread: &ThreadContext) {
    thread.core.phase.owed.fetch_sub(1, Ordering::AcqRel);
    match thread.step.get() {
        Some(_) => thread.credit.earn(),
        None => thread.step.set(Some(0)),
    }
}

/// Lists the task as held, if it is paused. A resume lifts the pause and then takes the list, so
/// a pause that is seen under the list's lock is one whose resume will find the task.
fn hold(task: &TaskRef, flags: Flags) -> bool {
    let list = |held: &mut Vec<TaskRef>| {
        if !task.set(Flags::HELD).any(Flags::HELD) {
            held.push(task.clone());
        }
        true
    };
    let core = &task.scope.core;
    if core.gate().any(Gate::PAUSED) {
        let mut held = core.held.lock();
        if core.gate().any(Gate::PAUSED) {
            return list(&mut held);
        }
    }
    flags.any(Flags::PAUSED) && {
        let mut group = task.scope.lock();
        // A cancelled group has emptied its list for good, and its wake is on the way.
        group.pace.paused && (group.cancelled || list(&mut group.held))
    }
}

/// Follows a poll that returned `Pending`. Most tasks join their scope only now, so one that ends
/// in its first poll never takes the scope's lock.
#[inline(always)]
pub(crate) fn stays_pending(task: &TaskRef) {
    if task.key().is_none() {
        register(task);
    }
}

#[cold]
fn register(task: &TaskRef) {
    task.scope.register(task.clone());
    // Shutdown closes the gate and then looks through the scopes; it may have missed this task.
    if is_shut_out(task) {
        wake(task);
    }
}

/// Follows the drop of the future.
pub(crate) fn retire(task: &TaskRef, thread: Option<&ThreadContext>) {
    // A task with no thread was refused by a queue at its spawn, and so is not owed a step.
    if task.set(Flags::DONE).any(Flags::OWED)
        && let Some(thread) = thread
    {
        take_over_owed_unit(thread);
    }
    if task.traits.place() == Place::FrameThread {
        task.scope.core.frame_mailbox.task_ended();
    } else if let Some(mailbox) = task.module_mailbox() {
        mailbox.task_ended();
    }
    if task.traits.any(Traits::DEADLINE) {
        task.scope.core.close_deadline(task);
    }
    let poller = thread.filter(|thread| thread.claimed.get() == Some(task.ptr()));
    poller.inspect(|thread| thread.claimed.set(None));
    match poller {
        Some(thread) if task.traits.any(Traits::GROUPED) || task.follower().is_some() => {
            thread.ended.set(Some(task.clone()));
        }
        _ => tell_of_end(task),
    }
}

/// Tells the scope and the follower. Whoever they wake expects the task's handle to be ready.
#[inline]
pub(super) fn tell_of_end(task: &TaskRef) {
    if let Some(key) = task.key() {
        for scope in task.scope.unregister(key) {
            guarded(&scope.core, "a waker", || _ = scope.emptied.notify(usize::MAX));
        }
    }
    if let Some(follower) = task.follower() {
        guarded(&task.scope.core, "a waker", || follower.task_ended(task.ptr()));
    }
}
