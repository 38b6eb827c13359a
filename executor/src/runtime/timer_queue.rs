//! Values ordered by deadline, with cancellation in constant amortised time.
//!
//! Most timers are cancelled, not fired. Cancelling frees the value at once and leaves its heap
//! node to be swept out when dead nodes outnumber live ones. When many fall due at once they are
//! taken in one pass, which costs a fraction of popping each and visits the values in order.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::panic::Location;

use slab::Slab;

use super::spare_room::{ALWAYS_KEPT, is_wasteful};
use super::task::TaskId;

/// Names one insertion. A slab reuses its slots, so the serial tells a later occupant apart.
///
/// It takes twelve bytes, which leaves a `Wait` room for its deadline.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[repr(C, packed(4))]
pub(crate) struct TimerKey {
    serial: u64,
    slot: u32,
}

/// What a dump shows of a timer. It is kept with the timer, so that a wait takes no other lock for it.
#[derive(Clone, Copy)]
pub(crate) struct Origin {
    pub(crate) task: TaskId,
    pub(crate) site: &'static Location<'static>,
    /// When the wait began, as an offset on the wall clock.
    pub(crate) since: u64,
}

/// Of two nodes the earlier is the greater, and of equal deadlines the one inserted first.
type Node = Reverse<(u64, TimerKey)>;

#[derive(Debug)]
pub(crate) struct TimerQueue<T> {
    heap: BinaryHeap<Node>,
    values: Slab<(u64, T)>,
    next_serial: u64,
    /// The most timers that it has held since the last trim.
    peak: usize,
}

impl TimerKey {
    /// Of two timers in one queue, the one that was set first has the lower serial.
    pub(crate) fn serial(self) -> u64 {
        self.serial
    }

    fn slot(self) -> usize {
        self.slot as usize
    }
}

impl<T> Default for TimerQueue<T> {
    fn default() -> Self {
        Self { heap: BinaryHeap::new(), values: Slab::new(), next_serial: 0, peak: 0 }
    }
}

impl<T> TimerQueue<T> {
    /// Dead nodes that are not worth a sweep.
    const SWEEP_SLACK: usize = 32;
    /// Popping one node in this many costs about as much as a pass over the whole heap.
    const POPS_PER_PASS: usize = 32;
    const WORDS: usize = size_of::<(Node, u64, T)>().div_ceil(size_of::<u64>());

    pub(crate) fn insert(&mut self, deadline: u64, value: T) -> TimerKey {
        let serial = self.next_serial;
        self.next_serial += 1;
        let slot = self.values.insert((serial, value));
        let key =
            TimerKey { serial, slot: slot.try_into().expect("fewer than 2^32 timers are set") };
        self.heap.push(Reverse((deadline, key)));
        self.peak = self.peak.max(self.values.len());
        key
    }

    /// `None` once the timer has been popped or cancelled.
    pub(crate) fn get_mut(&mut self, key: TimerKey) -> Option<&mut T> {
        let (serial, value) = self.values.get_mut(key.slot())?;
        (*serial == key.serial()).then_some(value)
    }

    pub(crate) fn cancel(&mut self, key: TimerKey) -> Option<T> {
        let value = take(&mut self.values, key)?;
        self.tidy();
        // A program that runs no frames has no other trim. The room of a burst goes at the second of these.
        if self.values.is_empty() {
            self.trim();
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

    /// Gives `fire` each timer that is due at `now`, with its deadline and key, in no fixed order.
    pub(crate) fn take_due(&mut self, now: u64, mut fire: impl FnMut(u64, TimerKey, T)) {
        let Self { heap, values, .. } = self;
        let mut fire_if_due = |&Reverse((deadline, key)): &Node| {
            if deadline <= now
                && let Some(value) = take(values, key)
            {
                fire(deadline, key, value);
            }
            deadline <= now
        };
        let mut pops_left = Self::POPS_PER_PASS + heap.len() / Self::POPS_PER_PASS;
        while heap.peek().is_some_and(&mut fire_if_due) {
            heap.pop();
            pops_left -= 1;
            if pops_left == 0 {
                heap.retain(|node| !fire_if_due(node));
                break;
            }
        }
        self.tidy();
    }

    /// The timers with their deadlines, in no order.
    pub(crate) fn iter(&self) -> impl Iterator<Item = (u64, &T)> {
        let live = self.heap.iter().filter(|Reverse((_, key))| is_live(&self.values, *key));
        live.map(|&Reverse((deadline, key))| (deadline, &self.values[key.slot()].1))
    }

    pub(crate) fn values_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self.values.iter_mut().map(|(_, (_, value))| value)
    }

    /// Whether it is large enough for [`Self::trim`] to matter.
    pub(crate) fn is_roomy(&self) -> bool {
        self.room() > ALWAYS_KEPT
    }

    /// In words, since an entry is much larger than those of other buffers.
    fn room(&self) -> usize {
        self.values.capacity().max(self.heap.capacity()) * Self::WORDS
    }

    /// Gives back the room that has not been needed since the last call.
    pub(crate) fn trim(&mut self) {
        let peak = std::mem::replace(&mut self.peak, self.values.len());
        if is_wasteful(self.room(), peak * Self::WORDS) {
            self.values.shrink_to_fit();
            self.heap.shrink_to_fit();
        }
    }

    #[inline]
    fn tidy(&mut self) {
        if self.values.is_empty() {
            // That puts the free slots back in order too.
            self.values.clear();
            self.heap.clear();
        } else if self.heap.len() > 2 * self.values.len() + Self::SWEEP_SLACK {
            let values = &self.values;
            self.heap.retain(|Reverse((_, key))| is_live(values, *key));
        }
    }
}

fn take<T>(values: &mut Slab<(u64, T)>, key: TimerKey) -> Option<T> {
    is_live(values, key).then(|| values.remove(key.slot()).1)
}

fn is_live<T>(values: &Slab<(u64, T)>, key: TimerKey) -> bool {
    values.get(key.slot()).is_some_and(|(serial, _)| *serial == key.serial())
}
