//! Bringing every job to the end of a step, from the host's loop or from a task.

use std::sync::Arc;
use std::task::Waker;
use std::time::Duration;

use crate::executor::Executor;
use crate::frame::race;
use crate::module::Local;
use crate::platform::{Instant, Parker, later};
use crate::runtime::current;
use crate::runtime::observe::registered_tasks;
use crate::runtime::task::TaskId;
use crate::runtime::threads;
use crate::task::yield_now;
use crate::time::{self, sleep_until};

use super::gate::Closure;
use super::pause::hold_unless_paused;
use super::stall::Stall;
use super::{Jobs, LeftOut, Save, SaveError, SavedWorld, snapshot};

/// How often the host looks again while steps on other threads are ending.
const RECHECK: Duration = Duration::from_micros(100);

/// What a freeze returns.
#[derive(Debug)]
#[non_exhaustive]
pub struct Frozen {
    /// The world, the jobs, their groups and the clocks.
    pub save: Save,
    /// The live tasks that are not among these jobs, in a fixed order, without the task that asked.
    /// After a thaw, starting them again is up to the program.
    pub left_out: Vec<LeftOut>,
}

/// Keeps the gate closed until it is dropped.
pub(super) struct Closed {
    jobs: Jobs,
    closure: Closure,
    was_empty: bool,
}

impl Drop for Closed {
    fn drop(&mut self) {
        let refused = self.jobs.0.gate.open(self.closure);
        self.jobs.0.executor.core().groups.end_exemptions();
        threads::tell_hold_watchers(self.jobs.0.executor.core());
        // A job that was due in the next tick's catch-up still is.
        threads::wake_for_catch_up(self.jobs.0.executor.core(), || {
            refused.into_iter().for_each(Waker::wake);
        });
    }
}

