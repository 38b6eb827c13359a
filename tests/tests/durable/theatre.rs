//! A game that uses everything that a save holds, at random. The fuzzer plays it too.

use std::sync::{Arc, Mutex};

use framebeat::durable::{
    Job, JobBuilder, Jobs, LocalJob, Next, Save, SaveError, SavedWorld, Step,
};
use framebeat::prelude::*;
use serde::{Deserialize, Serialize};

const GROUPS: [&str; 4] = ["level", "level/enemies", "level/enemies/boss", "weather"];
/// A cancelled group's jobs end in no promised order, so no other job waits for those in this one.
const DOOMED: &str = "level/doomed";
const RINGS: [Priority; 3] = [Priority::Critical, Priority::High, Priority::Normal];
const PHASES: [Phase; 5] = [Phase::Input, Phase::Fixed, Phase::Update, Phase::Late, Phase::Render];

/// One step: who took it, and the frame's index, fixed index, `dt`, `elapsed` and `alpha`.
pub type Line = (u64, u64, u64, Duration, Duration, u32);

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Stage {
    pub lines: Vec<Line>,
}

impl SavedWorld for Stage {
    const KIND: &str = "theatre";
}

/// Runs on the frame thread, where order is promised, and so may meddle with groups and queues.
#[derive(Serialize, Deserialize)]
struct Actor(Part);

/// Runs on any thread, and so does only what cannot race.
#[derive(Serialize, Deserialize)]
struct Extra(Part);

#[derive(Serialize, Deserialize)]
struct Part {
    luck: u64,
    steps_left: u8,
}

impl Part {
    /// Returns the step's line, its dice, and perhaps a child.
    fn play(&mut self, step: &Step) -> (Line, fastrand::Rng, Option<Self>) {
        let (frame, mut dice) = (step.frame(), fastrand::Rng::with_seed(self.luck));
        let (index, fixed, alpha) = (frame.index(), frame.fixed_index(), frame.alpha().to_bits());
        let line = (self.luck, index, fixed, frame.dt(), frame.elapsed(), alpha);
        (self.luck, self.steps_left) = (dice.u64(..), self.steps_left.min(30).saturating_sub(1));
        let child = Self { luck: dice.u64(..), steps_left: self.steps_left / 4 };
        let child = (dice.u8(..3) == 0 && child.steps_left > 0).then_some(child);
        (line, dice, child)
    }

    fn next(&self, dice: &mut fastrand::Rng) -> Next {
        match dice.u8(..7) {
            _ if self.steps_left == 0 => Next::Done,
            0 => Next::Frame,
            1 => Next::Phase(PHASES[dice.usize(..5)]),
            2 => Next::Frames(dice.u64(1..5)),
            3 => Next::Join,
            // Round figures, so that timers tie.
            _ => Next::Wait(Duration::from_millis(10 * dice.u64(..6))),
        }
    }
}

fn cast<'a>(job: JobBuilder<'a>, jobs: &Jobs, dice: &mut fastrand::Rng) -> JobBuilder<'a> {
    match dice.u8(..8) {
        0 => job.while_paused(),
        1 | 2 => job.priority(RINGS[dice.usize(..3)]),
        3..6 => job.group(&jobs.group(GROUPS[dice.usize(..4)])),
        _ => job,
    }
}

fn meddle(jobs: &Jobs, dice: &mut fastrand::Rng) {
    let group = jobs.group(GROUPS[dice.usize(..4)]);
    match dice.u8(..40) {
        0..3 => jobs.group(DOOMED).cancel(),
        3..9 => group.pause(),
        9..30 => group.resume(),
        _ => group.set_time_scale([0.0, 1.0 / 3.0, 1.0, 1.0, 1.7][dice.usize(..5)]),
    }
}

impl LocalJob for Actor {
    const KIND: &str = "actor";
    type Context = Local<Stage>;

    async fn step(&mut self, stage: &Local<Stage>, step: &Step) -> Next {
        let (line, mut dice, child) = self.0.play(step);
        stage.with(|stage| stage.lines.push(line));
        if let Some(child) = child {
            let job = cast(step.new_job(), step.jobs(), &mut dice);
            if dice.bool() { job.queue("dialogue") } else { job }.spawn_local(Self(child));
        }
        if self.0.steps_left > 4 && dice.u8(..10) == 0 {
            let orphan = step.jobs().new_job().group(&step.jobs().group(DOOMED));
            orphan.spawn_local(Self(Part { luck: dice.u64(..), steps_left: 4 }));
        }
        if dice.u8(..5) == 0 {
            meddle(step.jobs(), &mut dice);
        }
        self.0.next(&mut dice)
    }
}

