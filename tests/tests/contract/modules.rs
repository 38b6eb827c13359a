//! State bound to one thread.

use std::rc::Rc;
use std::sync::mpsc;
use std::thread;

use framebeat::prelude::*;
use framebeat_tests::*;
use futures::executor::block_on;
use futures::future::join_all;

/// Runs `body` with a module on a thread of its own, and then with one on the frame thread.
fn for_both_kinds_of_module(
    body: impl Fn(&mut Executor<()>, Module<Vec<u32>>) + Send + Sync + 'static,
) {
    at_each_worker_count(move |workers| {
        let mut exec = executor(workers);
        let dedicated = exec.handle().module("dedicated", Vec::new).unwrap();
        body(&mut exec, dedicated);
        let mut exec = executor(workers);
        let on_frame_thread = exec.main_module("main", Vec::new()).remote();
        body(&mut exec, on_frame_thread);
    });
}

#[test]
fn a_dedicated_module_makes_uses_and_drops_its_state_on_one_named_thread() {
    on_each_executor(|exec| {
        let (drops, made_on) = (Drops::new(), Log::new());
        let (probe, log) = (drops.probe(), made_on.clone());
        let make = move || {
            log.push(thread::current().id());
            Rc::new(probe)
        };
        let module = exec.handle().module("render", make).unwrap();
        let its_thread = block_on(module.call(|_| thread::current())).unwrap();
        assert!(its_thread.name().unwrap().contains("render"));
        assert_ne!(its_thread.id(), thread::current().id());
        exec.shutdown(&mut (), LONG);
        assert_eq!(made_on.events(), [its_thread.id()]);
        assert_eq!(drops.threads(), [its_thread.id()]);
    });
}

#[test]
fn any_number_of_main_modules_live_on_the_frame_thread_each_with_its_own_state() {
    on_each_executor(|exec| {
        let modules: Vec<_> = (0..100).map(|n| exec.main_module("window", Rc::new(n))).collect();
        for (n, module) in modules.into_iter().enumerate() {
            let remote = module.remote();
            let call =
                exec.spawn(async move { remote.call(|n| (**n, thread::current().id())).await });
            assert_eq!(exec.finish(call).unwrap().unwrap(), (n, thread::current().id()));
            assert_eq!(module.with(|n| **n), n);
        }
    });
}

#[test]
fn calls_from_one_caller_at_one_priority_run_in_order() {
    for_both_kinds_of_module(|exec, module| {
        let caller = |id: u32| {
            let module = module.clone();
            async move {
                for n in 0..300 {
                    module.call(move |calls| calls.push(1000 * id + n));
                    if n % 50 == 0 {
                        yield_now().await;
                    }
                    if n % 70 == 0 {
                        next_frame().await;
                    }
                }
                module.call(|_| ()).await.unwrap();
            }
        };
        for task in [exec.spawn(caller(0)), exec.spawn(caller(1)), exec.spawn_local(caller(2))] {
            exec.finish(task).unwrap();
        }
        let calls = exec.finish(module.call(std::mem::take)).unwrap();
        for id in 0..3 {
            let own = calls.iter().filter(|&call| call / 1000 == id);
            assert!(own.map(|call| call % 1000).eq(0..300), "caller {id}: {calls:?}");
        }
    });
}

#[test]
fn calls_keep_their_order_across_a_pause() {
    for_both_kinds_of_module(|exec, module| {
        let push = |n| module.call(move |calls| calls.push(n));
        exec.step();
        for round in 0..20 {
            exec.handle().pause();
            (0..5).for_each(|n| drop(push(10 * round + n)));
            exec.step();
            exec.handle().resume();
            (5..10).for_each(|n| drop(push(10 * round + n)));
        }
        let calls = exec.finish(module.call(std::mem::take)).unwrap();
        assert_eq!(calls, Vec::from_iter(0..200));
    });
}

