//! Finding an executor's live tasks.
//!
//! Most are in a scope. An unnamed task without a group joins one only when its first poll ends, and
//! until then is found in a queue or in a thread's hands.

use std::panic::Location;

use crate::runtime::Core;
use crate::runtime::group::Scope;
use crate::runtime::idle::Seat;
use crate::runtime::task::{TaskId, TaskRef};

/// The tasks that have joined a scope, parents' first.
pub(crate) fn registered_tasks(core: &Core, is_wanted: impl Fn(&TaskRef) -> bool) -> Vec<TaskRef> {
    let mut found = Vec::new();
    Scope::walk(core.groups.roots(), (), |_, state, ()| {
        found.extend(state.tasks().filter(|task| is_wanted(task)).cloned());
        Some(())
    });
    found
}

pub(crate) fn registered_task(core: &Core, id: TaskId) -> Option<TaskRef> {
    registered_tasks(core, |task| task.id() == id).pop()
}

/// A poll that is in progress.
#[derive(Clone, Copy)]
pub(crate) struct Running {
    pub(crate) task: TaskId,
    /// `None` only for a task that has joined a scope.
    pub(crate) site: Option<&'static Location<'static>>,
    /// When a watcher first saw it. That stays the same for as long as the poll does.
    pub(crate) first_seen: u64,
}

impl Running {
    pub(crate) fn on(core: &Core, seat: &Seat) -> Option<Self> {
        let ((address, site), first_seen) = seat.current_poll().watch(|| core.wall.real_now())?;
        Some(Self { task: TaskId::at(address), site, first_seen })
    }
}
