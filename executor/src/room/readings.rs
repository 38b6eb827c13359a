//! What the rooms have done since their figures were last exported.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use slab::Slab;

use crate::platform::Mutex;

use super::stats::{Meter, RoomStats};

/// The name under which rooms go that have ended since the last reading.
const ENDED: &str = "(ended)";

/// The live rooms of an executor. A room's meter is locked inside this lock, and never the reverse.
#[derive(Default)]
pub(super) struct Register(Mutex<Entries>);

#[derive(Default)]
struct Entries {
    live: Slab<Entry>,
    /// They share one sum, so that a program which never exports keeps nothing for each of them.
    ended: Option<Reading>,
}

struct Entry {
    name: Arc<str>,
    meter: Arc<Meter>,
    last_read: RoomStats,
}

/// What some rooms did between two readings.
#[derive(Clone, Copy, Default)]
pub(crate) struct Reading {
    pub(crate) ticks: u64,
    pub(crate) missed_ticks: u64,
    pub(crate) overruns: u64,
    pub(crate) calls: u64,
    pub(crate) refused_calls: u64,
    pub(crate) cpu_micros: u64,
    pub(crate) lateness_micros: u64,
    pub(crate) worst_lateness: Duration,
    /// These two count the rooms at the moment of the reading.
    pub(crate) rooms: u64,
    pub(crate) rooms_demoted: u64,
}

impl Register {
    /// Returns the key for [`Self::remove`].
    pub(super) fn add(&self, name: &str, meter: Arc<Meter>) -> usize {
        self.0.lock().live.insert(Entry {
            name: name.into(),
            meter,
            last_read: RoomStats::default(),
        })
    }

    pub(super) fn remove(&self, key: usize) {
        let mut entries = self.0.lock();
        let mut entry = entries.live.remove(key);
        entry.read_into(entries.ended.get_or_insert_default());
    }

    /// One reading for each name.
    pub(super) fn read(&self) -> BTreeMap<Arc<str>, Reading> {
        let mut entries = self.0.lock();
        let ended = entries.ended.as_mut().map(std::mem::take);
        let mut readings = BTreeMap::from_iter(ended.map(|ended| (ENDED.into(), ended)));
        for (_, entry) in &mut entries.live {
            let reading = readings.entry(entry.name.clone()).or_default();
            entry.read_into(reading);
            reading.rooms += 1;
            reading.rooms_demoted += u64::from(entry.last_read.is_demoted);
        }
        readings
    }
}

impl Entry {
    fn read_into(&mut self, sum: &mut Reading) {
        let (new, worst_lateness) = self.meter.read_and_reset_worst();
        let old = std::mem::replace(&mut self.last_read, new);
        // The totals are rounded and not their difference, so that no error builds up.
        let micros = |old: Duration, new: Duration| (new.as_micros() - old.as_micros()) as u64;
        sum.ticks += new.ticks.count - old.ticks.count;
        sum.missed_ticks += new.missed_ticks - old.missed_ticks;
        sum.overruns += new.overruns - old.overruns;
        sum.calls += new.calls - old.calls;
        sum.refused_calls += new.refused_calls - old.refused_calls;
        sum.cpu_micros += micros(old.cpu_time, new.cpu_time);
        sum.lateness_micros += micros(old.lateness.total, new.lateness.total);
        sum.worst_lateness = sum.worst_lateness.max(worst_lateness);
    }
}
