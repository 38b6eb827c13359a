//! The line of slices that fit in no gap. They run one at a time, so the frame loses one thread.

use std::collections::BTreeMap;

/// The right to run an oversized slice. It is the moment at which that right lapses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Permit(u64);

/// Slices wait by rank, the lowest first, and then by arrival.
#[derive(Debug)]
pub(crate) struct Line<R, T> {
    waiting: BTreeMap<(R, u64), T>,
    arrivals: u64,
    is_taken: bool,
    /// When the latest permit ended, or will lapse.
    free_at: u64,
}

impl<R, T> Default for Line<R, T> {
    fn default() -> Self {
        Self { waiting: BTreeMap::new(), arrivals: 0, is_taken: false, free_at: 0 }
    }
}

impl<R: Ord + Copy, T> Line<R, T> {
    /// A permit lapses after this long, so that a slice that blocks does not hold the line for ever.
    const LEASE: u64 = 1_000_000_000;

    /// A permit for a slice that is not in line, if nobody has one or waits for one.
    pub(crate) fn try_take(&mut self, now: u64) -> Option<Permit> {
        if self.waiting.is_empty() { self.take(now) } else { None }
    }

    pub(crate) fn join(&mut self, rank: R, slice: T) {
        self.arrivals += 1;
        self.waiting.insert((rank, self.arrivals), slice);
    }

    /// When the first in line may start, unless the permit that is running ends sooner.
    pub(crate) fn due_at(&self) -> Option<u64> {
        (!self.waiting.is_empty()).then_some(self.free_at)
    }

    pub(crate) fn first(&self) -> Option<&T> {
        self.waiting.values().next()
    }

    /// The first in line, if it may start.
    pub(crate) fn next(&mut self, now: u64) -> Option<(T, Permit)> {
        self.first()?;
        let permit = self.take(now)?;
        self.waiting.pop_first().map(|(_, slice)| (slice, permit))
    }

    pub(crate) fn end(&mut self, permit: Permit, now: u64) {
        if permit.0 == self.free_at {
            (self.is_taken, self.free_at) = (false, now);
        }
    }

    /// Empties the line.
    pub(crate) fn dismiss(&mut self) -> impl Iterator<Item = T> + use<R, T> {
        std::mem::take(&mut self.waiting).into_values()
    }

    fn take(&mut self, now: u64) -> Option<Permit> {
        (!self.is_taken || now >= self.free_at).then(|| {
            (self.is_taken, self.free_at) = (true, now.saturating_add(Self::LEASE));
            Permit(self.free_at)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    type Names = Line<u8, &'static str>;

    #[test]
    fn slices_go_one_at_a_time_by_rank_and_arrival() {
        let mut oversized = Names::default();
        let mut permit = oversized.try_take(0).unwrap();
        for (rank, slice) in [(1, "third"), (0, "first"), (0, "second")] {
            oversized.join(rank, slice);
        }
        for (now, expected) in (1..).zip(["first", "second", "third"]) {
            assert_eq!(oversized.next(now), None);
            oversized.end(permit, now);
            assert_eq!((oversized.due_at(), oversized.try_take(now)), (Some(now), None));
            let slice;
            (slice, permit) = oversized.next(now).unwrap();
            assert_eq!(slice, expected);
        }
        assert_eq!((oversized.due_at(), oversized.try_take(9)), (None, None));
    }

    #[test]
    fn a_permit_lapses_and_its_late_end_does_not_end_the_next() {
        let mut oversized = Names::default();
        let blocked = oversized.try_take(5).unwrap();
        oversized.join(0, "next");
        assert_eq!(oversized.due_at(), Some(Names::LEASE + 5));
        assert_eq!(oversized.next(Names::LEASE + 4), None);
        assert!(oversized.next(Names::LEASE + 5).is_some());
        oversized.end(blocked, Names::LEASE + 6);
        assert_eq!(oversized.try_take(Names::LEASE + 7), None);
    }
}
