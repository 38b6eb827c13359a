//! A store as serde sees it. Alarms and waiters are left out: a loaded store resumes every routine
//! once, and each says again what it waits for.

use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};

use crate::routine::catalog::{Catalog, Kinds, Loaded, LoadedRoutine, Returned};
use crate::routine::clock::Clock;
use crate::routine::columns::Seat;

use super::Routines;
use super::control::{Entry, Status};
use super::events::AnyLog;
use super::owners::{Owners, Place};

#[derive(Serialize, Deserialize)]
struct SavedStore<R, O, L> {
    clock: Clock,
    started: u64,
    owners: Owners,
    routines: Vec<SavedEntry<R>>,
    outputs: Vec<(u64, O)>,
    events: Vec<L>,
}

#[derive(Serialize, Deserialize)]
struct SavedEntry<R> {
    number: u64,
    owner: Option<Place>,
    cancelled: bool,
    claimed: bool,
    state: R,
}

impl<W, C: Catalog<Self>> Serialize for Routines<W, C> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let (kinds, control) = (Kinds::<Self>::of::<C>(), &self.control);
        let columns = self.states.read();
        let routines = self.live(&columns).map(|(entry, routine)| SavedEntry {
            number: entry.number,
            owner: entry.owner,
            cancelled: entry.status == Status::Cancelled,
            claimed: entry.is_claimed,
            state: kinds.tag_routine(routine),
        });
        let outputs = control.outputs.iter().map(|(&number, Returned { kind, name, value })| {
            (number, kinds.tag(*kind, || name.clone(), &**value))
        });
        let saved = SavedStore {
            clock: control.clock,
            started: control.started,
            owners: control.owners.clone(),
            routines: routines.collect(),
            outputs: outputs.collect(),
            events: control.logs.iter().map(|log| kinds.tag_log(&**log)).collect(),
        };
        saved.serialize(to)
    }
}

type LoadedStore<H, C> =
    SavedStore<LoadedRoutine<H, C>, Loaded<Returned, H, C>, Loaded<Box<dyn AnyLog>, H, C>>;

impl<'de, W, C: Catalog<Self>> Deserialize<'de> for Routines<W, C> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let saved = LoadedStore::<Self, C>::deserialize(from)?;
        let owners = saved.owners.validated().map_err(D::Error::custom)?;
        let is_sound = |entry: &SavedEntry<_>| {
            entry.number < saved.started
                && entry.owner.is_none_or(|it| (it as usize) < owners.len())
        };
        if saved.started > u64::MAX / 2
            || !saved.routines.is_sorted_by(|a, b| a.number < b.number)
            || !saved.routines.iter().all(is_sound)
        {
            return Err(D::Error::custom("the store's list of routines is damaged"));
        }

        let mut store = Self::default();
        let control = &mut store.control;
        (control.clock, control.started, control.owners) = (saved.clock, saved.started, owners);
        control.outputs = saved.outputs.into_iter().map(|(number, it)| (number, it.0)).collect();
        control.logs = saved.events.into_iter().map(|log| log.0).collect();
        for SavedEntry { number, owner, cancelled, claimed, state } in saved.routines {
            let status = if cancelled { Status::Cancelled } else { Status::Running };
            let entry = Entry { number, seat: Seat::NONE, owner, status, is_claimed: claimed };
            control.push(entry, state.into_boxed());
        }
        control.seat_new_routines(&mut store.states.write());
        Ok(store)
    }
}
