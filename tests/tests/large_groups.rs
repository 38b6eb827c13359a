//! Cancelling, pausing and scaling a level of up to 100,000 tasks.
//!
//! Such a call may leave work for later, but its effect on every task begins at once.

use std::future::pending;
use std::sync::Arc;
use std::thread;

use framebeat::prelude::*;
use framebeat_tests::*;
use futures::FutureExt;

const HUGE: usize = 100_000;
const LARGE: usize = 20_000;
/// A cancel of up to this many tasks puts no destructor off.
const SMALL: usize = 256;

#[derive(Clone, Copy, Debug)]
enum Shape {
    OneGroup,
    GroupEach,
}

#[track_caller]
fn in_each_shape(body: impl Fn(&mut Executor, Shape) + Send + Sync + 'static) {
    at_each_worker_count(move |workers| {
        for shape in [Shape::OneGroup, Shape::GroupEach] {
            in_case(shape, || body(&mut executor(workers), shape));
        }
    });
}

struct Level {
    group: Group,
    entities: Vec<Group>,
    tasks: usize,
    alarm: Signal<()>,
    polls: Counter,
    drops: Counter,
}

/// Counts a task's drop, unless a local task is dropped on another thread.
struct CountOnDrop(Counter, Option<thread::ThreadId>);

impl Drop for CountOnDrop {
    fn drop(&mut self) {
        if self.1.is_none_or(|own| own == thread::current().id()) {
            self.0.bump();
        }
    }
}

impl Level {
    /// `make` is given each task's index. One task in five is local.
    fn load<F: Future<Output = ()> + Send + 'static>(
        exec: &Executor,
        shape: Shape,
        tasks: usize,
        make: impl Fn(usize) -> F,
    ) -> Self {
        let (group, mut entities) = (exec.new_group(), Vec::new());
        let (polls, drops) = (Counter::new(), Counter::new());
        for index in 0..tasks {
            entities.extend(matches!(shape, Shape::GroupEach).then(|| group.child()));
            let (owner, is_local) = (entities.last().unwrap_or(&group), index % 5 == 0);
            let guard = CountOnDrop(drops.clone(), is_local.then(|| thread::current().id()));
            let life = count_polls(polls.clone(), make(index));
            let life = async move {
                let _guard = guard;
                life.await;
            };
            if is_local {
                owner.spawn_local(life)
            } else {
                owner.spawn(life)
            };
        }
        Self { group, entities, tasks, alarm: Signal::new(), polls, drops }
    }

    /// Its tasks wait for frames, timers and its alarm, and have had one frame.
    fn busy(exec: &mut Executor, shape: Shape, tasks: usize) -> Self {
        let alarm = Signal::new();
        let level = Self::load(exec, shape, tasks, |index| {
            let alarm = (index % 64 == 3).then(|| alarm.next());
            async move {
                match (index % 4, alarm) {
                    (0 | 1, _) => count_frames(Counter::new()).await,
                    (2, _) => wait(3 * DT).await,
                    (_, Some(alarm)) => _ = alarm.await,
                    _ => {}
                }
                pending().await
            }
        });
        exec.step();
        Self { alarm, ..level }
    }

    /// No phase waits for the destructors, so it ticks until they have run. Returns how often.
    #[track_caller]
    fn assert_unloads(&self, exec: &mut Executor) -> usize {
        let mut frames = 0;
        eventually(|| {
            exec.step();
            frames += 1;
            self.drops.get() >= self.tasks && self.group.join().now_or_never().is_some()
        });
        assert_eq!(self.drops.get(), self.tasks);
        frames
    }
}

#[test]
fn no_task_is_polled_after_the_host_cancels_and_all_are_dropped() {
    in_each_shape(|exec, shape| {
        let frames = Counter::new();
        exec.spawn(count_frames(frames.clone()));
        let level = Level::busy(exec, shape, HUGE);
        let polls = level.polls.get();
        level.group.cancel();
        assert!(level.entities.iter().all(|entity| entity.is_cancelled()));

        level.alarm.emit(());
        let last_group = level.entities.last().unwrap_or(&level.group);
        let latecomer = last_group.spawn(count_polls(level.polls.clone(), async {}));
        let ticks = level.assert_unloads(exec);
        assert_eq!(level.polls.get(), polls);
        assert!(outcome(latecomer).unwrap_err().is_cancelled());
        assert_eq!(frames.get(), 1 + ticks, "a bystander has missed frames");
    });
}

#[test]
fn no_poll_begins_after_a_step_cancels() {
    in_each_shape(|exec, shape| {
        let level = Level::busy(exec, shape, LARGE);
        let (group, polls) = (level.group.handle(), level.polls.clone());
        let canceller = exec.new_task().priority(Priority::High).spawn(async move {
            next_frame().await;
            group.cancel();
            polls.get()
        });
        level.assert_unloads(exec);
        // Each other thread may have been in a poll.
        let later_polls = level.polls.get() - outcome(canceller).unwrap();
        assert!(later_polls <= exec.handle().workers(), "{later_polls} polls came later");
    });
}

#[test]
fn a_join_ends_after_the_last_destructor_and_needs_no_frame() {
    in_each_shape(|exec, shape| {
        let level = Level::busy(exec, shape, LARGE);
        let (polls, emptied) = (level.polls.get(), level.group.join());
        level.group.pause();
        drop(level.group);
        exec.block_on(emptied);
        assert_eq!((level.drops.get(), level.polls.get()), (LARGE, polls));
    });
}

