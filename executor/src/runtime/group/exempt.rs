//! Letting paused tasks finish what a save waits for.
//!
//! An exempt task is polled when it is woken, though its clock stands still and it takes no turn in a
//! phase. Exemptions last only while some save is being made.

use crate::runtime::task::{Flags, TaskRef};

use super::{Groups, is_paused};

#[derive(Default)]
pub(super) struct Exemptions {
    /// How many saves are being made.
    saves: usize,
    tasks: Vec<TaskRef>,
}

impl Groups {
    #[cfg(feature = "durable")]
    pub(crate) fn allow_exemptions(&self) {
        self.tree.lock().exemptions.saves += 1;
    }

    #[cfg(feature = "durable")]
    pub(crate) fn end_exemptions(&self) {
        let mut tree = self.tree.lock();
        tree.exemptions.saves -= 1;
        if tree.exemptions.saves == 0 {
            let tasks = std::mem::take(&mut tree.exemptions.tasks);
            tasks.iter().for_each(|task| _ = task.clear(Flags::EXEMPT));
            // Letting go of a task can free it, which must not happen under the lock.
            drop(tree);
        }
    }

    /// Exempts a task, if a save is being made. Returns whether the caller must wake it, since a pause may
    /// have kept a wake back, or may hold a task that it awaits.
    #[must_use]
    pub(crate) fn exempt(&self, task: &TaskRef) -> bool {
        let exemptions = &mut self.tree.lock().exemptions;
        let is_new = exemptions.saves > 0 && task.set_unless(Flags::EXEMPT, Flags::EXEMPT);
        exemptions.tasks.extend(is_new.then(|| task.clone()));
        // Recordings know of no wake for a task that is not paused.
        let may_await_task =
            !task.scope().core().settings.is_seeded() && !task.waits().may_be_alive();
        is_new && (may_await_task || is_paused(task))
    }

    /// Ends a task's exemption, unless `is_needed`. A call of `exempt` comes wholly before or after that.
    pub(crate) fn end_exemption_unless(&self, task: &TaskRef, is_needed: impl FnOnce() -> bool) {
        let _tree = self.tree.lock();
        if !is_needed() {
            task.clear(Flags::EXEMPT);
        }
    }
}
