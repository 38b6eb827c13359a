//! Aborting tasks, and waking those that a change to a group concerns.
//!
//! None of it blocks or runs a task's code. It sets flags and wakes, and the next poll acts.

use std::sync::Arc;

use crate::priority::Priority;
use crate::runtime::group::{Pace, Released, Scope};
use crate::runtime::queue::{Ready, push_sweep};
use crate::runtime::task::{Flags, TaskRef};
use crate::runtime::{Core, Lane, ThreadContext, thread_of};

use super::lifecycle::tell_hold_watchers;
use super::panics::contained;
use super::route::{enqueue, is_host_side, unpark, wake};

/// Runs `wake`, which does not unwind. On the host's side of the frame thread the tasks that it
/// wakes become steps, so that the next tick finds them dealt with.
pub(crate) fn wake_for_catch_up(core: &Core, wake: impl FnOnce()) {
    thread_of(core, |thread| match thread.filter(|thread| is_host_side(thread)) {
        Some(host) => host.stepper.as_host(wake),
        None => wake(),
    });
}

pub(super) fn wake_all<'a>(core: &Core, tasks: impl IntoIterator<Item = &'a TaskRef>) {
    wake_for_catch_up(core, || tasks.into_iter().for_each(wake_or_unpark));
}

/// A task that has not started is started only to be dropped.
fn wake_or_unpark(task: &TaskRef) {
    if !(task.flags().any(Flags::ABORTED) && unpark(task)) {
        wake(task);
    }
}

pub(crate) fn abort(task: &TaskRef) {
    if !task.set(Flags::ABORTED).any(Flags::ABORTED | Flags::DONE) {
        wake_all(task.scope().core(), [task]);
    }
}

pub(crate) fn change_pace(group: &Arc<Scope>, change: impl FnOnce(&mut Pace)) {
    let_go(group.core(), group.change_pace(change));
}

pub(super) fn let_go(core: &Core, Released { to_wake, to_list }: Released) {
    to_list.into_iter().for_each(|waiters| core.roster.list_again(core, waiters));
    wake_all(core, &to_wake);
}

/// Aborts every task in `group` and below, now and in future.
pub(crate) fn cancel(group: &Arc<Scope>) {
    let (core, cancelled) = (group.core(), group.cancel());
    wake_all(core, &cancelled.to_wake);
    if cancelled.is_crowd {
        wake_for_catch_up(core, || tell_hold_watchers(core));
    }
    if cancelled.needs_sweep {
        thread_of(&**core, |thread| push_sweep(core, thread));
    }
}

/// Queues some more tasks of cancelled crowds, as background work whatever their rings.
#[cold]
pub(super) fn sweep(thread: &ThreadContext) {
    let cancelled = thread.core.groups.sweep();
    for task in &cancelled.to_wake {
        // A phase that is owed a step looks for it only in the task's own ring.
        if !task.takes_steps() || !task.set_unless(Flags::SWEPT, Flags::OWED) {
            wake_or_unpark(task);
        } else if let Some(claim) = task.unpark().or_else(|| task.claim()) {
            enqueue(Some(thread), Lane::free(Priority::Low), Ready::new(claim, None));
        }
    }
    if cancelled.needs_sweep {
        push_sweep(&thread.core, Some(thread));
    }
}

/// Waits until no task is left in `scope` or below it.
pub(crate) async fn emptied(scope: &Scope) {
    loop {
        let emptied = scope.listen_for_emptying();
        if !scope.is_busy() {
            return;
        }
        contained(scope.core(), emptied).await;
    }
}
