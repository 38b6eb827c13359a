//! A store: routines that share one world, with their clock, owners and events.

mod control;
mod events;
mod handles;
mod owners;
mod saving;
mod states;
mod step;

use std::fmt;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::sync::Weak;

use crate::runtime::observe::Inspect;

pub use control::Control;
pub use events::Subscription;
pub(super) use events::{AnyLog, Log};
pub use handles::{Claim, RoutineHandle};
pub use owners::Owner;

use super::catalog::Holder;
use super::columns::{Columns, Seatable};
use super::dump::RoutineDump;
use super::erased::AnyRoutine;
use super::lent::{Lends, Mut};
use super::machine::Type;
use super::traits::{ListOf, Routine, Saveable};
use control::{Entry, Status};
use states::States;

type List<W> = (Mut<W>, (Mut<Control<W>>, ()));

/// Routines that share the world `W`, as one value with a clock of its own.
///
/// Each is lent `fn(&mut W, &mut Control<W>)`, or the first part of that. A snapshot is a
/// `clone_from`, and with a [`Catalog`](super::Catalog) the store is `Serialize` and `Deserialize`.
/// Dropping it runs no cleanup. The methods that start and steer routines are [`Control`]'s.
pub struct Routines<W: 'static, C = W> {
    control: Control<W>,
    states: States<W>,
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
        let columns = self.states.read();
        let routines = self
            .live(&columns)
            .map(|(entry, routine)| routine.info(entry.number, is_paused(entry)));
        RoutineDump { routines: routines.collect() }
    }

    pub(super) fn for_the_dump(&self) -> Weak<dyn Inspect> {
        self.states.for_the_dump()
    }

    fn live<'a>(
        &'a self,
        columns: &'a Columns<List<W>>,
    ) -> impl Iterator<Item = (&'a Entry, &'a dyn AnyRoutine<List<W>>)> {
        let Control { entries, unseated, .. } = &self.control;
        let (seated, new) = entries.split_at(entries.len() - unseated.len());
        let seated = seated.iter().filter(|entry| entry.status != Status::Ended);
        let new = new.iter().zip(unseated.iter().map(|routine| &**routine));
        let all = seated.map(|entry| (entry, columns.get(entry.seat))).chain(new);
        all.map(|(entry, routine)| (entry, routine as &dyn AnyRoutine<_>))
    }
}

impl<W, C> Default for Routines<W, C> {
    fn default() -> Self {
        Self { control: Control::empty(), states: States::default(), catalog: PhantomData }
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
        self.states.write().clone_from(&source.states.read());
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
    type Boxed = Box<dyn Seatable<Self::List>>;

    fn boxed<R: Routine<Output: Saveable>>(routine: R) -> Self::Boxed
    where
        Self::List: Lends<ListOf<R>>,
    {
        Box::new(routine)
    }
}
