//! Recording the panics that the executor catches.

use std::future::poll_fn;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Wake, Waker};

use crate::error::{Error, TaskPanic};
use crate::platform::{catch, discard};
use crate::runtime::backlog::Backlog;
use crate::runtime::task::is_task_waker;
use crate::runtime::{Core, PanicPolicy};

use super::lifecycle::fail;

/// The panics that wait for the next report.
pub(crate) type Panics = Backlog<TaskPanic>;

pub(crate) fn report_panic(core: &Core, panic: TaskPanic) {
    core.panics.push(panic.clone());
    if core.settings.on_panic == PanicPolicy::Fail {
        fail(core, Error::TaskPanicked(panic));
    }
}

/// Runs user code that is not a task's, where unwinding would break the scheduler.
pub(crate) fn guarded(core: &Core, what: &str, body: impl FnOnce()) {
    if let Err(payload) = catch(body) {
        report_panic(core, TaskPanic::new(what.to_owned(), &*payload));
        discard(payload);
    }
}

/// A waker for a dependency that cannot survive a panic in one: async-task would abort the process,
/// and event-listener would miscount its listeners.
pub(crate) fn contain_waker(core: &Arc<Core>, waker: &Waker) -> Waker {
    Arc::new(Contained { waker: Some(waker.clone()), core: core.clone() }).into()
}

/// Awaits `future`, and gives it only wakers that cannot panic.
pub(crate) async fn contained(core: &Arc<Core>, mut future: impl Future<Output = ()> + Unpin) {
    poll_fn(|cx| {
        let waker = (!is_task_waker(cx.waker())).then(|| contain_waker(core, cx.waker()));
        Pin::new(&mut future).poll(&mut Context::from_waker(waker.as_ref().unwrap_or(cx.waker())))
    })
    .await;
}

struct Contained {
    waker: Option<Waker>,
    core: Arc<Core>,
}

impl Wake for Contained {
    fn wake(self: Arc<Self>) {
        guarded(&self.core, "a waker", || self.waker.iter().for_each(Waker::wake_by_ref));
    }
}

impl Drop for Contained {
    fn drop(&mut self) {
        guarded(&self.core, "a waker", || drop(self.waker.take()));
    }
}
