//! The references that a routine is lent at each resume.
//!
//! Programs spell them as a function type, `fn(&mut Body, &Scene)`. Inside, they are a list of
//! pairs, `(Mut<Body>, (Ref<Scene>, ()))`, so that one impl serves every length.

use std::marker::PhantomData;

/// A routine's reference parameters, written as a function type: `fn(&mut Body, &Scene)`.
///
/// It is implemented for up to six references, each `&` or `&mut`. Do not implement it yourself.
pub trait Signature: 'static {
    /// The references themselves: a tuple, or the reference alone if there is one.
    type Args<'a>;
    /// What the first reference points to, which is a solo's catalog by default.
    #[doc(hidden)]
    type First: ?Sized;
    #[doc(hidden)]
    type List: Lent;
    #[doc(hidden)]
    fn refs(args: Self::Args<'_>) -> Refs<'_, Self::List>;
}

/// Stands for `&mut T`.
#[derive(Debug)]
pub struct Mut<T: ?Sized>(PhantomData<fn(&mut T)>);

/// Stands for `&T`.
#[derive(Debug)]
pub struct Ref<T: ?Sized>(PhantomData<fn(&T)>);

pub(super) type Refs<'a, L> = <L as Lent>::Refs<'a>;

/// A list of references, without their lifetime.
pub trait Lent: 'static {
    /// The references themselves.
    type Refs<'a>;

    /// How many there are.
    const LEN: usize;

    /// Lends them on, for a shorter time.
    fn reborrow<'a>(refs: &'a mut Self::Refs<'_>) -> Self::Refs<'a>;
}

impl Lent for () {
    type Refs<'a> = ();
    const LEN: usize = 0;

    #[inline(always)]
    fn reborrow(_: &mut ()) {}
}

impl<T: ?Sized + 'static, Rest: Lent> Lent for (Mut<T>, Rest) {
    type Refs<'a> = (&'a mut T, Rest::Refs<'a>);
    const LEN: usize = 1 + Rest::LEN;

    #[inline(always)]
    fn reborrow<'a>((first, rest): &'a mut Self::Refs<'_>) -> Self::Refs<'a> {
        (first, Rest::reborrow(rest))
    }
}

impl<T: ?Sized + 'static, Rest: Lent> Lent for (Ref<T>, Rest) {
    type Refs<'a> = (&'a T, Rest::Refs<'a>);
    const LEN: usize = 1 + Rest::LEN;

    #[inline(always)]
    fn reborrow<'a>((first, rest): &'a mut Self::Refs<'_>) -> Self::Refs<'a> {
        (first, Rest::reborrow(rest))
    }
}

/// A list that begins with `Part`.
#[diagnostic::on_unimplemented(
    message = "this routine has a reference parameter that is not lent here",
    label = "its reference parameters do not fit",
    note = "give it the same reference parameters as its caller or store has, in the same order; \
            it may leave out the last ones"
)]
pub trait Lends<Part: Lent>: Lent {
    fn part(refs: Self::Refs<'_>) -> Part::Refs<'_>;
}

impl<L: Lent> Lends<()> for L {
    #[inline(always)]
    fn part(_: Self::Refs<'_>) -> Refs<'_, ()> {}
}

macro_rules! lends {
    ($($have:ident as $want:ident),*) => {$(
        impl<T: ?Sized + 'static, Rest, Part> Lends<($want<T>, Part)> for ($have<T>, Rest)
        where
            Rest: Lends<Part>,
            Part: Lent,
        {
            #[inline(always)]
            fn part((first, rest): Self::Refs<'_>) -> Refs<'_, ($want<T>, Part)> {
                (first, Rest::part(rest))
            }
        }
    )*};
}

lends!(Mut as Mut, Mut as Ref, Ref as Ref);

macro_rules! pairs {
    () => { () };
    ($first:tt $($rest:tt)*) => { ($first, pairs!($($rest)*)) };
}

macro_rules! list {
    () => { () };
    ($first:ty, $($rest:ty,)*) => { ($first, list!($($rest,)*)) };
}

macro_rules! first {
    () => {
        ()
    };
    ($first:ident $($rest:ident)*) => {
        $first
    };
}

/// Implements [`Signature`] for the parameters in brackets, and for each way to add those after.
macro_rules! signatures {
    ([$(($name:ident $marker:ident $($mutable:tt)?))*]) => {
        #[allow(non_snake_case, unused_parens, clippy::unused_unit)]
        impl<$($name: ?Sized + 'static),*> Signature for fn($(&$($mutable)? $name),*) {
            type Args<'a> = ($(&'a $($mutable)? $name),*);
            type First = first!($($name)*);
            type List = list!($($marker<$name>,)*);

            #[inline(always)]
            fn refs(($($name),*): Self::Args<'_>) -> Refs<'_, Self::List> {
                pairs!($($name)*)
            }
        }
    };
    ([$($done:tt)*] $next:ident $($rest:ident)*) => {
        signatures!([$($done)*]);
        signatures!([$($done)* ($next Mut mut)] $($rest)*);
        signatures!([$($done)* ($next Ref)] $($rest)*);
    };
}

signatures!([] A B C D E F);
