//! The tree of groups, its clocks, and all cancelling and pausing.
//!
//! A change is written to the group that it is made on, and not to what lies below it. A poll reads
//! its group's [`Mode`], which catches up with its ancestors' when it is read. So the cost of a call
//! does not grow with the number of tasks below the group.
//!
//! Nothing here wakes a task or runs the user's code. A change returns the tasks that it concerns,
//! and `threads::control` wakes them.
//!
//! Locks are taken in this order: the tree's, a child's, its parent's, the filing lock, a
//! clock's, the agenda's.

mod agenda;
mod cancel;
mod clock;
mod exempt;
mod gate;
mod held;
mod hold_watch;
mod mode;
mod pace;
mod rate;
mod root;
mod scope;
mod skip;

use std::collections::VecDeque;
use std::sync::{Arc, Weak};

use slab::Slab;

use crate::platform::Mutex;
use crate::runtime::slots::Slots;

pub(crate) use agenda::{Agenda, DueTimers, Round};
pub(crate) use cancel::shut_out;
pub(crate) use clock::{Clock, Waiter};
pub(crate) use gate::Gate;
pub(crate) use held::{
    Ended, Postponed, Restriction, is_cancelled, is_cancelled_by_program, is_paused, is_restricted,
    restriction,
};
pub(crate) use hold_watch::HoldWatch;
pub(crate) use mode::Mode;
pub(crate) use pace::{Pace, RateCache, RateKey, Released};
pub(crate) use rate::Rate;
#[cfg(feature = "durable")]
pub(crate) use rate::{Anchor, LatestFrame};
pub(crate) use root::{Axis, Reading, RootClock, Source, share};
pub(crate) use scope::Scope;
#[cfg(feature = "durable")]
pub(crate) use scope::ScopeState;
pub(crate) use skip::Wanted;

use cancel::Unswept;
use held::Held;
use hold_watch::HoldWatches;
use mode::Editions;

/// A call that finds more tasks and groups than this below its group treats them as a *crowd*. It
/// leaves their destructors to the background, and puts off their steps by the batch.
const CROWD: usize = if cfg!(loom) { 2 } else { 2048 };

pub(crate) struct Groups {
    editions: Editions,
    /// Held for every change to the tree's pace or cancellation, and to the lists of held tasks.
    tree: Mutex<Tree>,
    /// The scopes that have no parent.
    roots: Mutex<Slots<Weak<Scope>>>,
    /// The numbers of the groups that have a rate of their own.
    rate_numbers: Mutex<Slab<()>>,
    watches: HoldWatches,
    agenda: Arc<Agenda>,
    steady_clock: Arc<Clock>,
}

#[derive(Default)]
struct Tree {
    /// The tasks whose wakes the executor's pause has kept.
    held: Held,
    /// The steps that pauses of crowds have put off.
    postponed: held::PostponedList,
    /// The cancelled scopes whose tasks have yet to be told.
    unswept: VecDeque<Unswept>,
    exemptions: exempt::Exemptions,
}

impl Groups {
    pub(crate) fn new() -> Self {
        let agenda = Arc::new(Agenda::default());
        Self {
            editions: Editions::default(),
            tree: Mutex::default(),
            roots: Mutex::default(),
            rate_numbers: Mutex::default(),
            watches: HoldWatches::default(),
            steady_clock: Clock::root(Source::Steady, agenda.clone()),
            agenda,
        }
    }

    pub(crate) fn agenda(&self) -> &Arc<Agenda> {
        &self.agenda
    }

    /// The clock of the tasks that no pause or scale touches.
    pub(crate) fn steady_clock(&self) -> &Arc<Clock> {
        &self.steady_clock
    }

    pub(crate) fn roots(&self) -> Vec<Arc<Scope>> {
        self.roots.lock().iter().filter_map(Weak::upgrade).collect()
    }
}
