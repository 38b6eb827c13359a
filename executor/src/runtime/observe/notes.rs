//! What each waiting task waits for, for the dump.
//!
//! A wait that has to wait leaves a note, and takes it back when it ends or is dropped. A wait for a
//! frame leaves none, so a step pays nothing. The notes of all executors are in one place, so that a
//! wait need not count a reference to its executor.

use std::num::NonZeroU32;
use std::panic::Location;
use std::pin::Pin;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::task::{Context, Poll};

use crossbeam_utils::CachePadded;
use pin_project_lite::pin_project;

use crate::platform::Instant;
use crate::runtime::group::{Axis, Scope};
use crate::runtime::slots::Slots;
use crate::runtime::task::{Header, TaskId};
use crate::runtime::{ThreadContext, running};

const SHELVES: usize = 8;

/// Threads spread their notes over the shelves by their index.
static NOTES: [CachePadded<Mutex<Slots<Entry>>>; SHELVES] =
    [const { CachePadded::new(Mutex::new(Slots::new())) }; SHELVES];

fn shelf(index: usize) -> MutexGuard<'static, Slots<Entry>> {
    NOTES[index].lock().unwrap_or_else(PoisonError::into_inner)
}

/// Returns the number of the note: its key and its shelf in one.
fn insert(index: usize, entry: Entry) -> Option<NonZeroU32> {
    let mut shelf = shelf(index);
    let number = u32::try_from(shelf.next_key() * SHELVES + index + 1).ok()?;
    shelf.insert(entry);
    NonZeroU32::new(number)
}

/// What is waited for. None of it runs the user's code when it is dropped.
#[derive(Clone)]
pub(crate) enum Awaited {
    /// A moment on the clock of the task that waits.
    GameTimer(Axis, u64),
    WallTimer(Instant),
    Condition,
    /// With the name of the event's type.
    Signal(&'static str),
    Lock(Arc<Taker>),
    Task(TaskId),
    /// An item of an ordered queue, by its spawn site.
    Item(&'static Location<'static>),
    Group(Weak<Scope>),
    Queue,
}

#[derive(Clone)]
pub(crate) struct Entry {
    pub(crate) task: TaskId,
    pub(crate) awaited: Awaited,
    pub(crate) site: &'static Location<'static>,
    pub(crate) since: Instant,
}

/// Copies the notes whose tasks are wanted.
pub(crate) fn notes(is_wanted: impl Fn(TaskId) -> bool) -> Vec<Entry> {
    let mut found = Vec::new();
    for index in 0..SHELVES {
        found.extend(shelf(index).iter().filter(|entry| is_wanted(entry.task)).cloned());
    }
    found
}

/// A wait's hold on its note, if it has left one.
#[derive(Debug, Default)]
pub(crate) struct Note(Option<NonZeroU32>);

impl Note {
    /// Says that the running task waits. If the wait has said so before, that keeps its time.
    #[inline]
    pub(crate) fn leave(
        &mut self,
        site: &'static Location<'static>,
        awaited: impl FnOnce() -> Awaited,
    ) {
        self.leave_since(site, awaited(), |thread| thread.core.wall.shown());
    }

    /// As [`leave`](Self::leave), for a caller that has the time at hand.
    #[inline]
    pub(crate) fn leave_since(
        &mut self,
        site: &'static Location<'static>,
        awaited: Awaited,
        since: impl FnOnce(&ThreadContext) -> Instant,
    ) {
        running(|thread| {
            let thread = thread?;
            let task = thread.poller.with_task(|task| task.map(|task| task.id()))?;
            if self.0.is_some() {
                self.edit(|entry| (entry.task, entry.awaited) = (task, awaited));
            } else {
                let entry = Entry { task, awaited, site, since: since(thread) };
                self.0 = insert(thread.index().unwrap_or(0) % SHELVES, entry);
            }
            Some(())
        });
    }

    /// Changes the note, if there is one.
    pub(crate) fn change(&mut self, awaited: Awaited) {
        self.edit(|entry| entry.awaited = awaited);
    }

    fn edit(&mut self, edit: impl FnOnce(&mut Entry)) {
        if let Some((index, key)) = self.place() {
            edit(shelf(index).get_mut(key).expect("only its holder takes a note back"));
        }
    }

    #[inline]
    fn place(&self) -> Option<(usize, usize)> {
        self.0.map(|number| number.get() as usize - 1).map(|n| (n % SHELVES, n / SHELVES))
    }

    #[inline]
    pub(crate) fn take_back(&mut self) {
        fn remove(index: usize, key: usize) {
            let mut shelf = shelf(index);
            shelf.remove(key);
            shelf.trim();
        }

        if let Some((index, key)) = self.place() {
            self.0 = None;
            remove(index, key);
        }
    }

    /// Leaves the note or takes it back, as `polled` calls for.
    #[inline]
    pub(crate) fn follow<T>(
        &mut self,
        polled: Poll<T>,
        site: &'static Location<'static>,
        awaited: impl FnOnce() -> Awaited,
    ) -> Poll<T> {
        if polled.is_pending() {
            self.leave(site, awaited)
        } else {
            self.take_back()
        }
        polled
    }
}

impl Drop for Note {
    #[inline]
    fn drop(&mut self) {
        self.take_back();
    }
}

/// Has `future` leave a note at the caller's line while it waits.
#[track_caller]
pub(crate) fn noted<F: Future>(awaited: Awaited, future: F) -> impl Future<Output = F::Output> {
    Noted { future, awaited, site: Location::caller(), note: Note::default() }
}

pin_project! {
    struct Noted<F> {
        #[pin]
        future: F,
        awaited: Awaited,
        site: &'static Location<'static>,
        note: Note,
    }
}

impl<F: Future> Future for Noted<F> {
    type Output = F::Output;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<F::Output> {
        let this = self.project();
        this.note.follow(this.future.poll(cx), this.site, || this.awaited.clone())
    }
}

/// The task that took a lock last.
#[derive(Default)]
pub(crate) struct Taker {
    address: AtomicUsize,
    /// A guard can outlive its task, whose address may then be another's. This tells them apart.
    site: AtomicUsize,
}

impl Taker {
    #[inline]
    pub(crate) fn set_to_running(&self) {
        let mark =
            |thread: &ThreadContext| thread.poller.with_task(|task| task.map(|t| mark_of(t)));
        let (address, site) = running(|thread| thread.and_then(mark)).unwrap_or_default();
        self.address.store(address, Relaxed);
        self.site.store(site, Relaxed);
    }

    /// The address at which to look for the task, which [`is`](Self::is) must then confirm.
    pub(crate) fn task(&self) -> TaskId {
        TaskId::at(self.address.load(Relaxed))
    }

    pub(crate) fn is(&self, task: &Header) -> bool {
        mark_of(task) == (self.address.load(Relaxed), self.site.load(Relaxed))
    }
}

#[inline]
fn mark_of(task: &Header) -> (usize, usize) {
    (std::ptr::from_ref(task).addr(), std::ptr::from_ref(task.site()).addr())
}
