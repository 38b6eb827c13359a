//! futures' `Spawn` and `LocalSpawn`.

use std::rc::Rc;
use std::thread;

use framebeat::prelude::*;
use framebeat_tests::*;
use futures::task::{LocalSpawn, LocalSpawnExt, Spawn, SpawnExt};

#[test]
fn a_handle_spawns_from_any_thread() {
    on_each_executor(|exec| {
        let spawner: Box<dyn Spawn + Send> = Box::new(exec.handle());
        let spawn = move || spawner.spawn_with_handle(async { next_frame().await.index() });
        let frame = exec.spawn(thread::spawn(spawn).join().unwrap().unwrap());
        assert!(exec.finish(frame).unwrap() > 0);
    });
}

#[test]
fn a_local_spawns_on_the_thread_of_its_state() {
    fn thread_of(spawner: impl LocalSpawn) -> impl Future<Output = Rc<thread::Thread>> {
        spawner.spawn_local_with_handle(async { Rc::new(thread::current()) }).unwrap()
    }
    on_each_executor(|exec| {
        assert_eq!(exec.block_on(thread_of(exec.world())).id(), thread::current().id());
        let module = exec.handle().module("audio", || ()).unwrap();
        let name = module.spawn(async |state| thread_of(state).await.name().map(str::to_owned));
        assert_eq!(exec.block_on(name).unwrap().as_deref(), Some("audio"));
    });
}

#[test]
fn a_spawned_task_joins_the_group_of_the_task_that_spawned_it() {
    on_each_executor(|exec| {
        let (group, drops, world) = (exec.new_group(), Drops::new(), exec.world());
        let probes = (drops.probe(), drops.probe());
        exec.new_task().group(&group).spawn_local(async move {
            SpawnExt::spawn(&Handle::current(), hold(probes.0)).unwrap();
            world.spawn_local(hold(probes.1)).unwrap();
        });
        exec.step();
        assert_eq!(drops.count(), 0);
        drop(group);
        exec.step_until(|| drops.count() == 2);
    });
}

#[test]
fn both_spawn_during_the_grace_period() {
    on_each_executor(|exec| {
        let (handle, world) = (exec.handle(), exec.world());
        let cleanup = exec.spawn_local(async move {
            let _guard = handle.shutdown_requested().await;
            handle.spawn_with_handle(async { 1 }).unwrap().await
                + world.spawn_local_with_handle(async { 2 }).unwrap().await
        });
        exec.shutdown(&mut (), LONG);
        assert_eq!(outcome(cleanup).unwrap(), 3);
    });
}

#[test]
fn both_report_shutdown_and_drop_the_future() {
    at_each_worker_count(|workers| {
        let mut exec = executor(workers);
        let (handle, world) = (exec.handle(), exec.world());
        let refuses = || {
            let drops = Drops::new();
            assert!(handle.status().unwrap_err().is_shutdown());
            assert!(world.status_local().unwrap_err().is_shutdown());
            assert!(SpawnExt::spawn(&handle, hold(drops.probe())).unwrap_err().is_shutdown());
            assert!(world.spawn_local(hold(drops.probe())).unwrap_err().is_shutdown());
            assert_eq!(drops.count(), 2);
        };
        assert!(handle.status().is_ok() && world.status_local().is_ok());
        exec.shutdown(&mut (), Duration::ZERO);
        refuses();
        drop(exec);
        refuses();
    });
}
