//! An instance of its own, whose calls can wait and are preempted.

use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use framebeat::{checkpoint, game_time};

use crate::error::Error;
#[cfg(feature = "durable")]
use crate::frozen::FrozenScript;
use crate::instance::{Export, Instance, Mode};
use crate::program::{Callback, Program};
use crate::slices::{self, SliceArgs};
use crate::state::Payload;
use crate::timers::{Tick, Timers, nanos};
use crate::value::{Args, Output};

/// One instance of a [`Program`] that keeps its state from call to call, on whichever thread.
///
/// Its calls are futures. In them the guest may wait for the next frame or for game time, and
/// however it loops it reaches a [`checkpoint`] every few microseconds. So it has the ring, group,
/// clock, pauses and cancellation of the task that awaits it.
///
/// The timers that it sets run in this instance, when no other of its code is running: while the
/// guest waits, before each call, and in [`run_timers`](Self::run_timers). They are moments on the
/// calling task's clock, so keep a script that has timers in one group.
///
/// With the feature `durable` it is `Serialize` and `Deserialize`, so it can be a field of a job or
/// of the world. That saves its memory, globals and timers. A call borrows the script, so none is
/// ever saved in mid-call.
///
/// ```
/// use framebeat::prelude::*;
/// use framebeat_script::{Api, Limits, Sandbox, Script};
///
/// let sandbox = Sandbox::new(&Api::new("game"), Limits::default())?;
/// let program = sandbox.load(r#"(module (func (export "main") (loop (br 0))))"#, &())?;
/// let main = program.callback::<(), ()>("main")?;
///
/// let mut exec = Executor::new();
/// let task = exec.spawn(async move { Script::new().call(&main, &(), ()).await });
/// exec.tick(&mut (), Duration::from_millis(16)); // It returns all the same.
/// task.abort();
/// # Ok::<(), framebeat_script::Error>(())
/// ```
pub struct Script<C: 'static = ()> {
    /// The lock is for `&self`, since wasmtime needs `&mut` even to read a global.
    stage: Mutex<Stage<C>>,
}

pub(crate) enum Stage<C: 'static> {
    /// A call leaves this behind, and puts the instance back only if it returns.
    Initial,
    Live(Program<C>, Box<Instance<C>>),
    #[cfg(feature = "durable")]
    Frozen(Box<FrozenScript>),
}

impl<C> Script<C> {
    /// A script that has not run. Its first call makes its instance, from the initialised state of
    /// the program that it calls.
    pub const fn new() -> Self {
        Self::at(Stage::Initial)
    }

    pub(crate) const fn at(stage: Stage<C>) -> Self {
        Self { stage: Mutex::new(stage) }
    }

    pub(crate) fn stage(&self) -> MutexGuard<'_, Stage<C>> {
        self.stage.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn stage_mut(&mut self) -> &mut Stage<C> {
        self.stage.get_mut().unwrap_or_else(PoisonError::into_inner)
    }

    /// Runs the timers that are due, and then `function`, with no limit on its instructions.
    ///
    /// If the guest traps, or the future is dropped while the guest is running or waiting, the
    /// script is as [new](Self::new): its state and its timers are gone.
    ///
    /// # Errors
    ///
    /// [`Error::Trap`], also for a timer's trap, or [`Error::System`] if no instance can be made.
    /// The first use of a deserialised script can also fail as `thaw` does, and a first call
    /// with [`Error::InvalidProgram`] as [`Callback::call`] does.
    ///
    /// # Panics
    ///
    /// If the script is an instance of another program, or if the guest waits or sets a timer with
    /// no current executor.
    pub async fn call<A: Args, R: Output>(
        &mut self,
        function: &Callback<C, A, R>,
        context: &C,
        args: A,
    ) -> Result<R, Error> {
        self.call_export(&function.program, &function.export, Payload::None, context, args).await
    }

