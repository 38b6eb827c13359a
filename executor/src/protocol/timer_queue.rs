//! Values ordered by deadline, with cancellation in constant amortised time.
//!
//! Most timers are cancelled, not fired. Cancelling frees the value at once and leaves its heap
//! node to be swept out when dead nodes outnumber live ones. When many fall due at once they are
//! taken out of the heap together and sorted, which costs a fraction of popping each.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use slab::Slab;

/// Names one insertion. A slab reuses its slots, so the serial tells a later occupant apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct TimerKey {
    serial: u64,
    slot: usize,
}

/// Of two nodes the earlier is the greater, and of equal deadlines the one inserted first.
type Node = Reverse<(u64, TimerKey)>;

#[derive(Debug)]
pub(crate) struct TimerQueue<T> {
    heap: BinaryHeap<Node>,
    /// Nodes that are due and have left the heap, with the earliest last.
    ripe: Vec<Node>,
    /// How many nodes in a row have been due.
    run: usize,
    values: Slab<(u64, T)>,
    next_serial: u64,
}

impl<T> Default for TimerQueue<T> {
    fn default() -> Self {
        let (heap, ripe, values) = Default::default();
        Self { heap, ripe, run: 0, values, next_serial: 0 }
    }
}

impl<T> TimerQueue<T> {
    /// Dead nodes that are not worth a sweep.
    const SWEEP_SLACK: usize = 32;
    /// Room that an emptied queue keeps, so that steady frames do not allocate.
    const KEPT_CAPACITY: usize = 1 << 14;
    /// Popping one node in this many costs about as much as a pass over the whole heap.
    const POPS_PER_PASS: usize = 32;

    pub(crate) fn insert(&mut self, deadline: u64, value: T) -> TimerKey {
        let serial = self.next_serial;
        self.next_serial += 1;
        let key = TimerKey { serial, slot: self.values.insert((serial, value)) };
        self.heap.push(Reverse((deadline, key)));
        key
    }

    /// `None` once the timer has been popped or cancelled.
    pub(crate) fn get_mut(&mut self, key: TimerKey) -> Option<&mut T> {
        let (serial, value) = self.values.get_mut(key.slot)?;
        (*serial == key.serial).then_some(value)
    }

    pub(crate) fn cancel(&mut self, key: TimerKey) -> Option<T> {
        let value = self.take(key)?;
        if self.values.is_empty() {
            self.heap.clear();
            self.ripe.clear();
            if self.values.capacity() > Self::KEPT_CAPACITY {
                (self.heap, self.ripe, self.values) = Default::default();
            }
        } else if self.heap.len() > 2 * self.values.len() + Self::SWEEP_SLACK {
            let values = &self.values;
            self.heap.retain(|Reverse((_, key))| is_live(values, *key));
        }
        Some(value)
    }

    pub(crate) fn next_deadline(&mut self) -> Option<u64> {
        loop {
            let &Reverse((deadline, key)) = self.ripe.last().max(self.heap.peek())?;
            if is_live(&self.values, key) {
                return Some(deadline);
            }
            self.pop_node();
        }
    }

    /// The earliest timer and its deadline, if that is at or before `now`.
    pub(crate) fn pop_due(&mut self, now: u64) -> Option<(u64, T)> {
        if self.next_deadline().is_none_or(|deadline| deadline > now) {
            self.run = 0;
            return None;
        }
        if self.ripe.is_empty() {
            self.run += 1;
            if self.run > Self::POPS_PER_PASS + self.heap.len() / Self::POPS_PER_PASS {
                self.ripen(now);
            }
        }
        let Reverse((deadline, key)) = self.pop_node()?;
        Some((deadline, self.take(key)?))
    }

    fn pop_node(&mut self) -> Option<Node> {
        if self.ripe.last() > self.heap.peek() { self.ripe.pop() } else { self.heap.pop() }
    }

    #[cold]
    fn ripen(&mut self, now: u64) {
        let mut nodes = std::mem::take(&mut self.heap).into_vec();
        self.ripe.extend(nodes.extract_if(.., |Reverse((deadline, _))| *deadline <= now));
        // One wide comparison has no branch to mispredict.
        self.ripe.sort_unstable_by_key(|&Reverse((deadline, key))| {
            Reverse(u128::from(deadline) << 64 | u128::from(key.serial))
        });
        (self.heap, self.run) = (nodes.into(), 0);
    }

    fn take(&mut self, key: TimerKey) -> Option<T> {
        is_live(&self.values, key).then(|| self.values.remove(key.slot).1)
    }
}

fn is_live<T>(values: &Slab<(u64, T)>, key: TimerKey) -> bool {
    values.get(key.slot).is_some_and(|(serial, _)| *serial == key.serial)
}
