//! A task's result, and the right to take it.

use std::pin::Pin;
use std::task::{Context, Poll};

use crate::error::TaskPanic;
use crate::platform::{Payload, catch, discard};
use crate::runtime::seam;

use super::{Header, JoinError, TaskRef};

/// Dropping it detaches the task.
pub(crate) struct Output<T>(Option<async_task::Task<Outcome<T>, Header>>);

impl<T> Output<T> {
    const HELD: &str = "only the destructor takes the task";

    #[inline]
    pub(super) fn new(task: async_task::Task<Outcome<T>, Header>) -> Self {
        Self(Some(task))
    }

    #[inline]
    pub(crate) fn header(&self) -> &Header {
        self.0.as_ref().expect(Self::HELD).metadata()
    }

    /// `None` only if the task has ended.
    pub(crate) fn task(&self) -> Option<TaskRef> {
        TaskRef::of(self.header())
    }

    #[inline]
    pub(crate) fn is_ready(&self) -> bool {
        self.0.as_ref().is_some_and(async_task::Task::is_finished)
    }

    /// async-task aborts the process if the waker panics.
    #[inline]
    pub(crate) fn poll(&mut self, cx: &mut Context<'_>) -> Poll<Result<T, JoinError>> {
        Pin::new(self.0.as_mut().expect(Self::HELD)).poll(cx).map(Outcome::into_result)
    }
}

impl<T> Drop for Output<T> {
    #[inline]
    fn drop(&mut self) {
        if let Some(task) = self.0.take() {
            task.detach();
        }
    }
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
    fn into_result(mut self) -> Result<T, JoinError> {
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
pub(super) fn caught(task: &TaskRef, payload: Payload) -> JoinError {
    let panic = TaskPanic::new(task.label(), &*payload);
    seam::report_panic(task.scope().core(), panic.clone());
    JoinError::panicked(panic, payload)
}
