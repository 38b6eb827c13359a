//! Routines inside the executor's tasks.

use std::panic::{Location, resume_unwind};
use std::sync::{Arc, PoisonError, RwLock, RwLockWriteGuard};
use std::task::Poll;
use std::time::Duration;

use crate::error::TaskPanic;
use crate::frame::{next_frame, next_phase};
use crate::module::Local;
use crate::phase::Phase;
use crate::platform::{catch, discard};
use crate::runtime::observe::{Awaited, Inspect, Note, time_routine};
use crate::runtime::{current, threads};
use crate::task::new_task;

use super::clock::{Clock, Context};
use super::dump::{Position, read_unless_running};
use super::lent::Mut;
use super::store::Routines;
use super::traits::{Cancel, Resume, Routine};

/// Plays a routine that is lent `fn(&mut W)` on the current task's clock, a step in each `Update`.
///
/// If the future is dropped or the routine panics, its cleanups run, provided that `world` can be
/// borrowed then.
///
/// ```
/// use framebeat::routine::{self, wait};
/// use framebeat::{Duration, Executor};
///
/// #[framebeat::routine]
/// async fn brew(potions: &mut u32) -> u32 {
///     wait(Duration::from_secs(1)).await;
///     *potions += 1;
///     *potions
/// }
///
/// let mut exec = Executor::<u32>::builder().build()?;
/// let brewing = routine::play(exec.world(), brew());
/// exec.spawn_local(async { assert_eq!(brewing.await, 5) });
/// let mut potions = 4;
/// exec.advance(&mut potions, Duration::from_secs(1));
/// assert_eq!(potions, 5);
/// # Ok::<(), framebeat::Error>(())
/// ```
pub async fn play<W: 'static, R>(world: Local<W>, routine: R) -> R::Output
where
    R: Routine + Resume<(Mut<W>, ()), ()>,
{
    let playing = Playing { world, routine: Arc::new(Played(RwLock::new(routine))) };
    let (mut clock, mut note) = (Clock::default(), Note::default());
    let for_the_dump = || Awaited::Routines(Arc::<Played<R>>::downgrade(&playing.routine));
    note.leave(Location::caller(), for_the_dump);
    loop {
        let polled = world.with(|w| {
            let (mut routine, mut cx) = (playing.routine.write(), Context::new(clock));
            time_routine(routine.label(), || routine.resume((w, ()), (), &mut cx))
        });
        if let Poll::Ready(output) = polled {
            return output;
        }
        clock.advance(next_frame().await.dt());
    }
}

/// A routine that is being played. The lock lets a dump read it from any thread.
struct Played<R>(RwLock<R>);

impl<R> Played<R> {
    fn write(&self) -> RwLockWriteGuard<'_, R> {
        self.0.write().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<R: Routine> Inspect for Played<R> {
    fn positions(&self) -> Vec<Vec<Position>> {
        read_unless_running(&self.0).iter().map(Position::all_in).collect()
    }
}

struct Playing<W: 'static, R: Cancel<(Mut<W>, ())>> {
    world: Local<W>,
    routine: Arc<Played<R>>,
}

impl<W: 'static, R: Cancel<(Mut<W>, ())>> Drop for Playing<W, R> {
    fn drop(&mut self) {
        let mut panics = Vec::new();
        // A world that is gone or not lent cannot be cleaned up.
        let _ = self.world.try_with(|w| {
            // Each try goes on with the cleanup after the one that panicked.
            while let Err(payload) = catch(|| self.routine.write().cancel((&mut *w, ()))) {
                panics.push(payload);
            }
        });
        let mut panics = panics.into_iter();
        let first = (!std::thread::panicking()).then(|| panics.next()).flatten();
        panics.for_each(discard);
        if let Some(payload) = first {
            resume_unwind(payload);
        }
    }
}

/// Steps a store in every `phase`, for ever. Spawn it in a group to have it pause and scale with that.
///
/// `parts` finds the store and its world in `state`. A routine's panic is reported as that of a
/// task with the routine's name, so it follows the executor's [`PanicPolicy`](crate::PanicPolicy).
pub async fn step_in<S: 'static, W: 'static, C>(
    phase: Phase,
    state: Local<S>,
    parts: impl Fn(&mut S) -> (&mut Routines<W, C>, &mut W),
) {
    let mut note = Note::default();
    loop {
        let dt = next_phase(phase).await.dt();
        let report = state.with(|state| {
            let (routines, world) = parts(state);
            // Loading a save replaces the store, so the note is renewed in each step.
            note.leave(Location::caller(), || Awaited::Routines(routines.for_the_dump()));
            routines.step(world, dt)
        });
        for panic in report.panics {
            let task = new_task().name(panic.routine);
            task.spawn_local(async move { resume_unwind(Box::new(panic.message)) });
        }
    }
}

/// Makes the function with which a room's task steps a store.
#[track_caller]
pub(crate) fn stepper<S, W: 'static, C>(
    parts: impl Fn(&mut S) -> (&mut Routines<W, C>, &mut W),
) -> impl FnMut(&mut S, Duration) {
    let (mut note, site) = (Note::default(), Location::caller());
    move |state, dt| {
        let (routines, world) = parts(state);
        note.leave(site, || Awaited::Routines(routines.for_the_dump()));
        for panic in routines.step(world, dt).panics {
            // A task of its own, as in `step_in`, could be cancelled with the room before it had told.
            let panic = TaskPanic { task: panic.routine, message: panic.message };
            current("a room", |current| threads::report_panic(current.core(), panic));
        }
    }
}
