//! An executor whose frames need the workers, watched from another thread, all on one [`Clock`].

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread;
use std::time::{Duration, Instant};

use framebeat::{
    Executor, Handle, JoinHandle, Phase, Priority, TaskBuilder, next_frame, next_phase,
};
use framebeat_tests::{Counter, Drive, ms, outcome};
use futures::channel::oneshot;

use crate::clock::Clock;

pub const PERIOD: Duration = ms(40);

/// How many frames in a row a test checks. Every one must pass.
pub const ROUNDS: usize = 10;

#[derive(Clone, Copy, Debug)]
pub enum Host {
    Run,
    Tick,
}

pub struct Game {
    pub handle: Handle,
    pub clock: Clock,
    /// Counts the frames that have begun.
    pub frames: Counter,
    first_frame: Instant,
    is_stopped: AtomicBool,
}

impl Game {
    /// Runs `script` on a thread of its own, once the executor has had time to learn the cadence.
    pub fn play(exec: &mut Executor, host: Host, script: impl FnOnce(&Game) + Send) {
        let clock = Clock::with_other_threads(exec, 1);
        Self::play_on(&clock, exec, host, script);
    }

    /// The same, on a clock that counts the script's thread.
    pub fn play_on(
        clock: &Clock,
        exec: &mut Executor,
        host: Host,
        script: impl FnOnce(&Game) + Send,
    ) {
        let game = &Game {
            handle: exec.handle(),
            clock: clock.clone(),
            frames: Counter::new(),
            first_frame: clock.now(),
            is_stopped: AtomicBool::new(false),
        };
        game.spawn_steps(exec);
        let (playing, ended) = oneshot::channel::<()>();
        let verdict = thread::scope(|threads| {
            let script = threads.spawn(move || {
                let verdict = catch_unwind(AssertUnwindSafe(|| {
                    game.await_frames(5);
                    script(game);
                }));
                drop(playing);
                clock.release();
                verdict
            });
            match host {
                Host::Run => drop(exec.run(&mut (), ended)),
                Host::Tick => game.tick(exec),
            }
            script.join().unwrap()
        });
        verdict.unwrap_or_else(|payload| resume_unwind(payload));
    }

    fn spawn_steps(&self, exec: &Executor) {
        for clock in [self.clock.clone(), self.clock.clone()] {
            exec.spawn(async move {
                loop {
                    next_frame().await;
                    clock.sleep(Duration::from_micros(100));
                }
            });
        }
        let frames = self.frames.clone();
        exec.new_task().while_paused().spawn_local(async move {
            loop {
                next_phase(Phase::Input).await;
                frames.bump();
            }
        });
    }

    fn tick(&self, exec: &mut Executor) {
        let is_over = || self.clock.is_released();
        while !is_over() && !self.is_stopped.load(SeqCst) {
            let next = self.clock.now() + PERIOD;
            exec.step();
            self.clock.wait(Some(next), is_over);
        }
        self.clock.wait(None, is_over);
    }

    /// Lets time pass until `is_done`, which must hold within `limit`.
    #[track_caller]
    pub fn within(&self, limit: Duration, is_done: impl Fn() -> bool) {
        assert!(self.clock.wait(Some(self.clock.now() + limit), is_done), "not within {limit:?}");
    }

    /// The output of a task that must end within `limit`.
    #[track_caller]
    pub fn finish<T>(&self, limit: Duration, task: JoinHandle<T>) -> T {
        self.within(limit, || task.is_finished());
        outcome(task).unwrap()
    }

    #[track_caller]
    pub fn await_frames(&self, count: usize) {
        let last = self.frames.get() + count;
        self.within(100 * PERIOD, || self.frames.get() >= last);
    }

    /// Sleeps until the next moment that is `offset` after a frame was due.
    pub fn await_offset(&self, offset: Duration) {
        let mut moments = (0..).map(|frame| self.first_frame + frame * PERIOD + offset);
        self.clock.sleep_until(moments.find(|&moment| moment > self.clock.now()).unwrap());
    }

    /// A host that ticks stops running frames, and keeps the executor.
    pub fn stop_frames(&self) {
        self.is_stopped.store(true, SeqCst);
    }

    #[track_caller]
    pub fn background(&self) -> TaskBuilder {
        self.handle.new_task().priority(Priority::Low)
    }
}

pub fn paced(workers: usize) -> Executor {
    Executor::builder().workers(workers).frame_rate(1.0 / PERIOD.as_secs_f64()).build().unwrap()
}
