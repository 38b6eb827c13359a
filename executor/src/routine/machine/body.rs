//! A routine or an `async` block as a value: its state, and the type of its code.

use std::any::{TypeId, type_name};
use std::borrow::Cow;
use std::marker::PhantomData;
use std::task::Poll;

use serde::{Deserialize, Deserializer, Serialize, Serializer, ser::Error as _};

use crate::routine::clock::Context;
use crate::routine::dump::Position;
use crate::routine::lent::{Lent, Refs, Signature};
use crate::routine::outline::{AwaitOutline, Outline};
use crate::routine::traits::{Awaitable, Cancel, Resume, Routine};

use super::Type;
use super::closures::Cleanups;
use super::point::State;
use super::saving::{Entries, Parts, RoutineReader};
use super::site::{Site, code};

/// The code `F` from the site `S`, which is lent `L`, borrows `B` and gives `T`.
#[derive(Debug)]
pub struct Body<E, C, S, F, L, B, T> {
    state: E,
    cleanups: C,
    code: Type<(S, F, L, B, T)>,
}

/// Returns the closure too, for the proof that it captures nothing.
#[inline(always)]
#[expect(clippy::type_complexity)]
pub fn body<E, C, S: Site, F, L: Lent, B: Lent, T>(
    _: (S, Type<L>, Type<B>, Type<T>),
    state: E,
    cleanups: C,
    code: F,
) -> (Body<E, C, S, F, L, B, T>, F)
where
    F: Fn(&mut E, &mut C, L::Refs<'_>, B::Refs<'_>, &mut Context) -> Poll<T>,
{
    (Body { state, cleanups, code: PhantomData }, code)
}

impl<E: Clone, C: Clone, S, F, L, B, T> Clone for Body<E, C, S, F, L, B, T> {
    #[inline(always)]
    fn clone(&self) -> Self {
        Self { state: self.state.clone(), cleanups: self.cleanups.clone(), code: PhantomData }
    }

    #[inline(always)]
    fn clone_from(&mut self, source: &Self) {
        self.state.clone_from(&source.state);
        self.cleanups.clone_from(&source.cleanups);
    }
}

impl<E: State<L>, C: Cleanups<L>, S: Site, F, L: Lent, B, T> Serialize
    for Body<E, C, S, F, L, B, T>
{
    fn serialize<W: Serializer>(&self, to: W) -> Result<W::Ok, W::Error> {
        let Some((at, point)) = self.state.view() else {
            return Err(W::Error::custom(format_args!("the routine `{}` has ended", S::ROUTINE)));
        };
        let info = &S::AWAITS[at];
        let in_force = |&index: &usize| Some((S::CLEANUPS[index], self.cleanups.get(index)?));
        let cleanups = Entries(info.cleanups.iter().filter_map(in_force).collect());
        (S::ROUTINE, info.keys[0], Entries::of(info.locals, point.values()), cleanups).serialize(to)
    }
}

impl<E: State<L>, C: Cleanups<L>, S: Site, F, L: Lent, B, T> Parts for Body<E, C, S, F, L, B, T> {
    fn read_state(
        &mut self,
        at: usize,
        from: &mut dyn erased_serde::Deserializer<'_>,
    ) -> erased_serde::Result<()> {
        E::read(at, &S::AWAITS[at], from).map(|state| self.state = state)
    }

    fn read_cleanup(
        &mut self,
        index: usize,
        from: &mut dyn erased_serde::Deserializer<'_>,
    ) -> erased_serde::Result<()> {
        self.cleanups.read(index, from)
    }
}

impl<'de, E: State<L>, C: Cleanups<L>, S: Site, F, L: Lent, B, T> Deserialize<'de>
    for Body<E, C, S, F, L, B, T>
{
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let mut body = Self { state: E::VACANT, cleanups: C::default(), code: PhantomData };
        let (routine, awaits, cleanups) = (S::ROUTINE, S::AWAITS, S::CLEANUPS);
        from.deserialize_tuple(4, RoutineReader { routine, awaits, cleanups, parts: &mut body })?;
        Ok(body)
    }
}

impl<E: State<L>, C: Cleanups<L>, S: Site, F: 'static, L: Lent, B: Lent, T: 'static> Awaitable
    for Body<E, C, S, F, L, B, T>
{
    type Output = T;

    fn inspect(&self, positions: &mut Vec<Position>) {
        if let Some((at, point)) = self.state.view() {
            let info = &S::AWAITS[at];
            let locals = info.locals.iter().map(|local| local.name).zip(point.values()).collect();
            positions.push(Position::new(S::ROUTINE, info.keys[0], S::FILE, info.line, locals));
            point.inspect(positions);
        }
    }

    fn outline(outline: &mut Outline) -> String {
        // A block starts as soon as it is awaited, so no save finds it at its start.
        Self::outline_from(1, S::ROUTINE, outline);
        "async".to_owned()
    }
}

