//! How long each kind of task's polls have taken. A kind is a name or, without one, a spawn site.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use crate::platform::nanos;
use crate::policy::Estimate;

use super::Header;

/// A table of fixed size, in which a new kind may push out an old one. Threads update it without a
/// lock; a lost or mixed-up update only spoils one prediction.
pub(crate) struct Kinds(Box<[Entry]>);

#[derive(Default)]
struct Entry {
    /// Zero while it is free.
    key: AtomicU64,
    estimate: AtomicU64,
}

impl Default for Kinds {
    fn default() -> Self {
        Self((0..Self::SETS * Self::WAYS).map(|_| Entry::default()).collect())
    }
}

impl Kinds {
    const SETS: usize = 251;
    const WAYS: usize = 4;
    /// Nanoseconds that no decision turns on, and that are not worth a write to a shared line.
    const NEGLIGIBLE: u64 = 5_000;

    fn set_of(&self, task: &Header) -> (u64, &[Entry]) {
        let key = match task.name() {
            Some(name) => BuildHasherDefault::<DefaultHasher>::new().hash_one(name) | 1,
            None => std::ptr::from_ref(task.site).addr() as u64,
        };
        (key, &self.0[(key % Self::SETS as u64) as usize * Self::WAYS..][..Self::WAYS])
    }

    /// What has been learned of the task's kind or, failing that, what it was `expected` to take.
    pub(crate) fn predict(&self, task: &Header) -> Option<u64> {
        let (key, set) = self.set_of(task);
        match set.iter().find(|entry| entry.key.load(Relaxed) == key) {
            Some(entry) => Some(Estimate::from_bits(entry.estimate.load(Relaxed)).predicted()),
            None => task.timing().expected.map(nanos),
        }
    }

    pub(crate) fn learn(&self, task: &Header, took: u64) {
        let (key, set) = self.set_of(task);
        let with_key = |key| set.iter().find(|entry| entry.key.load(Relaxed) == key);
        if let Some(entry) = with_key(key) {
            let old = Estimate::from_bits(entry.estimate.load(Relaxed));
            if old.predicted().max(took) > Self::NEGLIGIBLE {
                entry.estimate.store(old.updated(took).to_bits(), Relaxed);
            }
            return;
        }
        let first = match task.timing().expected {
            Some(expected) => Estimate::first(nanos(expected).max(took)).updated(took),
            None => Estimate::first(took),
        };
        // The low bits of a duration are as good as a random choice of victim.
        let entry = with_key(0).unwrap_or(&set[(took >> 4) as usize % Self::WAYS]);
        entry.estimate.store(first.to_bits(), Relaxed);
        entry.key.store(key, Relaxed);
    }
}
