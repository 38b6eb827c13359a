//! An executor whose frames need the workers, watched from another thread.

use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use framebeat::{Executor, Handle, Phase, Priority, TaskBuilder, next_frame, next_phase};
use framebeat_tests::{Counter, Drive, eventually, ms};

pub const PERIOD: Duration = ms(40);

#[derive(Clone, Copy, Debug)]
pub enum Host {
    Run,
    Tick,
}

pub struct Game {
    pub handle: Handle,
    /// Counts the frames that have begun.
    pub frames: Counter,
    stop: mpsc::Sender<()>,
}

impl Game {
    /// Runs `script` on a thread of its own, once the executor has had time to learn the cadence.
    pub fn play(exec: &mut Executor, host: Host, script: impl FnOnce(&Game) + Send) {
        let (stop, stopped) = mpsc::channel();
        let frames = Counter::new();
        let game = Game { handle: exec.handle(), frames: frames.clone(), stop };
        for _ in 0..2 {
            exec.spawn(async {
                loop {
                    next_frame().await;
                    thread::sleep(Duration::from_micros(100));
                }
            });
        }
        exec.new_task().while_paused().spawn_local(async move {
            loop {
                next_phase(Phase::Input).await;
                frames.bump();
            }
        });
        let goes_on = || stopped.try_recv() == Err(mpsc::TryRecvError::Empty);
        thread::scope(|threads| {
            threads.spawn(move || {
                game.await_frames(5);
                script(&game);
            });
            match host {
                Host::Run => drop(exec.run(&mut (), async {
                    while goes_on() {
                        next_frame().await;
                    }
                })),
                Host::Tick => {
                    while goes_on() {
                        let start = Instant::now();
                        exec.step();
                        thread::sleep(PERIOD.saturating_sub(start.elapsed()));
                    }
                }
            }
        });
    }

    pub fn await_frames(&self, count: usize) {
        let last = self.frames.get() + count;
        eventually(|| self.frames.get() >= last);
    }

    /// The host stops running frames, and keeps the executor.
    pub fn stop_frames(&self) {
        self.stop.send(()).unwrap();
    }

    #[track_caller]
    pub fn background(&self) -> TaskBuilder {
        self.handle.new_task().priority(Priority::Low)
    }
}

pub fn paced(workers: usize) -> Executor {
    Executor::builder().workers(workers).frame_rate(1.0 / PERIOD.as_secs_f64()).build().unwrap()
}

/// For what the executor can do only while the system lets its threads run on time. `trial` gets a
/// name that is new each time, and must be one that an executor without the feature fails.
#[track_caller]
pub fn on_a_calm_try(mut trial: impl FnMut(String) -> bool) {
    let mut tries = 0..;
    eventually(|| trial(format!("try {:?}", tries.next())));
}
