//! Restarting a task after a panic.
//!
//! All attempts run inside one task, so its name, ring, group and handle hold for each of them.

use std::future::poll_fn;
use std::panic::resume_unwind;
use std::pin::pin;
use std::task::Poll;

use crate::error::TaskPanic;
use crate::platform::{Payload, catch, discard};
use crate::runtime::try_current;
use crate::task::{JoinHandle, TaskBuilder, yield_now};

impl TaskBuilder {
    /// Spawns a task that awaits what `make` returns, and starts again after a panic, at most
    /// `max_restarts` times.
    ///
    /// Every panic is [reported](crate::FrameReport::panics), whether in `make`, in the future or
    /// in its destructor. One that finds no restart left ends the task as a panic ends any: the
    /// handle returns it, and only it fails the executor under
    /// [`PanicPolicy::Fail`](crate::PanicPolicy::Fail).
    ///
    /// The task [yields](crate::yield_now) before each restart. Tasks that an attempt has spawned
    /// run on, unless it owned them through a [`Group`](crate::Group).
    ///
    /// ```
    /// use framebeat::prelude::*;
    ///
    /// let mut exec = Executor::new();
    /// let mut attempts = 0;
    /// let link = exec.new_task().name("link").supervise(3, move || {
    ///     attempts += 1;
    ///     async move {
    ///         assert!(attempts > 2, "no route to the server");
    ///         attempts
    ///     }
    /// });
    /// assert_eq!(exec.block_on(link).unwrap(), 3);
    /// ```
    #[track_caller]
    pub fn supervise<F>(
        self,
        max_restarts: usize,
        make: impl FnMut() -> F + Send + 'static,
    ) -> JoinHandle<F::Output>
    where
        F: Future + Send + 'static,
        F::Output: Send + 'static,
    {
        self.spawn(supervised(max_restarts, make))
    }

    /// As [`supervise`](Self::supervise), for a task that stays on this thread.
    ///
    /// # Panics
    ///
    /// Where [`spawn_local`](crate::spawn_local) does.
    #[track_caller]
    pub fn supervise_local<F: Future + 'static>(
        self,
        max_restarts: usize,
        make: impl FnMut() -> F + 'static,
    ) -> JoinHandle<F::Output> {
        self.spawn_local(supervised(max_restarts, make))
    }
}

async fn supervised<F: Future>(mut restarts: usize, mut make: impl FnMut() -> F) -> F::Output {
    loop {
        match attempt(&mut make).await {
            Ok(output) => return output,
            Err(payload) if restarts == 0 => resume_unwind(payload),
            Err(payload) => report_survived(payload),
        }
        restarts -= 1;
        // An attempt that panics at once must not hold the thread, or outrun an abort.
        yield_now().await;
    }
}

/// Makes, awaits and drops one future, and returns the first panic of the three.
async fn attempt<F: Future>(make: &mut impl FnMut() -> F) -> Result<F::Output, Payload> {
    let mut slot = pin!(Some(catch(make)?));
    let result = poll_fn(|cx| {
        let future = slot.as_mut().as_pin_mut().expect("the slot is emptied only afterwards");
        catch(|| future.poll(cx)).map_or_else(|payload| Poll::Ready(Err(payload)), |p| p.map(Ok))
    })
    .await;
    match (result, catch(|| slot.set(None))) {
        (result, Ok(())) => result,
        (Ok(output), Err(payload)) => {
            catch(|| drop(output)).unwrap_or_else(report_survived);
            Err(payload)
        }
        (Err(first), Err(second)) => {
            report_survived(second);
            Err(first)
        }
    }
}

/// Lists a panic of the current task for the next report, without applying the panic policy.
fn report_survived(payload: Payload) {
    try_current(|current| {
        let core = current.core();
        let label = current.task.map(|task| task.label()).unwrap_or_default();
        core.panics.push(TaskPanic::new(label, &*payload));
    });
    discard(payload);
}
