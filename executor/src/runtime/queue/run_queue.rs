//! One thread's queue of ready work, in lanes.
//!
//! It is a plain lock around deques. Waiters arrive in batches and thieves take half at a time, so
//! the lock is rarely contended, and it is what orders a push against a sleeper's last look.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use crossbeam_utils::CachePadded;

use crate::platform::{Mutex, MutexGuard};
use crate::runtime::lanes::SharedLanes;
use crate::runtime::spare_room::is_wasteful;
use crate::runtime::step::Step;
use crate::runtime::task::{Batch, Claim};
use crate::runtime::{Lane, Lanes};

use super::{Popped, Ready, Work};

#[derive(Default)]
struct Contents {
    lanes: [VecDeque<Work>; Lane::COUNT],
    /// The work with a deadline, which goes first: by lane, by latest start, and by arrival.
    with_deadline: BTreeMap<(usize, u64, u64), Work>,
    arrivals: u64,
    occupied: Lanes,
    /// Counts the owner's pops, so that a thief can tell whether a lane is being served.
    pops: [u32; Lane::COUNT],
    /// The free lanes that may hold module calls.
    with_calls: Lanes,
    closed: bool,
}

impl Contents {
    #[inline]
    fn first_with_deadline(&self, lane: Lane) -> Option<(usize, u64, u64)> {
        if self.with_deadline.is_empty() { None } else { self.keys_with_deadline(lane).next() }
    }

    #[cold]
    fn keys_with_deadline(&self, lane: Lane) -> impl Iterator<Item = (usize, u64, u64)> {
        let lane = lane.index();
        self.with_deadline.range((lane, 0, 0)..(lane + 1, 0, 0)).map(|(&key, _)| key)
    }
}

#[derive(Default)]
pub(crate) struct RunQueue {
    contents: Mutex<Contents>,
    /// Apart from the lock, so that a glance does not take the lock's cache line from the owner.
    occupied: CachePadded<SharedLanes>,
}

impl RunQueue {
    /// The most that one theft takes, which bounds how long it holds the lock.
    pub(super) const MAX_LOOT: usize = 256;

    /// What a step lane keeps room for, so that a first theft does not allocate in a steady frame.
    const ROOM_FOR_STEPS: usize = 2 * Self::MAX_LOOT;
    /// A list of up to so many batches is copied to a lane, which keeps its own buffer.
    pub(crate) const MOST_COPIED: usize = 64;

    pub(super) fn for_stealing() -> Self {
        let queue = Self::default();
        for lane in Lanes::STEPS {
            queue.contents.lock().lanes[lane.index()].reserve(Self::ROOM_FOR_STEPS);
        }
        queue
    }

    /// The lanes with work, at a glance. The answer may be stale.
    #[inline]
    pub(crate) fn glance(&self) -> Lanes {
        self.occupied.get()
    }

    /// What [`Self::glance`] reads.
    #[inline]
    pub(super) fn published(&self) -> &SharedLanes {
        &self.occupied
    }

    #[inline]
    pub(super) fn lock(&self) -> Locked<'_> {
        Locked { contents: self.contents.lock(), published: &self.occupied }
    }
}

pub(super) struct Locked<'a> {
    contents: MutexGuard<'a, Contents>,
    published: &'a SharedLanes,
}