#[test]
fn a_call_at_a_higher_priority_overtakes_those_that_wait() {
    on_each_executor(|exec| {
        let module = exec.handle().module("audio", Vec::new).unwrap();
        let (roadblock, key) = roadblock();
        module.call(|_| roadblock.block());
        key.await_arrival();
        let calls = [Priority::Low, Priority::Normal, Priority::Critical]
            .map(|ring| module.clone().priority(ring).call(move |order| order.push(ring)));
        drop(key);
        block_on(join_all(calls));
        let order = block_on(module.call(std::mem::take)).unwrap();
        assert_eq!(order, [Priority::Critical, Priority::Normal, Priority::Low]);
    });
}

#[test]
fn a_module_task_holds_what_is_not_send_across_frames_and_timers() {
    for_both_kinds_of_module(|exec, module| {
        let task = module.spawn(|state| async move {
            let (home, seven) = (thread::current().id(), Rc::new(7));
            next_frame().await;
            wait(DT).await;
            time::sleep(ms(1)).await;
            spawn(async {}).await.unwrap();
            let child = spawn_local(async move { state.with(|numbers| numbers.push(*seven)) });
            child.await.unwrap();
            state.until(|numbers| numbers.len() == 1).await;
            home == thread::current().id()
        });
        assert!(exec.finish(task).unwrap());
        assert_eq!(exec.finish(module.call(std::mem::take)).unwrap(), [7]);
    });
}

#[test]
fn a_phase_waits_for_its_calls_to_a_module_on_the_frame_thread() {
    for_send_and_local(|rig| {
        let window = rig.main_module("window", 0);
        let remote = window.remote();
        rig.spawn(async move {
            next_frame().await;
            remote.call(|title| *title = 7);
        });
        let at_late = rig.spawn_local(async move {
            next_phase(Phase::Late).await;
            window.with(|title| *title)
        });
        rig.step();
        assert_eq!(outcome(at_late).unwrap(), 7);
    });
}

#[test]
fn a_call_posted_as_the_module_goes_to_sleep_runs() {
    on_each_executor(|exec| {
        let module = exec.handle().module("drowsy", || ()).unwrap();
        let (answer, answers) = mpsc::channel();
        for number in 0..1000 {
            let answer = answer.clone();
            module.call(move |_| answer.send(number));
            assert_eq!(answers.recv(), Ok(number));
        }
    });
}

#[test]
fn a_panic_in_a_call_goes_to_its_caller_and_the_module_carries_on() {
    for_both_kinds_of_module(|exec, module| {
        let doomed = module.call(|numbers| {
            numbers.push(7);
            planned_panic()
        });
        assert!(exec.finish::<()>(doomed).unwrap_err().is_panic());
        assert_eq!(exec.finish(module.call(std::mem::take)).unwrap(), [7]);
    });
}

#[test]
fn the_module_carries_on_when_a_caller_is_cancelled_before_its_closure_runs() {
    on_each_executor(|exec| {
        let module = exec.handle().module("busy", || 7).unwrap();
        let (roadblock, key) = roadblock();
        module.call(|_| roadblock.block());
        key.await_arrival();
        let (group, drops) = (exec.new_group(), Drops::new());
        let (called, probe) = (module.clone(), drops.probe());
        let caller = group.spawn(async move { called.call(|_| probe).await });
        exec.step();
        drop(group);
        assert!(exec.finish(caller).unwrap_err().is_cancelled());
        drop(key);
        assert_eq!(block_on(module.call(|seven| *seven)).unwrap(), 7);
        eventually(|| drops.count() == 1);
    });
}

#[test]
fn try_module_passes_on_a_failed_start() {
    on_each_executor(|exec| {
        let handle = exec.handle();
        let no_device = || Err::<(), _>(std::io::Error::other("no audio device"));
        let error = handle.try_module("audio", no_device).err().unwrap().to_string();
        assert!(error.contains("audio") && error.contains("no audio device"), "{error}");
        let started = handle.try_module("audio", || Ok::<_, std::io::Error>(7)).unwrap();
        assert_eq!(block_on(started.call(|seven| *seven)).unwrap(), 7);
    });
}

