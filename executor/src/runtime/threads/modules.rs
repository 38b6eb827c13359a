//! The list of an executor's modules, and the loop of a module's thread.

use std::sync::Arc;

use crate::platform::{Mutex, Spin};
use crate::runtime::queue::Mailbox;
use crate::runtime::task::TaskRef;
use crate::runtime::{Core, ThreadContext};

use super::dispatch::run_next;

/// A module, for stopping it.
pub(crate) enum ModuleEntry {
    Thread(Arc<Mailbox>),
    /// With the number of its state in that thread's table.
    FrameThread {
        state: u64,
        name: String,
    },
}

/// In order of creation. `None` once shutdown has taken them.
pub(crate) struct Modules(Mutex<Option<Vec<ModuleEntry>>>);

impl Modules {
    pub(crate) fn new() -> Self {
        Self(Mutex::new(Some(Vec::new())))
    }

    /// Returns `false` if it is too late.
    pub(crate) fn add(&self, module: ModuleEntry) -> bool {
        self.0.lock().as_mut().map(|modules| modules.push(module)).is_some()
    }

    /// The mailboxes of the modules that have a thread.
    pub(crate) fn mailboxes(&self) -> Vec<Arc<Mailbox>> {
        let mailbox = |module: &ModuleEntry| match module {
            ModuleEntry::Thread(mailbox) => Some(mailbox.clone()),
            ModuleEntry::FrameThread { .. } => None,
        };
        self.0.lock().iter().flatten().filter_map(mailbox).collect()
    }

    /// Takes them all, and accepts no more.
    pub(crate) fn close(&self) -> Vec<ModuleEntry> {
        self.0.lock().take().unwrap_or_default()
    }
}

/// Shows `visit` every task that is queued singly, except those in the common queue.
pub(crate) fn visit_queued(core: &Core, mut visit: impl FnMut(&TaskRef)) {
    core.queues.visit(&mut visit);
    for mailbox in core.modules.mailboxes().iter().chain([core.queues.frame_mailbox()]) {
        mailbox.visit(|task| visit(task));
    }
    core.blocking.visit(visit);
}

/// A module thread's life. It returns when it has been dismissed and its last task has ended.
pub(crate) fn serve_mailbox(thread: &ThreadContext, mailbox: &Mailbox) {
    let seat = &thread.seat;
    seat.set_present(true);
    let has_mail = || !mailbox.glance().is_empty();
    loop {
        seat.answer();
        if run_next(thread) {
            continue;
        }
        thread.recorder.rest();
        if seat.is_dismissed() && mailbox.try_close() {
            return;
        }
        let mut spin = Spin::new(thread.core.settings.spin);
        while !has_mail() && spin.pause(has_mail) {}
        // Every push unparks, and the parker remembers that.
        if !has_mail() {
            thread.parker.park();
        }
    }
}
