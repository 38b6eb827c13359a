//! Pausing and scaling groups.
//!
//! A group goes by its parent's rate until its own pace is first set. A change therefore visits only
//! the groups below it that have a rate of their own, and those that hold tasks to release.

use std::cell::Cell;
use std::collections::VecDeque;
use std::sync::Arc;

use crate::runtime::Core;
use crate::runtime::task::{Flags, TaskRef};

use super::scope::ScopeState;
use super::{Clock, Groups, Mode, Postponed, Rate, Scope, Tree};

/// How fast a group's clock runs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Pace {
    pub(crate) scale: f64,
    pub(crate) paused: bool,
    /// How many more frames the pause lets through, and whether this frame is one.
    pub(crate) frames_to_step: u64,
    pub(crate) is_stepped: bool,
    /// The group is being fast-forwarded in the current phase.
    pub(crate) skips: bool,
}

impl Pace {
    pub(crate) const NORMAL: Self =
        Self { scale: 1.0, paused: false, frames_to_step: 0, is_stepped: false, skips: false };

    fn holds_tasks(self) -> bool {
        self.paused && !self.is_stepped
    }

    /// This pace inside a group that runs at `outer`.
    fn within(self, outer: Self) -> Self {
        Self {
            scale: (self.scale * outer.scale).min(f64::MAX),
            paused: self.holds_tasks() || outer.paused,
            skips: self.skips || outer.skips,
            ..Self::NORMAL
        }
    }
}

pub(super) struct OwnRate {
    /// What was set on the group, and what that comes to inside its ancestors.
    own_pace: Pace,
    pace: Pace,
    slot: usize,
}

impl OwnRate {
    pub(super) fn own_pace(&self) -> Pace {
        self.own_pace
    }

    fn number(&self) -> u32 {
        (self.slot + 1).min(Mode::UNNUMBERED_RATE as usize) as u32
    }

    pub(super) fn free_number(&self, groups: &Groups) {
        groups.rate_numbers.lock().remove(self.slot);
    }
}

/// What a change of pace leaves to its caller.
#[derive(Default)]
#[must_use]
pub(crate) struct Released {
    pub(crate) to_wake: Vec<TaskRef>,
    /// Each is to be listed for the next occurrence of its phase.
    pub(crate) to_list: Vec<Postponed>,
}

impl Scope {
    /// Changes the pace that is set on this group.
    pub(crate) fn change_pace(self: &Arc<Self>, change: impl FnOnce(&mut Pace)) -> Released {
        let core = self.core();
        let mut tree = core.groups.tree.lock();
        let (before, mut own_pace) = (self.own_pace(), self.own_pace());
        change(&mut own_pace);
        own_pace.paused &= !core.gate.is_ending();
        if own_pace == before {
            return Released::default();
        }
        let outer = self.parent().map_or(Pace::NORMAL, |parent| parent.pace());
        let begins_pause = own_pace.holds_tasks() && !before.holds_tasks() && !outer.paused;
        let is_crowd = begins_pause && !core.settings.is_seeded() && Self::is_crowd([self.clone()]);
        self.take_own_rate(outer);
        self.lock().pacing().own.iter_mut().for_each(|own| own.own_pace = own_pace);
        let change = Change { is_crowd, lifts_pauses: false };
        let mut released = change.spread(core, &mut tree, [self.clone()], outer);
        drop(tree);
        if begins_pause {
            released.to_wake = self.watched_tasks();
        }
        released
    }

    /// The nearest scope, from this one up, that has a rate of its own.
    fn pacesetter(&self) -> Option<&Self> {
        let is_paced = self.mode().rate_number() != Mode::ROOT_RATE;
        self.lineage().take_while(|_| is_paced).find(|scope| scope.shared_mode().has_own_rate())
    }

    fn pace(&self) -> Pace {
        let pace = self.pacesetter().and_then(|scope| scope.lock().own_rate().map(|own| own.pace));
        pace.unwrap_or(Pace::NORMAL)
    }

    /// The rate of the group's clock.
    pub(crate) fn rate(&self) -> Rate {
        self.pacesetter().map_or(Rate::ROOT, |scope| scope.clock().own_rate())
    }

