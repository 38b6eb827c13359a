//! Starting a parked task at an instant, or when some groups have emptied.

use std::sync::{Arc, Weak};
use std::task::{Wake, Waker};

use crate::platform::{Instant, Mutex};
use crate::runtime::group::Scope;
use crate::runtime::task::{Details, Follower, TaskId, TaskRef, Traits};
use crate::runtime::{Core, Current, Origin, TimerKey, threads};

use super::Spec;

/// Starts `task` when the scopes `after` are empty, and then no sooner than `starter` says.
#[cold]
pub(super) fn start_later(
    current: Current<'_>,
    task: TaskRef,
    after: Option<Arc<[Arc<Scope>]>>,
    starter: Option<Arc<Starter>>,
) {
    let (ring, group) = (Some(task.ring()), task.group().cloned());
    let traits = if task.traits().can_pause() { Traits::NONE } else { Traits::WHILE_PAUSED };
    let usher = Spec { ring, group, traits, ..Spec::at(task.site()) };
    let start = move || match starter {
        Some(starter) => starter.set(task),
        None => _ = threads::unpark(&task),
    };
    let Some(after) = after else { return start() };
    // It is in the task's group and ring, so it is cancelled with the task and wakes in the same phase.
    usher.spawn(current, async move {
        for scope in &*after {
            threads::emptied(scope).await;
        }
        start();
    });
}

/// The wall timer of a task's start. It follows the task, so that cancelling that frees the timer.
pub(super) struct Starter {
    core: Weak<Core>,
    start: Instant,
    timer: Mutex<Option<TimerKey>>,
}

struct Unpark(TaskRef);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        threads::unpark(&self.0);
    }
}

impl Starter {
    /// Makes a starter the follower of a task that is to start later.
    #[cold]
    pub(super) fn follow(core: &Arc<Core>, details: &mut Details) -> Option<Arc<Self>> {
        let start = details.timing.as_ref()?.start_at.filter(|&start| start > core.wall.shown())?;
        let starter = Arc::new(Self { core: Arc::downgrade(core), start, timer: Mutex::default() });
        debug_assert!(details.follower.is_none(), "queues and graphs set no start");
        details.follower = Some(starter.clone());
        Some(starter)
    }

    fn set(&self, task: TaskRef) {
        let waker = Waker::from(Arc::new(Unpark(task.clone())));
        let core = task.scope().core();
        let since = core.wall.offset(core.wall.shown());
        let origin = Origin { task: task.id(), site: task.site(), since };
        *self.timer.lock() = core.timers.set(core, self.start, waker, origin);
        if task.has_ended() {
            self.task_ended(task.id());
        }
    }
}

impl Follower for Starter {
    fn task_ended(&self, _: TaskId) {
        let timer = self.timer.lock().take();
        if let (Some(timer), Some(core)) = (timer, self.core.upgrade()) {
            core.timers.cancel(timer);
        }
    }
}
