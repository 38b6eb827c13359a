//! The owner of a set of tasks: a group, or one thread's share of the tasks that have no group.
//!
//! A scope's reference keeps a pending task alive until shutdown even if no waker is left, and is
//! how cancellation and reports find it. No task is woken or released under a scope's lock.

use std::collections::{BTreeSet, VecDeque};
use std::sync::{Arc, Weak};

use event_listener::{Event, EventListener};

use crate::platform::{Mutex, MutexGuard, prefetch};
use crate::runtime::Core;
use crate::runtime::slots::Slots;
use crate::runtime::task::{Flags, TaskRef};

use super::cancel::shut_out;
use super::held::Held;
use super::mode::SharedMode;
use super::pace::OwnRate;
use super::{CROWD, Clock, Pace, Source};

/// A step reads the first two fields, so they share a cache line.
#[repr(C)]
pub(crate) struct Scope {
    mode: SharedMode,
    core: Arc<Core>,
    parent: Option<Arc<Scope>>,
    clock: Arc<Clock>,
    /// Notified when no task is left in the scope or below it.
    emptied: Event,
    /// The slot among its parent's children, or among the executor's roots.
    key: usize,
    state: Mutex<ScopeState>,
}

#[derive(Default)]
pub(crate) struct ScopeState {
    pub(super) tasks: Slots<TaskRef>,
    pub(super) children: Slots<Weak<Scope>>,
    /// A cancellation has reached the scope itself, so new tasks are aborted as they join.
    pub(super) is_swept: bool,
    /// The tasks, plus the children that are busy.
    busy: usize,
    pub(super) pacing: Option<Box<Pacing>>,
    /// If the group has been replaced: the one that takes the work which its destructors start.
    heir: Option<Arc<Scope>>,
    name: Option<Arc<str>>,
    /// If a save knows the group by name: the list that has it. `name` is then its whole path there.
    listed_in: Option<Arc<()>>,
}

/// What only a group needs that a pause or a scale has touched.
#[derive(Default)]
pub(super) struct Pacing {
    pub(super) own: Option<OwnRate>,
    /// The tasks whose wakes the group's pause has kept.
    pub(super) held: Held,
    /// The children that lead to a group with a rate of its own.
    pub(super) to_own_rates: BTreeSet<usize>,
    /// The children that lead to held tasks, which a resume of this group would release.
    pub(super) to_held: BTreeSet<usize>,
}

impl ScopeState {
    pub(crate) fn tasks(&self) -> impl Iterator<Item = &TaskRef> {
        self.tasks.iter()
    }

    /// The pace that was set on this group itself.
    pub(crate) fn own_pace(&self) -> Pace {
        self.own_rate().map_or(Pace::NORMAL, OwnRate::own_pace)
    }

    pub(crate) fn children(&self) -> impl Iterator<Item = Arc<Scope>> {
        let mut ahead = self.children.iter().skip(Scope::PREFETCH_DISTANCE);
        self.children.iter().filter_map(move |child| {
            ahead.next().inspect(|ahead| prefetch_counts(ahead.as_ptr()));
            child.upgrade()
        })
    }

    #[cfg(feature = "durable")]
    pub(crate) fn path_in(&self, list: &Arc<()>) -> Option<&Arc<str>> {
        self.name
            .as_ref()
            .filter(|_| self.listed_in.as_ref().is_some_and(|own| Arc::ptr_eq(own, list)))
    }

    #[cfg(feature = "durable")]
    pub(crate) fn has_own_rate(&self) -> bool {
        self.own_rate().is_some()
    }

    /// Asks for the memory that leads to the name and to the first task.
    #[cfg(feature = "durable")]
    pub(crate) fn prefetch(&self) {
        self.name.iter().for_each(|name| prefetch_counts(name.as_ptr()));
        prefetch(self.tasks.as_ptr());
    }

    #[cfg(feature = "durable")]
    pub(crate) fn held(&self) -> impl Iterator<Item = &TaskRef> {
        self.pacing.iter().flat_map(|pacing| pacing.held.iter())
    }

    pub(super) fn own_rate(&self) -> Option<&OwnRate> {
        self.pacing.as_ref()?.own.as_ref()
    }

    pub(super) fn pacing(&mut self) -> &mut Pacing {
        self.pacing.get_or_insert_default()
    }
}

impl Scope {
    /// How many scopes ahead a walk asks for memory. A lock lets no later miss overlap it.
    pub(crate) const PREFETCH_DISTANCE: usize = 16;

