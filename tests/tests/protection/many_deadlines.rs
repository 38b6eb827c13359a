//! Crowds of tasks that have deadlines and wait for frames. More than 64 step in sorted batches.

use std::collections::BTreeMap;
use std::future::poll_fn;
use std::pin::pin;
use std::task::Waker;
use std::thread;
use std::time::{Duration, Instant};

use framebeat::{Executor, JoinHandle, Priority, new_task, next_frame, wait, wait_frames};
use framebeat_tests::*;
use itertools::Itertools;

/// The order in which steps must be taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    /// In hours, so that what a poll is predicted to take cannot change the order.
    Deadline(u32),
    Plain,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Habit {
    WaitsForFrames,
    WaitsForTimersToo,
    SpawnsUrgentTasks,
}

/// Who takes a frame's steps. `Send` steps have one order only if one thread takes them all.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Threads {
    All,
    FrameThread,
    OneWorker,
}

struct Crowd {
    exec: Executor,
    is_local: bool,
    habit: Habit,
    start: Instant,
    rng: fastrand::Rng,
    steps: Log<(usize, Rank)>,
    spawned: usize,
    /// Each with the number of frames that it has left.
    alive: BTreeMap<usize, (JoinHandle<()>, usize)>,
}

impl Crowd {
    /// Adds tasks in no order, of which one in four has no deadline.
    fn join(&mut self, count: usize) {
        for id in self.spawned..self.spawned + count {
            let (mut task, mut rank) = (self.exec.new_task(), Rank::Plain);
            if id % 4 != 0 {
                let hours = self.rng.u32(1..2000);
                (task, rank) = (task.deadline(self.start + hours * HOUR), Rank::Deadline(hours));
            }
            let frames = self.rng.usize(1..40);
            let life = log_steps(self.steps.clone(), (id, rank), live(self.habit, id, frames));
            let handle = if self.is_local { task.spawn_local(life) } else { task.spawn(life) };
            self.alive.insert(id, (handle, frames));
        }
        self.spawned += count;
    }

    fn abort_all_but(&mut self, count: usize) {
        while self.alive.len() > count {
            let id = *self.rng.choice(self.alive.keys()).unwrap();
            self.alive.remove(&id).unwrap().0.abort();
        }
    }

    fn run_frame(&mut self, threads: Threads) {
        let mut keys = if threads == Threads::All { Vec::new() } else { block_workers(&self.exec) };
        if threads == Threads::OneWorker
            && !self.is_local
            && let Some(key) = keys.pop()
        {
            let (steps, count) = (self.steps.clone(), self.alive.len());
            self.exec.new_task().priority(Priority::Critical).spawn_local(async move {
                next_frame().await;
                drop(key);
                eventually(|| steps.events().len() >= count);
            });
        }
        self.exec.step();
    }

    fn check_frame(&mut self, threads: Threads) {
        self.run_frame(threads);
        let (mut ids, ranks): (Vec<_>, Vec<_>) = self.steps.take().into_iter().unzip();
        ids.sort_unstable();
        assert_eq!(ids, self.alive.keys().copied().collect_vec(), "each task takes one step");
        if threads != Threads::All || self.is_local {
            assert_eq!(ranks.iter().tuple_windows().find(|(a, b)| a > b), None, "out of order");
        }
        self.alive.retain(|_, (handle, frames)| {
            *frames -= 1;
            assert_eq!(handle.is_finished(), *frames == 0);
            *frames > 0
        });
    }
}

async fn live(habit: Habit, id: usize, frames: usize) {
    for frame in 0..frames {
        match (habit, (id + frame) % 3) {
            (Habit::WaitsForTimersToo, 0) => _ = wait(DT).await,
            (Habit::WaitsForTimersToo, 1) => _ = wait_frames(1).await,
            _ => _ = next_frame().await,
        }
        if habit == Habit::SpawnsUrgentTasks && id % 50 == 1 {
            new_task().priority(Priority::High).spawn(async {});
        }
    }
}

/// Logs each poll of `life` but the first, in which it begins to wait.
async fn log_steps<T: Copy>(log: Log<T>, entry: T, life: impl Future<Output = ()>) {
    let (mut life, mut is_first) = (pin!(life), true);
    poll_fn(move |cx| {
        if !std::mem::take(&mut is_first) {
            log.push(entry);
        }
        life.as_mut().poll(cx)
    })
    .await;
}

/// The tasks come from another thread, since a tick would wait for those of its own.
fn block_workers(exec: &Executor) -> Vec<RoadblockKey> {
    let handle = exec.handle();
    let block_one = |_| {
        let (block, key) = roadblock();
        handle.spawn(async { block.block() });
        key.await_arrival();
        key
    };
    thread::scope(|threads| {
        threads.spawn(|| (0..handle.workers()).map(block_one).collect()).join().unwrap()
    })
}

fn step_earliest_first_and_once_a_frame(habit: Habit) {
    at_each_worker_count(move |workers| {
        for is_local in [true, false] {
            let mut crowd = Crowd {
                exec: executor(workers),
                is_local,
                habit,
                start: Instant::now(),
                rng: fastrand::Rng::with_seed(14),
                steps: Log::new(),
                spawned: 0,
                alive: BTreeMap::new(),
            };
            // One batch of deadlines, then several, then too few for batches, then several again.
            for size in [100, 1000, 1100, 40, 800] {
                crowd.abort_all_but(size * 9 / 10);
                crowd.join(size - crowd.alive.len());
                let mut turns = [Threads::All, Threads::FrameThread, Threads::OneWorker];
                crowd.rng.shuffle(&mut turns);
                for threads in turns {
                    let case = format!("{size} tasks, local: {is_local}, on {threads:?}");
                    in_case(case, || crowd.check_frame(threads));
                }
            }
        }
    });
}

#[test]
fn waiters_step_earliest_first_before_plain_ones_and_once_a_frame() {
    step_earliest_first_and_once_a_frame(Habit::WaitsForFrames);
}

#[test]
fn game_timers_take_their_places_among_the_waiters() {
    step_earliest_first_and_once_a_frame(Habit::WaitsForTimersToo);
}

#[test]
fn the_order_survives_steps_of_a_higher_ring() {
    step_earliest_first_and_once_a_frame(Habit::SpawnsUrgentTasks);
}

#[test]
fn a_task_that_is_queued_already_when_its_timer_is_due_still_steps_in_that_frame() {
    at_each_worker_count(|workers| {
        let builder = Executor::builder().workers(workers).spare_budget(Duration::ZERO);
        let mut exec: Executor = builder.build().unwrap();
        let (wakers, start, mut rng) = (Log::new(), Instant::now(), fastrand::Rng::with_seed(14));
        let spawn = |id| {
            let wakers = wakers.clone();
            exec.new_task().deadline(start + rng.u32(1..2000) * HOUR).spawn(async move {
                wakers.push(own_waker().await);
                next_frame().await;
                if id % 2 == 0 { _ = wait(DT).await } else { _ = next_frame().await }
            })
        };
        let tasks = (0..600).map(spawn).collect_vec();
        exec.step();
        let _keys = block_workers(&exec);
        wakers.take().into_iter().for_each(Waker::wake);
        exec.step();
        assert_eq!(tasks.iter().filter(|task| task.is_finished()).count(), 600);
    });
}
