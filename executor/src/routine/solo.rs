//! One routine, in a type that can be named.

use std::fmt;
use std::marker::PhantomData;
use std::task::Poll;
use std::time::Duration;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::platform::{Payload, catch, discard};

use super::catalog::{Catalog, Holder, Kinds, LoadedRoutine};
use super::clock::{Clock, Context, Moment};
use super::dump::RoutineDump;
use super::erased::AnyRoutine;
use super::lent::{Lends, Lent, Refs, Signature};
use super::machine::Type;
use super::report::StepReport;
use super::traits::{ListOf, Routine, Saveable};

/// One routine with a clock of its own, to be a field or an ECS component. `P` is what it is lent.
///
/// ```
/// use framebeat::routine::{Solo, next_frame};
/// use std::time::Duration;
///
/// struct Position(f32);
/// struct Speed(f32);
///
/// #[framebeat::routine]
/// async fn walk(position: &mut Position, speed: &Speed, goal: f32) {
///     while position.0 < goal {
///         position.0 += speed.0 * next_frame().await.dt().as_secs_f32();
///     }
/// }
///
/// let mut brain: Solo<fn(&mut Position, &Speed)> = Solo::new(walk(3.0));
/// let mut position = Position(0.0);
/// while brain.is_running() {
///     brain.step((&mut position, &Speed(2.0)), Duration::from_secs(1));
/// }
/// assert_eq!(position.0, 4.0);
/// ```
pub struct Solo<P: Signature, C: ?Sized = <P as Signature>::First> {
    routine: Option<Box<dyn Resumable<P::List>>>,
    clock: Clock,
    /// `None` if the routine has yet to run at the clock's present time.
    alarm: Option<Moment>,
    catalog: Type<Box<C>>,
}

impl<P: Signature, C: ?Sized> Solo<P, C> {
    /// Holds `routine`, which first runs in the next step. Its output is dropped.
    pub fn new<R: Routine<Output: Saveable>>(routine: R) -> Self
    where
        P::List: Lends<ListOf<R>>,
    {
        Self { routine: Some(Box::new(routine)), ..Self::default() }
    }

    /// Whether it has yet to end.
    pub fn is_running(&self) -> bool {
        self.routine.is_some()
    }

    /// Whether a [`step`](Self::step) of `dt` would resume the routine. One that would not leaves
    /// what it is lent untouched, which matters to a host that tracks changes.
    #[inline]
    pub fn is_due(&self, dt: Duration) -> bool {
        let mut clock = self.clock;
        clock.advance(dt);
        self.is_running() && self.alarm.is_none_or(|alarm| alarm.rings_at(clock.now))
    }

    /// Runs a new routine up to its first wait. Then advances the clock by `dt`, and resumes the
    /// routine if its wait is over.
    #[inline(always)]
    pub fn step(&mut self, lent: P::Args<'_>, dt: Duration) -> StepReport {
        let (mut lent, mut report) = (P::refs(lent), StepReport::default());
        if self.alarm.is_none() {
            self.resume(&mut lent, &mut report);
        }
        self.clock.advance(dt);
        if self.alarm.is_some_and(|alarm| alarm.rings_at(self.clock.now)) {
            self.resume(&mut lent, &mut report);
        }
        report
    }

    /// Ends the routine, and runs its cleanups. Dropping it runs none.
    pub fn cancel(&mut self, lent: P::Args<'_>) -> StepReport {
        let mut report = StepReport::default();
        if let Some(mut routine) = self.routine.take() {
            <dyn AnyRoutine<_>>::clean_up(&mut *routine, P::refs(lent), 0, &mut report);
        }
        report
    }

    /// Says where the routine is.
    pub fn dump(&self) -> RoutineDump {
        let info = self.routine.as_deref().map(|one| <dyn AnyRoutine<_>>::info(one, 0, false));
        RoutineDump { routines: Vec::from_iter(info) }
    }

