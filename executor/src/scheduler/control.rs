//! Pausing, resuming and cancelling, and the executor's changes of state.
//!
//! None of it blocks or runs a task's code: it sets flags and wakes, and the next poll acts.

use std::sync::{Arc, Weak};

use crate::context::{Core, Flags, Gate, LifecycleState, Pace, Scope, Status, TaskRef, thread_of};
use crate::error::Error;
use crate::platform::atomic::Ordering;

use super::hold_watch::tell_all_watchers;
use super::oversized;
use super::panics::guarded;
use super::route::{is_host_side, unpark, wake};
use super::signal::rouse;

fn wake_all(core: &Core, tasks: impl IntoIterator<Item = TaskRef>) {
    wake_for_catch_up(core, || {
        for task in tasks {
            if !(task.flags().any(Flags::ABORTED) && unpark(&task)) {
                wake(&task);
            }
        }
    });
}

/// Runs `wake`, which does not unwind. On the host's side of the frame thread the tasks that it
/// wakes become steps, so that the next tick finds them dealt with.
pub(crate) fn wake_for_catch_up(core: &Core, wake: impl FnOnce()) {
    thread_of(core, |thread| {
        let host = thread.filter(|thread| thread.step.get().is_none() && is_host_side(thread));
        host.inspect(|host| host.step.set(Some(0)));
        wake();
        host.inspect(|host| host.step.set(None));
    });
}

pub(crate) fn abort(task: &TaskRef) {
    if !task.set(Flags::ABORTED).any(Flags::ABORTED | Flags::DONE) {
        wake_all(&task.scope.core, [task.clone()]);
    }
}

/// Takes tasks off a list of held ones. Each is woken again, and held again if it must be.
fn release(held: &mut Vec<TaskRef>, to_wake: &mut Vec<TaskRef>) {
    for task in &*held {
        task.set(Flags::RESUMED);
        task.clear(Flags::HELD);
    }
    to_wake.append(held);
}

/// Changes the pace that is set on `group`, and passes the effect down the tree.
pub(crate) fn repace(group: &Arc<Scope>, change: impl FnOnce(&mut Pace)) {
    let core = &group.core;
    let exclusive = core.tree_change.lock();
    let outer = group.parent.as_ref().map_or(Pace::NORMAL, |parent| parent.lock().pace);
    let mut state = group.lock();
    change(&mut state.own_pace);
    state.own_pace.paused &= !core.gate().any(Gate::ENDING);
    drop(state);
    let to_wake = spread_pace(vec![group.clone()], outer, false);
    drop(exclusive);
    wake_all(core, to_wake);
}

/// Works out the pace of `scopes` and all below them, and returns the tasks to wake.
fn spread_pace(scopes: Vec<Arc<Scope>>, outer: Pace, lift_pauses: bool) -> Vec<TaskRef> {
    let mut to_wake = Vec::new();
    Scope::walk(scopes, outer, |scope, state, outer| {
        state.own_pace.paused &= !lift_pauses;
        let (before, pace) = (state.pace, state.own_pace.within(outer));
        if pace == before {
            return lift_pauses.then_some(pace);
        }
        state.pace = pace;
        scope.clock.set_pace(pace.scale, pace.paused);
        if !std::mem::replace(&mut state.has_own_clock, true) || pace.paused != before.paused {
            for (_, task) in &state.tasks {
                if !pace.paused {
                    task.clear(Flags::PAUSED);
                }
                // A task that is asleep is held, and its watchers told, only if it is woken.
                if task.set(state.flags_for(task)).any(Flags::WATCHED) && pace.paused {
                    to_wake.push(task.clone());
                }
            }
        }
        if !pace.paused {
            release(&mut state.held, &mut to_wake);
        }
        Some(pace)
    });
    to_wake
}

/// Aborts every task in `group` and below, now and in future.
pub(crate) fn cancel(group: &Arc<Scope>) {
    wake_all(&group.core, abort_within(&group.core, vec![group.clone()], false));
}

