//! Executors set up for tests, and short ways to drive them.

use std::ops::{Deref, DerefMut};
use std::time::Duration;

use framebeat::{Executor, FrameReport, Group, JoinError, JoinHandle, TaskBuilder};
use futures::FutureExt;

use crate::{at_each_worker_count, eventually, in_case};

/// The `dt` of every tick that [`Drive`] makes.
pub const DT: Duration = ms(10);

/// A grace period or timer that no passing test waits out.
pub const LONG: Duration = Duration::from_secs(120);

/// One hour.
pub const HOUR: Duration = Duration::from_secs(3600);

/// `millis` milliseconds.
pub const fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

/// An executor with no world, whose fixed step is [`DT`].
pub fn executor(workers: usize) -> Executor<()> {
    Executor::builder().workers(workers).fixed_step(DT).build().expect("the settings are valid")
}

/// Runs `body` on a new [`executor`] at each worker count.
#[track_caller]
pub fn on_each_executor(body: impl Fn(&mut Executor<()>) + Send + Sync + 'static) {
    at_each_worker_count(move |workers| body(&mut executor(workers)));
}

/// Runs `body` at each worker count, once with `Send` tasks and once with local ones.
#[track_caller]
pub fn for_send_and_local(body: impl Fn(&mut Rig) + Send + Sync + 'static) {
    for_send_and_local_on(executor, body);
}

/// As [`for_send_and_local`], on the executors that `build` makes for each worker count.
#[track_caller]
pub fn for_send_and_local_on(
    build: fn(usize) -> Executor,
    body: impl Fn(&mut Rig) + Send + Sync + 'static,
) {
    at_each_worker_count(move |workers| {
        for local in [false, true] {
            let kind = if local { "local tasks" } else { "Send tasks" };
            in_case(kind, || body(&mut Rig { exec: build(workers), local }));
        }
    });
}

/// An executor whose `spawn` makes either `Send` or local tasks.
pub struct Rig {
    exec: Executor<()>,
    local: bool,
}

impl Rig {
    /// Spawns a task of this rig's kind.
    pub fn spawn<T: Send + 'static>(
        &self,
        future: impl Future<Output = T> + Send + 'static,
    ) -> JoinHandle<T> {
        self.spawn_with(|task| task, future)
    }

    /// Spawns a task of this rig's kind into `group`.
    pub fn spawn_in<T: Send + 'static>(
        &self,
        group: &Group,
        future: impl Future<Output = T> + Send + 'static,
    ) -> JoinHandle<T> {
        self.spawn_with(|task| task.group(group), future)
    }

    /// Spawns a task of this rig's kind, with the options that `configure` sets.
    pub fn spawn_with<T: Send + 'static>(
        &self,
        configure: impl FnOnce(TaskBuilder) -> TaskBuilder,
        future: impl Future<Output = T> + Send + 'static,
    ) -> JoinHandle<T> {
        let task = configure(self.exec.new_task());
        if self.local { task.spawn_local(future) } else { task.spawn(future) }
    }
}

impl Deref for Rig {
    type Target = Executor<()>;

    fn deref(&self) -> &Executor<()> {
        &self.exec
    }
}

impl DerefMut for Rig {
    fn deref_mut(&mut self) -> &mut Executor<()> {
        &mut self.exec
    }
}

/// Ticks an executor that has no world.
pub trait Drive {
    /// One tick of [`DT`].
    fn step(&mut self) -> FrameReport;

    /// A group with no parent.
    fn new_group(&self) -> Group;

    /// `count` ticks of [`DT`].
    fn steps(&mut self, count: usize) {
        for _ in 0..count {
            self.step();
        }
    }

    /// Ticks until `done` holds, for work that no phase waits for.
    #[track_caller]
    fn step_until(&mut self, mut done: impl FnMut() -> bool) {
        eventually(|| {
            done() || {
                self.step();
                done()
            }
        });
    }

    /// Ticks until `task` has ended, and returns how it ended.
    #[track_caller]
    fn finish<T>(&mut self, task: JoinHandle<T>) -> Result<T, JoinError> {
        self.step_until(|| task.is_finished());
        outcome(task)
    }
}

impl Drive for Executor<()> {
    fn step(&mut self) -> FrameReport {
        self.tick(&mut (), DT)
    }

    fn new_group(&self) -> Group {
        self.handle().new_group()
    }
}

/// The result of a task that must have ended by now.
#[track_caller]
pub fn outcome<T>(task: JoinHandle<T>) -> Result<T, JoinError> {
    task.now_or_never().expect("the task should have ended by now")
}
