//! What a shutdown was handed either runs, or is named in its report.

use std::thread;

use framebeat::prelude::*;
use framebeat_tests::*;

use crate::cleanup::on_drop;

fn unrun(report: &ShutdownReport) -> Vec<(&str, usize)> {
    report.unrun.iter().map(|unrun| (unrun.task.as_str(), unrun.count)).collect()
}

fn assert_clean(report: &ShutdownReport) {
    let is_clean = report.unrun.is_empty() && report.endless.is_empty();
    assert!(is_clean && report.stuck.is_empty() && report.panics.is_empty(), "{report:?}");
}

/// Hands over a blocking closure, a call to `module` and a call to the world, which each count.
fn hand_over(handle: &Handle, modules: &[Module<()>], ran: &Counter) {
    let own = ran.clone();
    handle.spawn_blocking(move || own.bump());
    for module in modules {
        let own = ran.clone();
        module.call(move |()| own.bump());
    }
}

fn modules(exec: &Executor) -> [Module<()>; 2] {
    [exec.handle().module("audio", || ()).unwrap(), exec.world().remote().priority(Priority::Idle)]
}

#[test]
fn closures_and_calls_that_were_handed_over_run_within_the_grace() {
    at_each_worker_count(|workers| {
        let builders = [Executor::builder().workers(workers), Executor::builder().deterministic(1)];
        for builder in builders {
            let mut exec = builder.max_blocking_threads(1).build().unwrap();
            let (modules, ran) = (modules(&exec), Counter::new());
            (0..100).for_each(|_| hand_over(&exec.handle(), &modules, &ran));
            assert_clean(&exec.shutdown(&mut (), LONG));
            assert_eq!(ran.get(), 300);
        }
    });
}

#[test]
fn closures_and_calls_that_destructors_start_run_within_the_grace() {
    for_send_and_local(|rig| {
        let (level, modules, ran) = (rig.new_group(), modules(rig), Counter::new());
        let guard = || {
            let (handle, modules, ran) = (rig.handle(), modules.clone(), ran.clone());
            on_drop(move || hand_over(&handle, &modules, &ran))
        };
        rig.spawn(hold(guard()));
        rig.spawn_in(&level, hold(guard()));
        let state = guard();
        rig.handle().module("mixer", || state).unwrap();
        // This one's calls follow a closure, which follows a destructor.
        let later = guard();
        rig.spawn(hold(on_drop(|| drop(spawn_blocking(|| drop(later))))));
        rig.step();
        assert_clean(&rig.shutdown(&mut (), LONG));
        assert_eq!(ran.get(), 12);
    });
}

#[test]
fn a_call_of_a_group_runs_unless_the_program_has_cancelled_that() {
    on_each_executor(|exec| {
        let (audio, ran) = (exec.handle().module("audio", || ()).unwrap(), Log::new());
        let (block, key) = roadblock();
        audio.call(|()| block.block());
        let groups = [exec.new_group(), exec.new_group()];
        for (number, group) in groups.iter().enumerate() {
            let (audio, ran) = (audio.clone(), ran.clone());
            let caller = group.spawn(async move { drop(audio.call(move |()| ran.push(number))) });
            exec.finish(caller).unwrap();
        }
        groups[0].cancel();
        exec.spawn(hold(key));
        exec.step();
        assert_clean(&exec.shutdown(&mut (), LONG));
        assert_eq!(ran.events(), [1]);
    });
}

#[test]
fn a_shutdown_runs_no_closure_of_a_group_that_the_program_has_cancelled() {
    on_each_executor(|exec| {
        let (groups, ran) = ([exec.new_group(), exec.new_group()], Log::new());
        groups[0].cancel();
        for (number, group) in groups.iter().enumerate() {
            let (group, ran) = (group.handle(), ran.clone());
            exec.spawn(hold(on_drop(move || {
                group.new_task().spawn_blocking(move || ran.push(number));
            })));
        }
        exec.step();
        assert_clean(&exec.shutdown(&mut (), LONG));
        assert_eq!(ran.events(), [1]);
    });
}

#[test]
fn the_report_counts_and_names_what_was_dropped_before_it_began() {
    on_each_executor(|exec| {
        let _entered = exec.handle().enter();
        let (ordered, limited, paused) =
            (OrderedQueue::new(), UnorderedQueue::with_limit(1), Group::new());
        ordered.spawn(std::future::pending::<()>());
        limited.spawn(std::future::pending::<()>());
        exec.step();
        let line = line!();
        (0..2).for_each(|_| drop(ordered.spawn(async {})));
        (0..3).for_each(|_| drop(limited.spawn(async {})));
        let never = time::now() + HOUR;
        new_task().name("later").start_at(never).spawn_blocking(|| ());
        new_task().name("aborted").start_at(never).spawn(async {}).abort();
        spawn(hold(on_drop(|| drop(new_task().name("too late").spawn(async {})))));
        paused.pause();
        paused.new_task().name("cancelled").spawn(async {});
        exec.step();
        drop(paused);

        let report = exec.shutdown(&mut (), LONG);
        let [later, too_late, ordered, limited] = unrun(&report)[..] else { panic!("{report:?}") };
        assert_eq!([later, too_late], [("later", 1), ("too late", 1)]);
        for (offset, (site, count)) in [(1, ordered), (2, limited)] {
            assert!(site.contains(&format!("last_calls.rs:{}:", line + offset)), "{site}");
            assert_eq!(count, 1 + offset as usize);
        }
    });
}

