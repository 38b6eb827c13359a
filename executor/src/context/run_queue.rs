//! One thread's queue of ready work, in lanes.
//!
//! It is a plain lock around deques. Waiters arrive in batches and thieves take half at a time, so
//! the lock is rarely contended, and it is what orders a push against a sleeper's last look.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use crossbeam_utils::CachePadded;

use crate::platform::atomic::{AtomicUsize, Ordering};
use crate::platform::{Mutex, MutexGuard};
use crate::protocol::{Lane, Lanes, SharedLanes};

use super::{Batch, Header, Helping, Runnable, Seat};

/// A task that is ready to be polled.
pub(crate) struct Ready {
    pub(crate) runnable: Runnable,
    /// For a step: how many wakes lie between it and the waiter that started its chain.
    pub(crate) generation: u8,
    /// For a step: how many polls in a row have woken their own task.
    pub(crate) self_wakes: u8,
    /// It gave up its thread, rather than being woken.
    pub(crate) yielded: bool,
    /// The low bits of the frame in which it was first judged as a background slice.
    pub(crate) deferred_in: Option<u8>,
}

impl Ready {
    #[inline]
    pub(crate) fn new(runnable: Runnable, generation: u8) -> Self {
        Self { runnable, generation, self_wakes: 0, yielded: false, deferred_in: None }
    }

    #[inline]
    pub(crate) fn yielded(runnable: Runnable) -> Self {
        Self { yielded: true, ..Self::new(runnable, 0) }
    }
}

pub(crate) enum Work {
    Task(Ready),
    Batch(Arc<Batch>),
}

pub(crate) enum Popped {
    Task(Ready),
    /// It is still at the front of its lane, where others can find it.
    Batch(Arc<Batch>),
    /// It has left the queue, and goes back to the pool.
    Spent(Arc<Batch>),
    /// From the board, not from a queue.
    Job(Helping),
}

#[derive(Default)]
struct Contents {
    lanes: [VecDeque<Work>; Lane::COUNT],
    /// The tasks with a deadline, which go first: by lane, by their latest start, and by arrival.
    with_deadline: BTreeMap<(usize, u64, u64), Ready>,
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
    pub(crate) const MAX_LOOT: usize = 256;

    /// A queue with room for steps, so that a first theft does not allocate in a steady frame.
    pub(crate) fn for_stealing() -> Self {
        let queue = Self::default();
        for lane in Lanes::STEPS {
            queue.contents.lock().lanes[lane.index()].reserve(2 * Self::MAX_LOOT);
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
    pub(crate) fn published(&self) -> &SharedLanes {
        &self.occupied
    }

    #[inline]
    pub(crate) fn lock(&self) -> Locked<'_> {
        Locked { contents: self.contents.lock(), published: &self.occupied }
    }
}

pub(crate) struct Locked<'a> {
    contents: MutexGuard<'a, Contents>,
    published: &'a SharedLanes,
}