    /// As [`call`](Self::call), for a callback from [`Program::callback_with_slices`]. The guest
    /// can read its arguments until it returns, even after a wait.
    ///
    /// # Errors
    ///
    /// As `call`, or [`Error::TooLarge`] if the strings and slices together are larger than
    /// [`Limits::memory`](crate::Limits::memory). Then the script is left as it was.
    ///
    /// # Panics
    ///
    /// As `call`.
    pub async fn call_with_slices<A: SliceArgs, R: Output>(
        &mut self,
        function: &Callback<C, A, R>,
        context: &C,
        args: A,
    ) -> Result<R, Error> {
        let Callback { program, export, .. } = function;
        let (numbers, bytes) = slices::pack(args, &program.0.code.limits)?;
        self.call_export(program, export, Payload::Arguments(bytes), context, numbers).await
    }

    async fn call_export<A: Args, R: Output>(
        &mut self,
        program: &Program<C>,
        export: &Export,
        payload: Payload,
        context: &C,
        args: A,
    ) -> Result<R, Error> {
        self.attach(program)?;
        if let Some(timers) = self.busy_timers() {
            let called_at = nanos(game_time());
            while let Ok(tick) = timers.take_due(called_at) {
                self.run_timer(program, tick, context).await?;
            }
        }
        self.enter(program, export, payload, context, args).await
    }

    /// Runs the script's timers as they fall due, until it has none. Dropping the future between
    /// two of them loses nothing.
    ///
    /// # Errors
    ///
    /// As [`call`](Self::call).
    ///
    /// # Panics
    ///
    /// As [`call`](Self::call).
    pub async fn run_timers(&mut self, program: &Program<C>, context: &C) -> Result<(), Error> {
        self.attach(program)?;
        while let Some(timers) = self.busy_timers() {
            self.run_timer(program, timers.next_due().await, context).await?;
        }
        Ok(())
    }

    /// How many timers the script has.
    pub fn pending_timers(&self) -> usize {
        match &*self.stage() {
            Stage::Initial => 0,
            Stage::Live(_, instance) => instance.timers().len(),
            #[cfg(feature = "durable")]
            Stage::Frozen(frozen) => frozen.pending_timers(),
        }
    }

    pub(crate) fn attach(&mut self, program: &Program<C>) -> Result<(), Error> {
        match self.stage_mut() {
            Stage::Initial => {}
            Stage::Live(own, _) => assert!(
                Arc::ptr_eq(&own.0, &program.0),
                "the script is an instance of another program; use a `Script` for each"
            ),
            #[cfg(feature = "durable")]
            Stage::Frozen(frozen) => {
                let instance = frozen.thaw(&program.0)?;
                *self.stage_mut() = Stage::Live(program.clone(), instance);
            }
        }
        Ok(())
    }

    fn busy_timers(&mut self) -> Option<Arc<Timers>> {
        let Stage::Live(_, instance) = self.stage_mut() else { return None };
        Some(instance.timers()).filter(|timers| timers.len() > 0).cloned()
    }

    async fn run_timer(
        &mut self,
        program: &Program<C>,
        tick: Tick,
        context: &C,
    ) -> Result<(), Error> {
        let export = program.0.timer_export.as_ref().expect("a program with timers has it");
        let captures = Payload::Captures(tick.captures);
        let () = self.enter(program, export, captures, context, tick.entry).await?;
        checkpoint().await;
        Ok(())
    }

    async fn enter<A: Args, R: Output>(
        &mut self,
        program: &Program<C>,
        export: &Export,
        payload: Payload,
        context: &C,
        args: A,
    ) -> Result<R, Error> {
        let (program, mut instance) = match std::mem::replace(self.stage_mut(), Stage::Initial) {
            Stage::Live(program, instance) => (program, instance),
            _ => {
                let (loaded, timers) = (&program.0, program.0.new_script_timers());
                let image = loaded.images.for_new_instance()?;
                let instance = Instance::new(&loaded.code, image, timers, Mode::Suspending);
                (program.clone(), instance?)
            }
        };
        instance.state().set_payload(payload);
        let output = instance.call_suspending(export, context, args).await;
        let output = output.map_err(|error| Error::of_call(&export.name, error))?;
        instance.state().set_payload(Payload::None);
        *self.stage_mut() = Stage::Live(program, instance);
        Ok(output)
    }
}

impl<C> Default for Script<C> {
    fn default() -> Self {
        Self::new()
    }
}

impl<C> fmt::Debug for Script<C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Script").finish_non_exhaustive()
    }
}
