//! The line of slices that fit in no gap. They run one at a time, so the frame loses one thread.

use std::collections::BTreeMap;

/// The right to run an oversized slice. It is the moment at which that right lapses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Turn(u64);

/// Slices wait by rank, the lowest first, and then by arrival.
#[derive(Debug)]
pub(crate) struct Turns<R, T> {
    line: BTreeMap<(R, u64), T>,
    arrivals: u64,
    is_taken: bool,
    /// When the latest turn ended, or will lapse.
    free_at: u64,
}

impl<R, T> Default for Turns<R, T> {
    fn default() -> Self {
        Self { line: BTreeMap::new(), arrivals: 0, is_taken: false, free_at: 0 }
    }
}

impl<R: Ord + Copy, T> Turns<R, T> {
    /// A turn lapses after this long, so that a slice that blocks does not hold the line for ever.
    const LEASE: u64 = 1_000_000_000;

    /// A turn for a slice that is not in line, if nobody has one or waits for one.
    pub(crate) fn try_take(&mut self, now: u64) -> Option<Turn> {
        if self.line.is_empty() { self.take(now) } else { None }
    }

    pub(crate) fn join(&mut self, rank: R, slice: T) {
        self.arrivals += 1;
        self.line.insert((rank, self.arrivals), slice);
    }

    /// When the first in line may start, unless the turn that is running ends sooner.
    pub(crate) fn due_at(&self) -> Option<u64> {
        (!self.line.is_empty()).then_some(self.free_at)
    }

    pub(crate) fn first(&self) -> Option<&T> {
        self.line.values().next()
    }

    /// The first in line, if it may start.
    pub(crate) fn next(&mut self, now: u64) -> Option<(T, Turn)> {
        self.first()?;
        let turn = self.take(now)?;
        self.line.pop_first().map(|(_, slice)| (slice, turn))
    }

    pub(crate) fn end(&mut self, turn: Turn, now: u64) {
        if turn.0 == self.free_at {
            (self.is_taken, self.free_at) = (false, now);
        }
    }

    /// Empties the line.
    pub(crate) fn dismiss(&mut self) -> impl Iterator<Item = T> + use<R, T> {
        std::mem::take(&mut self.line).into_values()
    }

    fn take(&mut self, now: u64) -> Option<Turn> {
        (!self.is_taken || now >= self.free_at).then(|| {
            (self.is_taken, self.free_at) = (true, now.saturating_add(Self::LEASE));
            Turn(self.free_at)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    type Line = Turns<u8, &'static str>;

    #[test]
    fn slices_go_one_at_a_time_by_rank_and_arrival() {
        let mut turns = Line::default();
        let mut turn = turns.try_take(0).unwrap();
        for (rank, slice) in [(1, "third"), (0, "first"), (0, "second")] {
            turns.join(rank, slice);
        }
        for (now, expected) in (1..).zip(["first", "second", "third"]) {
            assert_eq!(turns.next(now), None);
            turns.end(turn, now);
            assert_eq!((turns.due_at(), turns.try_take(now)), (Some(now), None));
            let slice;
            (slice, turn) = turns.next(now).unwrap();
            assert_eq!(slice, expected);
        }
        assert_eq!((turns.due_at(), turns.try_take(9)), (None, None));
    }

    #[test]
    fn a_turn_lapses_and_its_late_end_does_not_end_the_next() {
        let mut turns = Line::default();
        let blocked = turns.try_take(5).unwrap();
        turns.join(0, "next");
        assert_eq!(turns.due_at(), Some(Line::LEASE + 5));
        assert_eq!(turns.next(Line::LEASE + 4), None);
        assert!(turns.next(Line::LEASE + 5).is_some());
        turns.end(blocked, Line::LEASE + 6);
        assert_eq!(turns.try_take(Line::LEASE + 7), None);
    }
}