    #[inline(always)]
    fn resume(&mut self, lent: &mut Refs<'_, P::List>, report: &mut StepReport) {
        let Some(routine) = &mut self.routine else { return };
        match catch(|| routine.resume(P::List::reborrow(lent), &self.clock, &mut self.alarm)) {
            Ok(Poll::Pending) => {}
            ended => self.end(ended.err(), P::List::reborrow(lent), report),
        }
    }

    #[cold]
    fn end(&mut self, panic: Option<Payload>, lent: Refs<'_, P::List>, report: &mut StepReport) {
        let mut routine = self.routine.take();
        if let Some((routine, payload)) = routine.as_deref_mut().zip(panic) {
            report.add_panic(routine.name(), 0, payload);
            <dyn AnyRoutine<_>>::clean_up(routine, lent, 0, report);
        }
        discard(routine);
    }
}

pub trait Resumable<L: Lent>: AnyRoutine<L> {
    fn resume(&mut self, lent: L::Refs<'_>, clock: &Clock, alarm: &mut Option<Moment>) -> Poll<()>;
    fn boxed(&self) -> Box<dyn Resumable<L>>;
}

impl<L: Lends<ListOf<R>>, R: Routine<Output: Saveable>> Resumable<L> for R {
    fn resume(&mut self, lent: L::Refs<'_>, clock: &Clock, alarm: &mut Option<Moment>) -> Poll<()> {
        let mut cx = Context::new(*clock);
        let polled = self.run(L::part(lent), &mut cx).map(drop);
        *alarm = Some(cx.alarm());
        polled
    }

    fn boxed(&self) -> Box<dyn Resumable<L>> {
        Box::new(self.clone())
    }
}

impl<L: Lent> Clone for Box<dyn Resumable<L>> {
    fn clone(&self) -> Self {
        (**self).boxed()
    }

    fn clone_from(&mut self, source: &Self) {
        if !(**self).copy_from(&**source) {
            *self = source.clone();
        }
    }
}

/// As [`Solo::new`], for generic code that needs a bound for "any routine that fits".
impl<P: Signature, C: ?Sized, R: Routine<Output: Saveable>> From<R> for Solo<P, C>
where
    P::List: Lends<ListOf<R>>,
{
    fn from(routine: R) -> Self {
        Self::new(routine)
    }
}

/// Holds no routine.
impl<P: Signature, C: ?Sized> Default for Solo<P, C> {
    fn default() -> Self {
        Self { routine: None, clock: Clock::default(), alarm: None, catalog: PhantomData }
    }
}

impl<P: Signature, C: ?Sized> Clone for Solo<P, C> {
    fn clone(&self) -> Self {
        Self { routine: self.routine.clone(), ..*self }
    }

    fn clone_from(&mut self, source: &Self) {
        self.routine.clone_from(&source.routine);
        (self.clock, self.alarm) = (source.clock, source.alarm);
    }
}

impl<P: Signature, C: ?Sized> fmt::Debug for Solo<P, C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Solo").field(&self.routine.as_ref().map(|routine| routine.name())).finish()
    }
}

impl<P: Signature, C: 'static> Holder for Solo<P, C> {
    type List = P::List;
    type Boxed = Box<dyn Resumable<Self::List>>;

    fn boxed<R: Routine<Output: Saveable>>(routine: R) -> Self::Boxed
    where
        Self::List: Lends<ListOf<R>>,
    {
        Box::new(routine)
    }
}

#[derive(Serialize, Deserialize)]
struct SavedSolo<R> {
    clock: Clock,
    routine: Option<R>,
}

impl<P: Signature, C: Catalog<Self>> Serialize for Solo<P, C> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let kinds = Kinds::<Self>::of::<C>();
        let routine = self.routine.as_deref().map(|routine| kinds.tag_routine(routine));
        SavedSolo { clock: self.clock, routine }.serialize(to)
    }
}

impl<'de, P: Signature, C: Catalog<Self>> Deserialize<'de> for Solo<P, C> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let SavedSolo::<LoadedRoutine<Self, C>> { clock, routine } =
            Deserialize::deserialize(from)?;
        Ok(Self { routine: routine.map(LoadedRoutine::into_boxed), clock, ..Self::default() })
    }
}
