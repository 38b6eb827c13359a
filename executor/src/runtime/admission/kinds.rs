//! How long each kind of task's polls have taken. A kind is a name or, without one, a spawn site.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use crate::platform::nanos;
use crate::runtime::task::Header;

use super::{Estimate, Prediction};

/// A task's keys in the table, and its first guess.
#[derive(Clone, Copy)]
pub(super) struct Kind {
    /// That of its name, which is odd, or else `site`.
    key: u64,
    site: u64,
    expected: Option<u64>,
}

impl Kind {
    pub(super) fn of(task: &Header) -> Self {
        let site = std::ptr::from_ref(task.site()).addr() as u64;
        let hash = |name| BuildHasherDefault::<DefaultHasher>::new().hash_one(name) | 1;
        let expected = task.timing().expected.map(nanos);
        Self { key: task.name().map_or(site, hash), site, expected }
    }
}

/// A table of fixed size, in which a new kind may push out an old one. Threads update it without a
/// lock; a lost or mixed-up update only spoils a prediction.
pub(super) struct Kinds(Box<[Entry]>);

#[derive(Default)]
struct Entry {
    /// Zero while it is free.
    key: AtomicU64,
    estimate: [AtomicU64; 2],
}

impl Entry {
    fn get(&self) -> Estimate {
        Estimate::from_bits(self.estimate.each_ref().map(|word| word.load(Relaxed)))
    }

    fn set(&self, estimate: Estimate) {
        for (word, bits) in self.estimate.iter().zip(estimate.to_bits()) {
            word.store(bits, Relaxed);
        }
    }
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

    /// What has been learned of the kind, or else what was `expected`, or else what other names from
    /// its spawn site took at first: a name such as `load chunk 17` may never come again.
    pub(super) fn predict(&self, kind: Kind) -> Prediction {
        let learned = |key| self.find(key).map(|entry| entry.get().prediction());
        learned(kind.key)
            .or(kind.expected.map(Prediction::exactly))
            .or_else(|| learned(kind.site))
            .unwrap_or(Prediction::UNKNOWN)
    }

    pub(super) fn learn(&self, kind: Kind, now: u64, took: u64) {
        let guess = kind.expected.unwrap_or(0);
        if !self.record(kind.key, now, took, guess) && kind.key != kind.site {
            self.record(kind.site, now, took, 0);
        }
    }

    /// Returns whether the key was known.
    fn record(&self, key: u64, now: u64, took: u64, guess: u64) -> bool {
        if let Some(entry) = self.find(key) {
            let old = entry.get();
            if old.prediction().longest.max(took) > Self::NEGLIGIBLE {
                entry.set(old.updated(now, took));
            }
            return true;
        }
        let set = self.set_of(key);
        let free = set.iter().find(|entry| entry.key.load(Relaxed) == 0);
        // The time is as good as a random choice of victim.
        let entry = free.unwrap_or(&set[(now % 1021) as usize % Self::WAYS]);
        entry.set(Estimate::first(now, took, guess));
        entry.key.store(key, Relaxed);
        false
    }

    fn set_of(&self, key: u64) -> &[Entry] {
        &self.0[(key % Self::SETS as u64) as usize * Self::WAYS..][..Self::WAYS]
    }

    fn find(&self, key: u64) -> Option<&Entry> {
        self.set_of(key).iter().find(|entry| entry.key.load(Relaxed) == key)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn named(number: u64, expected: Option<u64>) -> Kind {
        Kind { key: 2 * number + 1, site: 8, expected }
    }

    #[test]
    fn a_new_name_goes_by_its_guess_and_then_by_its_site() {
        let kinds = Kinds::default();
        assert_eq!(kinds.predict(named(1, None)), Prediction::UNKNOWN);
        kinds.learn(named(1, None), 0, 70_000);
        assert_eq!(kinds.predict(named(2, None)), Prediction::exactly(70_000));
        assert_eq!(kinds.predict(named(2, Some(9))), Prediction::exactly(9));
        assert_eq!(kinds.predict(named(1, Some(9))), Prediction::exactly(70_000));
    }

    #[test]
    fn a_flood_of_names_pushes_old_ones_out_and_learning_goes_on() {
        let kinds = Kinds::default();
        for number in 0..50_000 {
            kinds.learn(named(number, None), number, 10_000 + number);
            assert_eq!(kinds.predict(named(number, None)).longest, 10_000 + number);
        }
        assert_eq!(kinds.predict(named(0, Some(9))), Prediction::exactly(9));
    }
}
