//! Values ordered by deadline, with cancellation in constant amortised time.
//!
//! Most timers are cancelled, not fired. Cancelling frees the value at once and leaves its heap
//! node to be swept out when dead nodes outnumber live ones.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use slab::Slab;

/// Names one insertion. A slab reuses its slots, so the serial tells a later occupant apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct TimerKey {
    serial: u64,
    slot: usize,
}

#[derive(Debug)]
pub(crate) struct TimerQueue<T> {
    /// Equal deadlines come out in the order of insertion.
    heap: BinaryHeap<Reverse<(u64, TimerKey)>>,
    values: Slab<(u64, T)>,
    next_serial: u64,
}

impl<T> Default for TimerQueue<T> {
    fn default() -> Self {
        Self { heap: BinaryHeap::new(), values: Slab::new(), next_serial: 0 }
    }
}

impl<T> TimerQueue<T> {
    /// Dead nodes that are not worth a sweep.
    const SWEEP_SLACK: usize = 32;
    /// Room that an emptied queue keeps, so that steady frames do not allocate.
    const KEPT_CAPACITY: usize = 1 << 14;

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
            if self.values.capacity() > Self::KEPT_CAPACITY {
                (self.heap, self.values) = Default::default();
            }
        } else if self.heap.len() > 2 * self.values.len() + Self::SWEEP_SLACK {
            let values = &self.values;
            self.heap.retain(|Reverse((_, key))| is_live(values, *key));
        }
        Some(value)
    }

    pub(crate) fn next_deadline(&mut self) -> Option<u64> {
        loop {
            let &Reverse((deadline, key)) = self.heap.peek()?;
            if is_live(&self.values, key) {
                return Some(deadline);
            }
            self.heap.pop();
        }
    }

    /// The earliest timer and its deadline, if that is at or before `now`.
    pub(crate) fn pop_due(&mut self, now: u64) -> Option<(u64, T)> {
        self.next_deadline().filter(|&deadline| deadline <= now)?;
        let Reverse((deadline, key)) = self.heap.pop()?;
        Some((deadline, self.take(key)?))
    }

    fn take(&mut self, key: TimerKey) -> Option<T> {
        is_live(&self.values, key).then(|| self.values.remove(key.slot).1)
    }
}

fn is_live<T>(values: &Slab<(u64, T)>, key: TimerKey) -> bool {
    values.get(key.slot).is_some_and(|(serial, _)| *serial == key.serial)
}
