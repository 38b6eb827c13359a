//! Starting a parked task at an instant.

use std::sync::{Arc, Weak};
use std::task::{Wake, Waker};

use crate::context::{Core, Details, Flags, Follower, TaskPtr, TaskRef};
use crate::platform::{Instant, Mutex};
use crate::protocol::TimerKey;
use crate::scheduler;
use crate::time;

/// The wall timer of a task's start. It follows the task, so that cancelling that frees the timer.
pub(super) struct Starter {
    core: Weak<Core>,
    start: Instant,
    timer: Mutex<Option<TimerKey>>,
}

struct Unpark(TaskRef);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        scheduler::unpark(&self.0);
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

    pub(super) fn set(&self, task: TaskRef) {
        let waker = Waker::from(Arc::new(Unpark(task.clone())));
        *self.timer.lock() = time::try_set_alarm(&task.scope.core, self.start, waker);
        if task.flags().any(Flags::DONE) {
            self.task_ended(task.ptr());
        }
    }
}

impl Follower for Starter {
    fn task_ended(&self, _: TaskPtr) {
        let timer = self.timer.lock().take();
        if let (Some(timer), Some(core)) = (timer, self.core.upgrade()) {
            let waker = core.wall.state.lock().queue.cancel(timer);
            drop(waker);
        }
    }
}
