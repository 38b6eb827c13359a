//! Finding an executor's threads and tasks, for reports.

use std::sync::Arc;

use crate::context::{Core, Mailbox, ModuleEntry, Scope, Seat, TaskRef};

pub(super) fn pool_thread_name(seat: usize) -> String {
    if seat == Core::FRAME_THREAD { "frame thread".to_owned() } else { format!("worker {seat}") }
}

pub(super) fn module_mailboxes(core: &Core) -> Vec<Arc<Mailbox>> {
    let mailbox = |module: &ModuleEntry| match module {
        ModuleEntry::Thread(mailbox) => Some(mailbox.clone()),
        ModuleEntry::FrameThread { .. } => None,
    };
    core.modules.lock().iter().flatten().filter_map(mailbox).collect()
}

/// The frame thread, the workers and the modules' threads, with their names.
pub(super) fn polling_threads(core: &Core) -> impl Iterator<Item = (String, Arc<Seat>)> {
    let pool = core.seats.iter().enumerate();
    let modules = module_mailboxes(core).into_iter();
    pool.map(|(index, seat)| (pool_thread_name(index), seat.clone()))
        .chain(modules.map(|mailbox| (mailbox.seat.name.clone(), mailbox.seat.clone())))
}

/// Those of the tasks in scopes that are wanted. A task is in one from its spawn if it has a name
/// or a group, and otherwise from the end of its first poll.
pub(super) fn registered_tasks(core: &Core, is_wanted: impl Fn(&TaskRef) -> bool) -> Vec<TaskRef> {
    let mut found = Vec::new();
    Scope::walk(core.root_scopes(), (), |_, state, ()| {
        found.extend(
            state.tasks.iter().map(|(_, task)| task).filter(|task| is_wanted(task)).cloned(),
        );
        Some(())
    });
    found
}
