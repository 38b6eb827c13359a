//! The worst frame around one call on a group of 100,000 stepping tasks, in steady frames.
//!
//! `one-group` has them all in that group, and `group-each` gives each a child of it. Frames run back
//! to back, and each includes the call that is made before it.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use crossbeam_utils::CachePadded;
use framebeat::{Executor, Group, next_frame};

use crate::harness::stats::Summary;
use crate::harness::{Row, Target};
use crate::runtimes::Framebeat;

const TASKS: usize = 100_000;
const DT: Duration = Duration::from_millis(16);
/// How many frames are watched before a call, and at least how many after it.
const FRAMES: usize = 10;

pub fn rows() -> Vec<Row> {
    vec![row("cancel", cancel), row("pause", pause_and_resume), row("scale", ramp_scale)]
}

/// `event` returns how long each of its frames took. A sample is the median of several levels.
fn row(name: &str, event: fn(&mut Level) -> Vec<f64>) -> Row {
    let sample = move |has_group_each, length: usize| {
        let mut exec = Framebeat::executor(Framebeat::WORKERS);
        let rounds = Vec::from_iter((0..3 * length).map(|_| {
            let mut level = Level::load(&mut exec, has_group_each);
            let steady = Summary::of(level.frames_after(|_| ())).median;
            let worst = Summary::of(event(&mut level)).max;
            level.unload();
            [steady, worst, worst / steady]
        }));
        [0, 1, 2].map(|metric| Summary::of(rounds.iter().map(|round| round[metric])).median)
    };
    Row::new(format!("spike/{name}"))
        .metric("ms, steady", [])
        .metric("ms, worst", [])
        .metric("worst/steady", [Target::AtMost(2.5)])
        .subject("one-group", move |length| sample(false, length))
        .subject("group-each", move |length| sample(true, length))
}

/// It lasts until every destructor has run.
fn cancel(level: &mut Level) -> Vec<f64> {
    let mut frames = level.frames_after(|group| group.cancel());
    frames.extend(level.frames_until_empty());
    frames
}

fn pause_and_resume(level: &mut Level) -> Vec<f64> {
    let mut frames = level.frames_after(|group| group.pause());
    frames.extend(level.frames_after(|group| group.resume()));
    level.expected_steps += FRAMES;
    frames
}

fn ramp_scale(level: &mut Level) -> Vec<f64> {
    level.expected_steps += FRAMES;
    let scales = (1..=FRAMES).map(|frame| 1.0 - 0.9 * frame as f64 / FRAMES as f64);
    scales.map(|scale| level.frame(|group| group.set_time_scale(scale))).collect()
}

struct Level<'a> {
    exec: &'a mut Executor,
    group: Group,
    _entities: Vec<Group>,
    /// How many steps each task should have taken by its end.
    expected_steps: usize,
}

impl<'a> Level<'a> {
    fn load(exec: &'a mut Executor, has_group_each: bool) -> Self {
        let _entered = exec.handle().enter();
        let (group, mut entities) = (Group::root(), Vec::new());
        for index in 0..TASKS {
            entities.extend(has_group_each.then(|| group.child()));
            entities.last().unwrap_or(&group).spawn(step_forever(Tally::new(index)));
        }
        // The frames of the warm-up, and the steady ones.
        let mut level = Self { exec, group, _entities: entities, expected_steps: 2 * FRAMES };
        level.frames_after(|_| ());
        level
    }

    /// In milliseconds.
    fn frame(&mut self, call: impl FnOnce(&Group)) -> f64 {
        let start = Instant::now();
        call(&self.group);
        self.exec.tick(&mut (), DT);
        start.elapsed().as_secs_f64() * 1e3
    }

    fn frames_after(&mut self, call: impl FnOnce(&Group)) -> Vec<f64> {
        let mut frames = vec![self.frame(call)];
        frames.extend((1..FRAMES).map(|_| self.frame(|_| ())));
        frames
    }

    /// If a destructor never runs, the harness ends the sample as one that hangs.
    fn frames_until_empty(&mut self) -> Vec<f64> {
        let mut frames = Vec::new();
        while TOTALS.iter().map(|totals| totals.dropped.load(Relaxed)).sum::<usize>() < TASKS {
            frames.push(self.frame(|_| ()));
        }
        frames
    }

    fn unload(self) {
        self.group.cancel();
        self.exec.block_on(self.group.join());
        let (mut dropped, mut steps) = (0, 0);
        for totals in &TOTALS {
            dropped += totals.dropped.swap(0, Relaxed);
            steps += totals.steps.swap(0, Relaxed);
        }
        assert_eq!(dropped, TASKS, "a destructor did not run exactly once");
        assert_eq!(steps, TASKS * self.expected_steps, "tasks took too many steps, or too few");
    }
}

async fn step_forever(mut tally: Tally) {
    loop {
        next_frame().await;
        tally.steps += 1;
    }
}

struct Totals {
    dropped: AtomicUsize,
    steps: AtomicUsize,
}

/// There are many, so that two threads that run destructors seldom share one.
static TOTALS: [CachePadded<Totals>; 256] = [const {
    CachePadded::new(Totals { dropped: AtomicUsize::new(0), steps: AtomicUsize::new(0) })
}; 256];

/// Counts one task's steps, and adds them to the totals when it is dropped.
struct Tally {
    totals: &'static Totals,
    steps: usize,
}

impl Tally {
    fn new(index: usize) -> Self {
        Self { totals: &TOTALS[index * TOTALS.len() / TASKS], steps: 0 }
    }
}

impl Drop for Tally {
    fn drop(&mut self) {
        self.totals.steps.fetch_add(self.steps, Relaxed);
        self.totals.dropped.fetch_add(1, Relaxed);
    }
}
