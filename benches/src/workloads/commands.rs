//! 200 tasks push 1000 draw commands of 24 bytes each, which are then put in stable order of key.
//!
//! `locked-vec` takes a lock for each push. `task-vecs` is what one writes with more care: each task
//! fills a vector of its own, and the vectors are joined. Both sort with rayon's stable sort, and
//! keep their memory from frame to frame. `commands` has the keys of a scene: a few passes and
//! sub-priorities above a depth. In `commands/random-keys` all 64 bits vary.

use std::sync::{Arc, Mutex};
use std::time::Instant;

use framebeat::{CommandBuffers, SortKey};
use rayon::prelude::*;

use crate::harness::stats::Summary;
use crate::harness::{Rival, Row, Target};
use crate::runtimes::splitters::{Pace, Rayon, Splitter};
use crate::runtimes::{Framebeat, Runtime};

const TASKS: usize = 200;
const EACH: usize = 1000;
const WARM_UP: usize = 2;
const FRAMES: usize = 9;

/// The first word is the command's index in the scene.
type Command = [u32; 6];
type Merged = Vec<(u64, Command)>;
type MakeKey = fn(&mut fastrand::Rng) -> u64;

pub fn rows() -> Vec<Row> {
    let scene_key = |random: &mut fastrand::Rng| {
        let key = SortKey::from_fields(0, random.u8(..2), random.u8(..4), random.u8(..16));
        key.near_first(0.1 + 1000.0 * random.f32()).into()
    };
    vec![row("commands", scene_key), row("commands/random-keys", |random| random.u64(..))]
}

fn row(name: &str, make_key: MakeKey) -> Row {
    Row::new(name)
        .metric("ms/frame", [Target::Beats(Rival::Peer("locked-vec"), 1.5)])
        .metric("ms to push", [])
        .subject(<Framebeat as Runtime>::NAME, move |length| {
            with_buffers(Log::new(length, make_key))
        })
        .peer("locked-vec", move |length| with_locked_vec(Log::new(length, make_key)))
        .peer("task-vecs", move |length| with_task_vecs(Log::new(length, make_key)))
}

/// The scene, and the times of the frames so far.
struct Log {
    keys: &'static [u64],
    frames: usize,
    times: Vec<[f64; 2]>,
}

impl Log {
    fn new(length: usize, make_key: MakeKey) -> Self {
        let mut random = fastrand::Rng::with_seed(1);
        let keys = Vec::from_iter((0..TASKS * EACH).map(|_| make_key(&mut random))).leak();
        Self { keys, frames: WARM_UP + FRAMES * length, times: Vec::new() }
    }

    fn end_frame(&mut self, start: Instant, pushed: Instant) {
        self.times.push([start.elapsed(), pushed - start].map(|time| time.as_secs_f64() * 1e3));
    }

    fn finish(self, merged: &Merged) -> [f64; 2] {
        assert!(merged.is_sorted_by_key(|(key, _)| *key), "the commands are out of order");
        let mut merged = merged.clone();
        merged.sort_unstable_by_key(|(_, command)| command[0]);
        let pushed = (0..TASKS).flat_map(|task| commands_of(self.keys, task));
        assert!(merged.into_iter().eq(pushed), "a command was lost or changed");
        [0, 1]
            .map(|metric| Summary::of(self.times[WARM_UP..].iter().map(|each| each[metric])).median)
    }
}

fn commands_of(keys: &[u64], task: usize) -> impl Iterator<Item = (u64, Command)> {
    (task * EACH..(task + 1) * EACH).map(|index| (keys[index], [index as u32; 6]))
}

fn with_buffers(mut log: Log) -> [f64; 2] {
    Framebeat::run(async move {
        let (buffers, keys, mut merged) = (Arc::new(CommandBuffers::new()), log.keys, Vec::new());
        for _ in 0..log.frames {
            let start = Instant::now();
            let push = |task| {
                let buffers = buffers.clone();
                Framebeat::spawn(async move {
                    commands_of(keys, task).for_each(|(key, command)| buffers.push(key, command));
                })
            };
            for task in Vec::from_iter((0..TASKS).map(push)) {
                task.await;
            }
            let pushed = Instant::now();
            buffers.merge_into(&mut merged);
            log.end_frame(start, pushed);
        }
        log.finish(&merged)
    })
}

fn with_locked_vec(log: Log) -> [f64; 2] {
    let keys = log.keys;
    with_rayon_sort(log, |merged| {
        let merged = Mutex::new(merged);
        (0..TASKS).into_par_iter().for_each(|task| {
            commands_of(keys, task).for_each(|each| merged.lock().expect("no panic").push(each));
        });
    })
}

fn with_task_vecs(log: Log) -> [f64; 2] {
    let (keys, mut lists) = (log.keys, vec![Merged::new(); TASKS]);
    with_rayon_sort(log, |merged| {
        lists
            .par_iter_mut()
            .enumerate()
            .for_each(|(task, list)| list.extend(commands_of(keys, task)));
        lists.iter_mut().for_each(|list| merged.append(list));
    })
}

fn with_rayon_sort(mut log: Log, mut push: impl FnMut(&mut Merged) + Send) -> [f64; 2] {
    let mut merged = Merged::new();
    Rayon::repeat(Pace::Hot, log.frames, || {
        let start = Instant::now();
        merged.clear();
        push(&mut merged);
        let pushed = Instant::now();
        merged.par_sort_by_key(|(key, _)| *key);
        log.end_frame(start, pushed);
    });
    log.finish(&merged)
}
