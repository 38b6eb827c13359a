//! The executor's changes of state, and who hears of them.

use std::sync::{Arc, Weak};
use std::task::{Context, Poll};

use concurrent_queue::{ConcurrentQueue, PopError};

use crate::error::Error;
use crate::platform::atomic::{AtomicUsize, Ordering};
use crate::platform::{AtomicWaker, Mutex, discard};
use crate::runtime::admission::dismiss_line;
use crate::runtime::spare_room::push_weak;
use crate::runtime::task::TaskRef;
use crate::runtime::{Core, idle};

use super::control::{let_go, wake_all, wake_for_catch_up};
use super::panics::guarded;

/// Where an executor is in its life.
///
/// `Created → Running ⇄ Paused → Stopping → Stopped`, or `Failed` from any state but `Stopped`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum LifecycleState {
    /// Built, but not yet driven. Workers already run the tasks that are spawned.
    #[default]
    Created,
    /// Polling tasks.
    Running,
    /// Polling only `main` and `while_paused` tasks. Game time stands still.
    Paused,
    /// Shutting down, while the tasks that listen clean up.
    Stopping,
    /// Shut down.
    Stopped,
    /// Ended by an error, which [`ShutdownReport::failure`](crate::ShutdownReport::failure) holds.
    Failed,
}

impl LifecycleState {
    /// Whether the executor has stopped or failed. No change follows.
    pub const fn is_final(self) -> bool {
        matches!(self, Self::Stopped | Self::Failed)
    }

    /// Whether shutdown has been asked for, or is over.
    pub const fn is_ending(self) -> bool {
        matches!(self, Self::Stopping) || self.is_final()
    }
}

#[derive(Default)]
pub(crate) struct Status {
    record: Mutex<Record>,
    /// How many tasks a graceful shutdown waits for.
    listeners: AtomicUsize,
    /// How many module calls and blocking closures have been handed over and have not ended.
    calls: AtomicUsize,
}

#[derive(Default)]
struct Record {
    state: LifecycleState,
    /// How many more frames the pause lets through.
    frames_to_step: u64,
    failure: Option<Error>,
    subscribers: Vec<Weak<Subscriber>>,
}

/// The changes that one lifecycle stream has yet to yield. They are pushed under the record's lock,
/// which keeps them in order, and the waker is woken outside it.
pub(crate) struct Subscriber {
    changes: ConcurrentQueue<LifecycleState>,
    waker: AtomicWaker,
}

impl Subscriber {
    pub(crate) fn poll_change(&self, cx: &Context<'_>) -> Poll<Option<LifecycleState>> {
        self.waker.register(cx.waker());
        match self.changes.pop() {
            Err(PopError::Empty) => Poll::Pending,
            change => Poll::Ready(change.ok()),
        }
    }
}

impl Status {
    pub(crate) fn state(&self) -> LifecycleState {
        self.record.lock().state
    }

    pub(crate) fn failure(&self) -> Option<Error> {
        self.record.lock().failure.clone()
    }

    /// Returns the state too. The subscriber hears of every change after that.
    pub(crate) fn subscribe(&self) -> (Arc<Subscriber>, LifecycleState) {
        let changes = ConcurrentQueue::unbounded();
        let subscriber = Arc::new(Subscriber { changes, waker: AtomicWaker::default() });
        let Record { state, subscribers, .. } = &mut *self.record.lock();
        if state.is_final() {
            subscriber.changes.close();
        }
        push_weak(subscribers, Arc::downgrade(&subscriber));
        (subscriber, *state)
    }

    pub(crate) fn add_listener(&self) {
        self.listeners.fetch_add(1, Ordering::AcqRel);
    }

    /// Returns whether it was the last.
    pub(crate) fn remove_listener(&self) -> bool {
        self.listeners.fetch_sub(1, Ordering::AcqRel) == 1
    }

    pub(crate) fn add_call(&self) {
        self.calls.fetch_add(1, Ordering::AcqRel);
    }

    pub(super) fn remove_call(&self) {
        self.calls.fetch_sub(1, Ordering::AcqRel);
    }

    pub(crate) fn has_calls(&self) -> bool {
        self.calls.load(Ordering::Acquire) > 0
    }

    pub(crate) fn has_listeners(&self) -> bool {
        self.listeners.load(Ordering::Acquire) > 0
    }
}

impl Drop for Record {
    /// The last task's memory can be what frees the executor, and async-task aborts on a panic there.
    fn drop(&mut self) {
        discard(self.failure.take());
    }
}

