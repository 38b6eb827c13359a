//! Waits that are made of other waits.

use std::task::{Poll, ready};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::routine::clock::Context;
use crate::routine::dump::Position;
use crate::routine::lent::Lent;
use crate::routine::outline::Outline;
use crate::routine::traits::{Awaitable, Cancel, Resume, Saveable};

use super::timers::{Wait, wait};

/// The output of the winner of a [`race`]. Unlike the tasks' [`Either`](crate::Either), it can be saved.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Either<A, B> {
    /// The first won.
    Left(A),
    /// The second won.
    Right(B),
}

/// Waits for the first of two, and cancels the other. `a` wins if both end in one step.
#[inline]
pub fn race<A: Awaitable, B: Awaitable>(a: A, b: B) -> Race<A, B> {
    Race { a, b }
}

/// Gives `inner` `limit` of game time, and cancels it and gives `None` if that runs out first.
/// `inner` wins if both end in one step.
#[inline]
pub fn within<A: Awaitable>(limit: Duration, inner: A) -> Within<A> {
    Within { within: race(inner, wait(limit)) }
}

/// Waits for both, and gives both outputs.
#[inline]
pub fn join<A, B>(a: A, b: B) -> Join<(Branch<A>, Branch<B>)>
where
    A: Awaitable<Output: Saveable>,
    B: Awaitable<Output: Saveable>,
{
    join_all((a, b))
}

/// Waits for the first of any number, cancels the rest, and gives its index and its output. The
/// lowest index wins a tie, and a race of none never ends.
#[inline]
pub fn race_all<S: RaceSet>(waits: S) -> RaceAll<S::Racers> {
    RaceAll { racers: waits.racers() }
}

/// Waits for all of any number, and gives their outputs: a tuple for a tuple, and otherwise a `Vec`.
#[inline]
pub fn join_all<S: JoinSet>(waits: S) -> Join<S::Branches> {
    Join { branches: waits.branches() }
}

/// What [`race_all`] takes: a `Vec`, an array, or a tuple of up to 12 waits with one output type.
///
/// Do not implement it yourself.
pub trait RaceSet {
    #[doc(hidden)]
    type Racers;
    #[doc(hidden)]
    fn racers(self) -> Self::Racers;
}

/// What [`join_all`] takes: a `Vec`, an array, or a tuple of up to 12 waits.
///
/// Do not implement it yourself.
pub trait JoinSet {
    #[doc(hidden)]
    type Branches;
    #[doc(hidden)]
    fn branches(self) -> Self::Branches;
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[must_use = "a wait does nothing unless it is awaited"]
pub struct Race<A, B> {
    a: A,
    b: B,
}

impl<A: Awaitable, B: Awaitable> Awaitable for Race<A, B> {
    type Output = Either<A::Output, B::Output>;

    fn inspect(&self, positions: &mut Vec<Position>) {
        self.a.inspect(positions);
        self.b.inspect(positions);
    }

