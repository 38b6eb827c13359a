//! What keeps a task from being polled, and where a paused task waits for its resume.
//!
//! # Why no wake is lost
//!
//! A task is listed, and a pause is lifted, only under the tree's lock. So a pause that is seen under
//! that lock is one whose resume will find the task.

use crate::phase::Phase;
use crate::runtime::Core;
use crate::runtime::task::{Flags, Header, TaskRef};

use super::{Groups, Released, Tree};

/// Why a task is not to be polled.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Restriction {
    /// Its future is to be dropped.
    Cancelled,
    /// Its group is cancelled, and the sweep that will wake it to be dropped has yet to reach it.
    Unswept,
    Paused,
    /// It is paused as one of a crowd.
    PausedInCrowd,
}

/// Whether [`restriction`] may find something. This is all that an ordinary poll pays for groups,
/// pauses and shutdown.
#[inline(always)]
pub(crate) fn is_restricted(core: &Core, task: &Header) -> bool {
    core.gate.is_paused_or_closed()
        || task
            .group()
            .is_some_and(|group| !group.shared_mode().is_known_to_run(&core.groups.editions))
}

/// `flags` are the task's own.
#[inline]
pub(crate) fn restriction(core: &Core, task: &Header, flags: Flags) -> Option<Restriction> {
    let (traits, mode) = (task.traits(), task.group().map(|group| group.mode()));
    if flags.any(Flags::ABORTED) {
        Some(Restriction::Cancelled)
    } else if core.gate.is_closed() {
        (core.gate.shuts_out(traits) || mode.is_some_and(|mode| mode.is_cancelled_by_program()))
            .then_some(Restriction::Cancelled)
    } else if mode.is_some_and(|mode| mode.is_cancelled()) {
        // A thread that runs no phases can drop a crowd without delaying any.
        Some(if traits.is_paced() { Restriction::Unswept } else { Restriction::Cancelled })
    } else if !traits.can_pause() {
        None
    } else if core.gate.is_crowd_paused() || mode.is_some_and(|mode| mode.is_crowd_paused()) {
        Some(Restriction::PausedInCrowd)
    } else {
        (core.gate.is_paused() || mode.is_some_and(|mode| mode.is_paused()))
            .then_some(Restriction::Paused)
    }
}

/// Whether the task has been aborted, or its group cancelled.
pub(crate) fn is_cancelled(task: &Header) -> bool {
    task.flags().any(Flags::ABORTED)
        || task.group().is_some_and(|group| group.mode().is_cancelled())
}

/// Whether the program has cancelled the task's group, as opposed to a shutdown.
pub(crate) fn is_cancelled_by_program(task: &Header) -> bool {
    task.group().is_some_and(|group| group.mode().is_cancelled_by_program())
}

/// Whether a pause, of the executor or of a group, applies to the task.
pub(crate) fn is_paused(task: &Header) -> bool {
    task.traits().can_pause()
        && (task.scope().core().gate.is_paused()
            || task.group().is_some_and(|group| group.mode().is_paused()))
}

/// Counts the tasks of a list that have ended, so that it can let go of them once they are half.
#[derive(Default)]
pub(crate) struct Ended(usize);

impl Ended {
    /// Counts one more, and starts afresh if that makes half of `len`.
    pub(crate) fn is_half_of(&mut self, len: usize) -> bool {
        self.0 = if 2 * (self.0 + 1) >= len { 0 } else { self.0 + 1 };
        self.0 == 0
    }
}

/// The tasks whose wakes a pause has kept, in order.
#[derive(Default)]
pub(super) struct Held {
    tasks: Vec<TaskRef>,
    ended: Ended,
}

impl Held {
    fn add(&mut self, task: &TaskRef) {
        if !task.set(Flags::HELD).any(Flags::HELD) {
            self.tasks.push(task.clone());
        }
    }

    /// Each task is to be woken again, and is held again if it must be.
    pub(super) fn release(&mut self, to_wake: &mut Vec<TaskRef>) {
        for task in std::mem::take(self).tasks {
            task.set(Flags::RESUMED);
            task.clear(Flags::HELD);
            to_wake.push(task);
        }
    }

    fn note_end(&mut self, gone: &mut Vec<TaskRef>) {
        if self.ended.is_half_of(self.tasks.len()) {
            gone.extend(self.tasks.extract_if(.., |task| task.has_ended()));
            self.tasks.shrink_to(2 * self.tasks.len());
        }
    }

