//! What other threads can see of one of the executor's threads, and how they get its attention.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::task::{Context, Poll};

use crossbeam_utils::CachePadded;
use futures::channel::oneshot;

use crate::platform::atomic::AtomicBool;
use crate::platform::atomic::Ordering::{Acquire, Relaxed, Release};
use crate::platform::{AtomicWaker, Mutex, Parker, Thread, Unparker};

use crate::runtime::task::CurrentPoll;

/// A thread drops its share of a roll call between two polls. The last drop ends the call.
pub(crate) type RollCall = Arc<oneshot::Sender<()>>;

#[derive(Default)]
struct Attendance {
    /// Whether the thread is in its scheduling loop, and so will answer.
    present: bool,
    calls: Vec<RollCall>,
}

pub(crate) struct Seat {
    name: String,
    thread: Mutex<Option<Thread>>,
    unparker: Unparker,
    /// Ends the thread's wait in the I/O driver. Only a seat whose thread may wait there has one.
    waker: Option<AtomicWaker>,
    current_poll: Arc<CachePadded<CurrentPoll>>,
    /// Tells the thread to look up from its work. It changes under `attendance`'s lock.
    summoned: AtomicBool,
    attendance: Mutex<Attendance>,
    dismissed: AtomicBool,
    exited: AtomicBool,
    /// The core that the thread last reported, or `usize::MAX`. It is only a hint.
    core: AtomicUsize,
}

impl Seat {
    pub(crate) fn new(name: String, unparker: Unparker) -> Arc<Self> {
        Self::with_waker(name, unparker, None)
    }

    /// A seat whose thread may use [`Self::poll_unpark`].
    pub(crate) fn for_io(name: String, unparker: Unparker) -> Arc<Self> {
        Self::with_waker(name, unparker, Some(AtomicWaker::default()))
    }

    fn with_waker(name: String, unparker: Unparker, waker: Option<AtomicWaker>) -> Arc<Self> {
        Arc::new(Self {
            name,
            thread: Mutex::new(None),
            unparker,
            waker,
            current_poll: Arc::default(),
            summoned: AtomicBool::new(false),
            attendance: Mutex::default(),
            dismissed: AtomicBool::new(false),
            exited: AtomicBool::new(false),
            core: AtomicUsize::new(usize::MAX),
        })
    }

    pub(crate) fn name(&self) -> &str {
        &self.name
    }

    pub(crate) fn current_poll(&self) -> &Arc<CachePadded<CurrentPoll>> {
        &self.current_poll
    }

    pub(crate) fn set_thread(&self, thread: Thread) {
        *self.thread.lock() = Some(thread);
    }

    /// Waits for the end of the thread, if the executor started it.
    pub(crate) fn join(&self) {
        let thread = self.thread.lock().take();
        let _ = thread.map(|thread| thread.join());
    }

    pub(crate) fn unpark(&self) {
        self.unparker.unpark();
        self.waker.iter().for_each(AtomicWaker::wake);
    }

    /// Parking, as a future. `parker` is this seat's.
    ///
    /// This leaves the waker and then looks for an unpark, and `unpark` works in the other order. So
    /// either the look finds the unpark, or the unpark finds the waker.
    pub(crate) fn poll_unpark(&self, parker: &Parker, cx: &Context<'_>) -> Poll<()> {
        let is_unparked = parker.take_unpark() || {
            self.waker.iter().for_each(|waker| waker.register(cx.waker()));
            parker.take_unpark()
        };
        if is_unparked { Poll::Ready(()) } else { Poll::Pending }
    }

    /// Follows the last [`Self::poll_unpark`], so that an unpark disturbs no other worker's wait.
    pub(crate) fn forget_waker(&self) {
        drop(self.waker.as_ref().and_then(AtomicWaker::take));
    }

    pub(crate) fn report_core(&self, core: Option<usize>) {
        self.core.store(core.unwrap_or(usize::MAX), Relaxed);
    }

    pub(crate) fn last_core(&self) -> Option<usize> {
        Some(self.core.load(Relaxed)).filter(|&core| core != usize::MAX)
    }

    /// Makes the thread look at the executor's state again before its next poll. If it is in its
    /// scheduling loop, it holds `call` until then.
    pub(crate) fn summon(&self, call: Option<&RollCall>) {
        let mut attendance = self.attendance.lock();
        if attendance.present {
            attendance.calls.extend(call.cloned());
        }
        self.summoned.store(true, Relaxed);
        drop(attendance);
        self.unpark();
    }

    #[inline]
    pub(crate) fn is_summoned(&self) -> bool {
        self.summoned.load(Relaxed)
    }

    /// Answers a summons, if there is one. Whatever its sender did before is visible afterwards.
    #[inline]
    pub(crate) fn answer(&self) -> bool {
        let summoned = self.is_summoned();
        if summoned {
            self.set_present(true);
        }
        summoned
    }

    /// Enters or leaves the scheduling loop, which answers any summons too.
    pub(crate) fn set_present(&self, present: bool) {
        let mut attendance = self.attendance.lock();
        attendance.present = present;
        self.summoned.store(false, Relaxed);
        let calls = std::mem::take(&mut attendance.calls);
        drop(attendance);
        crate::platform::discard(calls);
    }

    /// Tells the thread to end.
    pub(crate) fn dismiss(&self) {
        self.dismissed.store(true, Release);
        self.summon(None);
    }

    pub(crate) fn is_dismissed(&self) -> bool {
        self.dismissed.load(Acquire)
    }

    pub(crate) fn mark_exited(&self) {
        self.exited.store(true, Release);
    }

    pub(crate) fn has_exited(&self) -> bool {
        self.exited.load(Acquire)
    }
}
