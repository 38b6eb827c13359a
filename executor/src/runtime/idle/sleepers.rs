//! Sleep and wake: who is idle, and whom new work should rouse.
//!
//! A worker is *busy*, *searching* or *asleep*. One word counts the last two and holds what the
//! frame thread, if it is idle, wants to be woken for.
//!
//! - A producer pushes its work, then calls [`Sleepers::choose`]. While any worker searches, that
//!   is one load and wakes nobody.
//! - A thread that goes to sleep first says so in the word, then checks every queue, then parks.
//! - The last worker to stop searching checks every queue, and calls `choose` if work is left.
//!
//! # Why no wake is lost
//!
//! The producer does *push, load word*; the other side does *write word, check queue*. Push and
//! check take the queue's lock (the lock-free common queue has a `SeqCst` fence on both sides), so
//! one of them comes first. If the push does, the check finds the work. If the check does, the
//! write happens before the load, and the producer sees that nobody searches any more and that
//! somebody sleeps. So while work is queued and a thread that may run it is idle, some thread is
//! searching or being woken.

use crate::platform::Mutex;
use crate::platform::atomic::AtomicU64;
use crate::platform::atomic::Ordering::{AcqRel, Acquire};

use crate::runtime::Lanes;

const SEARCHING: u64 = 1;
const ASLEEP: u64 = 1 << 16;
const SEARCHERS: u64 = ASLEEP - SEARCHING;
const SLEEPERS: u64 = SEARCHERS << 16;
const LANES_SHIFT: u32 = 32;
const MAILBOX: u64 = 1 << 40;
const HOST: u64 = 1 << 41;
const INTEREST: u64 = u64::MAX << LANES_SHIFT;

/// Whether some thread is idle, and none searches.
#[inline(always)]
fn has_only_sleepers(word: u64) -> bool {
    word != 0 && word & SEARCHERS == 0
}

/// What an idle frame thread wants to be woken for, beside its mailbox.
#[derive(Clone, Copy)]
pub(crate) struct Interest {
    /// Lanes of `Send` work.
    pub(crate) lanes: Lanes,
    /// The thread is in the host's loop, where only the `on_wake` callback reaches it.
    pub(crate) in_host: bool,
}

/// A thread that the caller must now wake.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Sleeper {
    Worker(usize),
    FrameThread,
    Host,
}

#[derive(Debug)]
pub(crate) struct Sleepers {
    word: AtomicU64,
    /// The sleeping workers. The word's count of them changes only under this lock.
    asleep: Mutex<Vec<usize>>,
}

impl Sleepers {
    pub(super) fn new(workers: usize) -> Self {
        Self { word: AtomicU64::new(0), asleep: Mutex::new(Vec::with_capacity(workers)) }
    }

    /// If not, [`Self::choose`] would wake nobody.
    #[inline(always)]
    pub(crate) fn is_anyone_to_rouse(&self) -> bool {
        has_only_sleepers(self.word.load(Acquire))
    }

    /// Picks the thread to wake, if any, for work that was just queued in `lanes`.
    pub(super) fn choose(&self, lanes: Lanes) -> Option<Sleeper> {
        let word = Some(self.word.load(Acquire)).filter(|&word| has_only_sleepers(word))?;
        let worker =
            if word & SLEEPERS == 0 { None } else { self.rouse_worker().map(Sleeper::Worker) };
        worker.or_else(|| self.rouse_frame_thread(u64::from(lanes.bits()) << LANES_SHIFT))
    }

    /// Like [`Self::choose`], for work that only the frame thread can run.
    #[inline]
    pub(super) fn choose_for_mailbox(&self) -> Option<Sleeper> {
        self.rouse_frame_thread(MAILBOX)
    }

    /// Counts the latest sleeper, whose cache is warmest, as searching.
    pub(super) fn rouse_worker(&self) -> Option<usize> {
        let mut asleep = self.asleep.lock();
        let worker = asleep.pop()?;
        self.word.fetch_sub(ASLEEP - SEARCHING, AcqRel);
        Some(worker)
    }

    #[inline]
    fn rouse_frame_thread(&self, reason: u64) -> Option<Sleeper> {
        let clear = |word| (word & reason != 0).then_some(word & !INTEREST);
        let word = self.word.fetch_update(AcqRel, Acquire, clear).ok()?;
        Some(if word & HOST == 0 { Sleeper::FrameThread } else { Sleeper::Host })
    }

    /// Busy to searching. Returns how many others were searching.
    pub(crate) fn start_search(&self) -> usize {
        (self.word.fetch_add(SEARCHING, AcqRel) & SEARCHERS) as usize
    }

    /// Searching to busy. Returns whether the caller must check the queues for the sleepers.
    pub(crate) fn end_search(&self) -> bool {
        let word = self.word.fetch_sub(SEARCHING, AcqRel) - SEARCHING;
        word & SEARCHERS == 0 && word & !(MAILBOX | HOST) != 0
    }

    /// Searching to asleep. The caller must check the queues before it parks.
    pub(crate) fn lie_down(&self, worker: usize) {
        let mut asleep = self.asleep.lock();
        asleep.push(worker);
        self.word.fetch_add(ASLEEP - SEARCHING, AcqRel);
    }

    /// Asleep to searching. Returns `false` if a producer has done that for this worker.
    pub(crate) fn get_up(&self, worker: usize) -> bool {
        let mut asleep = self.asleep.lock();
        let position = asleep.iter().rposition(|&other| other == worker);
        if let Some(position) = position {
            asleep.remove(position);
            self.word.fetch_sub(ASLEEP - SEARCHING, AcqRel);
        }
        position.is_some()
    }

    /// Has other threads rouse every other sleeper before this one, which has a duty while it sleeps.
    pub(crate) fn rouse_last(&self, worker: usize) {
        let mut asleep = self.asleep.lock();
        if let Some(position) = asleep.iter().rposition(|&other| other == worker) {
            asleep[..=position].rotate_right(1);
        }
    }

    pub(crate) fn searching(&self) -> usize {
        (self.word.load(Acquire) & SEARCHERS) as usize
    }

    /// Whether new work would have to wait for a worker to wake up.
    pub(crate) fn would_wake(&self) -> bool {
        let word = self.word.load(Acquire);
        word & SEARCHERS == 0 && word & SLEEPERS != 0
    }

    pub(crate) fn any_worker_idle(&self) -> bool {
        self.word.load(Acquire) & !INTEREST != 0
    }

    /// The frame thread goes idle. It must check the queues before it parks.
    pub(crate) fn watch(&self, interest: Interest) {
        let host = if interest.in_host { HOST } else { 0 };
        self.word
            .fetch_or(u64::from(interest.lanes.bits()) << LANES_SHIFT | MAILBOX | host, AcqRel);
    }

    /// Adds `lanes` to the frame thread's interest, unless that has been answered already.
    pub(crate) fn widen_watch(&self, lanes: Lanes) {
        let widen =
            |word| (word & MAILBOX != 0).then_some(word | u64::from(lanes.bits()) << LANES_SHIFT);
        let _ = self.word.fetch_update(AcqRel, Acquire, widen);
    }

    /// Like [`Self::choose_for_mailbox`], for news that is in no queue and so under no lock.
    pub(super) fn alert_frame_thread(&self) -> Option<Sleeper> {
        self.word.fetch_or(0, AcqRel);
        self.choose_for_mailbox()
    }

    /// The frame thread is busy again.
    pub(crate) fn unwatch(&self) {
        self.word.fetch_and(!INTEREST, AcqRel);
    }
}
