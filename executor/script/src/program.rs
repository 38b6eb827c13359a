//! A loaded program, and plain calls into the calling thread's instance of it.

use std::cell::RefCell;
use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use crossbeam_utils::CachePadded;
use framebeat::{Handle, checkpoint, poll_each_frame, race};
use thread_local::ThreadLocal;

use crate::error::Error;
use crate::instance::{Budget, Code, Export, Instance, Mode};
use crate::limits::Limits;
use crate::slices::{self, SliceArgs};
use crate::startup::Images;
use crate::state::Payload;
use crate::timers::Timers;
use crate::value::{Args, Output};

/// It is empty before a thread's first call and after a trap, and borrowed during a call.
type Slot<C> = CachePadded<RefCell<Option<Box<Instance<C>>>>>;

pub(crate) struct Loaded<C: 'static> {
    pub(crate) code: Code<C>,
    pub(crate) images: Images,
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
        payload: Payload,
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
        let Limits { instructions, host_calls, stack, .. } = self.code.limits;
        let budget = Budget { instructions, host_calls, stack };
        let has_payload = !matches!(payload, Payload::None);
        if has_payload {
            instance.state().set_payload(payload);
        }
        let output = (instance.call(export, budget, context, args))
            .map_err(|error| Error::of_call(&export.name, error))?;
        if has_payload {
            instance.state().set_payload(Payload::None);
        }
        *slot = Some(instance);
        Ok(output)
    }

    pub(crate) fn new_script_timers(&self) -> Arc<Timers> {
        Arc::new(Timers::new(self.timers.quota.clone(), self.last_initial_timer))
    }

    #[cold]
    fn new_plain_instance(&self) -> Result<Box<Instance<C>>, Error> {
        let image = self.images.for_new_instance()?;
        Instance::new(&self.code, image, self.timers.clone(), Mode::Plain)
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
        self.0.images.note_lookup(name);
        Ok(Callback { program: self.clone(), export, signature: PhantomData })
    }

    /// As [`callback`](Self::callback), for a function whose arguments include `&str` or `&[u8]`.
    /// Call it with [`Callback::call_with_slices`] or
    /// [`Script::call_with_slices`](crate::Script::call_with_slices).
    ///
    /// The guest takes each of those as a `framebeat::Text` or `framebeat::Bytes` from its
    /// bindings, which to WebAssembly is an `i64`, and copies it into memory of its own during the
    /// call. To name the callback's type, write `&'static str`: a call takes any `&str` all the
    /// same.
    ///
    /// ```
    /// use framebeat_script::{Api, Callback, Limits, Sandbox};
    ///
    /// # let module = r#"(module (func (export "allow_chat") (param i32 i64) (result i32)
    /// #     (i64.lt_u (i64.shr_u (local.get 1) (i64.const 32)) (i64.const 80))))"#;
    /// let program = Sandbox::new(&Api::new("game"), Limits::default())?.load(module, &())?;
    /// let allow_chat: Callback<(), (u32, &'static str), bool> =
    ///     program.callback_with_slices("allow_chat")?;
    ///
    /// let line = String::from("good game");
    /// assert!(allow_chat.call_with_slices(&(), (7, &line))?);
    /// # Ok::<(), framebeat_script::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As `callback`.
    pub fn callback_with_slices<A: SliceArgs, R: Output>(
        &self,
        name: &str,
    ) -> Result<Callback<C, A, R>, Error> {
        let export = self.0.code.export::<A::Numbers, R>(name)?;
        Ok(Callback { program: self.clone(), export, signature: PhantomData })
    }

    /// Runs the timers that plain calls and the initialisation set. It never ends: spawn it, and
    /// cancel its task. Without it those timers do not start.
    ///
    /// They count the game time of that task, so they pause and scale with its group. Each is a
    /// plain call, in the instance of whichever thread polls the task. One that fails is cancelled,
    /// and its error goes to `on_error`. A second runner waits until the first is dropped.
    ///
    /// A timer starts to count when this task is next polled. In a frame ring that is in the same
    /// frame if a step set the timer, and otherwise in the next at the latest. The exception is a
    /// `Send` task on an executor with no workers, which takes its turn at the end of a tick.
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
    pub async fn run_timers(&self, context: &C, on_error: impl FnMut(Error)) {
        let Some(export) = &self.0.timer_export else { return std::future::pending().await };
        let runner = self.run_due_timers(export, context, on_error);
        // A deterministic executor has no workers, and its recordings would notice an extra poll.
        if Handle::current().workers() == 0 {
            return runner.await;
        }
        // No phase waits for a task that was woken from outside a step, or that has been preempted,
        // so any number of frames could pass before a worker got to it. They do wait for this.
        // Unlike a loop on `next_frame`, it does not keep a fast-forward going.
        race(poll_each_frame(std::future::pending::<()>()), runner).await;
    }

    async fn run_due_timers(&self, export: &Export, context: &C, mut on_error: impl FnMut(Error)) {
        let Loaded { timers, timers_runner, .. } = &*self.0;
        let _turn = timers_runner.lock().await;
        loop {
            let tick = timers.next_due().await;
            if let Err(error) =
                self.0.call::<_, ()>(export, Payload::Captures(tick.captures), context, tick.entry)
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
    /// It is covariant, so that a callback of `&'static str` can be called with any `&str`.
    signature: PhantomData<fn() -> (A, R)>,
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
    /// [`Error::InvalidProgram`] if the program is [an executable](crate::Sandbox::load) that
    /// nothing has initialised.
    ///
    /// # Panics
    ///
    /// It may in the destructor of a thread-local, when the thread's instance is out of reach.
    #[inline]
    pub fn call(&self, context: &C, args: A) -> Result<R, Error> {
        self.program.0.call(&self.export, Payload::None, context, args)
    }
}

impl<C, A: SliceArgs, R: Output> Callback<C, A, R> {
    /// As [`call`](Self::call), for a callback from [`Program::callback_with_slices`].
    ///
    /// # Errors
    ///
    /// As `call`, or [`Error::TooLarge`] if the strings and slices together are larger than
    /// [`Limits::memory`]. Then the guest does not run.
    ///
    /// # Panics
    ///
    /// As `call`.
    pub fn call_with_slices(&self, context: &C, args: A) -> Result<R, Error> {
        let (numbers, bytes) = slices::pack(args, &self.program.0.code.limits)?;
        self.program.0.call(&self.export, Payload::Arguments(bytes), context, numbers)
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
