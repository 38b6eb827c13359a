//! Any number of borrowing jobs.
#![allow(unsafe_code)]

use std::collections::VecDeque;
use std::fmt;
use std::marker::PhantomData;
use std::sync::{Arc, OnceLock};

use crate::platform::Mutex;
use crate::runtime::jobs::{Job, JobBody, JobPtr, Origin};
use crate::runtime::threads;
use crate::runtime::{Core, current};

use super::first_panic::FirstPanic;

type Spawned<'scope> = Box<dyn FnOnce(&Scope<'scope>) + Send + 'scope>;

/// Calls `body` with a [`Scope`], and returns its result once every job spawned there has ended.
///
/// # Panics
///
/// If `body` or a job does, once all the jobs have run.
///
/// ```
/// # use framebeat::prelude::*;
/// # let exec = Executor::new();
/// # let _entered = exec.handle().enter();
/// let (mut physics, mut audio) = (0, 0);
/// parallel::scope(|jobs| {
///     jobs.spawn(|_| physics = 1);
///     jobs.spawn(|jobs| jobs.spawn(|_| audio = 2));
/// });
/// assert_eq!((physics, audio), (1, 2));
/// ```
#[track_caller]
pub fn scope<'scope, R>(body: impl FnOnce(&Scope<'scope>) -> R) -> R {
    current("parallel::scope", |current| {
        let scope = Scope {
            core: current.core().clone(),
            job: OnceLock::new(),
            spawned: Mutex::default(),
            panic: FirstPanic::default(),
            invariant: PhantomData,
        };
        let job = Job::new(&scope, Origin::of(current.thread, current.task), None);
        scope.job.get_or_init(|| job.ptr());
        threads::want_helpers(current);
        let mut result = None;
        scope.panic.contain(|| result = Some(body(&scope)));
        loop {
            scope.help(&|| false);
            threads::conclude(current.core(), current.thread, &job);
            // A helper that was called away may have left some behind.
            if !scope.has_work() {
                break;
            }
        }
        scope.panic.resume_or(result).expect("a panic of the body has been resumed")
    })
}

/// Spawns jobs that may borrow for `'scope`. It comes from [`scope`].
pub struct Scope<'scope> {
    core: Arc<Core>,
    job: OnceLock<JobPtr>,
    spawned: Mutex<VecDeque<Spawned<'scope>>>,
    panic: FirstPanic,
    invariant: PhantomData<fn(&'scope ()) -> &'scope ()>,
}

impl<'scope> Scope<'scope> {
    /// Adds a job, which can spawn more. It runs on any free thread, in no particular order.
    pub fn spawn(&self, job: impl FnOnce(&Scope<'scope>) + Send + 'scope) {
        let job: Spawned<'scope> = Box::new(job);
        self.spawned.lock().push_back(job);
        if let Some(job) = self.job.get() {
            // SAFETY: a `Scope` is lent only to the body and to jobs. `scope` keeps the job in
            // place, and concludes it after the last of those has returned.
            unsafe { threads::offer(&self.core, job.get(), 1) };
        }
    }
}

impl JobBody for Scope<'_> {
    fn help(&self, should_leave: &dyn Fn() -> bool) {
        loop {
            let Some(job) = self.spawned.lock().pop_front() else { return };
            self.panic.contain(|| job(self));
            if should_leave() {
                return;
            }
        }
    }

    fn has_work(&self) -> bool {
        !self.spawned.lock().is_empty()
    }
}

impl fmt::Debug for Scope<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Scope").finish_non_exhaustive()
    }
}