    /// Gives the group a copy of the rate that it goes by, unless it has one. The caller holds the
    /// tree's lock, and `outer` is the pace of the group's parent.
    fn take_own_rate(&self, outer: Pace) {
        if self.shared_mode().has_own_rate() {
            return;
        }
        let groups = &self.core().groups;
        self.clock().set_rate(self.rate());
        let slot = groups.rate_numbers.lock().insert(());
        let own = OwnRate { own_pace: Pace::NORMAL, pace: outer, slot };
        // A cache may hold this number from a group that has gone.
        groups.editions.outdate_rates();
        let mut state = self.lock();
        self.shared_mode().set_pace(own.number(), outer.paused, outer.paused, false);
        if state.children.len() > 0 {
            groups.editions.outdate_modes();
        }
        state.pacing().own = Some(own);
        drop(state);
        self.mark_way_down(|pacing| &mut pacing.to_own_rates, |_| false);
    }

    /// Sets the clock of a new group to what [`Rate::anchor`] gave.
    #[cfg(feature = "durable")]
    pub(crate) fn set_anchor(&self, anchor: super::Anchor) {
        if self.rate().anchor() != anchor {
            self.restore(|rate| rate.anchored(anchor));
        }
    }

    /// Gives a new group, whose pace has been set, what [`Rate::latest_frame`] gave.
    #[cfg(feature = "durable")]
    pub(crate) fn set_latest_frame(&self, root: &super::RootClock, frame: super::LatestFrame) {
        if self.rate().latest_frame(root) != Some(frame) {
            self.restore(|rate| rate.with_latest_frame(frame));
        }
    }

    #[cfg(feature = "durable")]
    fn restore(&self, change: impl FnOnce(Rate) -> Rate) {
        let _tree = self.core().groups.tree.lock();
        self.take_own_rate(self.pace());
        self.clock().set_rate(change(self.rate()));
        self.core().groups.editions.outdate_rates();
    }

    /// The clocks with a rate of their own, of `scopes` and of all below them. The caller holds the
    /// tree's lock.
    pub(super) fn clocks_with_own_rates(mut scopes: Vec<Arc<Self>>) -> Vec<Arc<Clock>> {
        let mut clocks = Vec::new();
        while let Some(scope) = scopes.pop() {
            let state = scope.lock();
            clocks.extend(state.own_rate().map(|_| scope.clock().clone()));
            let keys = state.pacing.iter().flat_map(|pacing| &pacing.to_own_rates);
            scopes.extend(keys.filter_map(|&key| state.children.get(key)?.upgrade()));
        }
        clocks
    }

    /// The tasks that a pause of this group must wake. A task that is asleep is held, and its
    /// watchers told, only if it is woken.
    fn watched_tasks(self: &Arc<Self>) -> Vec<TaskRef> {
        let core = self.core();
        if !core.settings.is_seeded() {
            let mut tasks = core.groups.watches.tasks();
            tasks.retain(|task| task.group().is_some_and(|group| group.mode().is_paused()));
            return tasks;
        }
        // Recordings depend on a wake of every task that was ever watched, in the tree's order.
        let mut tasks = Vec::new();
        Self::walk([self.clone()], true, |_, state, is_top| {
            (is_top || !state.own_pace().holds_tasks()).then(|| {
                // Writing the word orders this against the start of a watch, which a load would not.
                let is_watched = |task: &&TaskRef| task.set(Flags::NONE).any(Flags::WATCHED);
                tasks.extend(state.tasks().filter(is_watched).cloned());
                false
            })
        });
        tasks
    }
}

impl Groups {
    /// Whether a pause of the whole executor would be that of a crowd.
    pub(crate) fn is_crowd(&self) -> bool {
        let roots = self.roots.lock().len();
        roots > super::CROWD || Scope::is_crowd(self.roots())
    }

    /// Changes the length of the fixed step, between two steps. The steps so far keep theirs.
    pub(crate) fn set_fixed_step(&self, step: u64) {
        let _tree = self.tree.lock();
        for clock in Scope::clocks_with_own_rates(self.roots()) {
            clock.change_rate(Rate::renewed, || self.editions.outdate_rates());
        }
        self.agenda.set_fixed_step(step);
    }