impl<E: State<L>, C: Cleanups<L>, S: Site, F, L: Lent, B, T> Body<E, C, S, F, L, B, T> {
    fn outline_from(first: usize, routine: &str, outline: &mut Outline) {
        for (at, info) in S::AWAITS.iter().enumerate().skip(first) {
            let (locals, wait) = E::describe(at, info, outline);
            let describe =
                |&at: &usize| format!("{}({})", S::CLEANUPS[at], C::describe(at).join(", "));
            let cleanups = info.cleanups.iter().map(describe).collect();
            outline.add(routine, info.keys, AwaitOutline { wait, locals, cleanups });
        }
    }
}

impl<E: State<L>, C: Cleanups<L>, S, F, L: Lent, B, T> Cancel<L> for Body<E, C, S, F, L, B, T> {
    #[inline]
    fn cancel(&mut self, mut lent: L::Refs<'_>) {
        self.state.cancel(L::reborrow(&mut lent));
        // A destructor that panics must not find the old state here again.
        drop(std::mem::replace(&mut self.state, E::VACANT));
        self.cleanups.run(&mut lent);
    }
}

impl<E: State<L>, C: Cleanups<L>, S: Site, F, L: Lent, B: Lent, T: 'static> Resume<L, B>
    for Body<E, C, S, F, L, B, T>
where
    F: Fn(&mut E, &mut C, L::Refs<'_>, B::Refs<'_>, &mut Context) -> Poll<T> + Copy + 'static,
{
    #[inline(always)]
    fn resume(
        &mut self,
        mut lent: L::Refs<'_>,
        borrowed: B::Refs<'_>,
        cx: &mut Context,
    ) -> Poll<T> {
        let refs = L::reborrow(&mut lent);
        let poll = code::<S, F>()(&mut self.state, &mut self.cleanups, refs, borrowed, cx);
        if poll.is_ready() {
            self.cleanups.run(&mut lent);
        }
        poll
    }
}

/// The body of a function with the signature `P` and the generic arguments `G`.
#[derive(Debug, Serialize, Deserialize)]
#[serde(transparent, bound(deserialize = "Y: Deserialize<'de>"))]
pub struct Function<Y, P, G> {
    body: Y,
    #[serde(skip)]
    types: Type<(P, G)>,
}

#[inline(always)]
pub fn function<P, G, Y>(body: Y) -> Function<Y, P, G> {
    Function { body, types: PhantomData }
}

impl<Y: Clone, P, G> Clone for Function<Y, P, G> {
    #[inline(always)]
    fn clone(&self) -> Self {
        function(self.body.clone())
    }

    #[inline(always)]
    fn clone_from(&mut self, source: &Self) {
        self.body.clone_from(&source.body);
    }
}

fn name_of<S: Site, G: 'static>() -> Cow<'static, str> {
    if TypeId::of::<G>() == TypeId::of::<()>() {
        return S::ROUTINE.into();
    }
    let tuple = type_name::<G>();
    format!("{}<{}>", S::ROUTINE, tuple[1..tuple.len() - 1].trim_end_matches(',')).into()
}

impl<E, C, S, F, L, T, P, G> Awaitable for Function<Body<E, C, S, F, L, (), T>, P, G>
where
    E: State<L>,
    C: Cleanups<L>,
    S: Site,
    L: Lent,
    F: 'static,
    T: 'static,
    P: 'static,
    G: 'static,
{
    type Output = T;

    fn inspect(&self, positions: &mut Vec<Position>) {
        self.body.inspect(positions);
    }

    fn outline(outline: &mut Outline) -> String {
        let name = name_of::<S, G>();
        if outline.visit(TypeId::of::<Self>()) {
            Body::<E, C, S, F, L, (), T>::outline_from(0, &name, outline);
        }
        name.into_owned()
    }
}

impl<E, C, S, F, L, T, P, G> Routine for Function<Body<E, C, S, F, L, (), T>, P, G>
where
    E: State<L>,
    C: Cleanups<L>,
    S: Site,
    L: Lent,
    F: Fn(&mut E, &mut C, L::Refs<'_>, Refs<'_, ()>, &mut Context) -> Poll<T> + Copy + 'static,
    T: 'static,
    P: Signature<List = L>,
    G: 'static,
{
    type Lent = P;

    fn name() -> Cow<'static, str> {
        name_of::<S, G>()
    }

    fn label(&self) -> &'static str {
        self.body.state.view().map_or(S::ROUTINE, |(at, _)| S::AWAITS[at].label)
    }

    #[inline(always)]
    fn run(&mut self, lent: L::Refs<'_>, cx: &mut Context) -> Poll<T> {
        Resume::<L, ()>::resume(&mut self.body, lent, (), cx)
    }

    #[inline]
    fn stop(&mut self, lent: L::Refs<'_>) {
        self.body.cancel(lent);
    }
}
