//! A loaded program, and plain calls into the calling thread's instance of it.

use std::cell::RefCell;
use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use crossbeam_utils::CachePadded;
use framebeat::checkpoint;
use thread_local::ThreadLocal;

use crate::error::Error;
use crate::instance::{Budget, Code, Export, Instance, Mode};
use crate::snapshot::Image;
use crate::timers::Timers;
use crate::value::{Args, Output};

/// It is empty before a thread's first call and after a trap, and borrowed during a call.
type Slot<C> = CachePadded<RefCell<Option<Box<Instance<C>>>>>;

pub(crate) struct Loaded<C: 'static> {
    pub(crate) code: Code<C>,
    pub(crate) image: Image,
    /// `None` if the program cannot set timers.
    pub(crate) timer_export: Option<Export>,
    /// Scripts number their timers from here, as they may remember those of the initialisation.
    pub(crate) last_initial_timer: u64,
    #[cfg(feature = "durable")]
    pub(crate) fingerprint: crate::frozen::Fingerprint,
    pub(crate) timers: Arc<Timers>,
    pub(crate) timers_runner: framebeat::sync::Mutex<()>,
    pub(crate) per_thread: ThreadLocal<Slot<C>>,
}

impl<C> Loaded<C> {
    #[inline]
    fn call<A: Args, R: Output>(
        &self,
        export: &Export,
        captures: Option<Vec<u8>>,
        context: &C,
        args: A,
    ) -> Result<R, Error> {
        let Ok(mut slot) = self.per_thread.get_or_default().try_borrow_mut() else {
            return Err(Error::Reentered { function: export.name.to_string() });
        };
        // It is put back only after a call that returned, so a trap or a panic drops it.
        let mut instance = match slot.take() {
            Some(instance) => instance,
            None => self.new_plain_instance()?,
        };
        let limits = &self.code.limits;
        let budget = Budget { instructions: limits.instructions, host_calls: limits.host_calls };
        let is_timer = captures.is_some();
        if is_timer {
            instance.state().captures = captures;
        }
        let output = (instance.call(export, budget, context, args))
            .map_err(|error| Error::of_call(&export.name, error))?;
        if is_timer {
            instance.state().captures = None;
        }
        *slot = Some(instance);
        Ok(output)
    }

    pub(crate) fn new_script_timers(&self) -> Arc<Timers> {
        Arc::new(Timers::new(self.timers.quota.clone(), self.last_initial_timer))
    }

    #[cold]
    fn new_plain_instance(&self) -> Result<Box<Instance<C>>, Error> {
        Instance::new(&self.code, &self.image, self.timers.clone(), Mode::Plain)
    }
}

/// Compiled code and its initialised state, from [`Sandbox::load`](crate::Sandbox::load).
///
/// Clones are cheap and are the same program. It is unloaded, with the instances of all threads,
/// when the last of its clones, callbacks and scripts is dropped.
pub struct Program<C: 'static = ()>(pub(crate) Arc<Loaded<C>>);

impl<C> Program<C> {
    pub(crate) fn new(loaded: Loaded<C>) -> Self {
        Self(Arc::new(loaded))
    }

    /// Looks up an exported function and checks its type.
    ///
    /// # Errors
    ///
    /// [`Error::MissingExport`] or [`Error::WrongType`].
    pub fn callback<A: Args, R: Output>(&self, name: &str) -> Result<Callback<C, A, R>, Error> {
        let export = self.0.code.export::<A, R>(name)?;
        Ok(Callback { program: self.clone(), export, signature: PhantomData })
    }

    /// Runs the timers that plain calls and the initialisation set. It never ends: spawn it, and
    /// cancel its task. Without it those timers do not start.
    ///
    /// They count the game time of that task, so they pause and scale with its group. Each is a
    /// plain call, in the instance of whichever thread polls the task. One that fails is cancelled,
    /// and its error goes to `on_error`. A second runner waits until the first is dropped.
    ///
    /// In a game that saves, spawn it on the frame thread: a freeze would miss a timer whose
    /// handler was running on a worker.
    ///
    /// ```
    /// # use framebeat::prelude::*;
    /// # use framebeat_script::{Api, Limits, Sandbox};
    /// # let program = Sandbox::new(&Api::new("game"), Limits::default())?.load("(module)", &())?;
    /// # let exec = Executor::new();
    /// exec.spawn_local(async move { program.run_timers(&(), |error| eprintln!("{error}")).await });
    /// # Ok::<(), framebeat_script::Error>(())
    /// ```
    pub async fn run_timers(&self, context: &C, mut on_error: impl FnMut(Error)) {
        let Loaded { timers, timers_runner, timer_export, .. } = &*self.0;
        let _turn = timers_runner.lock().await;
        loop {
            let tick = timers.next_due().await;
            let export = timer_export.as_ref().expect("a program with timers has their export");
            if let Err(error) =
                self.0.call::<_, ()>(export, Some(tick.captures), context, tick.entry)
            {
                timers.cancel(tick.id);
                on_error(error);
            }
            checkpoint().await;
        }
    }

    /// How many timers wait for [`run_timers`](Self::run_timers).
    pub fn pending_timers(&self) -> usize {
        self.0.timers.len()
    }
}

impl<C> Clone for Program<C> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<C> fmt::Debug for Program<C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Program").finish_non_exhaustive()
    }
}

/// A program's exported function, which takes `A` and returns `R`. It is `Send + Sync + Clone`.
///
/// It comes from [`Program::callback`]. [`call`](Self::call) makes a plain call, and
/// [`Script::call`](crate::Script::call) a preemptible one.
pub struct Callback<C: 'static, A, R = ()> {
    pub(crate) program: Program<C>,
    pub(crate) export: Export,
    signature: PhantomData<fn(A) -> R>,
}

impl<C, A: Args, R: Output> Callback<C, A, R> {
    /// Makes a *plain call*: runs the function to its end, in this thread's own instance of the
    /// program, which is made on first use. It takes no lock and needs no executor.
    ///
    /// What the function leaves in its memory stays with this thread, and passes to a later thread
    /// when this one ends. So it can serve as a cache. State that matters belongs in the host, or in
    /// a [`Script`](crate::Script).
    ///
    /// # Errors
    ///
    /// [`Error::Trap`], [`Error::Reentered`], or [`Error::System`] if no instance can be made.
    ///
    /// # Panics
    ///
    /// It may in the destructor of a thread-local, when the thread's instance is out of reach.
    #[inline]
    pub fn call(&self, context: &C, args: A) -> Result<R, Error> {
        self.program.0.call(&self.export, None, context, args)
    }
}

impl<C, A, R> Clone for Callback<C, A, R> {
    fn clone(&self) -> Self {
        Self { program: self.program.clone(), export: self.export.clone(), signature: PhantomData }
    }
}

impl<C, A, R> fmt::Debug for Callback<C, A, R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Callback").field(&self.export.name).finish()
    }
}
