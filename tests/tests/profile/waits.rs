//! What a dump says that tasks wait for.

use std::future::pending;
use std::sync::Arc;

use framebeat::prelude::*;
use framebeat::profile::{TaskDump, WaitReason};
use framebeat::sync::{Mutex, RwLock, Semaphore};
use framebeat_tests::*;

#[derive(Clone)]
struct Lever;

/// The reasons of the task of that name, each with its line in this file.
#[track_caller]
fn waits_of(dump: &TaskDump, name: &str) -> Vec<(WaitReason, u32)> {
    let task = dump.tasks.iter().find(|task| task.name.as_deref() == Some(name)).unwrap();
    assert!(task.waits.iter().all(|wait| wait.site.file() == file!()), "{dump}");
    task.waits.iter().map(|wait| (wait.reason.clone(), wait.site.line())).collect()
}

/// Spawns a task that awaits `$wait`, and gives its name and this line.
macro_rules! awaiting {
    ($exec:expr, $name:literal, $wait:expr) => {{
        $exec.new_task().name($name).spawn_local(async move { _ = $wait.await });
        ($name, line!())
    }};
}

#[test]
fn each_kind_of_wait_is_told_with_its_line() {
    on_each_executor(|exec| {
        let _entered = exec.handle().enter();
        let (world, lever, queue) = (exec.world(), Signal::<Lever>::new(), OrderedQueue::new());
        let crypt = Group::new().named("crypt");
        let boss = crypt.new_task().name("boss").spawn(pending::<()>());
        let (item, item_line) = (queue.spawn(pending::<()>()), line!());
        let audio = exec.handle().module("audio", || ()).unwrap();
        let (gold, seats) = (Arc::new(Mutex::new(0)), Arc::new(Semaphore::new(0)));
        let map = Arc::new(RwLock::new(()));
        let taken = (gold.clone().lock_owned(), map.clone().write_owned());
        new_task().name("miser").spawn_local(async { hold((taken.0.await, taken.1.await)).await });
        exec.step();

        let (own, mut pulls, level) = (lever.clone(), lever.subscribe(), crypt.handle());
        let (mixing, left) = (audio.spawn(|_| pending::<()>()), HOUR - DT);
        let signal = || WaitReason::Signal(std::any::type_name::<Lever>());
        let some = |name: &str| Some(name.to_owned());
        let expected = [
            (awaiting!(exec, "wait", wait(HOUR)), WaitReason::GameTime(left)),
            (awaiting!(exec, "every", every(HOUR).tick()), WaitReason::GameTime(left)),
            (awaiting!(exec, "within", within(HOUR, pending::<()>())), WaitReason::GameTime(left)),
            (awaiting!(exec, "frames", wait_frames(10)), WaitReason::Frames(9)),
            (awaiting!(exec, "until", world.until(|()| false)), WaitReason::Condition),
            (awaiting!(exec, "next", own.next()), signal()),
            (awaiting!(exec, "recv", pulls.recv()), signal()),
            (awaiting!(exec, "mutex", gold.lock()), WaitReason::Lock(some("miser"))),
            (awaiting!(exec, "reader", map.read()), WaitReason::Lock(some("miser"))),
            (awaiting!(exec, "permit", seats.acquire()), WaitReason::Lock(None)),
            (awaiting!(exec, "join", boss), WaitReason::Task(some("boss"))),
            (awaiting!(exec, "group", level.join()), WaitReason::Group(some("crypt"))),
            (awaiting!(exec, "queue", queue.join()), WaitReason::Queue),
            (awaiting!(exec, "mix", mixing), WaitReason::Module("audio".into())),
        ];
        awaiting!(exec, "item", item);
        awaiting!(exec, "sleep", time::timeout(HOUR, pending::<()>()));
        exec.step();
        // The module's thread may have yet to find its task.
        eventually(|| exec.handle().dump_tasks().to_string().contains("a module, `audio`"));

        let dump = exec.handle().dump_tasks();
        for ((name, line), reason) in expected {
            let [(found, at)] = &waits_of(&dump, name)[..] else { panic!("{name}: {dump}") };
            assert_eq!((found, *at), (&reason, line), "{name}");
        }
        let [(WaitReason::Task(Some(site)), _)] = &waits_of(&dump, "item")[..] else { panic!() };
        assert!(site.starts_with(&format!("{}:{item_line}:", file!())), "{site}");
        let [(WaitReason::WallTime(left), _)] = waits_of(&dump, "sleep")[..] else { panic!() };
        assert!((HOUR / 2..=HOUR).contains(&left));
    });
}

#[test]
fn a_wait_is_listed_from_its_first_poll_until_it_ends_or_is_dropped() {
    let mut exec = Executor::builder().deterministic(1).build().unwrap();
    let (slow, lever) = (exec.new_group(), Signal::<Lever>::new());
    slow.set_time_scale(0.5);
    let own = lever.clone();
    slow.new_task().name("guard").spawn(async move {
        next_frame().await;
        race(wait(HOUR), own.next()).await;
        let _not_begun = wait(HOUR);
        pending::<()>().await;
    });
    (0..11).for_each(|_| _ = exec.tick(&mut (), ms(10)));
    let dump = exec.handle().dump_tasks();
    let waits = Vec::from_iter(dump.tasks[0].waits.iter().map(|w| (w.reason.clone(), w.waited)));
    let signal = WaitReason::Signal(std::any::type_name::<Lever>());
    assert_eq!(waits, [(WaitReason::GameTime(HOUR - ms(50)), ms(100)), (signal, ms(100))]);
    lever.emit(Lever);
    exec.step();
    assert_eq!(waits_of(&exec.handle().dump_tasks(), "guard"), []);
}

#[test]
fn like_groups_fold_into_one_row_and_the_odd_one_stands_alone() {
    let mut exec = Executor::builder().deterministic(1).build().unwrap();
    let (crypt, lever) = (exec.new_group().named("crypt\n"), Signal::<Lever>::new());
    let ghoul = |number: u64| {
        let (group, lever) = (crypt.child().named(format!("ghoul {number}")), lever.clone());
        group.spawn(async move {
            if number == 812 {
                lever.next().await;
            }
            wait(ms(1010 + number)).await;
        });
        group
    };
    let _ghouls = Vec::from_iter((0..2001).map(ghoul));
    exec.tick(&mut (), ms(10));
    exec.tick(&mut (), Duration::ZERO);

    let text = exec.handle().dump_tasks().to_string();
    let without_sites = |line: &str| {
        let words = line.split(' ').filter(|word| !word.starts_with(file!()));
        Vec::from_iter(words).join(" ")
    };
    let expected = [
        "2001 tasks",
        "  group `crypt\\n`",
        "    2000 × group `ghoul 0`, `ghoul 1`, `ghoul 2`, …",
        "      2000 × task at Normal: Waiting",
        "        awaits 1.0s to 3.0s more of game time at for 0.0ns",
        "    group `ghoul 812`",
        "      task at Normal: Waiting",
        "        awaits a signal of `profile::waits::Lever` at for 0.0ns",
    ];
    assert_eq!(Vec::from_iter(text.lines().map(without_sites)), expected);
}

#[test]
fn a_very_deep_tree_is_shown_without_recursion() {
    let exec = executor(0);
    let mut groups = vec![exec.new_group()];
    (0..20_000).for_each(|depth| groups.push(groups[depth].child()));
    groups[20_000].spawn(pending::<()>());
    assert_eq!(exec.handle().dump_tasks().to_string().lines().count(), 20_003);
}
