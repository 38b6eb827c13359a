//! A task's result, and the right to take it.

use std::panic::{Location, RefUnwindSafe, UnwindSafe};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use crate::error::TaskPanic;
use crate::platform::{HAS_THREADS, Payload, catch, discard};
use crate::runtime::{Core, seam};

use super::{Header, Item, ItemOutput, JoinError, Place, TaskId, TaskRef};

const NO_BLOCKING_THREAD: &str = "`spawn_blocking` cannot run, as this platform has no threads; \
                                  use a background task that awaits `checkpoint`";

/// Dropping it detaches the task or the item.
pub(crate) struct Output<T>(Source<T>);

enum Source<T> {
    Task(Detaching<T>),
    Item(ItemOutput<T>),
}

/// async-task would cancel a task whose handle is dropped.
struct Detaching<T>(Option<async_task::Task<Outcome<T>, Header>>);

impl<T> Detaching<T> {
    fn header(&self) -> &Header {
        self.0.as_ref().expect("only the destructor takes the task").metadata()
    }
}

impl<T> Drop for Detaching<T> {
    #[inline]
    fn drop(&mut self) {
        if let Some(task) = self.0.take() {
            task.detach();
        }
    }
}

// A result is handed over whole or not at all.
impl<T> UnwindSafe for Output<T> {}
impl<T> RefUnwindSafe for Output<T> {}

/// What an abort goes to.
#[derive(Clone)]
pub(crate) enum Target {
    Task(TaskRef),
    Item(Item),
    /// A task that has ended, and to which no reference is left.
    Ended,
}

impl<T> Output<T> {
    #[inline]
    pub(super) fn new(task: async_task::Task<Outcome<T>, Header>) -> Self {
        Self(Source::Task(Detaching(Some(task))))
    }

    #[inline]
    pub(crate) fn of_item(item: ItemOutput<T>) -> Self {
        Self(Source::Item(item))
    }

    pub(crate) fn target(&self) -> Target {
        match &self.0 {
            Source::Task(task) => task
                .0
                .as_ref()
                .and_then(|task| TaskRef::of(task.metadata()))
                .map_or(Target::Ended, Target::Task),
            Source::Item(output) => Target::Item(output.item().clone()),
        }
    }

    #[inline]
    pub(crate) fn is_ready(&self) -> bool {
        match &self.0 {
            Source::Task(task) => task.0.as_ref().is_some_and(async_task::Task::is_finished),
            Source::Item(output) => output.item().has_ended(),
        }
    }

    /// Calls one with the task's identity, or the other with the item's spawn site.
    pub(crate) fn either<R>(
        &self,
        of_task: impl FnOnce(TaskId) -> R,
        of_item: impl FnOnce(&'static Location<'static>) -> R,
    ) -> R {
        match &self.0 {
            Source::Task(task) => of_task(task.header().id()),
            Source::Item(output) => of_item(output.item().owner().site()),
        }
    }

    /// The task's name or spawn site, and its executor.
    pub(crate) fn describe<R>(&self, body: impl FnOnce(&dyn Fn() -> String, &Arc<Core>) -> R) -> R {
        match &self.0 {
            Source::Task(task) => {
                let header = task.header();
                body(&|| header.label(), header.scope().core())
            }
            Source::Item(output) => {
                let owner = output.item().owner();
                body(&|| owner.site().to_string(), owner.core())
            }
        }
    }

    /// async-task aborts the process if the waker panics.
    #[inline]
    pub(crate) fn poll(&mut self, cx: &mut Context<'_>) -> Poll<Result<T, JoinError>> {
        match &mut self.0 {
            Source::Task(Detaching(task)) => {
                let task = task.as_mut().expect("only the destructor takes the task");
                Pin::new(task).poll(cx).map(Outcome::into_result)
            }
            Source::Item(output) => output.poll(cx),
        }
    }
}

/// Has `drop_future` drop a future that has returned, has panicked or, with `None`, is cancelled.
#[inline(always)]
pub(super) fn conclude<T>(
    task: &TaskRef,
    polled: Option<Result<T, Payload>>,
    drop_future: impl FnOnce() -> Result<(), Payload>,
) -> Outcome<T> {
    let mut result = match polled {
        Some(result) => result.map_err(|payload| caught(task, payload)),
        // A real panic would end the program there, as nothing unwinds.
        None if !HAS_THREADS && task.traits().place() == Place::Blocking => {
            Err(caught(task, Box::new(NO_BLOCKING_THREAD)))
        }
        None => Err(JoinError::cancelled()),
    };
    if let Err(payload) = drop_future() {
        let error = caught(task, payload);
        // The first panic is the one to hand on.
        let lost = match &result {
            Err(first) if first.is_panic() => Err(error),
            _ => std::mem::replace(&mut result, Err(error)),
        };
        drop(Outcome::new(task, lost));
    }
    Outcome::new(task, result)
}

/// A result whose destructor cannot panic, since async-task would abort the process if it did.
pub(super) struct Outcome<T>(Option<Content<T>>);

/// With a unit value this is two words, which keeps a small task in the allocator's fastest class.
enum Content<T> {
    /// With the task to blame for a panic in the destructor of `T`, if that has one.
    Value(T, Option<TaskRef>),
    Error(JoinError),
}

impl<T> Outcome<T> {
    #[inline]
    pub(super) fn new(task: &TaskRef, result: Result<T, JoinError>) -> Self {
        let blame = || std::mem::needs_drop::<T>().then(|| task.clone());
        Self(Some(result.map_or_else(Content::Error, |value| Content::Value(value, blame()))))
    }

    #[inline]
    pub(super) fn into_result(mut self) -> Result<T, JoinError> {
        match self.0.take().expect("an outcome holds its result until it is taken") {
            Content::Value(value, _) => Ok(value),
            Content::Error(error) => Err(error),
        }
    }
}

impl<T> Drop for Outcome<T> {
    #[inline]
    fn drop(&mut self) {
        match self.0.take() {
            Some(Content::Value(value, Some(task))) => {
                if let Err(payload) = catch(|| drop(value)) {
                    discard(caught(&task, payload));
                }
            }
            Some(Content::Error(error)) => discard(error),
            Some(Content::Value(_, None)) | None => {}
        }
    }
}

/// Reports a panic of `task`, and returns it as an error.
#[cold]
fn caught(task: &TaskRef, payload: Payload) -> JoinError {
    let panic = TaskPanic::new(task.label(), &*payload);
    seam::report_panic(task.scope().core(), panic.clone());
    JoinError::panicked(panic, payload)
}
