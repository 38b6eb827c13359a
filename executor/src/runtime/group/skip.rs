//! Fast-forwarding groups: moving their clocks on, one round at a time, while the root stands still.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::{Axis, Clock, DueTimers, Groups, Scope};

/// What the phase waits of the next round need to pass.
#[derive(Clone, Copy, Default)]
pub(crate) struct Wanted {
    pub(crate) frame: bool,
    pub(crate) step: bool,
}

impl Groups {
    /// How far the root would have to go until the next thing that the tasks of `groups` wait for, if
    /// there is any. A frame lasts `period`.
    pub(crate) fn span_to_skip(&self, groups: &[Arc<Scope>], period: u64) -> Option<u64> {
        let (_tree, wanted) = (self.tree.lock(), self.agenda.wanted());
        let clocks = clocks_of(groups);
        let _all_filed = self.agenda.lock_filing();
        clocks.iter().filter_map(|clock| self.span_to_next(clock, wanted, period)).min()
    }

    /// Moves the clocks of `groups` on as if the root had gone on by `span`.
    pub(crate) fn skip_ahead(&self, groups: &[Arc<Scope>], span: u64, due: &mut DueTimers) {
        let _tree = self.tree.lock();
        for clock in clocks_of(groups) {
            clock.change_rate(|rate, root| rate.skip(root, span), || self.editions.outdate_rates());
            due.look_at(&clock);
        }
    }

    fn span_to_next(&self, clock: &Clock, wanted: Wanted, period: u64) -> Option<u64> {
        let (rate, root) = (clock.own_rate(), self.agenda.now(clock.source()));
        let until = |axis, deadline: Option<u64>| rate.span_until(&root, axis, deadline?);
        let next_step = wanted.step.then(|| rate.on(Axis::Fixed, &root).saturating_add(1));
        let counts_frames = wanted.frame || clock.next_deadline(Axis::Frames).is_some();
        let spans = [
            until(Axis::Nanos, clock.next_deadline(Axis::Nanos)),
            until(Axis::Fixed, clock.next_deadline(Axis::Fixed)),
            until(Axis::Fixed, next_step),
            (counts_frames && !rate.is_paused()).then_some(period),
        ];
        spans.into_iter().flatten().min()
    }
}

fn clocks_of(groups: &[Arc<Scope>]) -> Vec<Arc<Clock>> {
    let (mut clocks, mut seen) = (Scope::clocks_with_own_rates(groups.to_vec()), BTreeSet::new());
    // One of the groups may lie inside another.
    clocks.retain(|clock| seen.insert(Arc::as_ptr(clock)));
    clocks
}