    pub(crate) fn root(core: &Arc<Core>) -> Arc<Self> {
        let clock = Clock::root(Source::Game, core.groups.agenda.clone());
        let roots = &mut core.groups.roots.lock();
        Self::insert(roots, core, None, clock, SharedMode::default(), false)
    }

    pub(crate) fn child(self: &Arc<Self>) -> Arc<Self> {
        let mut state = self.lock();
        let (clock, mode, is_swept) = (self.clock.child(), self.mode.inherit(), state.is_swept);
        Self::insert(&mut state.children, &self.core, Some(self.clone()), clock, mode, is_swept)
    }

    fn insert(
        siblings: &mut Slots<Weak<Self>>,
        core: &Arc<Core>,
        parent: Option<Arc<Self>>,
        clock: Arc<Clock>,
        mode: SharedMode,
        is_swept: bool,
    ) -> Arc<Self> {
        let state = Mutex::new(ScopeState { is_swept, ..ScopeState::default() });
        let (core, key, emptied) = (core.clone(), siblings.next_key(), Event::new());
        let scope = Arc::new(Self { mode, core, parent, clock, emptied, key, state });
        siblings.insert(Arc::downgrade(&scope));
        scope
    }

    #[inline(always)]
    pub(crate) fn core(&self) -> &Arc<Core> {
        &self.core
    }

    pub(crate) fn parent(&self) -> Option<&Arc<Self>> {
        self.parent.as_ref()
    }

    /// A new group beside this one.
    pub(crate) fn sibling(&self) -> Arc<Self> {
        self.parent.as_ref().map_or_else(|| Self::root(&self.core), Self::child)
    }

    pub(crate) fn name(&self) -> Option<Arc<str>> {
        let state = self.lock();
        match &state.listed_in {
            Some(_) => state.name.as_ref()?.rsplit('/').next().map(Arc::from),
            None => state.name.clone(),
        }
    }

    /// Gives the group the `path` by which the saves of `list` know it. Its last part is the group's name.
    #[cfg(feature = "durable")]
    pub(crate) fn set_path(&self, list: Arc<()>, path: Arc<str>) {
        let state = &mut *self.lock();
        (state.listed_in, state.name) = (Some(list), Some(path));
    }

    pub(crate) fn set_name(&self, name: Option<Arc<str>>) {
        self.lock().name = name;
    }

    /// The names of the group and of those above it, from the top down, if any has one.
    pub(crate) fn path(&self) -> Option<String> {
        let lineage = std::iter::successors(Some(self), |scope| scope.parent.as_deref());
        let mut names = Vec::from_iter(lineage.filter_map(Self::name));
        names.reverse();
        (!names.is_empty()).then(|| names.join("/"))
    }

    pub(crate) fn set_heir(&self, heir: Arc<Self>) {
        let earlier = self.lock().heir.replace(heir);
        drop(earlier);
    }

    /// The group for work that a destructor of this group's starts: the nearest that is not cancelled.
    pub(crate) fn nearest_living(self: &Arc<Self>) -> Option<Arc<Self>> {
        let lives = |scope: &Arc<Self>| !scope.mode().is_cancelled();
        std::iter::successors(Some(self), |scope| scope.parent()).find_map(|scope| {
            if lives(scope) { Some(scope.clone()) } else { scope.lock().heir.clone().filter(lives) }
        })
    }

    pub(crate) fn clock(&self) -> &Arc<Clock> {
        &self.clock
    }

    pub(crate) fn own_pace(&self) -> Pace {
        self.lock().own_pace()
    }

    /// Whether a task is left in the scope or below it.
    pub(crate) fn is_busy(&self) -> bool {
        self.lock().busy > 0
    }

    pub(crate) fn listen_for_emptying(&self) -> EventListener {
        self.emptied.listen()
    }

    /// This runs the user's wakers.
    pub(crate) fn tell_of_emptying(&self) {
        self.emptied.notify(usize::MAX);
    }

    #[inline(always)]
    pub(super) fn shared_mode(&self) -> &SharedMode {
        &self.mode
    }

