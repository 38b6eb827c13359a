//! What stands in for `?`, and refuses guards.

use std::collections::{BTreeMap, LinkedList, VecDeque};
use std::convert::Infallible;
use std::marker::PhantomData;
use std::ops::ControlFlow;
use std::rc::Rc;
use std::sync::Arc;

/// The standard library's `Try` is unstable, and its `?` cannot return an `Option` inside a `Poll`.
#[diagnostic::on_unimplemented(message = "in a routine, `?` needs a `Result` or an `Option`")]
pub trait Try {
    type Value;
    type Failure;

    fn branch(self) -> ControlFlow<Self::Failure, Self::Value>;
}

#[diagnostic::on_unimplemented(
    message = "`?` cannot return `{F}` from a routine that returns `{Self}`",
    note = "return a `Result` or an `Option` to match, or convert with `ok_or` or `ok`"
)]
pub trait FromFailure<F> {
    fn from_failure(failure: F) -> Self;
}

impl<T> Try for Option<T> {
    type Value = T;
    type Failure = Option<Infallible>;

    #[inline(always)]
    fn branch(self) -> ControlFlow<Self::Failure, T> {
        self.map_or(ControlFlow::Break(None), ControlFlow::Continue)
    }
}

impl<T> FromFailure<Option<Infallible>> for Option<T> {
    #[inline(always)]
    fn from_failure(_: Option<Infallible>) -> Self {
        None
    }
}

impl<T, E> Try for Result<T, E> {
    type Value = T;
    type Failure = Result<Infallible, E>;

    #[inline(always)]
    fn branch(self) -> ControlFlow<Self::Failure, T> {
        self.map_or_else(|error| ControlFlow::Break(Err(error)), ControlFlow::Continue)
    }
}

impl<T, E, F: From<E>> FromFailure<Result<Infallible, E>> for Result<T, F> {
    #[inline(always)]
    fn from_failure(Err(error): Result<Infallible, E>) -> Self {
        Err(error.into())
    }
}

/// Asks whether a local that is dropped at an await, and not at the end of its block, is a guard.
///
/// `(&&&probe(&local)).destructor()` picks the first of these traits that fits the local's type.
#[derive(Debug)]
pub struct Probe<T>(PhantomData<T>);

pub fn probe<T>(_: &T) -> Probe<T> {
    Probe(PhantomData)
}

/// A type whose destructor only frees memory.
pub trait Container {}

impl<T> Container for Vec<T> {}
impl<T> Container for VecDeque<T> {}
impl<T> Container for LinkedList<T> {}
impl<T> Container for std::vec::IntoIter<T> {}
impl<K, V> Container for BTreeMap<K, V> {}
impl<T: ?Sized> Container for Box<T> {}
impl<T: ?Sized> Container for Rc<T> {}
impl<T: ?Sized> Container for Arc<T> {}
impl<T: Container> Container for Option<T> {}
impl<T: Container, E> Container for Result<T, E> {}

pub trait ProbeContainer {
    fn destructor(&self) {}
}

impl<T: Container> ProbeContainer for &&Probe<T> {}

#[derive(Debug)]
pub struct Destructor;

pub trait ProbeGuard {
    fn destructor(&self) -> Destructor {
        Destructor
    }
}

#[expect(drop_bounds)]
impl<T: Drop> ProbeGuard for &Probe<T> {}

/// What `lock` and `try_lock` return.
pub trait ProbeWrappedGuard {
    fn destructor(&self) -> Destructor {
        Destructor
    }
}

#[expect(drop_bounds)]
impl<T: Drop> ProbeWrappedGuard for &Probe<Option<T>> {}
#[expect(drop_bounds)]
impl<T: Drop, E> ProbeWrappedGuard for &Probe<Result<T, E>> {}

pub trait ProbePlain {
    fn destructor(&self) {}
}

impl<T> ProbePlain for Probe<T> {}

#[diagnostic::on_unimplemented(
    message = "this local has a destructor, which would run at the next `.await`",
    label = "a routine keeps only what it uses later",
    note = "end its block or `drop` it before the `.await`; to undo something later, use `#[cleanup]`"
)]
pub trait Harmless {}

#[diagnostic::do_not_recommend]
impl Harmless for () {}

pub fn harmless(_: impl Harmless) {}
