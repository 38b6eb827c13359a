//! The groups that a save holds: those with a name or a job, and all above them.
//!
//! While the game is held, a few words are copied from each. The rest is worked out from those when the
//! save is first written or thawed.

use std::sync::Arc;

use crate::runtime::group::{Anchor, Pace, Rate, Reading, RootClock, Scope, ScopeState};

use super::format::{Groups, SavedGroup, Shown};

/// What a freeze copies from a scope.
pub(super) struct FoundScope {
    name: Option<Arc<str>>,
    /// `None` if it goes by its parent's clock.
    own_clock: Option<Box<(Pace, Rate)>>,
    /// The number of an earlier scope.
    parent: Option<u32>,
    is_on_fixed_clock: bool,
    is_saved: bool,
}

impl FoundScope {
    /// `names` is the token of the named groups.
    #[inline]
    pub(super) fn new(
        scope: &Scope,
        state: &ScopeState,
        parent: Option<u32>,
        names: &Arc<()>,
        has_job: impl FnOnce() -> bool,
    ) -> Self {
        let mode = scope.mode();
        let name = state.path_in(names).filter(|_| !mode.is_cancelled()).cloned();
        Self {
            is_saved: name.is_some() || has_job(),
            name,
            own_clock: state.has_own_rate().then(|| Box::new((state.own_pace(), scope.rate()))),
            parent,
            is_on_fixed_clock: mode.is_on_fixed_clock(),
        }
    }
}

/// Returns the groups to save and, by the number of each scope, its place among them.
pub(super) fn choose(
    scopes: Vec<Vec<FoundScope>>,
    root: RootClock,
) -> (Groups, Arc<[Option<u32>]>) {
    let mut is_saved = vec![false; scopes.iter().map(Vec::len).sum()];
    for (number, scope) in (0..is_saved.len()).rev().zip(scopes.iter().flatten().rev()) {
        is_saved[number] |= scope.is_saved;
        if let Some(parent) = scope.parent.filter(|_| is_saved[number]) {
            is_saved[parent as usize] = true;
        }
    }
    let mut free = 0..;
    let places = Arc::from_iter(is_saved.iter().map(|is_saved| is_saved.then(|| free.next())?));
    let own_places = places.clone();
    (Groups::later(move || list(scopes, &own_places, &root)), places)
}

fn list(scopes: Vec<Vec<FoundScope>>, places: &[Option<u32>], root: &RootClock) -> Vec<SavedGroup> {
    let mut groups = Vec::<SavedGroup>::new();
    for (scope, _) in scopes.into_iter().flatten().zip(places).filter(|(_, place)| place.is_some())
    {
        let parent = scope.parent.and_then(|parent| Some(places[parent as usize]? as usize));
        let (pace, clock) = match (scope.own_clock.as_deref(), parent) {
            (Some((pace, rate)), _) => (*pace, clock_of(rate, root)),
            (None, Some(parent)) => (Pace::NORMAL, groups[parent].clone()),
            (None, None) => (Pace::NORMAL, clock_of(&Rate::ROOT, root)),
        };
        groups.push(SavedGroup {
            name: scope.name,
            parent,
            paused: pace.paused,
            scale: pace.scale,
            fixed_clock: root.is_exact && scope.is_on_fixed_clock,
            ..clock
        });
    }
    groups
}

/// A group with nothing but its clock.
fn clock_of(rate: &Rate, root: &RootClock) -> SavedGroup {
    let Anchor { origin, base, unstepped } = rate.anchor();
    let fixed_anchor = (origin.fixed, base.fixed, unstepped);
    SavedGroup {
        anchor: (shown(origin), shown(base)),
        frame: rate
            .latest_frame(root)
            .map(|frame| Box::new((frame.dt, frame.scale, frame.paused, frame.alpha))),
        fixed_anchor: (root.is_exact && fixed_anchor != (0, 0, 0)).then(|| fixed_anchor.into()),
        ..SavedGroup::default()
    }
}

pub(super) fn shown(reading: Reading) -> Shown {
    (reading.nanos, reading.frames)
}
