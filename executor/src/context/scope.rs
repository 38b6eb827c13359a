//! The owner of a set of tasks: a group, or one thread's share of the tasks that have no group.
//!
//! A scope's reference keeps a pending task alive until shutdown even if no waker is left, and is
//! how cancellation, pause and shutdown find it. A group writes its state into its tasks' headers,
//! so that a poll never has to look at the group.
//!
//! A child's lock is taken before its parent's. No task is woken or released under either.

use std::sync::{Arc, Weak};

use event_listener::Event;
use slab::Slab;

use crate::platform::{Mutex, MutexGuard};

use super::{Clock, Core, Flags, Source, TaskRef, Traits};

/// How fast a group's clock runs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Pace {
    pub(crate) scale: f64,
    pub(crate) paused: bool,
}

impl Pace {
    pub(crate) const NORMAL: Self = Self { scale: 1.0, paused: false };

    /// This pace inside a group that runs at `outer`.
    pub(crate) fn within(self, outer: Self) -> Self {
        Self {
            scale: (self.scale * outer.scale).min(f64::MAX),
            paused: self.paused || outer.paused,
        }
    }
}

pub(crate) struct Scope {
    pub(crate) core: Arc<Core>,
    pub(crate) parent: Option<Arc<Scope>>,
    pub(crate) clock: Arc<Clock>,
    /// Notified when no task is left in the scope or below it.
    pub(crate) emptied: Event,
    /// The slot among its parent's children, or among the executor's roots.
    key: usize,
    state: Mutex<ScopeState>,
}

pub(crate) struct ScopeState {
    pub(crate) tasks: Slab<TaskRef>,
    pub(crate) children: Slab<Weak<Scope>>,
    /// The tasks whose wakes this group's pause has kept, in order.
    pub(crate) held: Vec<TaskRef>,
    /// What was set on this group, and what that comes to inside its ancestors.
    pub(crate) own_pace: Pace,
    pub(crate) pace: Pace,
    pub(crate) has_own_clock: bool,
    pub(crate) cancelled: bool,
    /// The tasks, plus the children that are busy.
    busy: usize,
}

impl ScopeState {
    pub(crate) fn is_busy(&self) -> bool {
        self.busy > 0
    }

    /// The flags that `task` has as a member.
    pub(crate) fn flags_for(&self, task: &TaskRef) -> Flags {
        let flag = |flag, applies| if applies { flag } else { Flags::NONE };
        flag(Flags::ABORTED, self.cancelled && !task.traits.any(Traits::MAIN))
            | flag(Flags::PAUSED, self.pace.paused && task.traits.can_pause())
            | flag(Flags::OWN_CLOCK, self.has_own_clock && !task.traits.has_steady_clock())
    }
}

impl Scope {
    pub(crate) fn root(core: &Arc<Core>) -> Arc<Self> {
        let clock = Clock::root(Source::Game, core.agenda.clone());
        Self::insert(&mut core.roots.lock(), core, None, clock, (Pace::NORMAL, false, false))
    }

    pub(crate) fn child(self: &Arc<Self>) -> Arc<Self> {
        let mut state = self.lock();
        let inherited = (state.pace, state.has_own_clock, state.cancelled);
        let clock = self.clock.fork();
        Self::insert(&mut state.children, &self.core, Some(self.clone()), clock, inherited)
    }

    fn insert(
        siblings: &mut Slab<Weak<Self>>,
        core: &Arc<Core>,
        parent: Option<Arc<Self>>,
        clock: Arc<Clock>,
        (pace, has_own_clock, cancelled): (Pace, bool, bool),
    ) -> Arc<Self> {
        let state = Mutex::new(ScopeState {
            tasks: Slab::new(),
            children: Slab::new(),
            held: Vec::new(),
            own_pace: Pace::NORMAL,
            pace,
            has_own_clock,
            cancelled,
            busy: 0,
        });
        let (core, key, emptied) = (core.clone(), siblings.vacant_key(), Event::new());
        let scope = Arc::new(Self { core, parent, clock, emptied, key, state });
        siblings.insert(Arc::downgrade(&scope));
        scope
    }

    #[inline]
    pub(crate) fn lock(&self) -> MutexGuard<'_, ScopeState> {
        self.state.lock()
    }

    pub(crate) fn register(&self, task: TaskRef) {
        let mut state = self.lock();
        let flags = state.flags_for(&task);
        if flags != Flags::NONE {
            task.set(flags);
        }
        task.set_key(state.tasks.vacant_key());
        state.tasks.insert(task);
        self.count_busy(state, 1);
    }

    /// Returns the scopes that this has emptied.
    pub(crate) fn unregister(&self, key: usize) -> impl Iterator<Item = &Self> {
        let mut state = self.lock();
        let task = state.tasks.remove(key);
        let emptied = self.count_busy(state, -1);
        drop(task);
        std::iter::successors(Some(self), |scope| scope.parent.as_deref()).take(emptied)
    }

    /// Changes the count, and goes on upwards for as long as that changes whether a scope is busy.
    /// Returns for how many it did. Hand-over-hand locking keeps the changes in order.
    fn count_busy<'a>(&'a self, mut state: MutexGuard<'a, ScopeState>, change: isize) -> usize {
        let (mut scope, mut changed) = (self, 0);
        loop {
            let was_busy = state.is_busy();
            state.busy = state.busy.wrapping_add_signed(change);
            if state.is_busy() == was_busy {
                return changed;
            }
            changed += 1;
            let Some(parent) = &scope.parent else { return changed };
            (scope, state) = (parent, parent.lock());
        }
    }

    /// Visits `scopes` and all below them, parents first. `visit` gets what it returned for the
    /// parent, and returns `None` to skip the children.
    pub(crate) fn walk<T: Copy>(
        scopes: impl IntoIterator<Item = Arc<Self>>,
        start: T,
        mut visit: impl FnMut(&Arc<Self>, &mut ScopeState, T) -> Option<T>,
    ) {
        let mut pending: std::collections::VecDeque<_> =
            scopes.into_iter().map(|scope| (scope, start)).collect();
        while let Some((scope, inherited)) = pending.pop_front() {
            let mut state = scope.lock();
            if let Some(passed) = visit(&scope, &mut state, inherited) {
                let children = state.children.iter().filter_map(|(_, child)| child.upgrade());
                pending.extend(children.map(|child| (child, passed)));
            }
        }
    }
}

impl Drop for Scope {
    fn drop(&mut self) {
        // Each scope leaves its parent once, whether here or in the loop below.
        const LEFT: usize = usize::MAX;
        let leave = |scope: &mut Self| {
            match (std::mem::replace(&mut scope.key, LEFT), &scope.parent) {
                (LEFT, _) => {}
                (key, Some(parent)) => drop(parent.lock().children.remove(key)),
                (key, None) => drop(scope.core.roots.lock().remove(key)),
            }
            scope.parent.take()
        };
        // A loop, because recursion would overflow the stack on a long chain of groups.
        let mut parent = leave(self);
        while let Some(mut last_owned) = parent.and_then(Arc::into_inner) {
            parent = leave(&mut last_owned);
        }
    }
}