    #[cfg(feature = "durable")]
    pub(super) fn iter(&self) -> impl Iterator<Item = &TaskRef> {
        self.tasks.iter()
    }
}

/// Waiters from one batch, whose steps a pause has put off.
pub(crate) struct Postponed {
    pub(crate) phase: Phase,
    /// The index of the thread that was to step them, in whose cache they may be.
    pub(crate) thread: usize,
    pub(crate) tasks: Vec<TaskRef>,
}

/// One list serves all crowds. The resume of one lists every waiter for its phase again, and those
/// that are still paused come back here.
#[derive(Default)]
pub(super) struct PostponedList {
    runs: Vec<Postponed>,
    /// By phase, since a task that waits for several is listed for each and yet ends only once.
    lens: [usize; Phase::ALL.len()],
    ended: Ended,
}

impl PostponedList {
    fn add(&mut self, run: Postponed) {
        self.lens[run.phase as usize] += run.tasks.len();
        self.runs.push(run);
    }

    pub(super) fn take(&mut self) -> Vec<Postponed> {
        std::mem::take(self).runs
    }

    fn note_end(&mut self, gone: &mut Vec<TaskRef>) {
        if self.ended.is_half_of(self.lens.into_iter().fold(0, usize::max)) {
            for mut run in self.take() {
                gone.extend(run.tasks.extract_if(.., |task| task.has_ended()));
                if !run.tasks.is_empty() {
                    self.add(run);
                }
            }
        }
    }
}

impl Tree {
    /// Releases what the executor's pause has held.
    pub(super) fn release(&mut self, released: &mut Released) {
        self.held.release(&mut released.to_wake);
        released.to_list.append(&mut self.postponed.take());
    }
}

impl Groups {
    /// Lists a task as held if it is paused, and returns what restricts it. The caller has its claim.
    pub(crate) fn hold(&self, core: &Core, task: &TaskRef) -> Option<Restriction> {
        let mut tree = self.tree.lock();
        let restriction = restriction(core, task, task.flags())?;
        if matches!(restriction, Restriction::Paused | Restriction::PausedInCrowd) {
            match task.group().filter(|group| !core.gate.is_paused() && group.mode().is_paused()) {
                Some(group) => {
                    group.lock().pacing().held.add(task);
                    group.mark_way_down(
                        |pacing| &mut pacing.to_held,
                        |scope| scope.shared_mode().has_own_rate(),
                    );
                }
                // A resume of the executor that has just opened the gate is waiting for this lock.
                None => tree.held.add(task),
            }
        }
        Some(restriction)
    }

    /// Keeps waiters until a crowd is resumed. They come back if one may have been meanwhile.
    pub(crate) fn postpone(&self, core: &Core, waiters: Postponed) -> Result<(), Postponed> {
        let mut tree = self.tree.lock();
        let is_paused = |task: &TaskRef| {
            restriction(core, task, task.flags()) == Some(Restriction::PausedInCrowd)
        };
        if !waiters.tasks.iter().all(is_paused) {
            return Err(waiters);
        }
        tree.postponed.add(waiters);
        Ok(())
    }

    /// Follows the opening of the gate.
    pub(crate) fn release_held(&self) -> Released {
        let mut released = Released::default();
        self.tree.lock().release(&mut released);
        released
    }

    /// Follows the end of a task that a pause may have listed, so that no list keeps its memory.
    #[cold]
    pub(crate) fn forget_held(&self, task: &Header, flags: Flags) {
        // Letting go of a task can free it, which must not happen under a lock.
        let mut gone = Vec::new();
        let mut tree = self.tree.lock();
        if flags.any(Flags::POSTPONED) {
            tree.postponed.note_end(&mut gone);
        }
        if flags.any(Flags::HELD) {
            tree.held.note_end(&mut gone);
            task.scope()
                .lock()
                .pacing
                .iter_mut()
                .for_each(|pacing| pacing.held.note_end(&mut gone));
        }
    }

    /// Shows `visit` the tasks that the executor's pause holds, and those whose steps are put off.
    #[cfg(feature = "durable")]
    pub(crate) fn visit_held(&self, visit: impl FnMut(&TaskRef)) {
        let tree = self.tree.lock();
        let postponed = tree.postponed.runs.iter().flat_map(|run| &run.tasks);
        tree.held.iter().chain(postponed).for_each(visit);
    }
}
