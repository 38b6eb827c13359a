//! What a body holds at one of its awaits: the payload of one variant of its enum.

use std::marker::PhantomData;
use std::task::Poll;

use erased_serde::{Deserializer, Error, Serialize};

use crate::routine::clock::Context;
use crate::routine::dump::Position;
use crate::routine::lent::{Lent, Mut};
use crate::routine::outline::{LocalOutline, Outline};
use crate::routine::traits::{Awaitable, Cancel, Resume};

use super::locals::{Blank, Kept, Locals, keep};
use super::saving::read_locals;
use super::site::AwaitInfo;
use super::{Type, describe_locals};

/// The enum that the macro declares for a body, with a variant for each await.
pub trait State<L: Lent>: Clone + Send + Sync + 'static {
    /// The body has ended, or is running and has its locals on the stack.
    const VACANT: Self;

    fn view(&self) -> Option<(usize, &dyn View)>;
    fn cancel(&mut self, lent: L::Refs<'_>);
    fn read(at: usize, info: &AwaitInfo, from: &mut dyn Deserializer<'_>) -> Result<Self, Error>;
    fn describe(at: usize, info: &AwaitInfo, outline: &mut Outline) -> Description;
}

/// The locals at an await, and the kind of wait.
pub type Description = (Vec<LocalOutline>, String);

pub trait View {
    /// The locals, and then what is awaited.
    fn values(&self) -> Vec<&dyn Serialize>;
    fn inspect(&self, _: &mut Vec<Position>) {}
}

pub trait Point<L: Lent>: View + Clone + Send + Sync + 'static {
    #[inline(always)]
    fn cancel(&mut self, _: L::Refs<'_>) {}
    fn read(info: &AwaitInfo, from: &mut dyn Deserializer<'_>) -> Result<Self, Error>;
    fn describe(info: &AwaitInfo, outline: &mut Outline) -> Description;
}

/// A body that has not run yet.
#[derive(Clone, Debug)]
pub struct Start<K> {
    pub locals: K,
}

impl<K: Locals> View for Start<K> {
    fn values(&self) -> Vec<&dyn Serialize> {
        let mut values = Vec::new();
        self.locals.values(&mut values);
        values
    }
}

impl<L: Lent, K: Locals> Point<L> for Start<K> {
    fn read(info: &AwaitInfo, from: &mut dyn Deserializer<'_>) -> Result<Self, Error> {
        Ok(Self { locals: read_locals(info.locals, from)? })
    }

    fn describe(info: &AwaitInfo, _: &mut Outline) -> Description {
        (describe_locals::<K>(info.locals), "nothing".to_owned())
    }
}

/// A body that awaits `A`, which borrows `B` of the locals `K`.
#[derive(Debug)]
pub struct Awaiting<K, A, B> {
    pub locals: K,
    pub wait: Kept<A>,
    pub borrowed: Type<B>,
}

impl<K: Locals, A: Clone, B> Clone for Awaiting<K, A, B> {
    #[inline(always)]
    fn clone(&self) -> Self {
        Self { locals: self.locals.clone(), wait: self.wait.clone(), borrowed: PhantomData }
    }

    #[inline(always)]
    fn clone_from(&mut self, source: &Self) {
        self.locals.copy_from(&source.locals);
        self.wait.clone_from(&source.wait);
    }
}

impl<K: Locals, A: Awaitable, B> View for Awaiting<K, A, B> {
    fn values(&self) -> Vec<&dyn Serialize> {
        let mut values = Vec::new();
        self.locals.values(&mut values);
        values.push(&self.wait.value);
        values
    }

    fn inspect(&self, positions: &mut Vec<Position>) {
        self.wait.value.inspect(positions);
    }
}

impl<L: Lent, K: Locals, A: Awaitable + Cancel<L>, B: 'static> Point<L> for Awaiting<K, A, B> {
    #[inline(always)]
    fn cancel(&mut self, lent: L::Refs<'_>) {
        self.wait.value.cancel(lent);
    }

    fn read(info: &AwaitInfo, from: &mut dyn Deserializer<'_>) -> Result<Self, Error> {
        let (mut locals, mut wait) = (K::Blanks::default(), None::<Kept<A>>);
        let mut blanks: Vec<&mut dyn Blank> = Vec::new();
        K::list(&mut locals, &mut blanks);
        blanks.push(&mut wait);
        super::saving::fill_blanks(info.locals, blanks, from)?;
        let (locals, wait) = K::from_blanks(locals).zip(wait).expect("every blank is filled");
        Ok(Self { locals, wait, borrowed: PhantomData })
    }

    fn describe(info: &AwaitInfo, outline: &mut Outline) -> Description {
        (describe_locals::<K>(info.locals), A::outline(outline))
    }
}

/// Adds a local to the list of those that a wait borrows.
#[inline(always)]
pub fn borrow<T, Rest>(_: &T, _: Type<Rest>) -> Type<(Mut<T>, Rest)> {
    PhantomData
}

/// Starts an await, and says whether it is sure not to be over at once.
#[inline(always)]
pub fn begin<A: Awaitable>(mut wait: A, cx: &mut Context) -> (Kept<A>, bool) {
    let suspends = wait.suspends(cx);
    (keep(wait), suspends)
}

#[inline(always)]
pub fn resume<L: Lent, B: Lent, A: Resume<L, B>>(
    _: (Type<L>, Type<B>),
    wait: &mut A,
    lent: &mut L::Refs<'_>,
    borrowed: B::Refs<'_>,
    cx: &mut Context,
) -> Poll<A::Output> {
    wait.resume(L::reborrow(lent), borrowed, cx)
}