#[test]
fn a_shutdown_runs_the_destructors_that_a_cancel_has_left() {
    in_each_shape(|exec, shape| {
        let level = Level::busy(exec, shape, HUGE);
        let polls = level.polls.get();
        drop((level.group, level.entities));
        assert_eq!(exec.shutdown(&mut (), LONG).stuck, [""; 0]);
        assert_eq!((level.drops.get(), level.polls.get()), (HUGE, polls));
    });
}

/// Checks that a host's cancel is carried out before the next frame's first phase, and a step's
/// before the next phase.
fn assert_small_cancels_are_prompt(exec: &mut Executor, levels: [Level; 2]) {
    let [by_host, by_step] = levels;
    let tasks = by_host.tasks;
    let observer = exec.spawn_local(async move {
        next_phase(Phase::Input).await;
        let after_host = by_host.drops.get();
        next_phase(Phase::Update).await;
        drop(by_step.group);
        next_phase(Phase::Late).await;
        [after_host, by_step.drops.get()]
    });
    drop(by_host.group);
    exec.step();
    assert_eq!(outcome(observer).unwrap(), [tasks; 2]);
}

#[test]
fn a_small_cancel_drops_its_tasks_before_the_next_phase() {
    in_each_shape(|exec, shape| {
        for (tasks, is_paused) in [(1, false), (SMALL, false), (SMALL, true)] {
            in_case((tasks, is_paused), || {
                let levels = [(); 2].map(|()| Level::load(exec, shape, tasks, wait_long));
                exec.step();
                levels.iter().filter(|_| is_paused).for_each(|level| level.group.pause());
                assert_small_cancels_are_prompt(exec, levels);
            });
        }
    });
}

async fn wait_long(index: usize) {
    match index % 3 {
        0 => count_frames(Counter::new()).await,
        1 => wait(HOUR).await,
        _ => pending().await,
    }
}

#[test]
fn a_small_cancel_does_not_wait_behind_a_large_one() {
    in_each_shape(|exec, shape| {
        let large = Level::load(exec, shape, LARGE, wait_long);
        let levels = [(); 2].map(|()| Level::load(exec, shape, SMALL, wait_long));
        exec.step();
        large.group.cancel();
        assert_small_cancels_are_prompt(exec, levels);
    });
}

/// The call that the host makes before each frame.
const CALLS: [fn(&GroupHandle); 9] = [
    |_| (),
    |level| level.set_time_scale(0.5),
    |level| level.set_time_scale(0.2),
    GroupHandle::pause,
    |level| level.set_time_scale(2.0),
    GroupHandle::resume,
    |level| level.set_time_scale(0.0),
    |level| {
        level.pause();
        level.resume();
        level.set_time_scale(1.0);
    },
    |_| (),
];
/// The frames in which the level then steps, each with its `dt` in milliseconds.
const STEPS: [(u64, u64); 7] = [(1, 10), (2, 5), (3, 2), (6, 20), (7, 0), (8, 10), (9, 10)];

/// Panics unless it sees [`STEPS`], on a clock that is `scale` times as fast as the level's.
async fn follow_the_level(index: usize, scale: u32) {
    match index % 8 {
        0 => assert_eq!(frame_of(wait(ms(18) * scale)).await, 6),
        1 => assert_eq!(frame_of(wait(ms(38) * scale)).await, 8),
        2 => assert_eq!(frame_of(wait_frames(5)).await, 7),
        3..6 => assert_eq!(frame_of(wait(ms(17) * scale)).await, 3),
        _ => {
            let mut elapsed = Duration::ZERO;
            for (index, dt) in STEPS {
                let (frame, dt) = (next_frame().await, ms(dt) * scale);
                elapsed += dt;
                assert_eq!((frame.index(), frame.dt(), frame.elapsed()), (index, dt, elapsed));
            }
        }
    }
}

#[test]
fn pauses_and_scales_reach_every_task_in_the_next_frame() {
    in_each_shape(|exec, shape| {
        let is_fast = |index| matches!(shape, Shape::GroupEach) && index % 7 == 0;
        let level = Level::load(exec, shape, LARGE, |index| {
            follow_the_level(index, if is_fast(index) { 3 } else { 1 })
        });
        level.entities.iter().step_by(7).for_each(|entity| entity.set_time_scale(3.0));
        for (frame, call) in (1..).zip(CALLS) {
            let (polls, is_paused) = (level.polls.get(), STEPS.iter().all(|step| step.0 != frame));
            call(&level.group);
            assert!(level.entities.iter().all(|entity| entity.is_paused() == is_paused));
            assert_eq!(exec.step().panics.first(), None, "in frame {frame}");
            assert_eq!(level.polls.get() == polls, is_paused, "in frame {frame}");
        }
        assert_eq!(level.drops.get(), LARGE);
    });
}

#[test]
fn a_pause_keeps_wakes_and_a_resume_leaves_inner_pauses() {
    in_each_shape(|exec, shape| {
        let gate = Arc::new(sync::Semaphore::new(0));
        let level = Level::load(exec, shape, LARGE, |_| {
            let permit = gate.clone().acquire_owned();
            async { permit.await.forget() }
        });
        exec.step();
        let polls = level.polls.get();
        level.group.pause();
        gate.add_permits(level.tasks);
        level.entities.iter().step_by(2).for_each(|entity| entity.pause());
        exec.steps(2);
        assert_eq!(level.polls.get(), polls);

        level.group.resume();
        let running = level.tasks - level.entities.len() / 2;
        exec.step_until(|| level.drops.get() >= running);
        exec.steps(2);
        assert_eq!(level.drops.get(), running);
        level.entities.iter().for_each(|entity| entity.resume());
        exec.step_until(|| level.drops.get() == level.tasks);
    });
}
