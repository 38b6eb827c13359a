//! Work that destructors start, calls that outlive their caller, and replacing a group's tasks.

use framebeat::TaskBuilder;
use framebeat::prelude::*;
use framebeat_tests::*;

/// Runs a closure when it is dropped.
pub struct OnDrop<F: FnOnce()>(Option<F>);

pub fn on_drop<F: FnOnce()>(action: F) -> OnDrop<F> {
    OnDrop(Some(action))
}

impl<F: FnOnce()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        self.0.take().unwrap()();
    }
}

/// Starts one piece of work of each kind, each of which logs the group that it is in.
fn start_each_kind(module: Module<()>, log: Log<Option<GroupHandle>>) {
    let note = move || log.push(Group::current());
    let [a, b, c, d, e] = [(); 5].map(|()| note.clone());
    spawn(async move { a() });
    spawn_blocking(b);
    module.call(move |()| c());
    module.spawn(move |_| async move { d() });
    OrderedQueue::new().spawn(async move { e() });
    UnorderedQueue::with_limit(1).spawn(async move { note() });
}

const KINDS: usize = 6;
const RINGS: [Priority; 5] =
    [Priority::Critical, Priority::High, Priority::Normal, Priority::Low, Priority::Idle];

#[test]
fn what_a_destructor_starts_runs_in_the_nearest_group_that_lives() {
    for_send_and_local(|rig| {
        let module = rig.handle().module("audio", || ()).unwrap();
        for (cancelled, has_started) in [(2, true), (1, true), (0, true), (1, false)] {
            let mut groups = vec![rig.new_group()];
            (0..2).for_each(|parent| groups.push(groups[parent].child()));
            if !has_started {
                groups[2].pause();
            }
            let (log, module) = (Log::new(), module.clone());
            let own = log.clone();
            rig.spawn_in(&groups[2], hold(on_drop(move || start_each_kind(module, own))));
            rig.step();

            groups[cancelled].cancel();
            rig.step_until(|| log.events().len() == KINDS);
            let living = cancelled.checked_sub(1).map(|living| groups[living].handle());
            assert_eq!(log.events(), vec![living; KINDS]);
        }
    });
}

#[test]
fn the_destructors_of_a_crowd_start_their_work_too() {
    for_send_and_local(|rig| {
        let (level, ran) = (rig.new_group(), Counter::new());
        for _ in 0..5000 {
            let ran = ran.clone();
            rig.spawn_in(&level, hold(on_drop(move || drop(spawn(async move { ran.bump() })))));
        }
        rig.step();
        drop(level);
        rig.step_until(|| ran.get() == 5000);
    });
}

#[test]
fn a_group_that_a_destructor_makes_is_not_born_cancelled() {
    for_send_and_local(|rig| {
        let (level, log) = (rig.new_group(), Log::new());
        let (enemy, own) = (level.child(), log.clone());
        let look = move || {
            let debris = Group::new();
            own.push((debris.is_cancelled(), debris.parent()));
        };
        let task = rig.spawn_in(&enemy, hold(on_drop(look)));
        drop(enemy);
        rig.finish(task).unwrap_err();
        assert_eq!(log.events(), [(false, Some(level.handle()))]);
    });
}

#[test]
fn what_a_poll_spawns_after_cancelling_its_own_group_is_cancelled() {
    for_send_and_local(|rig| {
        let group = rig.new_group();
        let own = group.handle();
        let parent = rig.spawn_in(&group, async move {
            own.cancel();
            [spawn(async {})]
        });
        let [child] = rig.finish(parent).unwrap();
        assert!(rig.finish(child).unwrap_err().is_cancelled());
    });
}

#[test]
fn a_call_without_a_group_outlives_its_caller_and_a_plain_one_does_not() {
    on_each_executor(|exec| {
        let audio = exec.handle().module("audio", Vec::new).unwrap();
        let (block, key) = roadblock();
        audio.call(|_| block.block());
        key.await_arrival();
        let dying = (0..100).map(|number| {
            let (enemy, audio) = (exec.new_group(), audio.clone());
            enemy.handle().spawn(async move {
                audio.call(|played| played.push(-1));
                audio.without_group().call(move |played| played.push(number));
                drop(enemy);
            })
        });
        Vec::from_iter(dying).into_iter().for_each(|task| exec.finish(task).unwrap());
        drop(key);
        let mut played = exec.block_on(audio.call(std::mem::take)).unwrap();
        played.sort_unstable();
        assert_eq!(played, Vec::from_iter(0..100));
    });
}

