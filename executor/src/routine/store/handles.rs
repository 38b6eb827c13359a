//! Waiting for a routine that was started.

use std::fmt;
use std::marker::PhantomData;
use std::task::Poll;

use serde::{Deserialize, Serialize};

use crate::routine::clock::Context;
use crate::routine::lent::{Lent, Mut, Ref};
use crate::routine::machine::Type;
use crate::routine::outline::Outline;
use crate::routine::traits::{Awaitable, Cancel, Resume, Saveable};

use super::control::{Control, Topic};

/// Names a routine in one store, whose output is `T`. It is a plain id, so dropping it does nothing.
///
/// Awaiting it waits until the routine has ended, in whatever way, and its cleanups have run.
#[derive(Serialize, Deserialize)]
#[serde(bound = "")]
pub struct RoutineHandle<T = ()> {
    number: u64,
    #[serde(skip)]
    output: Type<T>,
}

impl<T> RoutineHandle<T> {
    pub(super) fn new(number: u64) -> Self {
        Self { number, output: PhantomData }
    }

    /// How many routines the store started before this one. The dump shows it.
    pub fn number(self) -> u64 {
        self.number
    }
}

impl<T> Clone for RoutineHandle<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for RoutineHandle<T> {}

impl<T> PartialEq for RoutineHandle<T> {
    fn eq(&self, other: &Self) -> bool {
        self.number == other.number
    }
}

impl<T> Eq for RoutineHandle<T> {}

impl<T> fmt::Debug for RoutineHandle<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("RoutineHandle").field(&self.number).finish()
    }
}

/// The references of a routine that has asked for its store's [`Control`].
pub trait WithControl: Lent {
    type World: 'static;

    fn control(refs: Self::Refs<'_>) -> &mut Control<Self::World>;
}

macro_rules! with_control {
    ($($world:ident),*) => {$(
        impl<W: 'static> WithControl for ($world<W>, (Mut<Control<W>>, ())) {
            type World = W;

            fn control((_, (control, ())): Self::Refs<'_>) -> &mut Control<W> {
                control
            }
        }
    )*};
}

with_control!(Mut, Ref);

impl<T: 'static> Awaitable for RoutineHandle<T> {
    type Output = ();

    fn outline(_: &mut Outline) -> String {
        "handle".to_owned()
    }
}

impl<L: Lent, T> Cancel<L> for RoutineHandle<T> {}

impl<L: WithControl, B: Lent, T: 'static> Resume<L, B> for RoutineHandle<T> {
    fn resume(&mut self, lent: L::Refs<'_>, _: B::Refs<'_>, _: &mut Context) -> Poll<()> {
        self.poll_end(L::control(lent))
    }
}

impl<T> RoutineHandle<T> {
    fn poll_end<W>(self, control: &mut Control<W>) -> Poll<()> {
        if control.is_finished(self) {
            return Poll::Ready(());
        }
        control.wait_for(Topic::End(self.number));
        Poll::Pending
    }
}

/// The claim on a routine's output that [`Control::claim`] gives. Awaiting it takes the output, or
/// gives `None` if the routine was cancelled, panicked, or had ended before the claim.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(bound = "")]
#[must_use = "the store keeps the output until its claim is awaited or taken"]
pub struct Claim<T> {
    routine: RoutineHandle<T>,
}

impl<T: Saveable> Claim<T> {
    pub(super) fn new(routine: RoutineHandle<T>) -> Self {
        Self { routine }
    }

    /// Takes the output, if the routine has returned one.
    pub fn take<W>(&self, control: &mut Control<W>) -> Option<T> {
        control.take_output(self.routine.number)
    }
}

impl<T: Saveable> Awaitable for Claim<T> {
    type Output = Option<T>;

    fn outline(_: &mut Outline) -> String {
        "claim".to_owned()
    }
}

impl<L: Lent, T> Cancel<L> for Claim<T> {}

impl<L: WithControl, B: Lent, T: Saveable> Resume<L, B> for Claim<T> {
    fn resume(&mut self, lent: L::Refs<'_>, _: B::Refs<'_>, _: &mut Context) -> Poll<Option<T>> {
        let control = L::control(lent);
        self.routine.poll_end(control).map(|()| self.take(control))
    }
}