#[test]
fn calls_that_the_grace_has_no_time_for_are_reported() {
    at_each_worker_count(|workers| {
        let mut exec =
            Executor::builder().workers(workers).max_blocking_threads(1).build().unwrap();
        let audio = exec.handle().module("audio", || ()).unwrap();
        let [(first, first_key), (second, second_key)] = [roadblock(), roadblock()];
        exec.new_task().name("hung").spawn_blocking(|| first.block());
        audio.call(|()| second.block());
        first_key.await_arrival();
        second_key.await_arrival();
        exec.new_task().name("save").spawn_blocking(|| ());
        (0..4).for_each(|_| drop(audio.call(|()| ())));

        let report = exec.shutdown(&mut (), ms(20));
        let [save, (call, 4)] = unrun(&report)[..] else { panic!("{report:?}") };
        assert!(save == ("save", 1) && call.ends_with(" on module audio"), "{report:?}");
        assert_eq!(report.stuck.len(), 2);
    });
}

#[test]
fn module_tasks_that_a_hung_call_has_kept_from_starting_are_reported() {
    on_each_executor(|exec| {
        let (audio, (block, key)) = (exec.handle().module("audio", || ()).unwrap(), roadblock());
        audio.spawn(|_| hold("it has begun, so it is only cancelled"));
        audio.call(|()| block.block());
        key.await_arrival();
        (0..3).for_each(|_| drop(audio.spawn(|_| async {})));
        audio.spawn(|_| async {}).abort();

        let report = exec.shutdown(&mut (), ms(20));
        let [(task, 3)] = unrun(&report)[..] else { panic!("{report:?}") };
        assert!(task.ends_with(" on module audio"), "{report:?}");
    });
}

#[test]
fn a_thread_that_gets_on_with_its_destructors_is_never_left_behind() {
    on_each_executor(|exec| {
        let (module, dropped) = (exec.handle().module("slow", || ()).unwrap(), Counter::new());
        // Together they outlast every allowance that a single destructor gets.
        for _ in 0..1500 {
            let dropped = dropped.clone();
            let guard = on_drop(move || {
                thread::sleep(ms(1));
                dropped.bump();
            });
            module.spawn(|_| hold(guard));
        }
        exec.block_on(module.call(|()| ())).unwrap();
        assert_clean(&exec.shutdown(&mut (), Duration::ZERO));
        assert_eq!(dropped.get(), 1500);
    });
}

/// When it is dropped it spawns `fan_out` tasks like its own, for `generations` in all.
struct Hydra {
    handle: Handle,
    fan_out: usize,
    generations: usize,
    dropped: Counter,
}

impl Drop for Hydra {
    fn drop(&mut self) {
        self.dropped.bump();
        for _ in (0..self.fan_out).filter(|_| self.generations > 1) {
            let (handle, dropped) = (self.handle.clone(), self.dropped.clone());
            let head = Self { handle, dropped, generations: self.generations - 1, ..*self };
            self.handle.new_task().name("hydra").spawn(hold(head));
        }
    }
}

#[test]
fn endless_respawning_ends_and_is_reported() {
    at_each_worker_count(|workers| {
        for fan_out in [1, 2] {
            let (mut exec, dropped) = (executor(workers), Counter::new());
            exec.spawn(hold(Hydra {
                handle: exec.handle(),
                fan_out,
                generations: usize::MAX,
                dropped,
            }));
            exec.step();
            assert_eq!(exec.shutdown(&mut (), LONG).endless, ["hydra"]);
        }
    });
}

#[test]
fn a_long_chain_of_respawns_that_ends_is_dropped_whole() {
    on_each_executor(|exec| {
        let dropped = Counter::new();
        let (handle, own) = (exec.handle(), dropped.clone());
        exec.spawn(hold(Hydra { handle, fan_out: 1, generations: 20_000, dropped: own }));
        exec.step();
        let report = exec.shutdown(&mut (), LONG);
        assert_eq!((dropped.get(), unrun(&report)), (20_000, vec![("hydra", 19_999)]));
        assert!(report.endless.is_empty());
    });
}

#[test]
fn calls_that_go_on_making_calls_end_with_the_grace() {
    fn call_again(module: Module<()>) {
        module.clone().call(|()| call_again(module));
    }

    on_each_executor(|exec| {
        modules(exec).into_iter().for_each(call_again);
        let report = exec.shutdown(&mut (), ms(20));
        assert_eq!(report.unrun.iter().map(|unrun| unrun.count).sum::<usize>(), 2, "{report:?}");
    });
}
