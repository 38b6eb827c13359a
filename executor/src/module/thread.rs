//! Modules with a thread of their own.

use std::convert::Infallible;
use std::sync::Arc;

use crate::error::{Error, panic_message};
use crate::platform::{Parker, catch, discard, mpsc};
use crate::runtime::idle::Seat;
use crate::runtime::queue::Mailbox;
use crate::runtime::task::{Flags, HomeKey};
use crate::runtime::threads;
use crate::runtime::threads::ModuleEntry;
use crate::runtime::{Role, ThreadContext};
use crate::task::{Bound, Handle};

use super::Module;
use super::state::{State, StateId, remove_state};

type Cause = Box<dyn std::error::Error + Send + Sync>;

impl Handle {
    /// Starts a thread called `name` that owns the state that `make` returns there.
    ///
    /// It blocks until `make` has returned. The module runs until the executor shuts down; modules
    /// stop in reverse order of creation, each dropping its state on its own thread.
    ///
    /// # Errors
    ///
    /// If `make` panics, the system refuses the thread, or the executor has shut down.
    pub fn module<S: 'static>(
        &self,
        name: impl Into<String>,
        make: impl FnOnce() -> S + Send + 'static,
    ) -> Result<Module<S>, Error> {
        self.try_module(name, || Ok::<S, Infallible>(make()))
    }

    /// As [`Handle::module`], for a state whose making can fail.
    ///
    /// # Errors
    ///
    /// As for `module`, and [`Error::ModuleStart`] with the error of `make`.
    ///
    /// ```
    /// use framebeat::prelude::*;
    ///
    /// let exec = Executor::new();
    /// let error = exec.handle().try_module("audio", || Err::<(), _>("no device")).unwrap_err();
    /// assert_eq!(error.to_string(), "module `audio` failed to start: no device");
    /// ```
    pub fn try_module<S: 'static, E: Into<Box<dyn std::error::Error + Send + Sync>>>(
        &self,
        name: impl Into<String>,
        make: impl FnOnce() -> Result<S, E> + Send + 'static,
    ) -> Result<Module<S>, Error> {
        let core = self.core();
        if core.gate.is_closed() {
            return Err(Error::Stopped);
        }
        let parker = Parker::default();
        let seat = Seat::new(name.into(), parker.unparker());
        let key = HomeKey::new();
        let mailbox = Mailbox::new(seat.clone(), key.home());
        let id = StateId::new();
        let (report, started) = mpsc::channel();
        let (executor, own_mailbox) = (self.clone(), mailbox.clone());
        threads::start_thread(
            core,
            Role::Module(mailbox.clone(), key),
            (&seat, parker),
            move |thread| {
                let made = make_state(thread, || make().map_err(Into::into)).map(|value| {
                    State::install(id, executor, Bound::Module(own_mailbox.clone()), Some(value));
                });
                live(thread, &own_mailbox, made, &report);
                threads::guarded(&thread.core, thread.seat.name(), || drop(remove_state(id)));
            },
        )?;
        started.recv().unwrap_or(Err(Error::Stopped))?;
        Ok(Module::new(id, self.clone(), Bound::Module(mailbox)))
    }
}

fn make_state<S>(
    thread: &ThreadContext,
    make: impl FnOnce() -> Result<S, Cause>,
) -> Result<S, Error> {
    let made = catch(make).unwrap_or_else(|payload| {
        let cause = format!("its constructor panicked: {}", panic_message(&*payload));
        discard(payload);
        Err(cause.into())
    });
    made.map_err(|cause| Error::ModuleStart {
        name: thread.seat.name().to_owned(),
        cause: cause.into(),
    })
}

/// Joins the executor's modules if the state was made, says how that went, and serves until stopped.
fn live(
    thread: &ThreadContext,
    mailbox: &Arc<Mailbox>,
    made: Result<(), Error>,
    report: &mpsc::Sender<Result<(), Error>>,
) {
    // It joins only now, so that a module that its constructor made stops after it.
    let started = made.and_then(|()| {
        let is_added = thread.core.modules.add(ModuleEntry::Thread(mailbox.clone()));
        is_added.then_some(()).ok_or(Error::Stopped)
    });
    if started.is_err() {
        // The constructor may have spawned local tasks. None has been polled, so all are queued.
        mailbox.visit(|task| _ = task.set(Flags::ABORTED));
        thread.seat.dismiss();
    }
    let _ = report.send(started);
    threads::serve_mailbox(thread, mailbox);
}