/// Moves through the states that `next` names, one at a time, and tells the subscribers.
/// Returns whether there was any.
fn change_state(core: &Core, mut next: impl FnMut(&mut Record) -> Option<LifecycleState>) -> bool {
    let mut record = core.status.record.lock();
    let mut told = None;
    while let Some(state) = next(&mut record) {
        record.state = state;
        let subscribers: Vec<_> = record.subscribers.iter().filter_map(Weak::upgrade).collect();
        for subscriber in &subscribers {
            let _ = subscriber.changes.push(state);
            if state.is_final() {
                subscriber.changes.close();
            }
        }
        told = Some(subscribers);
    }
    drop(record);
    for subscriber in told.iter().flatten() {
        wake_for_catch_up(core, || guarded(core, "a waker", || subscriber.waker.wake()));
    }
    told.is_some()
}

pub(crate) fn start(core: &Core) {
    use LifecycleState::{Created, Running};
    change_state(core, |record| (record.state == Created).then_some(Running));
}

pub(crate) fn pause(core: &Core) {
    let is_crowd = would_pause_crowd(core);
    change_state(core, |record| match record.state {
        LifecycleState::Created => Some(LifecycleState::Running),
        LifecycleState::Running => {
            core.gate.pause(is_crowd);
            Some(LifecycleState::Paused)
        }
        _ => None,
    });
    tell_hold_watchers(core);
}

fn would_pause_crowd(core: &Core) -> bool {
    !core.gate.is_paused() && !core.settings.is_seeded() && core.groups.is_crowd()
}

/// Follows a change by which any task may have been paused or cancelled.
pub(crate) fn tell_hold_watchers(core: &Core) {
    let watchers = core.groups.all_watchers();
    guarded(core, "a waker", || watchers.iter().for_each(|waker| waker.wake_by_ref()));
}

/// Pauses, and has the pause let `count` more frames through.
pub(crate) fn step_frames(core: &Core, count: u64) {
    pause(core);
    let mut record = core.status.record.lock();
    if record.state == LifecycleState::Paused {
        record.frames_to_step = record.frames_to_step.saturating_add(count);
    }
}

/// Opens the gate if the pause is to let the next frame through, and returns whether it did. The state
/// stays `Paused`, so a resume or a shutdown during that frame works as at any other time.
pub(crate) fn begin_stepped_frame(core: &Core) -> bool {
    if !core.gate.is_paused() {
        return false;
    }
    let mut record = core.status.record.lock();
    if record.state != LifecycleState::Paused || record.frames_to_step == 0 {
        return false;
    }
    record.frames_to_step -= 1;
    core.gate.resume();
    drop(record);
    let_go(core, core.groups.release_held());
    true
}

pub(crate) fn end_stepped_frame(core: &Core) {
    let is_crowd = would_pause_crowd(core);
    let record = core.status.record.lock();
    if record.state == LifecycleState::Paused {
        core.gate.pause(is_crowd);
        drop(record);
        tell_hold_watchers(core);
    }
}

pub(crate) fn resume(core: &Core) {
    let has_resumed = change_state(core, |record| {
        (record.state == LifecycleState::Paused).then(|| {
            core.gate.resume();
            record.frames_to_step = 0;
            LifecycleState::Running
        })
    });
    if has_resumed {
        let_go(core, core.groups.release_held());
    }
}

pub(crate) fn request_shutdown(core: &Core) {
    let is_first = change_state(core, |record| {
        (!record.state.is_ending()).then(|| {
            core.gate.begin_ending();
            LifecycleState::Stopping
        })
    });
    if is_first {
        let_go(core, core.groups.lift_pauses(core));
        idle::alert_frame_thread(core);
    }
}

/// Fails the executor, unless it is over already. Every task is cancelled.
pub(crate) fn fail(core: &Core, error: Error) {
    let mut error = Some(error);
    let is_first = change_state(core, |record| {
        (!record.state.is_final()).then(|| {
            record.failure = error.take();
            core.gate.close(false);
            core.gate.begin_ending();
            LifecycleState::Failed
        })
    });
    if is_first {
        close(core, false);
        idle::alert_frame_thread(core);
    }
}

/// Cancels every task but `main`, now and in future, and returns those that had joined a scope.
/// With `takes_calls`, module calls and blocking closures are spared until the gate says otherwise.
pub(crate) fn close(core: &Core, takes_calls: bool) -> Vec<TaskRef> {
    core.board.close();
    core.gate.close(takes_calls);
    dismiss_line(core);
    let (cancelled, released) = (core.groups.cancel_all(), core.groups.release_held());
    wake_all(core, &cancelled.to_wake);
    let_go(core, released);
    cancelled.to_wake
}

/// Ends a shutdown.
pub(crate) fn finish(core: &Core) {
    change_state(core, |record| (!record.state.is_final()).then_some(LifecycleState::Stopped));
}

pub(crate) fn set_active_workers(core: &Core, count: usize) {
    core.idle.set_active_workers(count);
    // With no worker left, work that is queued is now the frame thread's.
    if count == 0 {
        dismiss_line(core);
    }
    idle::alert_frame_thread(core);
}
