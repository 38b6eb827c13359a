//! Recording the panics that the executor catches.

use crate::context::{Core, PanicPolicy};
use crate::error::{Error, TaskPanic};
use crate::platform::{catch, discard};

use super::control::fail;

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
