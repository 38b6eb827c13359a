//! The profiler's raw data: its switch, the recent frames, and each thread's track.
//!
//! All of it is under plain locks. A track's lock is contended only while a profile is taken. The
//! atomics order nothing: a thread that sees the switch late records one batch more or less.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use crossbeam_utils::CachePadded;
use rustc_hash::FxHashMap;

use crate::phase::Stage;
use crate::platform::Mutex;

use super::track::{Subject, Track};
use crate::runtime::task::TaskId;

/// Times are in nanoseconds, and moments are offsets on the executor's wall clock.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct FrameRecord {
    pub(crate) index: u64,
    pub(crate) start: u64,
    pub(crate) lateness: u64,
    /// How long the catch-up and then each phase took.
    pub(crate) stages: [u64; Stage::COUNT],
}

#[derive(Clone)]
pub(crate) struct TrackEntry {
    pub(crate) name: String,
    /// Its index among the seats, if it is the frame thread or a worker.
    pub(crate) seat: Option<usize>,
    pub(crate) track: Arc<CachePadded<Mutex<Track>>>,
}

#[derive(Clone, Default)]
pub(crate) struct Window {
    /// When recording was last switched on, and off.
    pub(crate) opened: u64,
    pub(crate) closed: u64,
    pub(crate) frames: VecDeque<FrameRecord>,
    /// The frame period.
    pub(crate) budget: u64,
    pub(crate) tracks: Vec<TrackEntry>,
}

#[derive(Default)]
pub(crate) struct Recording {
    /// Counts the changes of the switch, so it is odd while recording.
    take: AtomicU64,
    /// The start of the oldest frame that is kept, once one has been dropped.
    horizon: AtomicU64,
    /// When the current phase began, which is when its waiters were woken.
    phase_start: AtomicU64,
    window: CachePadded<Mutex<Window>>,
    /// When each queued task was woken, by its address. A header has no room for that.
    wakes: [CachePadded<Mutex<WakeTimes>>; 16],
}

impl Recording {
    #[inline]
    pub(crate) fn is_on(&self) -> bool {
        self.take().is_some()
    }

    /// A number that stays the same until recording is switched off.
    #[inline]
    pub(crate) fn take(&self) -> Option<u64> {
        Some(self.take.load(Relaxed)).filter(|take| take % 2 == 1)
    }

    #[inline]
    pub(crate) fn horizon(&self) -> u64 {
        self.horizon.load(Relaxed)
    }

    pub(crate) fn phase_start(&self) -> u64 {
        self.phase_start.load(Relaxed)
    }

    pub(crate) fn begin_phase(&self, now: u64) {
        if self.is_on() {
            self.phase_start.store(now, Relaxed);
        }
    }

    /// Switching on starts afresh, and switching off keeps what has been recorded.
    pub(crate) fn switch(&self, on: bool, now: u64) {
        let mut window = self.window.lock();
        if on == self.is_on() {
            return;
        }
        if on {
            window.opened = now;
            self.phase_start.store(now, Relaxed);
            window.frames.clear();
            window.tracks.iter().for_each(|entry| *entry.track.lock() = Track::default());
            self.wakes.iter().for_each(|shard| *shard.lock() = WakeTimes::default());
        } else {
            window.closed = now;
        }
        self.take.fetch_add(1, Relaxed);
    }

    pub(crate) fn add_frame(&self, frame: FrameRecord, budget: u64, most_frames: usize) {
        let mut window = self.window.lock();
        if !self.is_on() || frame.start < window.opened {
            return;
        }
        window.budget = budget;
        window.frames.push_back(frame);
        if window.frames.len() > most_frames {
            window.frames.pop_front();
            self.horizon.store(window.frames[0].start, Relaxed);
        }
    }

    /// A copy of the window, which is closed at `now` if it is still open, and its horizon.
    pub(crate) fn window(&self, now: impl FnOnce() -> u64) -> (Window, u64) {
        let window = self.window.lock();
        let closed = if self.is_on() { now() } else { window.closed };
        (Window { closed, ..window.clone() }, self.horizon())
    }

    /// Blocking threads come and go, so a new thread takes over the track of one that has ended.
    pub(crate) fn track_for(&self, name: &str, seat: Option<usize>) -> TrackEntry {
        let tracks = &mut self.window.lock().tracks;
        let is_free =
            |entry: &TrackEntry| entry.name == name && Arc::strong_count(&entry.track) == 1;
        let index = tracks.iter().position(is_free).unwrap_or_else(|| {
            tracks.push(TrackEntry { name: name.to_owned(), seat, track: Arc::default() });
            tracks.len() - 1
        });
        tracks[index].clone()
    }

    pub(crate) fn note_wake(&self, task: TaskId, now: u64) {
        self.wakes_of(task).lock().insert(task.address(), now);
    }

    pub(crate) fn take_wake(&self, task: TaskId) -> Option<u64> {
        self.wakes_of(task).lock().remove(&task.address())
    }

    fn wakes_of(&self, task: TaskId) -> &Mutex<WakeTimes> {
        // By page: tasks that are neighbours in memory tend to be on one thread.
        &self.wakes[(task.address() >> 12) % self.wakes.len()]
    }
}

type WakeTimes = FxHashMap<usize, u64>;

/// A thread's private share of the recording.
pub(crate) struct Recorder {
    pub(super) track: OnceCell<TrackEntry>,
    /// Copied before a poll, which may free the task.
    pub(super) subject: RefCell<Subject>,
    /// The take and the end of the last poll, if the thread has not rested since. The next poll
    /// starts from there, which saves a clock read.
    pub(super) last_end: Cell<Option<(u64, u64)>>,
    #[cfg(feature = "routines")]
    pub(super) routines: super::routines::RoutineTimes,
}

impl Default for Recorder {
    fn default() -> Self {
        Self {
            track: OnceCell::new(),
            subject: Subject::HOST.into(),
            last_end: Cell::new(None),
            #[cfg(feature = "routines")]
            routines: Default::default(),
        }
    }
}

impl Recorder {
    /// The thread is about to do something that is no poll's fault.
    #[inline]
    pub(crate) fn rest(&self) {
        self.last_end.set(None);
    }
}