impl Jobs {
    /// As [`Executor::freeze`], for a task on the frame thread, such as `run`'s `main`.
    ///
    /// It saves at the end of this frame if it can. Otherwise frames go on, and jobs take the steps
    /// that frames wait for but no others, until there is a moment between two frames at which no
    /// job is inside a step. To save during a pause, call it from `main` or from a
    /// [`while_paused`](crate::TaskBuilder::while_paused) task. If the calling task is paused, the
    /// jobs go on, and the freeze starts again, with all its patience, when that task resumes.
    ///
    /// ```no_run
    /// use framebeat::durable::{Jobs, SaveError};
    /// use framebeat::prelude::*;
    ///
    /// async fn autosave(jobs: Jobs, world: Local<()>) -> Result<(), SaveError> {
    ///     loop {
    ///         wait(Duration::from_secs(60)).await;
    ///         let frozen = jobs.freeze(world, Duration::from_secs(1)).await?;
    ///         spawn_blocking(move || frozen.save.write("auto.save")).await.unwrap()?;
    ///     }
    /// }
    /// ```
    ///
    /// # Errors
    ///
    /// As [`Executor::freeze`]. A job that awaits this inside a step waits for itself.
    ///
    /// # Panics
    ///
    /// Anywhere but in a task on these jobs' frame thread, and where [`Local::with`] does.
    pub fn freeze<W: SavedWorld + 'static>(
        &self,
        world: Local<W>,
        patience: Duration,
    ) -> impl Future<Output = Result<Frozen, SaveError>> + use<W> {
        let jobs = self.clone();
        async move {
            loop {
                let draining = jobs.close(Closure::Draining);
                let freeze = jobs.freeze_when_drained(world, patience);
                if let Some(outcome) = hold_unless_paused(draining, freeze).await {
                    return outcome;
                }
            }
        }
    }

    async fn freeze_when_drained<W: SavedWorld + 'static>(
        &self,
        world: Local<W>,
        patience: Duration,
    ) -> Result<Frozen, SaveError> {
        // The clock of `sleep_until`, which is virtual in a deterministic run.
        let give_up_at = later(time::now(), patience);
        loop {
            let caller = self.between_frames().await;
            let emptied = threads::contained(self.0.executor.core(), self.0.gate.listen());
            let is_late = time::now() >= give_up_at;
            if let Some(outcome) = world.with(|world| self.try_freeze(world, caller, is_late)) {
                return outcome;
            }
            race(emptied, sleep_until(give_up_at)).await;
        }
    }

    /// Returns the current task.
    async fn between_frames(&self) -> Option<TaskId> {
        loop {
            let (phase, task) = current("Jobs::freeze", |current| {
                assert!(
                    Arc::ptr_eq(current.core(), self.0.executor.core())
                        && current.thread.is_some_and(|thread| thread.is_frame_thread()),
                    "`Jobs::freeze` was awaited away from the jobs' frame thread; \
                     use `spawn_local` there, or `Executor::freeze`"
                );
                (current.with_beat(|beat| beat.phase), current.task.map(|task| task.id()))
            });
            if phase.is_none() {
                return task;
            }
            yield_now().await;
        }
    }

    pub(super) fn close(&self, closure: Closure) -> Closed {
        self.0.executor.core().groups.allow_exemptions();
        let closed = Closed { jobs: self.clone(), closure, was_empty: self.0.gate.close(closure) };
        if !closed.was_empty {
            self.0.gate.exempt_suspended();
        }
        closed
    }

    #[track_caller]
    pub(super) fn assert_on<W>(&self, executor: &Executor<W>, what: &str) {
        assert!(
            Arc::ptr_eq(self.0.executor.core(), executor.core_for_host(what)),
            "`{what}` was given the jobs of another executor; build them with this one"
        );
    }

    pub(super) fn refuse_if_stopped(&self) -> Result<(), SaveError> {
        if self.0.executor.core().gate.is_closed() { Err(SaveError::Stopped) } else { Ok(()) }
    }

    /// One look, between frames. `None` if it is worth looking again.
    fn try_freeze<W: SavedWorld>(
        &self,
        world: &W,
        caller: Option<TaskId>,
        is_late: bool,
    ) -> Option<Result<Frozen, SaveError>> {
        if let Err(stopped) = self.refuse_if_stopped() {
            return Some(Err(stopped));
        }
        let shut = self.close(Closure::Shut);
        let outcome = if shut.was_empty {
            snapshot::take(self, world, caller).map(|(save, left_out)| Frozen { save, left_out })
        } else {
            // With none to name, a step has just ended or has been cancelled, and the next look is soon.
            Err(is_late.then(|| self.busy(caller)).flatten()?)
        };
        // Again, since another thread can fail the executor, and so empty it, at any moment.
        Some(self.refuse_if_stopped().and(outcome))
    }

    /// The error that names the jobs that are inside a step, if any are.
    fn busy(&self, caller: Option<TaskId>) -> Option<SaveError> {
        let mut stall = Stall::default();
        for task in registered_tasks(self.0.executor.core(), |_| true) {
            let Some((_, cell)) = self.cell_of(&task) else { continue };
            if cell.is_stepping() {
                stall.stalled.push(task);
            } else if cell.rests_until_phase() {
                *stall.resting_until_frame.entry(task.label()).or_default() += 1;
            }
        }
        (!stall.stalled.is_empty()).then(|| stall.into_error(self, caller))
    }
}

impl<W: SavedWorld + 'static> Executor<W> {
    /// Saves `world`, `jobs`, their groups and the clocks, between two frames. Then the game can go
    /// on, as if nothing had happened, or exit.
    ///
    /// Jobs that are inside a step get up to `patience` to end it. Meanwhile no frame passes and no
    /// step begins, and this thread [pumps](Self::pump). Nothing is written to disk: hand the save
    /// to another thread for that. Inside a task, use [`Jobs::freeze`].
    ///
    /// # Errors
    ///
    /// [`SaveError::Busy`] if a step outlasts `patience`, [`SaveError::Unsavable`] if a state's
    /// `Serialize` fails or it is nested too deep, and [`SaveError::Stopped`] after shutdown.
    ///
    /// # Panics
    ///
    /// Inside a task, and with the jobs of another executor.
    #[track_caller]
    pub fn freeze(
        &mut self,
        world: &mut W,
        jobs: &Jobs,
        patience: Duration,
    ) -> Result<Frozen, SaveError> {
        jobs.assert_on(self, "freeze");
        let give_up_at = later(Instant::now(), patience);
        let _shut = jobs.close(Closure::Shut);
        loop {
            if let Some(outcome) = jobs.try_freeze(world, None, Instant::now() >= give_up_at) {
                return outcome;
            }
            if self.next_wake().is_none_or(|wake| wake > Instant::now()) {
                Parker::default().park_until(Instant::now() + RECHECK);
            }
            self.pump(world);
        }
    }
}