impl Locked<'_> {
    /// How many tasks and batches are queued.
    pub(super) fn len(&self) -> usize {
        self.contents.lanes.iter().map(VecDeque::len).sum::<usize>()
            + self.contents.with_deadline.len()
    }

    /// The tasks that are queued singly.
    pub(super) fn tasks(&self) -> impl Iterator<Item = &Claim> {
        let all = self.contents.lanes.iter().flatten().chain(self.contents.with_deadline.values());
        all.filter_map(|work| match work {
            Work::Task(ready) => Some(ready.task()),
            Work::Batch(_) | Work::Sweep => None,
        })
    }

    pub(super) fn trim(&mut self) {
        for lane in &mut self.contents.lanes {
            if is_wasteful(lane.capacity(), lane.len()) {
                lane.shrink_to(RunQueue::ROOM_FOR_STEPS);
            }
        }
    }

    pub(super) fn occupied(&self) -> Lanes {
        self.contents.occupied
    }

    /// A number that changes while the owner serves the lane briskly.
    pub(super) fn progress(&self, lane: Lane) -> u32 {
        let within_batch = match self.contents.lanes[lane.index()].front() {
            Some(Work::Batch(batch)) => batch.progress(),
            _ => 0,
        };
        (self.contents.pops[lane.index()] << 4).wrapping_add(within_batch)
    }

    pub(super) fn is_closed(&self) -> bool {
        self.contents.closed
    }

    pub(super) fn close(&mut self) {
        self.contents.closed = true;
    }

    #[inline]
    fn publish(&mut self, lane: Lane) {
        let contents = &mut *self.contents;
        let occupied = if contents.lanes[lane.index()].is_empty()
            && contents.first_with_deadline(lane).is_none()
        {
            contents.occupied.without(lane.only())
        } else {
            contents.occupied | lane.only()
        };
        if occupied != contents.occupied {
            self.set_occupied(occupied);
        }
    }

    #[inline]
    fn set_occupied(&mut self, occupied: Lanes) {
        self.contents.occupied = occupied;
        self.published.set(occupied);
    }

    #[inline]
    pub(super) fn push(&mut self, lane: Lane, work: Work) {
        self.contents.lanes[lane.index()].push_back(work);
        if !self.contents.occupied.has(lane) {
            self.set_occupied(self.contents.occupied | lane.only());
        }
    }

    /// Moves all of `work` to the back of a lane. If it is long the two trade buffers, so the cost depends
    /// only on what the lane held before, which at the start of a phase is next to nothing.
    pub(super) fn append(&mut self, lane: Lane, work: &mut VecDeque<Work>) {
        let queue = &mut self.contents.lanes[lane.index()];
        if work.len() > RunQueue::MOST_COPIED.max(queue.len()) {
            work.reserve(RunQueue::ROOM_FOR_STEPS.saturating_sub(work.len()));
            std::mem::swap(queue, work);
            work.drain(..).rev().for_each(|earlier| queue.push_front(earlier));
        } else {
            queue.append(work);
        }
        self.publish(lane);
    }

    /// Pops the lane's first task, unless a batch is before it. The queue holds no deadlines, and
    /// the lane is a frame ring's, so only what a step needs is copied.
    #[inline(always)]
    pub(super) fn pop_plain(&mut self, lane: Lane) -> Option<(Claim, Option<Step>, u8)> {
        let contents = &mut *self.contents;
        debug_assert!(contents.with_deadline.is_empty());
        let queue = &mut contents.lanes[lane.index()];
        let Work::Task(_) = queue.front()? else { return None };
        let Some(Work::Task(ready)) = queue.pop_front() else { unreachable!() };
        contents.pops[lane.index()] = contents.pops[lane.index()].wrapping_add(1);
        if queue.is_empty() {
            self.set_occupied(self.contents.occupied.without(lane.only()));
        }
        Some(ready.into_parts())
    }

    pub(super) fn push_front(&mut self, lane: Lane, work: Work) {
        self.contents.lanes[lane.index()].push_front(work);
        self.publish(lane);
    }

    pub(super) fn push_with_deadline(&mut self, lane: Lane, latest_start: u64, work: Work) {
        self.contents.arrivals += 1;
        let key = (lane.index(), latest_start, self.contents.arrivals);
        self.contents.with_deadline.insert(key, work);
        self.publish(lane);
    }

    /// The unspent batch at the front of the lane, if its tasks have deadlines.
    pub(super) fn batch_with_deadlines(&self, lane: Lane) -> Option<Arc<Batch>> {
        match self.contents.lanes[lane.index()].front()? {
            Work::Batch(batch) if batch.is_sorted() && !batch.is_spent() => Some(batch.clone()),
            _ => None,
        }
    }

    /// Removes the lane's most urgent work with a deadline, even if that is an unspent batch.
    pub(super) fn remove_earliest(&mut self, lane: Lane) -> Option<Work> {
        let key = self.contents.first_with_deadline(lane)?;
        let work = self.contents.with_deadline.remove(&key);
        self.publish(lane);
        work
    }

    pub(super) fn extend(&mut self, lane: Lane, work: impl Iterator<Item = Work>) {
        self.contents.lanes[lane.index()].extend(work);
        self.publish(lane);
    }

    #[inline]
    pub(super) fn pop(&mut self, lane: Lane) -> Option<Popped> {
        let contents = &mut *self.contents;
        contents.pops[lane.index()] = contents.pops[lane.index()].wrapping_add(1);
        let key = contents.first_with_deadline(lane);
        let first = match key {
            Some(key) => &contents.with_deadline[&key],
            None => contents.lanes[lane.index()].front()?,
        };
        if let Work::Batch(batch) = first
            && !batch.is_spent()
        {
            return Some(Popped::Batch(batch.clone()));
        }
        let work = match key {
            Some(key) => contents.with_deadline.remove(&key),
            None => contents.lanes[lane.index()].pop_front(),
        };
        self.publish(lane);
        Some(match work? {
            Work::Task(ready) => Popped::Task(ready),
            Work::Batch(batch) => Popped::Spent(batch),
            Work::Sweep => Popped::Sweep,
        })
    }

    /// Pops the work that `pick` chooses. A batch will give the waiter that it chooses.
    pub(super) fn pop_any(&mut self, lane: Lane, pick: impl Fn(usize) -> usize) -> Option<Popped> {
        let queue = &mut self.contents.lanes[lane.index()];
        if !queue.is_empty() {
            queue.swap(0, pick(queue.len()));
        }
        if let Work::Batch(batch) = queue.front_mut()?
            && let Some(batch) = Arc::get_mut(batch)
        {
            batch.bring_forward(pick);
        }
        self.pop(lane)
    }

    /// Whether the lane holds just one batch, or one task that was woken, which its owner will
    /// soon be done with unless it is stuck.
    pub(super) fn has_only_handoff(&self, lane: Lane) -> bool {
        let queue = &self.contents.lanes[lane.index()];
        queue.len() == 1 && !matches!(&queue[0], Work::Task(ready) if ready.has_yielded())
    }

    /// Moves half of a lane to `loot`: the oldest tasks, or the batches furthest from the one that
    /// the owner is working on.
    pub(super) fn steal(&mut self, lane: Lane, loot: &mut Vec<Work>) {
        let queue = &mut self.contents.lanes[lane.index()];
        let len = queue.len();
        match queue.front() {
            Some(Work::Batch(_)) => {
                loot.extend(queue.drain(len - (len / 2).clamp(1, RunQueue::MAX_LOOT)..));
            }
            _ => loot.extend(queue.drain(..len.div_ceil(2).min(RunQueue::MAX_LOOT))),
        }
        self.publish(lane);
    }

    /// Moves to its step lane, in order, each task of a free lane that `pay` gives a step.
    pub(super) fn promote(&mut self, lane: Lane, pay: impl Fn(&Ready) -> Option<Step>) {
        let is_promoted = |work: &mut Work| match work {
            Work::Task(ready) => pay(ready).map(|step| ready.become_step(step)).is_some(),
            Work::Batch(_) | Work::Sweep => false,
        };
        let lanes = &mut self.contents.lanes;
        for _ in 0..lanes[lane.index()].len() {
            let Some(mut work) = lanes[lane.index()].pop_front() else { break };
            let to = if is_promoted(&mut work) { lane.promoted() } else { lane };
            lanes[to.index()].push_back(work);
        }
        for key in Vec::from_iter(self.contents.keys_with_deadline(lane)) {
            let tasks = &mut self.contents.with_deadline;
            if tasks.get_mut(&key).is_some_and(is_promoted) {
                let moved = tasks.remove(&key);
                tasks.extend(moved.map(|work| ((lane.promoted().index(), key.1, key.2), work)));
            }
        }
        self.publish(lane);
        self.publish(lane.promoted());
    }

    /// Records whether a free lane may hold module calls, and returns what was recorded before.
    pub(super) fn mark_calls(&mut self, lane: Lane, present: bool) -> bool {
        let before = self.contents.with_calls;
        self.contents.with_calls =
            if present { before | lane.only() } else { before.without(lane.only()) };
        before.has(lane)
    }
}
