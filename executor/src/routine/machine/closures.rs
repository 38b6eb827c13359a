//! Code that does not await but outlives a resume: a cleanup, or the call of a wait that borrows.

use std::marker::PhantomData;
use std::task::Poll;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de::DeserializeSeed};

use crate::routine::clock::Context;
use crate::routine::lent::Lent;
use crate::routine::outline::Outline;
use crate::routine::traits::{Awaitable, Cancel, Repeated, Resume, Saveable};

use super::locals::{Kept, Locals, keep};
use super::saving::{Entries, With, read_locals};
use super::site::{Site, code};
use super::{Type, describe_locals};

/// The values `C` that a closure has captured. `K` names its site and its code.
#[derive(Debug)]
pub struct Closure<C, S, K> {
    captured: C,
    code: Type<(S, K)>,
}

impl<C: Clone, S, K> Clone for Closure<C, S, K> {
    #[inline(always)]
    fn clone(&self) -> Self {
        Self { captured: self.captured.clone(), code: PhantomData }
    }
}

impl<C: Locals, S: Site, K> Serialize for Closure<C, S, K> {
    fn serialize<W: Serializer>(&self, to: W) -> Result<W::Ok, W::Error> {
        let mut values = Vec::new();
        self.captured.values(&mut values);
        Entries::of(S::AWAITS[0].locals, values).serialize(to)
    }
}

impl<'de, C: Locals, S: Site, K> Deserialize<'de> for Closure<C, S, K> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let names = S::AWAITS[0].locals;
        let read = |from: &mut dyn erased_serde::Deserializer<'de>| read_locals(names, from);
        Ok(Self { captured: With(read).deserialize(from)?, code: PhantomData })
    }
}

/// The code `F` of a repeated call, which gives `T`.
#[derive(Debug)]
pub struct Call<F, L, B, T>(Type<(F, L, B, T)>);

/// The place of a repeated call's progress, which is the last of what it has captured.
pub fn no_progress<P: Saveable + Default>() -> Kept<P> {
    keep(P::default())
}

#[inline(always)]
pub fn poll_repeated<R: Repeated>(
    wait: R,
    progress: &mut R::Progress,
    cx: &mut Context,
) -> Poll<R::Output> {
    wait.poll(progress, cx)
}

/// Returns the closure too, for the proof that it captures nothing.
#[inline(always)]
#[expect(clippy::type_complexity)]
pub fn repeat<S: Site, L: Lent, B: Lent, C, T, F>(
    _: (S, Type<L>, Type<B>),
    captured: C,
    code: F,
) -> (Closure<C, S, Call<F, L, B, T>>, F)
where
    F: Fn(&mut C, L::Refs<'_>, B::Refs<'_>, &mut Context) -> Poll<T>,
{
    (Closure { captured, code: PhantomData }, code)
}

impl<C: Locals, S: Site, F: 'static, L: Lent, B: Lent, T: 'static> Awaitable
    for Closure<C, S, Call<F, L, B, T>>
{
    type Output = T;

    fn outline(_: &mut Outline) -> String {
        let names = S::AWAITS[0].locals;
        let captured = describe_locals::<C>(names).into_iter().map(|local| local.to_string());
        format!("{}({})", S::AWAITS[0].keys[0], Vec::from_iter(captured).join(", "))
    }
}

impl<C, S, F, L: Lent, B, T> Cancel<L> for Closure<C, S, Call<F, L, B, T>> {}

impl<C: Locals, S: Site, F, L: Lent, B: Lent, T: 'static> Resume<L, B>
    for Closure<C, S, Call<F, L, B, T>>
where
    F: Fn(&mut C, L::Refs<'_>, B::Refs<'_>, &mut Context) -> Poll<T> + Copy + 'static,
{
    #[inline(always)]
    fn resume(&mut self, lent: L::Refs<'_>, borrowed: B::Refs<'_>, cx: &mut Context) -> Poll<T> {
        code::<S, F>()(&mut self.captured, lent, borrowed, cx)
    }
}

/// Returns the closure too, for the proof that it captures nothing.
#[inline(always)]
pub fn cleanup<S: Site, L: Lent, C, F: Fn(C, L::Refs<'_>)>(
    _: (S, Type<L>),
    captured: C,
    code: F,
) -> (Closure<C, S, F>, F) {
    (Closure { captured, code: PhantomData }, code)
}

/// Runs a cleanup if it is in force. It is taken out first, so it runs once even if it panics.
#[inline]
pub fn run_cleanup<L: Lent, C, S: Site, F: Fn(C, L::Refs<'_>) + Copy>(
    _: Type<L>,
    slot: &mut Option<Closure<C, S, F>>,
    lent: &mut L::Refs<'_>,
) {
    if let Some(cleanup) = slot.take() {
        code::<S, F>()(cleanup.captured, L::reborrow(lent));
    }
}

/// A place for each cleanup of a body, in the order of the source.
///
/// They are kept apart from the locals, which are on the stack while the body runs and are lost if
/// it panics.
pub trait Cleanups<L: Lent>: Clone + Default + Send + Sync + 'static {
    /// Runs those in force, innermost first.
    fn run(&mut self, lent: &mut L::Refs<'_>);
    fn get(&self, index: usize) -> Option<&dyn erased_serde::Serialize>;
    fn read(
        &mut self,
        index: usize,
        from: &mut dyn erased_serde::Deserializer<'_>,
    ) -> erased_serde::Result<()>;
    /// The names and types of what one has captured.
    fn describe(index: usize) -> Vec<String>;
}

impl<L: Lent> Cleanups<L> for () {
    #[inline(always)]
    fn run(&mut self, _: &mut L::Refs<'_>) {}

    fn get(&self, _: usize) -> Option<&dyn erased_serde::Serialize> {
        None
    }

    fn read(
        &mut self,
        _: usize,
        _: &mut dyn erased_serde::Deserializer<'_>,
    ) -> erased_serde::Result<()> {
        unreachable!("each cleanup of a site has a place")
    }

    fn describe(_: usize) -> Vec<String> {
        unreachable!("each cleanup of a site has a place")
    }
}

impl<L: Lent, C: Locals, S: Site, F, Rest: Cleanups<L>> Cleanups<L>
    for (Option<Closure<C, S, F>>, Rest)
where
    F: Fn(C, L::Refs<'_>) + Copy + 'static,
{
    #[inline]
    fn run(&mut self, lent: &mut L::Refs<'_>) {
        self.1.run(lent);
        run_cleanup::<L, C, S, F>(PhantomData, &mut self.0, lent);
    }

    fn get(&self, index: usize) -> Option<&dyn erased_serde::Serialize> {
        match index.checked_sub(1) {
            Some(index) => self.1.get(index),
            None => Some(self.0.as_ref()?),
        }
    }

    fn read(
        &mut self,
        index: usize,
        from: &mut dyn erased_serde::Deserializer<'_>,
    ) -> erased_serde::Result<()> {
        match index.checked_sub(1) {
            Some(index) => self.1.read(index, from),
            None => erased_serde::deserialize(from).map(|cleanup| self.0 = Some(cleanup)),
        }
    }

    fn describe(index: usize) -> Vec<String> {
        match index.checked_sub(1) {
            Some(index) => Rest::describe(index),
            None => {
                describe_locals::<C>(S::AWAITS[0].locals).iter().map(|l| l.to_string()).collect()
            }
        }
    }
}
