//! Cancelling groups.
//!
//! A cancellation takes hold at once for everything below its group, through the group's mode. It
//! then *sweeps* the scopes there: it aborts their tasks, and has them woken so that they are dropped.
//! The call itself sweeps all of a small group, and leaves most of a crowd to the background.

use std::collections::VecDeque;
use std::sync::Arc;

use crate::runtime::Core;
use crate::runtime::task::{Flags, Header, TaskRef};

use super::held::Held;
use super::{CROWD, Groups, Scope};

/// How many tasks and groups one piece of the background's sweep takes: some tens of microseconds.
const PIECE: usize = if cfg!(loom) { 2 } else { 256 };

/// A scope, and how far the sweep has come among its tasks and then its children.
pub(super) struct Unswept {
    scope: Arc<Scope>,
    next: Option<(usize, usize)>,
}

/// What a sweep leaves to its caller.
#[derive(Default)]
#[must_use]
pub(crate) struct Cancelled {
    pub(crate) to_wake: Vec<TaskRef>,
    /// The caller must see to it that [`Groups::sweep`] is called.
    pub(crate) needs_sweep: bool,
    /// Some tasks are left to the background, and cannot be polled or dropped until then.
    pub(crate) is_crowd: bool,
    /// These are dropped here, since that can free tasks and must not happen under a lock.
    _held: Vec<Held>,
}

impl Scope {
    /// Aborts every task in this group and below, now and in future.
    pub(crate) fn cancel(self: &Arc<Self>) -> Cancelled {
        let (groups, mut cancelled) = (&self.core().groups, Cancelled::default());
        let mut tree = groups.tree.lock();
        if self.mode().is_cancelled() {
            return cancelled;
        }
        let mut pending = VecDeque::from([Unswept { scope: self.clone(), next: None }]);
        // After a shutdown no thread would go on with the sweep.
        let sweeps_all = self.core().settings.is_seeded() || self.core().gate.is_closed();
        let limit = if sweeps_all { usize::MAX } else { CROWD };
        cancelled.sweep(&mut pending, limit, false);
        cancelled.is_crowd = !pending.is_empty();
        if cancelled.is_crowd {
            groups.editions.outdate_modes();
            cancelled.needs_sweep = tree.unswept.is_empty();
            tree.unswept.append(&mut pending);
        }
        cancelled
    }
}

impl Groups {
    /// Sweeps one more piece of the crowds that have been cancelled.
    pub(crate) fn sweep(&self) -> Cancelled {
        let (mut cancelled, mut tree) = (Cancelled::default(), self.tree.lock());
        cancelled.sweep(&mut tree.unswept, PIECE, false);
        cancelled.needs_sweep = !tree.unswept.is_empty();
        if !cancelled.needs_sweep {
            tree.unswept = VecDeque::new();
        }
        cancelled
    }

    /// Follows the closing of the gate, and aborts every task that it shuts out. Returns all that have
    /// joined a scope.
    pub(crate) fn cancel_all(&self) -> Cancelled {
        let (mut cancelled, mut tree) = (Cancelled::default(), self.tree.lock());
        // What the program has cancelled is no loss of the shutdown's, and its calls are not to run.
        cancelled.sweep(&mut tree.unswept, usize::MAX, false);
        let swept = std::mem::take(&mut cancelled.to_wake);
        tree.unswept =
            self.roots().into_iter().map(|scope| Unswept { scope, next: None }).collect();
        cancelled.sweep(&mut tree.unswept, usize::MAX, true);
        drop((tree, swept));
        cancelled
    }
}

/// Aborts a task of an executor that has closed, unless it is spared. A call that is still waiting for
/// its start is not.
pub(crate) fn shut_out(core: &Core, task: &Header) {
    if core.gate.shuts_out(task.traits()) || task.flags().is_parked() {
        task.set_unless(Flags::ABORTED | Flags::SHUT_OUT, Flags::ABORTED);
    }
}

impl Cancelled {
    /// Visits about `limit` tasks and groups, parents first. Except in a shutdown, it leaves out the
    /// scopes that another sweep has reached, since that one will see to all below them.
    fn sweep(&mut self, pending: &mut VecDeque<Unswept>, mut limit: usize, is_shutdown: bool) {
        while limit > 0
            && let Some(Unswept { scope, next }) = pending.pop_front()
        {
            limit -= 1;
            let mut state = scope.lock();
            if next.is_none() && std::mem::replace(&mut state.is_swept, true) && !is_shutdown {
                continue;
            }
            scope.shared_mode().cancel(is_shutdown);
            self._held.extend(state.pacing.as_mut().map(|pacing| std::mem::take(&mut pacing.held)));
            let (mut task, mut child) = next.unwrap_or_default();
            // An empty slot costs far less than a task, and is not counted.
            while task < state.tasks.end() && limit > 0 {
                if let Some(task) = state.tasks.get(task) {
                    if is_shutdown {
                        shut_out(scope.core(), task)
                    } else {
                        _ = task.set(Flags::ABORTED)
                    }
                    self.to_wake.push(task.clone());
                    limit -= 1;
                }
                task += 1;
            }
            // Children wait while a piece's worth is listed, so that a crowd is never listed whole.
            let mut room = limit;
            while child < state.children.end() && room > 0 {
                if let Some(scope) = state.children.get(child).and_then(|child| child.upgrade()) {
                    pending.push_back(Unswept { scope, next: None });
                    room -= 1;
                }
                child += 1;
            }
            if task < state.tasks.end() || child < state.children.end() {
                pending.push_back(Unswept { scope: scope.clone(), next: Some((task, child)) });
            }
        }
    }
}
