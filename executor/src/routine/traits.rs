//! What a routine can keep, and what it can await.

use std::borrow::Cow;
use std::task::Poll;

use serde::{Serialize, de::DeserializeOwned};

use super::clock::Context;
use super::dump::Position;
use super::lent::{Lends, Lent, Refs, Signature};
use super::outline::Outline;

/// A value that a routine can keep across an `.await`: plain data that borrows nothing.
///
/// Every type with these supertraits has it. Snapshots clone and drop such values freely, so a
/// destructor must not matter to the game; use `#[cleanup]` for that.
#[diagnostic::on_unimplemented(
    message = "a routine cannot keep `{Self}` across an `.await`; keep an id or a copy",
    label = "this is used after an `.await`",
    note = "if the type is yours, derive `Clone`, `Serialize` and `Deserialize` for it"
)]
pub trait Saveable: Clone + Serialize + DeserializeOwned + Send + Sync + 'static {}

#[diagnostic::do_not_recommend]
impl<T: Clone + Serialize + DeserializeOwned + Send + Sync + 'static> Saveable for T {}

/// What a routine can await: another routine, or one of this module's waits.
///
/// Do not implement it yourself. To make a new kind of wait, write a routine.
#[diagnostic::on_unimplemented(
    message = "a routine cannot await `{Self}`",
    label = "this cannot be saved while it waits",
    note = "await a `#[framebeat::routine]` function, or a wait from `framebeat::routine`; \
            write `until`, `tween`, `tick`, `recv` and `async` blocks inside the awaited expression"
)]
#[must_use = "a wait does nothing unless it is awaited"]
pub trait Awaitable: Saveable {
    /// What awaiting it gives.
    type Output;

    /// Starts a wait that is sure not to be over at once, which saves its first resume.
    #[doc(hidden)]
    #[inline(always)]
    fn suspends(&mut self, _: &mut Context) -> bool {
        false
    }

    /// Lists the routines inside it, outermost first.
    #[doc(hidden)]
    fn inspect(&self, _: &mut Vec<Position>) {}

    /// Adds the routines inside it to the outline, and says what kind of wait it is.
    #[doc(hidden)]
    fn outline(outline: &mut Outline) -> String;
}

/// What a [`#[routine]`](macro@crate::routine) function returns: its state, as a value. Only that
/// attribute implements it.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a routine",
    note = "call an `async fn` that has the attribute `#[framebeat::routine]`"
)]
#[must_use = "a routine does nothing unless it is awaited or started"]
pub trait Routine: Awaitable {
    /// Its reference parameters, such as `fn(&mut Body, &Scene)`.
    type Lent: Signature;

    /// The name that saves know it by.
    #[doc(hidden)]
    fn name() -> Cow<'static, str>;

    /// Its name and the line of its await, for the profiler.
    #[doc(hidden)]
    fn label(&self) -> &'static str;

    #[doc(hidden)]
    fn run(&mut self, lent: Refs<'_, ListOf<Self>>, cx: &mut Context) -> Poll<Self::Output>;

    #[doc(hidden)]
    fn stop(&mut self, lent: Refs<'_, ListOf<Self>>);
}

pub(super) type ListOf<R> = <<R as Routine>::Lent as Signature>::List;

/// Ends a wait early, and runs the cleanups inside it. If one panics, another call runs the rest.
pub trait Cancel<L: Lent> {
    #[inline(always)]
    fn cancel(&mut self, _: L::Refs<'_>) {}
}

/// A wait that can go on with the references `L`, and the locals `B` that it borrows from the
/// routine that awaits it.
///
/// A resume for which nothing is due must change nothing. Stores rely on that: sleeping is only a
/// saving of time, so a save holds no timers or lists of waiters.
#[diagnostic::on_unimplemented(
    message = "this routine cannot await `{Self}`",
    note = "await a `#[framebeat::routine]` function, or a wait from `framebeat::routine`",
    note = "for a handle or a claim, add `control: &mut Control<World>` after the world"
)]
pub trait Resume<L: Lent, B: Lent>: Awaitable + Cancel<L> {
    fn resume(
        &mut self,
        lent: L::Refs<'_>,
        borrowed: B::Refs<'_>,
        cx: &mut Context,
    ) -> Poll<Self::Output>;
}

impl<R: Routine, L: Lends<ListOf<R>>> Cancel<L> for R {
    #[inline]
    fn cancel(&mut self, lent: L::Refs<'_>) {
        self.stop(L::part(lent));
    }
}

impl<R: Routine, L: Lends<ListOf<R>>, B: Lent> Resume<L, B> for R {
    #[inline(always)]
    fn resume(&mut self, lent: L::Refs<'_>, _: B::Refs<'_>, cx: &mut Context) -> Poll<R::Output> {
        self.run(L::part(lent), cx)
    }
}

/// A wait that borrows, such as `until` with its closure. It cannot be kept, so the routine makes
/// it anew at each resume, and keeps only its progress.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a wait that takes a closure",
    label = "inside an awaited expression, this call is taken for a wait such as `until`",
    note = "bind its result with `let` first"
)]
pub trait Repeated {
    type Progress: Saveable + Default;
    type Output;

    fn poll(self, progress: &mut Self::Progress, cx: &mut Context) -> Poll<Self::Output>;
}