/// A behaviour whose guard logs its own drop, and has a module log the undoing of its buff.
fn buffed(log: &Log<&'static str>, module: &Module<()>) -> impl Future<Output = ()> + Send + use<> {
    let (log, module) = (log.clone(), module.clone());
    hold(on_drop(move || {
        log.push("dropped");
        module.call(move |()| log.push("undone"));
    }))
}

fn start_logging(rig: &Rig, task: TaskBuilder, log: &Log<&'static str>) -> JoinHandle<()> {
    let log = log.clone();
    rig.spawn_with(|_| task, async move { log.push("started") })
}

#[test]
fn a_replacement_starts_after_the_cleanup_at_any_priority() {
    for_send_and_local(|rig| {
        let dedicated = rig.handle().module("stats", || ()).unwrap();
        let (mut behaviour, log) = (rig.new_group(), Log::new());
        for module in [dedicated, rig.world().remote()] {
            for (old, new) in RINGS.into_iter().flat_map(|old| RINGS.map(|new| (old, new))) {
                rig.spawn_with(|task| task.group(&behaviour).priority(old), buffed(&log, &module));
                behaviour.new_task().priority(old).spawn(buffed(&log, &module));
                rig.step();
                let task = start_logging(rig, behaviour.replace().priority(new), &log);
                rig.finish(task).unwrap();
                let mut events = log.take();
                assert_eq!(events.pop(), Some("started"), "from {old:?} to {new:?}");
                events.sort_unstable();
                assert_eq!(events, ["dropped", "dropped", "undone", "undone"]);
            }
        }
    });
}

#[test]
fn a_replacement_waits_for_the_cleanup_of_the_one_before_last() {
    for_send_and_local(|rig| {
        let (module, log) = (rig.handle().module("stats", || ()).unwrap(), Log::new());
        let (mut behaviour, (block, key)) = (rig.new_group(), roadblock());
        module.call(|()| block.block());
        rig.spawn_in(&behaviour, buffed(&log, &module));
        let skipped = start_logging(rig, behaviour.replace(), &log);
        let last = start_logging(rig, behaviour.replace(), &log);
        assert!(rig.finish(skipped).unwrap_err().is_cancelled());
        rig.step_until(|| !log.events().is_empty());
        rig.steps(3);
        assert_eq!(log.events(), ["dropped"]);
        drop(key);
        rig.finish(last).unwrap();
        assert_eq!(log.events(), ["dropped", "undone", "started"]);
    });
}

#[test]
fn a_replacement_in_a_step_starts_in_that_phase() {
    for_send_and_local(|rig| {
        let (mut behaviour, log) = (rig.new_group(), Log::new());
        rig.spawn_in(&behaviour, buffed(&log, &rig.world().remote()));
        let own = log.clone();
        rig.spawn(async move {
            next_frame().await;
            behaviour.replace().spawn(async move { own.push("started") });
            hold(behaviour).await;
        });
        rig.step();
        assert_eq!(log.events(), ["dropped", "undone", "started"]);
    });
}

#[test]
fn a_replaced_group_keeps_its_place_and_pace_and_its_old_handles_stay_cancelled() {
    for_send_and_local(|rig| {
        let (level, log) = (rig.new_group(), Log::new());
        let mut behaviour = level.child();
        let (old, limb) = (behaviour.handle(), behaviour.child());
        behaviour.set_time_scale(0.5);
        behaviour.pause();
        rig.spawn_in(&limb, buffed(&log, &rig.world().remote()));
        let task = start_logging(rig, behaviour.replace(), &log);
        rig.step_until(|| log.events().len() == 2);
        rig.steps(3);
        assert!(old.is_cancelled() && limb.is_cancelled() && !task.is_finished());
        assert_eq!((behaviour.parent(), behaviour.time_scale()), (Some(level.handle()), 0.5));
        behaviour.resume();
        rig.finish(task).unwrap();
    });
}
