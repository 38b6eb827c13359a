//! What each waiting task waits for, for the dump.
//!
//! A wait that has to wait leaves a note, and takes it back when it ends or is dropped. A wait for a
//! frame leaves none, so a step pays nothing. Nor does a timer, whose queue knows where it came from.

use std::panic::Location;
use std::pin::Pin;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::task::{Context, Poll};

use pin_project_lite::pin_project;

use crate::platform::Instant;
use crate::runtime::group::Scope;
use crate::runtime::slots::Slots;
use crate::runtime::task::{Header, TaskId};
use crate::runtime::{ThreadContext, running};

/// An executor's notes, on several shelves so that threads seldom meet at one lock.
#[derive(Default)]
pub(crate) struct Notes([Arc<Shelf>; 8]);

/// Its lock orders nothing else, so the models need not see it.
#[derive(Default)]
#[repr(align(64))]
struct Shelf(Mutex<Slots<Entry>>);

impl Shelf {
    fn lock(&self) -> MutexGuard<'_, Slots<Entry>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Notes {
    /// Tasks that lie together share a shelf, as one thread is likely to poll them in a row.
    fn insert(&self, entry: Entry) -> (Arc<Shelf>, usize) {
        const NEIGHBOURHOOD: usize = 8192;
        let shelf = &self.0[entry.task.address() / NEIGHBOURHOOD % self.0.len()];
        let mut entries = shelf.lock();
        let key = entries.next_key();
        entries.insert(entry);
        (shelf.clone(), key)
    }

    pub(crate) fn all(&self) -> Vec<Entry> {
        self.0.iter().flat_map(|shelf| Vec::from_iter(shelf.lock().iter().cloned())).collect()
    }
}

/// What is waited for. None of it runs the user's code when it is dropped.
#[derive(Clone)]
pub(crate) enum Awaited {
    Condition,
    /// With the name of the event's type.
    Signal(&'static str),
    Lock(Arc<Taker>),
    Task(TaskId),
    /// An item of an ordered queue, by its spawn site.
    Item(&'static Location<'static>),
    Group(Weak<Scope>),
    Queue,
    /// The routines that the task steps.
    #[cfg(feature = "routines")]
    Routines(Weak<dyn super::Inspect>),
}

#[derive(Clone)]
pub(crate) struct Entry {
    pub(crate) task: TaskId,
    /// A wait can outlive its task, whose address may then be another's. This tells them apart.
    pub(crate) spawned_at: &'static Location<'static>,
    pub(crate) awaited: Awaited,
    pub(crate) site: &'static Location<'static>,
    pub(crate) since: Instant,
}

/// A wait's hold on its note, if it has left one.
#[derive(Default)]
pub(crate) struct Note(Option<(Arc<Shelf>, usize)>);

impl Note {
    /// Says that the running task waits. If the wait has said so before, that keeps its time.
    #[inline]
    pub(crate) fn leave(
        &mut self,
        site: &'static Location<'static>,
        awaited: impl FnOnce() -> Awaited,
    ) {
        let awaited = awaited();
        running(|thread| {
            let thread = thread?;
            let (task, spawned_at) =
                thread.poller.with_task(|task| task.map(|task| (task.id(), task.site())))?;
            if self
                .edit(|entry| (entry.task == task).then(|| entry.awaited = awaited.clone()))
                .is_none()
            {
                self.take_back();
                let entry =
                    Entry { task, spawned_at, awaited, site, since: thread.core.wall.shown() };
                self.0 = Some(thread.core.notes.insert(entry));
            }
            Some(())
        });
    }

    #[inline]
    fn edit<R>(&mut self, edit: impl FnOnce(&mut Entry) -> Option<R>) -> Option<R> {
        let (shelf, key) = self.0.as_ref()?;
        edit(shelf.lock().get_mut(*key).expect("only its holder takes a note back"))
    }

    #[inline]
    pub(crate) fn take_back(&mut self) {
        fn remove(shelf: Arc<Shelf>, key: usize) {
            let mut entries = shelf.lock();
            entries.remove(key);
            entries.trim();
        }

        if let Some((shelf, key)) = self.0.take() {
            remove(shelf, key);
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
