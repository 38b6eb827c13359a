//! Routines that each have an item of their own, and step on every core.

mod items;
mod section;

use std::fmt;
use std::marker::PhantomData;
use std::time::Duration;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::parallel;
use crate::task::Handle;

use super::catalog::{Catalog, Holder, Kinds, LoadedRoutine};
use super::clock::Clock;
use super::columns::Seatable;
use super::dump::RoutineDump;
use super::erased::AnyRoutine;
use super::lent::{Lends, Mut, Ref};
use super::machine::Type;
use super::report::StepReport;
use super::traits::{ListOf, Routine, Saveable};
use items::Items;
use section::{SECTION, Section};

type List<I, S, E> = (Mut<I>, (Ref<S>, (Mut<Outbox<E>>, ())));

/// Where the routines of a [`Crowd`] put what they do to the rest of the world.
#[derive(Debug)]
pub struct Outbox<E> {
    events: Vec<E>,
}

impl<E> Outbox<E> {
    fn new() -> Self {
        Self { events: Vec::new() }
    }

    /// Adds to what [`Crowd::drain_emitted`] gives.
    #[inline]
    pub fn emit(&mut self, event: E) {
        self.events.push(event);
    }
}

/// A routine for each item `I` of a slice, all of which read one scene `S` and may emit `E`.
///
/// Each is lent `fn(&mut I, &S, &mut Outbox<E>)`, or the first part of that. They step on the
/// current executor's threads with no lock, and the result is the same on any number of them.
///
/// ```
/// use framebeat::routine::{Crowd, Outbox, until};
/// use std::time::Duration;
///
/// struct Tide(u32);
///
/// #[framebeat::routine]
/// async fn castle(height: &mut u32, tide: &Tide, out: &mut Outbox<u32>) {
///     until(|| tide.0 >= *height).await;
///     out.emit(std::mem::take(height));
/// }
///
/// let (mut heights, mut crowd) = ([3, 9, 2], Crowd::new());
/// (0..3).for_each(|index| crowd.start(index, castle()));
/// crowd.step(&mut heights, &Tide(5), Duration::from_millis(16));
/// assert_eq!(heights, [0, 9, 0]);
/// assert_eq!(Vec::from_iter(crowd.drain_emitted()), [3, 2]);
/// ```
pub struct Crowd<I: 'static, S: 'static, E: 'static = (), C = I> {
    sections: Vec<Section<I, S, E>>,
    clock: Clock,
    outbox: Outbox<E>,
    catalog: Type<C>,
}

impl<I, S, E> Crowd<I, S, E> {
    /// A crowd with no routines. For one with another [`Catalog`] than `I`, use `default`.
    pub fn new() -> Self {
        Self::default()
    }
}

impl<I, S, E, C> Crowd<I, S, E, C> {
    /// As [`Control::set_exact_time`](super::Control::set_exact_time).
    pub fn set_exact_time(&mut self, exact: bool) {
        self.clock.whole_frames = !exact;
    }

    /// Gives the item at `index` a routine, which first runs in the next step. Its output is dropped.
    ///
    /// # Panics
    ///
    /// If the item has one.
    #[track_caller]
    pub fn start<R: Routine<Output: Saveable>>(&mut self, index: usize, routine: R)
    where
        List<I, S, E>: Lends<ListOf<R>>,
    {
        assert!(
            !self.is_running(index),
            "item {index} of the crowd already has a routine; `cancel` or `forget` that first"
        );
        self.section_for(index).put(index % SECTION, |columns| columns.insert(routine));
    }

    /// Whether the item at `index` has a routine that has yet to end.
    #[inline]
    pub fn is_running(&self, index: usize) -> bool {
        self.sections.get(index / SECTION).is_some_and(|part| part.seat(index % SECTION).is_some())
    }

    /// Ends the routine at `index`, if there is one, and runs its cleanups.
    pub fn cancel(&mut self, index: usize, item: &mut I, scene: &S) -> StepReport {
        let mut report = StepReport::default();
        if let Some(section) = self.sections.get_mut(index / SECTION) {
            section.cancel(index % SECTION, item, scene);
            section.drain(&mut self.outbox, &mut report);
        }
        report
    }

    /// Drops the routine at `index`, if there is one, without its cleanups: for an item that is gone.
    pub fn forget(&mut self, index: usize) {
        if let Some(section) = self.sections.get_mut(index / SECTION) {
            section.remove(index % SECTION);
        }
    }

    /// Swaps the routines of two items, either of which may have none, to follow a swap of the items.
    pub fn swap(&mut self, a: usize, b: usize) {
        let mut take = |index| {
            let routine = self.get(index).map(Seatable::boxed);
            self.forget(index);
            routine
        };
        for (index, routine) in [(b, take(a)), (a, take(b))] {
            routine.into_iter().for_each(|routine| self.put(index, routine));
        }
    }

    /// Advances the clock by `dt`, and resumes each routine whose wait is over. A new one first runs
    /// up to its first wait, on the clock as it was.
    ///
    /// With no current executor, all of them run on this thread. A routine whose index is past the
    /// end of `items` is forgotten when its wait is over.
    #[track_caller]
    pub fn step(&mut self, items: &mut [I], scene: &S, dt: Duration) -> StepReport
    where
        I: Send,
        S: Sync,
        E: Send,
    {
        self.step_sections(items, dt, |section, items, clocks| {
            section.step(Items::Whole(items), scene, clocks);
        })
    }