impl Job for Extra {
    const KIND: &str = "extra";
    type Context = Arc<Mutex<Vec<Line>>>;

    async fn step(&mut self, lines: &Self::Context, step: &Step) -> Next {
        let (line, mut dice, child) = self.0.play(step);
        lines.lock().unwrap().push(line);
        if let Some(child) = child {
            let twin = Part { luck: dice.u64(..), ..child };
            let queue = child.luck.to_string();
            for child in [child, twin] {
                cast(step.new_job(), step.jobs(), &mut dice).queue(&queue).spawn(Self(child));
            }
        }
        self.0.next(&mut dice)
    }
}

pub struct Theatre {
    pub exec: Executor<Stage>,
    pub jobs: Jobs,
    pub stage: Stage,
    /// The steps of the jobs that run on any thread, in no order.
    pub extras: Arc<Mutex<Vec<Line>>>,
}

impl Theatre {
    pub fn empty(workers: usize) -> Self {
        Self::under(workers, false)
    }

    fn under(workers: usize, exact_time: bool) -> Self {
        // With a slice that never ends, no checkpoint depends on the machine's speed.
        let exec = Executor::builder().workers(workers).slice(Duration::from_secs(3600));
        let exec =
            exec.exact_time(exact_time).fixed_step(Duration::from_millis(7)).build().unwrap();
        let extras = Arc::<Mutex<_>>::default();
        let jobs = Jobs::builder(&exec).local_kind::<Actor>(exec.world());
        let jobs = jobs.kind::<Extra>(extras.clone()).build();
        Self { exec, jobs, stage: Stage::default(), extras }
    }

    pub fn with_actors(workers: usize, seed: u64, count: usize) -> Self {
        Self::with(workers, seed, count, |job, part| drop(job.spawn_local(Actor(part))))
    }

    /// Under `exact_time`, with some actors and a group on the fixed clock.
    pub fn with_exact_actors(workers: usize, seed: u64, count: usize) -> Self {
        let (theatre, mut dice) = (Self::under(workers, true), fastrand::Rng::with_seed(seed));
        theatre.jobs.group(GROUPS[1]).use_fixed_clock();
        for _ in 0..count {
            let job = cast(theatre.jobs.new_job(), &theatre.jobs, &mut dice);
            let job = if dice.u8(..4) == 0 { job.on_fixed_clock() } else { job };
            job.spawn_local(Actor(Part { luck: dice.u64(..), steps_left: 30 }));
        }
        theatre
    }

    pub fn with_extras(workers: usize, seed: u64, count: usize) -> Self {
        Self::with(workers, seed, count, |job, part| drop(job.spawn(Extra(part))))
    }

    fn with(workers: usize, seed: u64, count: usize, spawn: fn(JobBuilder<'_>, Part)) -> Self {
        let (theatre, mut dice) = (Self::empty(workers), fastrand::Rng::with_seed(seed));
        for _ in 0..count {
            let job = cast(theatre.jobs.new_job(), &theatre.jobs, &mut dice);
            spawn(job, Part { luck: dice.u64(..), steps_left: 30 });
        }
        theatre
    }

    pub fn thawed(workers: usize, save: &Save) -> Result<Self, SaveError> {
        let mut theatre = Self::under(workers, save.exact_time());
        theatre.stage = theatre.exec.thaw(&theatre.jobs, save)?;
        Ok(theatre)
    }

    /// Plays frames whose lengths, and the host's meddling after each, depend on their numbers alone.
    pub fn play(&mut self, frames: std::ops::Range<u64>) {
        for frame in frames {
            let mut dice = fastrand::Rng::with_seed(frame);
            let dt = Duration::from_micros([10_000, 10_000, 3_333, 25_000][dice.usize(..4)]);
            assert_eq!(self.exec.tick(&mut self.stage, dt).panics, []);
            if frame % 3 == 2 {
                meddle(&self.jobs, &mut dice);
            }
        }
    }

    pub fn save(&mut self) -> Save {
        self.exec.freeze(&mut self.stage, &self.jobs, Duration::from_secs(30)).unwrap().save
    }
}