    /// Resumes every group, and releases what the executor's pause has held too.
    pub(crate) fn lift_pauses(&self, core: &Core) -> Released {
        let mut tree = self.tree.lock();
        let change = Change { is_crowd: false, lifts_pauses: true };
        let mut released = change.spread(core, &mut tree, self.roots(), Pace::NORMAL);
        tree.release(&mut released);
        released
    }
}

struct Change {
    is_crowd: bool,
    lifts_pauses: bool,
}

impl Change {
    /// Works out the pace of `scopes` and of the groups below them, parents first.
    fn spread(
        &self,
        core: &Core,
        tree: &mut Tree,
        scopes: impl IntoIterator<Item = Arc<Scope>>,
        outer: Pace,
    ) -> Released {
        let (mut released, mut outdates_modes, mut resumes_crowd) =
            (Released::default(), false, false);
        let mut pending = VecDeque::from_iter(scopes.into_iter().map(|scope| (scope, outer)));
        while let Some((scope, outer)) = pending.pop_front() {
            let mut state = scope.lock();
            let has_children = state.children.len() > 0;
            let mut pace = outer;
            if let Some(own) = state.pacing.as_mut().and_then(|pacing| pacing.own.as_mut()) {
                own.own_pace.paused &= !self.lifts_pauses;
                pace = own.own_pace.within(outer);
                let before = std::mem::replace(&mut own.pace, pace);
                if pace != before {
                    scope.clock().change_rate(
                        |rate, root| rate.changed(root, pace),
                        || core.groups.editions.outdate_rates(),
                    );
                    resumes_crowd |= !pace.paused && scope.mode().is_crowd_paused();
                    let mode = scope.shared_mode();
                    outdates_modes |=
                        mode.set_pace(own.number(), before.paused, pace.paused, self.is_crowd)
                            && has_children;
                } else if !self.lifts_pauses {
                    continue;
                }
            }
            let children = children_to_visit(&mut state, pace, &mut released);
            pending.extend(children.map(|child| (child, pace)));
        }
        if outdates_modes {
            core.groups.editions.outdate_modes();
        }
        if resumes_crowd {
            released.to_list = tree.postponed.take();
        }
        released
    }
}

/// Also releases the group's held tasks, unless it is paused.
fn children_to_visit(
    state: &mut ScopeState,
    pace: Pace,
    released: &mut Released,
) -> impl Iterator<Item = Arc<Scope>> {
    let keys = state.pacing.as_mut().map(|pacing| {
        let mut keys = pacing.to_own_rates.clone();
        if !pace.paused {
            pacing.held.release(&mut released.to_wake);
            keys.append(&mut pacing.to_held);
        }
        keys
    });
    keys.into_iter().flatten().filter_map(|key| state.children.get(key)?.upgrade())
}

/// The rate that a thread read last.
#[derive(Default)]
pub(crate) struct RateCache(Cell<Option<(RateKey, Rate)>>);

/// Two groups with the same key have the same rate.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct RateKey {
    number: u32,
    edition: u64,
}

impl Scope {
    /// `None` if the group's rate cannot be told from others. Read it before the rate.
    #[inline]
    pub(crate) fn rate_key(&self, mode: Mode) -> Option<RateKey> {
        let (number, edition) = (mode.rate_number(), self.core().groups.editions.of_rates());
        (number != Mode::UNNUMBERED_RATE).then_some(RateKey { number, edition })
    }
}

impl RateCache {
    /// The rate of `group`, whose mode has just been read.
    #[inline]
    pub(crate) fn rate_of(&self, group: &Scope, mode: Mode) -> Rate {
        let key = group.rate_key(mode);
        match self.0.get() {
            Some((known, rate)) if Some(known) == key => rate,
            _ => self.look_up(group, mode, key),
        }
    }

    /// The key of the rate that [`Self::rate_of`] returned last, if a cache may go by it.
    pub(crate) fn key(&self) -> Option<RateKey> {
        self.0.get().map(|(key, _)| key)
    }

    #[inline(never)]
    fn look_up(&self, group: &Scope, mode: Mode, key: Option<RateKey>) -> Rate {
        let rate = group.rate();
        // The group may just have been given a rate of its own, which is not that of its old number.
        let is_same = group.mode().rate_number() == mode.rate_number();
        self.0.set(key.filter(|_| is_same).map(|key| (key, rate)));
        rate
    }
}