impl Locked<'_> {
    /// How many tasks and batches are queued.
    pub(crate) fn len(&self) -> usize {
        self.contents.lanes.iter().map(VecDeque::len).sum::<usize>()
            + self.contents.with_deadline.len()
    }

    /// The tasks that are queued singly.
    pub(crate) fn tasks(&self) -> impl Iterator<Item = &Header> {
        self.runnables().map(Runnable::header)
    }

    pub(crate) fn runnables(&self) -> impl Iterator<Item = &Runnable> {
        let plain = self.contents.lanes.iter().flatten().filter_map(|work| match work {
            Work::Task(ready) => Some(&ready.runnable),
            Work::Batch(_) => None,
        });
        plain.chain(self.contents.with_deadline.values().map(|ready| &ready.runnable))
    }

    pub(crate) fn occupied(&self) -> Lanes {
        self.contents.occupied
    }

    /// A number that changes while the owner serves the lane briskly.
    pub(crate) fn progress(&self, lane: Lane) -> u32 {
        let within_batch = match self.contents.lanes[lane.index()].front() {
            Some(Work::Batch(batch)) => batch.progress(),
            _ => 0,
        };
        (self.contents.pops[lane.index()] << 4).wrapping_add(within_batch)
    }

    pub(crate) fn is_closed(&self) -> bool {
        self.contents.closed
    }

    pub(crate) fn close(&mut self) {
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
    pub(crate) fn push(&mut self, lane: Lane, work: Work) {
        self.contents.lanes[lane.index()].push_back(work);
        if !self.contents.occupied.has(lane) {
            self.set_occupied(self.contents.occupied | lane.only());
        }
    }

    /// Pops the lane's first task, unless a batch is before it. The queue holds no deadlines, and
    /// the lane is a frame ring's, so only what a step needs is copied.
    #[inline(always)]
    pub(crate) fn pop_plain(&mut self, lane: Lane) -> Option<(Runnable, u8, u8)> {
        let contents = &mut *self.contents;
        debug_assert!(contents.with_deadline.is_empty());
        let queue = &mut contents.lanes[lane.index()];
        let &Work::Task(Ready { generation, self_wakes, .. }) = queue.front()? else { return None };
        let Some(Work::Task(Ready { runnable, .. })) = queue.pop_front() else { unreachable!() };
        contents.pops[lane.index()] = contents.pops[lane.index()].wrapping_add(1);
        if queue.is_empty() {
            self.set_occupied(self.contents.occupied.without(lane.only()));
        }
        Some((runnable, generation, self_wakes))
    }

    pub(crate) fn push_front(&mut self, lane: Lane, work: Work) {
        self.contents.lanes[lane.index()].push_front(work);
        self.publish(lane);
    }

    pub(crate) fn push_with_deadline(&mut self, lane: Lane, latest_start: u64, ready: Ready) {
        self.contents.arrivals += 1;
        let key = (lane.index(), latest_start, self.contents.arrivals);
        self.contents.with_deadline.insert(key, ready);
        self.publish(lane);
    }

    pub(crate) fn extend(&mut self, lane: Lane, work: impl Iterator<Item = Work>) {
        self.contents.lanes[lane.index()].extend(work);
        self.publish(lane);
    }

    #[inline]
    pub(crate) fn pop(&mut self, lane: Lane) -> Option<Popped> {
        let contents = &mut *self.contents;
        contents.pops[lane.index()] = contents.pops[lane.index()].wrapping_add(1);
        if let Some(key) = contents.first_with_deadline(lane) {
            let ready = contents.with_deadline.remove(&key);
            self.publish(lane);
            return ready.map(Popped::Task);
        }
        let queue = &mut contents.lanes[lane.index()];
        if let Work::Batch(batch) = queue.front()?
            && !batch.is_spent()
        {
            return Some(Popped::Batch(batch.clone()));
        }
        let work = queue.pop_front()?;
        self.publish(lane);
        Some(match work {
            Work::Task(ready) => Popped::Task(ready),
            Work::Batch(batch) => Popped::Spent(batch),
        })
    }

    /// Pops the work that `roll` picks. A batch will give the waiter that it picks.
    pub(crate) fn pop_any(&mut self, lane: Lane, roll: impl Fn(usize) -> usize) -> Option<Popped> {
        let queue = &mut self.contents.lanes[lane.index()];
        if !queue.is_empty() {
            queue.swap(0, roll(queue.len()));
        }
        if let Work::Batch(batch) = queue.front_mut()?
            && let Some(batch) = Arc::get_mut(batch)
        {
            batch.bring_forward(roll);
        }
        self.pop(lane)
    }

    /// Whether the lane holds just one batch, or one task that was woken, which its owner will
    /// soon be done with unless it is stuck.
    pub(crate) fn has_only_handoff(&self, lane: Lane) -> bool {
        let queue = &self.contents.lanes[lane.index()];
        queue.len() == 1 && !matches!(&queue[0], Work::Task(ready) if ready.yielded)
    }

    /// Moves half of a lane to `loot`: the oldest tasks, or the batches furthest from the one that
    /// the owner is working on.
    pub(crate) fn steal(&mut self, lane: Lane, loot: &mut Vec<Work>) {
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

    /// Moves the chosen tasks of a free lane to its step lane, in order. `choose` pays their units.
    pub(crate) fn promote(&mut self, lane: Lane, mut choose: impl FnMut(&mut Ready) -> bool) {
        let lanes = &mut self.contents.lanes;
        for _ in 0..lanes[lane.index()].len() {
            let Some(mut work) = lanes[lane.index()].pop_front() else { break };
            let chosen = match &mut work {
                Work::Task(ready) => choose(ready),
                Work::Batch(_) => false,
            };
            lanes[if chosen { lane.promoted() } else { lane }.index()].push_back(work);
        }
        for key in Vec::from_iter(self.contents.keys_with_deadline(lane)) {
            let tasks = &mut self.contents.with_deadline;
            if tasks.get_mut(&key).is_some_and(&mut choose) {
                let moved = tasks.remove(&key);
                tasks.extend(moved.map(|ready| ((lane.promoted().index(), key.1, key.2), ready)));
            }
        }
        self.publish(lane);
        self.publish(lane.promoted());
    }

    /// Records whether a free lane may hold module calls, and returns what was recorded before.
    pub(crate) fn mark_calls(&mut self, lane: Lane, present: bool) -> bool {
        let before = self.contents.with_calls;
        self.contents.with_calls =
            if present { before | lane.only() } else { before.without(lane.only()) };
        before.has(lane)
    }
}

/// The queue of the tasks that are bound to one thread. Nothing is stolen from it.
///
/// Its thread closes it only when `live` is zero. So a wake never finds it closed; only a spawn
/// can, and then the task has not started and holds nothing that belongs to the thread.
pub(crate) struct Mailbox {
    pub(crate) queue: RunQueue,
    pub(crate) seat: Arc<Seat>,
    live: AtomicUsize,
}

impl Mailbox {
    pub(crate) fn new(seat: Arc<Seat>) -> Self {
        Self { queue: RunQueue::default(), seat, live: AtomicUsize::new(0) }
    }

    pub(crate) fn task_spawned(&self) {
        self.live.fetch_add(1, Ordering::Relaxed);
    }

    pub(crate) fn task_ended(&self) {
        self.live.fetch_sub(1, Ordering::Relaxed);
    }

    /// Closes the mailbox unless a task is alive. The lock orders this against a spawn's push.
    pub(crate) fn try_close(&self) -> bool {
        let mut queue = self.queue.lock();
        // Not a load, which loom would let stay stale for ever on a thread that parks in between.
        let live = self.live.fetch_add(0, Ordering::Relaxed);
        if live == 0 && queue.occupied().is_empty() {
            queue.close();
        }
        queue.is_closed()
    }
}