    /// This scope, its parent, and so on.
    pub(super) fn lineage(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |scope| scope.parent.as_deref())
    }

    #[inline]
    pub(crate) fn lock(&self) -> MutexGuard<'_, ScopeState> {
        self.state.lock()
    }

    /// Enters this scope in one of its parent's sets of children, and so on upwards, until a parent
    /// has the entry already or `is_top` says so of a scope.
    pub(super) fn mark_way_down(
        &self,
        set: impl Fn(&mut Pacing) -> &mut BTreeSet<usize>,
        is_top: impl Fn(&Self) -> bool,
    ) {
        for (child, parent) in self.lineage().zip(self.lineage().skip(1)) {
            if is_top(child) || !set(parent.lock().pacing()).insert(child.key) {
                return;
            }
        }
    }

    pub(crate) fn register(&self, task: TaskRef) {
        let mut state = self.lock();
        if state.is_swept && self.core.gate.is_closed() {
            shut_out(&self.core, &task);
        } else if state.is_swept {
            task.set(Flags::ABORTED);
        }
        task.set_key(state.tasks.next_key());
        state.tasks.insert(task);
        self.count_busy(state, 1);
    }

    /// Returns the scopes that this has emptied.
    pub(crate) fn unregister(&self, key: usize) -> impl Iterator<Item = &Self> {
        let mut state = self.lock();
        let task = state.tasks.remove(key);
        if !self.core.settings.is_seeded() {
            state.tasks.trim();
        }
        let emptied = self.count_busy(state, -1);
        drop(task);
        self.lineage().take(emptied)
    }

    /// Changes the count, and goes on upwards for as long as that changes whether a scope is busy.
    /// Returns for how many it did. Hand-over-hand locking keeps the changes in order.
    fn count_busy<'a>(&'a self, mut state: MutexGuard<'a, ScopeState>, change: isize) -> usize {
        let (mut scope, mut changed) = (self, 0);
        loop {
            let was_busy = state.busy > 0;
            state.busy = state.busy.wrapping_add_signed(change);
            if (state.busy > 0) == was_busy {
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
        mut visit: impl FnMut(&Arc<Self>, &ScopeState, T) -> Option<T>,
    ) {
        let mut pending = VecDeque::from_iter(scopes.into_iter().map(|scope| (scope, start)));
        while let Some((scope, inherited)) = pending.pop_front() {
            pending.get(Self::PREFETCH_DISTANCE).inspect(|(ahead, _)| ahead.prefetch());
            let state = scope.lock();
            if let Some(passed) = visit(&scope, &state, inherited) {
                pending.extend(state.children().map(|child| (child, passed)));
            }
        }
    }

    pub(crate) fn prefetch(&self) {
        let start = std::ptr::from_ref(self).cast::<u8>();
        [-16, 48, 112, 176, 208].into_iter().for_each(|at| prefetch(start.wrapping_offset(at)));
    }

    /// Whether `scopes` hold a crowd. It stops counting as soon as it knows.
    pub(super) fn is_crowd(scopes: impl IntoIterator<Item = Arc<Self>>) -> bool {
        let mut count = 0;
        Self::walk(scopes, (), |_, state, ()| {
            count += state.tasks.len() + state.children.len();
            (count <= CROWD).then_some(())
        });
        count > CROWD
    }

    /// Takes the scope out of the tree, and returns its parent.
    fn leave(&mut self) -> Option<Arc<Self>> {
        const LEFT: usize = usize::MAX;
        let key = std::mem::replace(&mut self.key, LEFT);
        if key == LEFT {
            return None;
        }
        let (groups, may_trim) = (&self.core.groups, !self.core.settings.is_seeded());
        let remove = |siblings: &mut Slots<_>| {
            siblings.remove(key);
            may_trim.then(|| siblings.trim());
        };
        match self.parent.as_ref().map(|parent| parent.lock()) {
            Some(mut parent) => {
                remove(&mut parent.children);
                if let Some(pacing) = &mut parent.pacing {
                    pacing.to_own_rates.remove(&key);
                    pacing.to_held.remove(&key);
                }
            }
            None => remove(&mut groups.roots.lock()),
        }
        if self.mode.has_own_rate() {
            self.lock().own_rate().inspect(|own| own.free_number(groups));
        }
        self.parent.take()
    }
}

/// An `Arc` keeps its counts just before what it points to.
fn prefetch_counts<T>(shared: *const T) {
    prefetch(shared.cast::<u8>().wrapping_sub(16));
}

impl Drop for Scope {
    fn drop(&mut self) {
        // It is a loop, because recursion would overflow the stack on a long chain of groups.
        let mut parent = self.leave();
        while let Some(mut last_owned) = parent.and_then(Arc::into_inner) {
            parent = last_owned.leave();
        }
    }
}