#[test]
fn a_panic_while_a_module_starts_is_an_error() {
    on_each_executor(|exec| {
        let started: Result<Module<()>, _> = exec.handle().module("audio", || planned_panic());
        assert!(started.err().unwrap().to_string().contains(PLANNED));
        assert!(exec.shutdown(&mut (), LONG).stuck.is_empty());
    });
}

#[test]
fn a_module_name_that_no_thread_can_have_does_not_panic() {
    on_each_executor(|exec| match exec.handle().module("nul\0byte", || 7) {
        Ok(module) => assert_eq!(block_on(module.call(|seven| *seven)).unwrap(), 7),
        Err(error) => assert!(error.to_string().contains("name")),
    });
}

#[test]
fn a_stopped_module_answers_with_an_error() {
    for_both_kinds_of_module(|exec, module| {
        let unfinished = module.spawn(hold);
        exec.shutdown(&mut (), LONG);
        assert!(block_on(unfinished).unwrap_err().is_cancelled());
        assert!(block_on(module.call(|_| ())).unwrap_err().is_cancelled());
        assert!(block_on(module.spawn(|_| async {})).unwrap_err().is_cancelled());
        assert!(exec.handle().module("late", || ()).is_err());
    });
}

#[test]
fn calls_that_race_with_shutdown_are_all_answered() {
    for_both_kinds_of_module(|exec, module| {
        let answers = Counter::new();
        let counted = answers.clone();
        let caller = thread::spawn(move || {
            while block_on(module.call(|_| ())).is_ok() {
                counted.bump();
            }
        });
        exec.step_until(|| answers.get() > 5);
        exec.shutdown(&mut (), LONG);
        caller.join().unwrap();
    });
}

#[test]
fn modules_stop_in_reverse_order_of_creation() {
    struct Named(u32, Log<u32>);
    impl Drop for Named {
        fn drop(&mut self) {
            self.1.push(self.0);
        }
    }
    on_each_executor(|exec| {
        let order = Log::new();
        let mut modules = Vec::new();
        for n in 0..6 {
            let state = Named(n, order.clone());
            modules.push(match n % 3 {
                1 => exec.main_module("main", state).remote(),
                _ => exec.handle().module("dedicated", || state).unwrap(),
            });
        }
        exec.shutdown(&mut (), LONG);
        assert_eq!(order.events(), [5, 4, 3, 2, 1, 0]);
    });
}

#[test]
fn the_tasks_of_a_module_are_dropped_before_its_state() {
    struct Witness(Local<Vec<u32>>, Log<bool>);
    impl Drop for Witness {
        fn drop(&mut self) {
            self.1.push(self.0.try_with(|_| ()).is_ok());
        }
    }
    for_both_kinds_of_module(|exec, module| {
        let state_was_there = Log::new();
        let log = state_was_there.clone();
        module.spawn(|state| hold(Witness(state, log)));
        exec.finish(module.call(|_| ())).unwrap();
        exec.shutdown(&mut (), LONG);
        assert_eq!(state_was_there.events(), [true]);
    });
}

#[test]
fn a_panic_in_the_destructor_of_one_module_does_not_keep_the_others_from_stopping() {
    on_each_executor(|exec| {
        let drops = Drops::new();
        for probe in [drops.probe(), drops.panicking_probe()] {
            exec.handle().module("dedicated", || probe).unwrap();
        }
        let local = exec.main_module("main", drops.panicking_probe());
        assert!(exec.shutdown(&mut (), LONG).stuck.is_empty());
        assert_eq!(drops.count(), 3);
        assert!(local.try_with(|_| ()).is_err());
    });
}
