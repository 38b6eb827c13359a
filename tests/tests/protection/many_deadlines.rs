//! Crowds of tasks that have deadlines and wait for frames. More than 64 step in sorted batches.

use std::collections::BTreeMap;
use std::future::poll_fn;
use std::pin::pin;
use std::sync::{Arc, Barrier};
use std::thread::{self, ThreadId};
use std::time::Instant;

use framebeat::{JoinHandle, Priority, next_frame, wait, wait_frames};
use framebeat_tests::*;
use itertools::Itertools;

/// The order in which a thread must take its steps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    StartingLine,
    /// In hours, so that what a poll is predicted to take cannot change the order.
    Deadline(u32),
    Plain,
}

#[derive(Clone, Copy, Debug)]
struct Step {
    thread: ThreadId,
    rank: Rank,
    task: usize,
}

#[derive(Clone, Copy, Debug)]
enum Waits {
    Frames,
    FramesAndTimers,
}

struct Crowd {
    waits: Waits,
    start: Instant,
    rng: fastrand::Rng,
    log: Log<Step>,
    spawned: usize,
    /// Each with the number of steps that it has left.
    alive: BTreeMap<usize, (JoinHandle<()>, usize)>,
}

impl Crowd {
    /// Adds tasks in no order, of which one in four has no deadline.
    fn join(&mut self, rig: &Rig, count: usize) {
        for task in self.spawned..self.spawned + count {
            let hours = (task % 4 != 0).then(|| self.rng.u32(1..2000));
            let (steps, waits) = (self.rng.usize(1..40), self.waits);
            let life = async move {
                for step in 0..steps {
                    match (waits, (task + step) % 3) {
                        (Waits::FramesAndTimers, 0) => _ = wait(DT).await,
                        (Waits::FramesAndTimers, 1) => _ = wait_frames(1).await,
                        _ => _ = next_frame().await,
                    }
                }
            };
            let life =
                log_steps(self.log.clone(), hours.map_or(Rank::Plain, Rank::Deadline), task, life);
            let handle = match hours {
                Some(hours) => rig.spawn_with(|new| new.deadline(self.start + hours * HOUR), life),
                None => rig.spawn(life),
            };
            self.alive.insert(task, (handle, steps));
        }
        self.spawned += count;
    }

    fn abort_all_but(&mut self, count: usize) {
        while self.alive.len() > count {
            let task = *self.rng.choice(self.alive.keys()).unwrap();
            self.alive.remove(&task).unwrap().0.abort();
        }
    }

    fn check_frame(&mut self, rig: &mut Rig) {
        rig.step();
        let steps = self.log.take();
        let stepped = steps.iter().filter(|step| step.rank != Rank::StartingLine);
        assert_eq!(
            stepped.map(|step| step.task).sorted().collect_vec(),
            self.alive.keys().copied().collect_vec(),
            "each task takes one step"
        );
        for (thread, steps) in steps.iter().into_group_map_by(|step| step.thread) {
            // A worker may take a step while the frame thread is still queueing the rest.
            let is_worker = thread != thread::current().id();
            let ranks = steps.iter().map(|step| step.rank);
            let ranks = ranks.skip_while(|&rank| is_worker && rank != Rank::StartingLine);
            assert_eq!(ranks.tuple_windows().find(|(a, b)| a > b), None, "steps are out of order");
        }
        self.alive.retain(|_, (handle, steps)| {
            *steps -= 1;
            assert_eq!(handle.is_finished(), *steps == 0);
            *steps > 0
        });
    }
}

/// Logs each poll of `life` but the first, in which it begins to wait.
async fn log_steps(log: Log<Step>, rank: Rank, task: usize, life: impl Future<Output = ()>) {
    let (mut life, mut is_first) = (pin!(life), true);
    poll_fn(|cx| {
        if !std::mem::take(&mut is_first) {
            log.push(Step { thread: thread::current().id(), rank, task });
        }
        life.as_mut().poll(cx)
    })
    .await;
}

/// Holds every thread at the start of `Update` until all are there, and so all steps are queued.
fn draw_starting_line(rig: &Rig, log: &Log<Step>) {
    let threads = rig.handle().workers() + 1;
    let line = Arc::new(Barrier::new(threads));
    for line in vec![line; threads] {
        let life = async move {
            loop {
                next_frame().await;
                line.wait();
            }
        };
        let life = log_steps(log.clone(), Rank::StartingLine, 0, life);
        rig.new_task().priority(Priority::Critical).spawn(life);
    }
}

fn step_earliest_first_and_once_a_frame(waits: Waits) {
    for_send_and_local(move |rig| {
        let mut crowd = Crowd {
            waits,
            start: Instant::now(),
            rng: fastrand::Rng::with_seed(14),
            log: Log::new(),
            spawned: 0,
            alive: BTreeMap::new(),
        };
        draw_starting_line(rig, &crowd.log);
        // One batch of deadlines, then several, then too few for batches, and then several again.
        for size in [100, 400, 1500, 1100, 1200, 300, 40, 900] {
            crowd.abort_all_but(size * 9 / 10);
            crowd.join(rig, size - crowd.alive.len());
            for frame in 0..3 {
                in_case((size, frame), || crowd.check_frame(rig));
            }
        }
    });
}

#[test]
fn waiters_step_earliest_first_before_plain_ones_and_once_a_frame() {
    step_earliest_first_and_once_a_frame(Waits::Frames);
}

#[test]
fn game_timers_take_their_places_among_the_waiters() {
    step_earliest_first_and_once_a_frame(Waits::FramesAndTimers);
}
