//! A store: routines that share one world, with their clock, owners and events.

mod control;
mod events;
mod handles;
mod owners;
mod saving;
mod step;

use std::fmt;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

pub use control::Control;
pub use events::Subscription;
pub(super) use events::{AnyLog, Log};
pub use handles::{Claim, RoutineHandle};
pub use owners::Owner;

use super::catalog::Holder;
use super::columns::Columns;
use super::dump::RoutineDump;
use super::erased::AnyRoutine;
use super::lent::Mut;
use super::machine::Type;
use control::{Entry, Status};

type List<W> = (Mut<W>, (Mut<Control<W>>, ()));

/// Routines that share the world `W`, as one value with a clock of its own.
///
/// Each is lent `fn(&mut W, &mut Control<W>)`, or the first part of that. A snapshot is a
/// `clone_from`, and with a [`Catalog`](super::Catalog) the store is `Serialize` and `Deserialize`.
/// Dropping it runs no cleanup. The methods that start and steer routines are [`Control`]'s.
pub struct Routines<W: 'static, C = W> {
    control: Control<W>,
    columns: Columns<List<W>>,
    catalog: Type<C>,
}

impl<W> Routines<W> {
    /// An empty store. For one with another [`Catalog`](super::Catalog) than `W`, use `default`.
    pub fn new() -> Self {
        Self::default()
    }
}

impl<W, C> Routines<W, C> {
    /// Lists the live routines.
    pub fn dump(&self) -> RoutineDump {
        let is_paused =
            |entry: &Entry| entry.owner.is_some_and(|it| self.control.owners.is_paused(it));
        let routines =
            self.live().map(|(entry, routine)| routine.info(entry.number, is_paused(entry)));
        RoutineDump { routines: routines.collect() }
    }

    fn live(&self) -> impl Iterator<Item = (&Entry, &dyn AnyRoutine<List<W>>)> {
        let Control { entries, unseated, .. } = &self.control;
        let (seated, new) = entries.split_at(entries.len() - unseated.len());
        let seated = seated.iter().filter(|entry| entry.status != Status::Ended);
        let new = new.iter().zip(unseated.iter().map(|routine| &**routine));
        seated.map(|entry| (entry, self.columns.get(entry.seat))).chain(new)
    }
}

impl<W, C> Default for Routines<W, C> {
    fn default() -> Self {
        Self { control: Control::empty(), columns: Columns::default(), catalog: PhantomData }
    }
}

impl<W, C> Clone for Routines<W, C> {
    fn clone(&self) -> Self {
        let mut copy = Self::default();
        copy.clone_from(self);
        copy
    }

    fn clone_from(&mut self, source: &Self) {
        self.control.copy_from(&source.control);
        self.columns.clone_from(&source.columns);
    }
}

impl<W, C> Deref for Routines<W, C> {
    type Target = Control<W>;

    fn deref(&self) -> &Control<W> {
        &self.control
    }
}

impl<W, C> DerefMut for Routines<W, C> {
    fn deref_mut(&mut self) -> &mut Control<W> {
        &mut self.control
    }
}

impl<W, C> fmt::Debug for Routines<W, C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Routines").field(&self.control).finish()
    }
}

impl<W, C: 'static> Holder for Routines<W, C> {
    type List = List<W>;
}