/// Marks `scopes` and all below them as cancelled, and returns their tasks, which are yet to be
/// woken. Unless `revisit`, it leaves out those that were cancelled before. `main` is spared.
fn abort_within(core: &Core, scopes: Vec<Arc<Scope>>, revisit: bool) -> Vec<TaskRef> {
    let (mut tasks, mut held) = (Vec::new(), Vec::new());
    // With one walk at a time, a scope that is marked has been dealt with all the way down.
    let _exclusive = core.tree_change.lock();
    Scope::walk(scopes, (), |_, state, ()| {
        if std::mem::replace(&mut state.cancelled, true) && !revisit {
            return None;
        }
        for (_, task) in &state.tasks {
            task.set(state.flags_for(task));
            tasks.push(task.clone());
        }
        held.append(&mut state.held);
        Some(())
    });
    tasks
}

/// Moves through the states that `next` names, one at a time, and tells the subscribers.
/// Returns whether there was any.
fn change_state(core: &Core, mut next: impl FnMut(&mut Status) -> Option<LifecycleState>) -> bool {
    let mut status = core.status.lock();
    let mut told = None;
    while let Some(state) = next(&mut status) {
        status.state = state;
        let subscribers: Vec<_> = status.subscribers.iter().filter_map(Weak::upgrade).collect();
        for subscriber in &subscribers {
            let _ = subscriber.changes.push(state);
            if state.is_final() {
                subscriber.changes.close();
            }
        }
        told = Some(subscribers);
    }
    drop(status);
    for subscriber in told.iter().flatten() {
        wake_for_catch_up(core, || guarded(core, "a waker", || subscriber.waker.wake()));
    }
    told.is_some()
}

pub(crate) fn start(core: &Core) {
    use LifecycleState::{Created, Running};
    change_state(core, |status| (status.state == Created).then_some(Running));
}

pub(crate) fn pause(core: &Core) {
    change_state(core, |status| match status.state {
        LifecycleState::Created => Some(LifecycleState::Running),
        LifecycleState::Running => {
            core.gate().set(Gate::PAUSED);
            Some(LifecycleState::Paused)
        }
        _ => None,
    });
    tell_all_watchers(core);
}

pub(crate) fn resume(core: &Core) {
    let has_resumed = change_state(core, |status| {
        (status.state == LifecycleState::Paused).then(|| {
            core.gate().clear(Gate::PAUSED);
            LifecycleState::Running
        })
    });
    if has_resumed {
        wake_held(core, Vec::new());
    }
}

fn wake_held(core: &Core, mut to_wake: Vec<TaskRef>) {
    release(&mut core.held.lock(), &mut to_wake);
    wake_all(core, to_wake);
}

pub(crate) fn request_shutdown(core: &Core) {
    let is_first = change_state(core, |status| {
        (!status.state.is_ending()).then(|| {
            core.gate().set(Gate::ENDING);
            core.gate().clear(Gate::PAUSED);
            LifecycleState::Stopping
        })
    });
    if is_first {
        let exclusive = core.tree_change.lock();
        let to_wake = spread_pace(core.root_scopes(), Pace::NORMAL, true);
        drop(exclusive);
        wake_held(core, to_wake);
        alert_frame_thread(core);
    }
}

/// Fails the executor, unless it is over already. Every task is cancelled.
pub(crate) fn fail(core: &Core, error: Error) {
    let mut error = Some(error);
    let is_first = change_state(core, |status| {
        (!status.state.is_final()).then(|| {
            status.failure = error.take();
            core.gate().set(Gate::ENDING | Gate::CLOSED);
            core.gate().clear(Gate::PAUSED);
            LifecycleState::Failed
        })
    });
    if is_first {
        close(core);
        alert_frame_thread(core);
    }
}

/// Cancels every task but `main`, now and in future, and returns those that had started.
pub(crate) fn close(core: &Core) -> Vec<TaskRef> {
    core.board.close();
    core.gate().set(Gate::CLOSED);
    oversized::dismiss(core);
    let tasks = abort_within(core, core.root_scopes(), true);
    wake_held(core, tasks.clone());
    tasks
}

/// Ends a shutdown.
pub(crate) fn finish(core: &Core) {
    change_state(core, |status| (!status.state.is_final()).then_some(LifecycleState::Stopped));
}

fn alert_frame_thread(core: &Core) {
    rouse(core, core.sleepers.alert_frame_thread());
    core.frame_seat().unpark();
}

pub(crate) fn set_active_workers(core: &Core, count: usize) {
    core.active_workers.store(count, Ordering::Release);
    core.worker_seats().iter().for_each(|seat| seat.summon(None));
    // With no worker left, work that is queued is now the frame thread's.
    if count == 0 {
        oversized::dismiss(core);
    }
    alert_frame_thread(core);
}