    /// As [`step`](Self::step), for items that are a part of a slice's elements. A routine for which
    /// `select` finds none is forgotten.
    #[track_caller]
    pub fn step_with<T: Send>(
        &mut self,
        elements: &mut [T],
        select: impl Fn(&mut T) -> Option<&mut I> + Sync,
        scene: &S,
        dt: Duration,
    ) -> StepReport
    where
        S: Sync,
        E: Send,
    {
        self.step_sections(elements, dt, |section, elements, clocks| {
            section.step(Items::Parts(&mut (elements, &select)), scene, clocks);
        })
    }

    #[track_caller]
    fn step_sections<T: Send>(
        &mut self,
        elements: &mut [T],
        dt: Duration,
        step: impl Fn(&mut Section<I, S, E>, &mut [T], &[Clock; 2]) + Sync,
    ) -> StepReport
    where
        E: Send,
    {
        let before = self.clock;
        self.clock.advance(dt);
        let clocks = [before, self.clock];
        let is_parallel = self.sections.len() > 1 && Handle::try_current().is_some();
        let chunks = elements.chunks_mut(SECTION).chain(std::iter::repeat_with(Default::default));
        let parts = self.sections.iter_mut().zip(chunks);
        if is_parallel {
            parallel::for_each_mut(&mut Vec::from_iter(parts), |_, (section, chunk)| {
                step(section, chunk, &clocks);
            });
        } else {
            parts.for_each(|(section, chunk)| step(section, chunk, &clocks));
        }
        let mut report = StepReport::default();
        self.sections.iter_mut().for_each(|section| section.drain(&mut self.outbox, &mut report));
        report
    }

    /// Takes what has been emitted: step by step, and within a step by the items' indices.
    pub fn drain_emitted(&mut self) -> impl Iterator<Item = E> {
        self.outbox.events.drain(..)
    }

    /// Lists the live routines.
    pub fn dump(&self) -> RoutineDump {
        let info = |index| Some(<dyn AnyRoutine<_>>::info(self.get(index)?, index as u64, false));
        RoutineDump { routines: (0..self.end()).filter_map(info).collect() }
    }

    /// One more than the greatest index that has a routine.
    fn end(&self) -> usize {
        let last = (0..self.sections.len() * SECTION).rfind(|&index| self.is_running(index));
        last.map_or(0, |last| last + 1)
    }

    fn get(&self, index: usize) -> Option<&dyn Seatable<List<I, S, E>>> {
        self.sections.get(index / SECTION)?.get(index % SECTION)
    }

    fn put(&mut self, index: usize, routine: Box<dyn Seatable<List<I, S, E>>>) {
        self.section_for(index).put(index % SECTION, |columns| routine.move_to(columns));
    }

    fn section_for(&mut self, index: usize) -> &mut Section<I, S, E> {
        let missing = self.sections.len()..=index / SECTION;
        self.sections.extend(missing.map(|number| Section::new(number * SECTION)));
        &mut self.sections[index / SECTION]
    }
}

impl<I, S, E, C> Default for Crowd<I, S, E, C> {
    fn default() -> Self {
        let (sections, outbox) = (Vec::new(), Outbox::new());
        Self { sections, clock: Clock::default(), outbox, catalog: PhantomData }
    }
}

impl<I, S, E: Clone, C> Clone for Crowd<I, S, E, C> {
    fn clone(&self) -> Self {
        let mut copy = Self::default();
        copy.clone_from(self);
        copy
    }

    fn clone_from(&mut self, source: &Self) {
        self.sections.clone_from(&source.sections);
        self.outbox.events.clone_from(&source.outbox.events);
        self.clock = source.clock;
    }
}

impl<I, S, E, C> fmt::Debug for Crowd<I, S, E, C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Crowd").field("clock", &self.clock).finish_non_exhaustive()
    }
}

impl<I, S, E, C: 'static> Holder for Crowd<I, S, E, C> {
    type List = List<I, S, E>;
    type Boxed = Box<dyn Seatable<Self::List>>;

    fn boxed<R: Routine<Output: Saveable>>(routine: R) -> Self::Boxed
    where
        Self::List: Lends<ListOf<R>>,
    {
        Box::new(routine)
    }
}

/// Every index has an entry, so that a small file cannot ask for a huge crowd.
#[derive(Serialize, Deserialize)]
struct SavedCrowd<R, V> {
    clock: Clock,
    routines: Vec<Option<R>>,
    emitted: V,
}

impl<I, S, E: Serialize, C: Catalog<Self>> Serialize for Crowd<I, S, E, C> {
    fn serialize<W: Serializer>(&self, to: W) -> Result<W::Ok, W::Error> {
        let kinds = Kinds::<Self>::of::<C>();
        let routines = (0..self.end()).map(|index| Some(kinds.tag_routine(self.get(index)?)));
        let (clock, emitted) = (self.clock, &self.outbox.events);
        SavedCrowd { clock, routines: routines.collect(), emitted }.serialize(to)
    }
}

impl<'de, I, S, E: Deserialize<'de>, C: Catalog<Self>> Deserialize<'de> for Crowd<I, S, E, C> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let saved = SavedCrowd::<LoadedRoutine<Self, C>, Vec<E>>::deserialize(from)?;
        let outbox = Outbox { events: saved.emitted };
        let mut crowd = Self { clock: saved.clock, outbox, ..Self::default() };
        for (index, routine) in saved.routines.into_iter().enumerate() {
            routine.into_iter().for_each(|routine| crowd.put(index, routine.into_boxed()));
        }
        Ok(crowd)
    }
}
