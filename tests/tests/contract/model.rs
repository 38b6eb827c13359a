//! Random operations, applied to an executor and to a model of the contract. After every tick each
//! task must have resumed exactly as often in both.

use fastrand::Rng;
use framebeat::prelude::*;
use framebeat_tests::*;

const SEEDS: u64 = 40;
const OPERATIONS: usize = 250;
const MAX_DELTA: Duration = ms(250);
/// With whole milliseconds, halving this often still gives whole nanoseconds.
const MAX_DEPTH: usize = 6;

struct ModelGroup {
    /// `None` once dropped.
    owner: Option<Group>,
    /// This group and those above it.
    lineage: Vec<usize>,
    scale: f64,
    paused: bool,
    cancelled: bool,
}

/// A task that makes each of its waits in turn, and counts them.
struct ModelTask {
    handle: JoinHandle<()>,
    resumes: Counter,
    drops: Drops,
    lineage: Vec<usize>,
    while_paused: bool,
    /// What is left of each wait, the current one last.
    waits: Vec<Duration>,
    expected_resumes: usize,
    cancelled: bool,
}

struct Model {
    exec: Executor<()>,
    rng: Rng,
    paused: bool,
    groups: Vec<ModelGroup>,
    tasks: Vec<ModelTask>,
}

impl Model {
    fn is_paused(&self, task: &ModelTask) -> bool {
        !task.while_paused && (self.paused || task.lineage.iter().any(|&g| self.groups[g].paused))
    }

    fn game_time(&self, task: &ModelTask, dt: Duration) -> Duration {
        let scales = task.lineage.iter().map(|&group| self.groups[group].scale);
        let scale = if task.while_paused { 1.0 } else { scales.product() };
        Duration::from_nanos((dt.min(MAX_DELTA).as_nanos() as f64 * scale) as u64)
    }

    fn some_live_group(&mut self) -> Option<usize> {
        let live = (0..self.groups.len()).filter(|&group| !self.groups[group].cancelled);
        self.rng.choice(live.collect::<Vec<_>>())
    }

    /// A live group or none, and its lineage.
    fn some_place(&mut self) -> (Option<GroupHandle>, Vec<usize>) {
        let group = self.some_live_group().filter(|_| self.rng.u8(..4) > 0);
        let Some(group) = group.map(|group| &self.groups[group]) else { return (None, Vec::new()) };
        (group.owner.as_ref().map(Group::handle), group.lineage.clone())
    }

    fn add_group(&mut self) {
        let (parent, mut lineage) = self.some_place();
        if lineage.len() < MAX_DEPTH {
            let owner = Some(parent.map_or_else(|| self.exec.new_group(), |parent| parent.child()));
            lineage.push(self.groups.len());
            self.groups.push(ModelGroup {
                owner,
                lineage,
                scale: 1.0,
                paused: false,
                cancelled: false,
            });
        }
    }

    fn spawn(&mut self) {
        let (group, lineage) = self.some_place();
        let while_paused = self.rng.u8(..5) == 0;
        let waits: Vec<_> = (0..self.rng.u8(1..12)).map(|_| ms(self.rng.u64(..40))).collect();

        let (resumes, drops) = (Counter::new(), Drops::new());
        let (script, counted, probe) = (waits.clone(), resumes.clone(), drops.probe());
        let future = async move {
            let _probe = probe;
            for span in script.into_iter().rev() {
                wait(span).await;
                counted.bump();
            }
        };
        let mut task = self.exec.new_task().priority(crate::rings::RINGS[self.rng.usize(..3)]);
        if let Some(group) = &group {
            task = task.group(group);
        }
        if while_paused {
            task = task.while_paused();
        }
        let handle = if self.rng.bool() { task.spawn(future) } else { task.spawn_local(future) };
        self.tasks.push(ModelTask {
            handle,
            resumes,
            drops,
            lineage,
            while_paused,
            waits,
            expected_resumes: 0,
            cancelled: false,
        });
    }

    fn change_group(&mut self) {
        let Some(index) = self.some_live_group() else { return };
        let group = &mut self.groups[index];
        let handle = group.owner.as_ref().unwrap().handle();
        match self.rng.u8(..16) {
            0..4 => {
                group.paused = true;
                handle.pause();
            }
            4..9 => {
                group.paused = false;
                handle.resume();
            }
            9..14 => {
                group.scale = [0.0, 0.5, 0.5, 1.0, 2.0, 3.0][self.rng.usize(..6)];
                handle.set_time_scale(group.scale);
            }
            choice => {
                if choice == 14 {
                    handle.cancel()
                } else {
                    group.owner = None
                }
                for group in &mut self.groups {
                    group.cancelled |= group.lineage.contains(&index);
                }
                for task in &mut self.tasks {
                    task.cancelled |= task.lineage.contains(&index) && !task.waits.is_empty();
                }
            }
        }
    }

    fn abort(&mut self) {
        if let Some(task) = self.rng.choice(&mut self.tasks) {
            task.handle.abort();
            task.cancelled |= !task.waits.is_empty();
        }
    }

    fn switch_pause(&mut self) {
        self.paused = self.rng.u8(..3) == 0;
        if self.paused { self.exec.handle().pause() } else { self.exec.handle().resume() }
    }

    fn tick(&mut self) {
        let dt = if self.rng.u8(..30) == 0 { HOUR } else { ms(self.rng.u64(..25)) };
        let mut tasks = std::mem::take(&mut self.tasks);
        for task in &mut tasks {
            if task.cancelled || task.waits.is_empty() || self.is_paused(task) {
                continue;
            }
            let passed = self.game_time(task, dt);
            let left = task.waits.pop().unwrap();
            if left > passed {
                task.waits.push(left - passed);
            } else {
                task.expected_resumes += 1;
            }
        }
        self.tasks = tasks;

        assert!(self.exec.tick(&mut (), dt).panics.is_empty());
        for (id, task) in self.tasks.iter().enumerate() {
            assert_eq!(task.resumes.get(), task.expected_resumes, "resumes of task {id}");
            if !task.cancelled {
                assert_eq!(task.handle.is_finished(), task.waits.is_empty(), "end of task {id}");
            }
        }
    }

    fn operate(&mut self) {
        match self.rng.u8(..20) {
            0..5 => self.spawn(),
            5..7 => self.add_group(),
            7..11 => self.change_group(),
            11 => self.abort(),
            12 => self.switch_pause(),
            13 => self.exec.handle().set_active_workers(self.rng.usize(..9)),
            _ => self.tick(),
        }
    }

    fn finish(mut self) {
        let cancelled = || self.tasks.iter().filter(|task| task.cancelled);
        eventually(|| {
            self.exec.pump(&mut ());
            cancelled().all(|task| task.handle.is_finished())
        });
        self.exec.shutdown(&mut (), LONG);
        for task in self.tasks {
            assert_eq!((task.resumes.get(), task.drops.count()), (task.expected_resumes, 1));
            assert_eq!(outcome(task.handle).is_ok(), task.waits.is_empty());
        }
    }
}

#[test]
fn random_operations_agree_with_the_model() {
    at_each_worker_count(|workers| {
        for seed in 0..SEEDS {
            let (mut exec, rng) = (executor(workers), Rng::with_seed(seed));
            exec.step();
            let mut model = Model { exec, rng, paused: false, groups: vec![], tasks: vec![] };
            for operation in 0..OPERATIONS {
                in_case(format_args!("seed {seed}, operation {operation}"), || model.operate());
            }
            in_case(format_args!("the end of seed {seed}"), || model.finish());
        }
    });
}