    fn outline(outline: &mut Outline) -> String {
        format!("race({}, {})", A::outline(outline), B::outline(outline))
    }
}

impl<L: Lent, A: Cancel<L>, B: Cancel<L>> Cancel<L> for Race<A, B> {
    #[inline]
    fn cancel(&mut self, mut lent: L::Refs<'_>) {
        self.a.cancel(L::reborrow(&mut lent));
        self.b.cancel(lent);
    }
}

impl<L: Lent, V: Lent, A: Resume<L, V>, B: Resume<L, V>> Resume<L, V> for Race<A, B> {
    #[inline]
    fn resume(
        &mut self,
        mut lent: L::Refs<'_>,
        mut borrowed: V::Refs<'_>,
        cx: &mut Context,
    ) -> Poll<Self::Output> {
        let start = cx.reached();
        let first = self.a.resume(L::reborrow(&mut lent), V::reborrow(&mut borrowed), cx);
        if let Poll::Ready(output) = first {
            self.b.cancel(lent);
            return Poll::Ready(Either::Left(output));
        }
        cx.set_reached(start);
        let output = ready!(self.b.resume(L::reborrow(&mut lent), borrowed, cx));
        self.a.cancel(lent);
        Poll::Ready(Either::Right(output))
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[must_use = "a wait does nothing unless it is awaited"]
pub struct Within<A> {
    within: Race<A, Wait>,
}

impl<A: Awaitable> Awaitable for Within<A> {
    type Output = Option<A::Output>;

    fn inspect(&self, positions: &mut Vec<Position>) {
        self.within.inspect(positions);
    }

    fn outline(outline: &mut Outline) -> String {
        format!("within({})", A::outline(outline))
    }
}

impl<L: Lent, A: Cancel<L>> Cancel<L> for Within<A> {
    #[inline]
    fn cancel(&mut self, lent: L::Refs<'_>) {
        self.within.a.cancel(lent);
    }
}

impl<L: Lent, B: Lent, A: Resume<L, B>> Resume<L, B> for Within<A> {
    #[inline]
    fn resume(
        &mut self,
        lent: L::Refs<'_>,
        borrowed: B::Refs<'_>,
        cx: &mut Context,
    ) -> Poll<Self::Output> {
        Resume::<L, B>::resume(&mut self.within, lent, borrowed, cx).map(|winner| match winner {
            Either::Left(output) => Some(output),
            Either::Right(()) => None,
        })
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[must_use = "a wait does nothing unless it is awaited"]
pub struct RaceAll<S> {
    racers: S,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[must_use = "a wait does nothing unless it is awaited"]
pub struct Join<S> {
    branches: S,
}

/// One part of a join.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Branch<A, T = <A as Awaitable>::Output> {
    Running(A),
    Ended(T),
    #[serde(skip)]
    Taken,
}

/// The moments of one resume of a join, which goes on from the latest at which a branch ended.
struct Moments {
    start: u64,
    last_end: Option<u64>,
    is_pending: bool,
}

impl Moments {
    #[inline]
    fn new(cx: &Context) -> Self {
        Self { start: cx.reached(), last_end: None, is_pending: false }
    }

    #[inline]
    fn finish(self, cx: &mut Context) -> Poll<()> {
        cx.set_reached(self.last_end.unwrap_or(self.start));
        if self.is_pending { Poll::Pending } else { Poll::Ready(()) }
    }
}

impl<A: Awaitable> Branch<A> {
    #[inline]
    fn resume<L: Lent, B: Lent>(
        &mut self,
        lent: &mut L::Refs<'_>,
        borrowed: &mut B::Refs<'_>,
        cx: &mut Context,
        moments: &mut Moments,
    ) where
        A: Resume<L, B>,
    {
        let Self::Running(wait) = self else { return };
        cx.set_reached(moments.start);
        match wait.resume(L::reborrow(lent), B::reborrow(borrowed), cx) {
            Poll::Ready(output) => {
                *self = Self::Ended(output);
                moments.last_end = moments.last_end.max(Some(cx.reached()));
            }
            Poll::Pending => moments.is_pending = true,
        }
    }

    fn take(&mut self) -> A::Output {
        match std::mem::replace(self, Self::Taken) {
            Self::Ended(output) => output,
            _ => unreachable!("a join ends only when all of its branches have"),
        }
    }

    fn cancel<L: Lent>(&mut self, lent: &mut L::Refs<'_>)
    where
        A: Cancel<L>,
    {
        if let Self::Running(wait) = self {
            wait.cancel(L::reborrow(lent));
        }
    }

    fn inspect(&self, positions: &mut Vec<Position>) {
        if let Self::Running(wait) = self {
            wait.inspect(positions);
        }
    }
}

impl<A: Awaitable> RaceSet for Vec<A> {
    type Racers = Self;

    fn racers(self) -> Self {
        self
    }
}

impl<A: Awaitable, const N: usize> RaceSet for [A; N] {
    type Racers = Vec<A>;

    fn racers(self) -> Vec<A> {
        self.into()
    }
}

impl<A: Awaitable> Awaitable for RaceAll<Vec<A>> {
    type Output = (usize, A::Output);

    fn inspect(&self, positions: &mut Vec<Position>) {
        self.racers.iter().for_each(|racer| racer.inspect(positions));
    }

    fn outline(outline: &mut Outline) -> String {
        format!("race_all([{}])", A::outline(outline))
    }
}

impl<L: Lent, A: Cancel<L>> Cancel<L> for RaceAll<Vec<A>> {
    fn cancel(&mut self, mut lent: L::Refs<'_>) {
        self.racers.iter_mut().for_each(|racer| racer.cancel(L::reborrow(&mut lent)));
    }
}

impl<L: Lent, B: Lent, A: Resume<L, B>> Resume<L, B> for RaceAll<Vec<A>> {
    fn resume(
        &mut self,
        mut lent: L::Refs<'_>,
        mut borrowed: B::Refs<'_>,
        cx: &mut Context,
    ) -> Poll<Self::Output> {
        let start = cx.reached();
        for (index, racer) in self.racers.iter_mut().enumerate() {
            cx.set_reached(start);
            let poll = racer.resume(L::reborrow(&mut lent), B::reborrow(&mut borrowed), cx);
            if let Poll::Ready(output) = poll {
                Cancel::<L>::cancel(self, lent);
                return Poll::Ready((index, output));
            }
        }
        Poll::Pending
    }
}

impl<A: Awaitable<Output: Saveable>> JoinSet for Vec<A> {
    type Branches = Vec<Branch<A>>;

    fn branches(self) -> Self::Branches {
        self.into_iter().map(Branch::Running).collect()
    }
}

impl<A: Awaitable<Output: Saveable>, const N: usize> JoinSet for [A; N] {
    type Branches = Vec<Branch<A>>;

    fn branches(self) -> Self::Branches {
        self.map(Branch::Running).into()
    }
}

impl<A: Awaitable<Output: Saveable>> Awaitable for Join<Vec<Branch<A>>> {
    type Output = Vec<A::Output>;

    fn inspect(&self, positions: &mut Vec<Position>) {
        self.branches.iter().for_each(|branch| branch.inspect(positions));
    }

    fn outline(outline: &mut Outline) -> String {
        format!("join([{}])", A::outline(outline))
    }
}

impl<L: Lent, A: Awaitable + Cancel<L>> Cancel<L> for Join<Vec<Branch<A>>> {
    fn cancel(&mut self, mut lent: L::Refs<'_>) {
        self.branches.iter_mut().for_each(|branch| branch.cancel::<L>(&mut lent));
    }
}

impl<L: Lent, B: Lent, A: Resume<L, B, Output: Saveable>> Resume<L, B> for Join<Vec<Branch<A>>> {
    fn resume(
        &mut self,
        mut lent: L::Refs<'_>,
        mut borrowed: B::Refs<'_>,
        cx: &mut Context,
    ) -> Poll<Self::Output> {
        let mut moments = Moments::new(cx);
        for branch in &mut self.branches {
            branch.resume::<L, B>(&mut lent, &mut borrowed, cx, &mut moments);
        }
        moments.finish(cx).map(|()| self.branches.iter_mut().map(Branch::take).collect())
    }
}

macro_rules! tuples {
    ([$($name:ident $index:tt)+]) => {
        impl<T, $($name: Awaitable<Output = T>),+> RaceSet for ($($name,)+) {
            type Racers = Self;

            fn racers(self) -> Self {
                self
            }
        }

        impl<T, $($name: Awaitable<Output = T>),+> Awaitable for RaceAll<($($name,)+)> {
            type Output = (usize, T);

            fn inspect(&self, positions: &mut Vec<Position>) {
                $(self.racers.$index.inspect(positions);)+
            }

            fn outline(outline: &mut Outline) -> String {
                format!("race_all({})", [$($name::outline(outline)),+].join(", "))
            }
        }

        impl<L: Lent, $($name: Cancel<L>),+> Cancel<L> for RaceAll<($($name,)+)> {
            fn cancel(&mut self, mut lent: L::Refs<'_>) {
                $(self.racers.$index.cancel(L::reborrow(&mut lent));)+
            }
        }

        impl<L: Lent, B: Lent, T, $($name: Resume<L, B, Output = T>),+> Resume<L, B>
            for RaceAll<($($name,)+)>
        {
            fn resume(
                &mut self,
                mut lent: L::Refs<'_>,
                mut borrowed: B::Refs<'_>,
                cx: &mut Context,
            ) -> Poll<Self::Output> {
                let start = cx.reached();
                $(
                    cx.set_reached(start);
                    let (refs, locals) = (L::reborrow(&mut lent), B::reborrow(&mut borrowed));
                    if let Poll::Ready(output) = self.racers.$index.resume(refs, locals, cx) {
                        Cancel::<L>::cancel(self, lent);
                        return Poll::Ready(($index, output));
                    }
                )+
                Poll::Pending
            }
        }

        impl<$($name: Awaitable<Output: Saveable>),+> JoinSet for ($($name,)+) {
            type Branches = ($(Branch<$name>,)+);

            fn branches(self) -> Self::Branches {
                ($(Branch::Running(self.$index),)+)
            }
        }

        impl<$($name: Awaitable<Output: Saveable>),+> Awaitable for Join<($(Branch<$name>,)+)> {
            type Output = ($($name::Output,)+);

            fn inspect(&self, positions: &mut Vec<Position>) {
                $(self.branches.$index.inspect(positions);)+
            }

            fn outline(outline: &mut Outline) -> String {
                format!("join({})", [$($name::outline(outline)),+].join(", "))
            }
        }

        impl<L: Lent, $($name: Awaitable + Cancel<L>),+> Cancel<L> for Join<($(Branch<$name>,)+)> {
            fn cancel(&mut self, mut lent: L::Refs<'_>) {
                $(self.branches.$index.cancel::<L>(&mut lent);)+
            }
        }

        impl<L: Lent, B: Lent, $($name: Resume<L, B, Output: Saveable>),+> Resume<L, B>
            for Join<($(Branch<$name>,)+)>
        {
            #[inline]
            fn resume(
                &mut self,
                mut lent: L::Refs<'_>,
                mut borrowed: B::Refs<'_>,
                cx: &mut Context,
            ) -> Poll<Self::Output> {
                let mut moments = Moments::new(cx);
                $(self.branches.$index.resume::<L, B>(&mut lent, &mut borrowed, cx, &mut moments);)+
                moments.finish(cx).map(|()| ($(self.branches.$index.take(),)+))
            }
        }
    };
    ([$($done:tt)+] $name:ident $index:tt $($rest:tt)*) => {
        tuples!([$($done)+]);
        tuples!([$($done)+ $name $index] $($rest)*);
    };
}

tuples!([A0 0 A1 1] A2 2 A3 3 A4 4 A5 5 A6 6 A7 7 A8 8 A9 9 A10 10 A11 11);
