//! Waiting for the moment of a tick.

use std::future::poll_fn;
use std::sync::Arc;
use std::task::Poll;

use crate::platform::defer;
use crate::runtime::threads::Appointment;
use crate::runtime::{Core, Origin, current};

/// Waits until `due`, for a poll that should take about `length` and be over by `deadline`.
///
/// Only a room's own task awaits it, so the waker never changes.
pub(super) async fn appointment(core: &Arc<Core>, due: u64, deadline: u64, length: u64) {
    let waker = poll_fn(|cx| Poll::Ready(cx.waker().clone())).await;
    let origin = current("a room", |current| {
        let task = current.task.expect("a room runs in a task");
        Origin { task: task.id(), site: task.site(), since: now(core) }
    });
    let key = core.appointments.make(core, due, Appointment { waker, deadline, length, origin });
    let _cancel = defer(|| core.appointments.cancel(core, key));
    poll_fn(|_| if now(core) < due { Poll::Pending } else { Poll::Ready(()) }).await;
}

/// An offset on the wall clock. In a deterministic run it stands still during a poll, so no room
/// overruns there.
pub(super) fn now(core: &Core) -> u64 {
    core.wall.offset(core.wall.shown())
}
