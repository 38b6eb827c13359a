//! How long a freeze holds the frame thread, and what the rest of a save and a load costs.
//!
//! Each job is four small fields and sleeps on a game timer. In `freeze/100k-aged` half of the jobs
//! have been replaced, three times over, so that they are scattered over the heap. In
//! `freeze/100k-groups` each job has a named group of its own, below one for the level. No peer can
//! save a task, so the target is absolute: one 60 Hz frame for each 100,000 jobs.

use std::time::Instant;

use framebeat::durable::{Job, Jobs, Next, Save, Step};
use framebeat::prelude::*;
use serde::{Deserialize, Serialize};

use crate::harness::{Row, Target};
use crate::runtimes::{Framebeat, Runtime};

const DT: Duration = Duration::from_micros(16_667);

#[derive(Clone, Copy, PartialEq)]
enum Scene {
    Fresh,
    Aged,
    Grouped,
}

pub fn rows() -> Vec<Row> {
    let sizes = [
        ("10k", 10_000, Scene::Fresh),
        ("100k", 100_000, Scene::Fresh),
        ("100k-aged", 100_000, Scene::Aged),
        ("100k-groups", 100_000, Scene::Grouped),
        ("1m", 1_000_000, Scene::Fresh),
    ];
    let row = |(name, count, scene): (&str, usize, Scene)| {
        Row::new(format!("freeze/{name}"))
            .slow()
            // 16.6 ms for each 100,000 jobs.
            .metric("ms held", [Target::AtMost((count * 166) as f64 / 1e6)])
            .metric("ms to write, on another thread", [])
            .metric("ms to read and thaw", [])
            .metric("file B/job", [])
            .metric("resident B/job", [])
            .subject(Framebeat::NAME, move |_| save_and_load(count, scene))
    };
    sizes.map(row).into()
}

#[derive(Serialize, Deserialize)]
struct Guard {
    id: u32,
    x: f32,
    y: f32,
    health: u8,
}

impl Job for Guard {
    const KIND: &str = "guard";
    type Context = ();

    async fn step(&mut self, _: &(), _: &Step) -> Next {
        self.x += 1.0;
        Next::Wait(Duration::from_millis(60_000 + u64::from(self.id % 1000)))
    }
}

fn start() -> (Executor, Jobs) {
    let exec =
        Executor::builder().workers(Framebeat::WORKERS).build().expect("the executor starts");
    let jobs = Jobs::builder(&exec).kind::<Guard>(()).build();
    (exec, jobs)
}

fn timed<R>(body: impl FnOnce() -> R) -> (f64, R) {
    let start = Instant::now();
    let result = body();
    (start.elapsed().as_secs_f64() * 1e3, result)
}

fn save_and_load(count: usize, scene: Scene) -> [f64; 5] {
    let resident = || memory_stats::memory_stats().expect("the OS reports memory").physical_mem;
    let before = resident();
    let (mut exec, jobs) = start();
    let spawn = |id: usize| {
        let mut job = jobs.new_job();
        if scene == Scene::Grouped {
            job = job.group(&jobs.group(&format!("level/guard-{id}")));
        }
        job.spawn(Guard { id: id as u32, x: 0.0, y: id as f32, health: 100 })
    };
    let (mut guards, mut dice) =
        (Vec::from_iter((0..count).map(spawn)), fastrand::Rng::with_seed(1));
    exec.tick(&mut (), DT);
    let churns = if scene == Scene::Aged { 3 } else { 0 };
    for _ in 0..churns {
        dice.shuffle(&mut guards);
        guards.drain(count / 2..).for_each(|guard| guard.abort());
        exec.tick(&mut (), DT);
        guards.extend((count / 2..count).map(spawn));
        exec.tick(&mut (), DT);
    }
    drop(guards);

    let (held, frozen) = timed(|| exec.freeze(&mut (), &jobs, Duration::from_secs(1)));
    let save = frozen.expect("every job is at rest").save;
    assert_eq!(save.job_count(), count as u64);
    let memory = resident() - before;

    let path = std::env::temp_dir().join(format!("framebeat-{}.save", std::process::id()));
    let target = path.clone();
    let write = exec.handle().spawn_blocking(move || timed(|| save.write(target)));
    let (writing, written) = exec.block_on(write).expect("the write does not panic");
    written.expect("the disk has room");
    drop((jobs, exec));

    let (mut exec, jobs) = start();
    let (thawing, thawed) = timed(|| exec.thaw(&jobs, &Save::read(&path)?));
    thawed.expect("the save opens");
    let size = std::fs::metadata(&path).expect("the save is there").len();
    std::fs::remove_file(&path).expect("the save is there");
    let again = exec.freeze(&mut (), &jobs, Duration::from_secs(1)).expect("every job is at rest");
    assert_eq!(again.save.job_count(), count as u64);
    [held, writing, thawing, size as f64 / count as f64, memory as f64 / count as f64]
}
