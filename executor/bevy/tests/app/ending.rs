//! Panics, reports and `AppExit`.

use std::future::pending;
use std::sync::mpsc;

use framebeat::PanicPolicy;
use framebeat_bevy::diagnostics;
use framebeat_tests::{PLANNED, at_each_worker_count};

use crate::support::*;

#[derive(Event, Clone)]
struct Never;

#[test]
fn a_panic_and_a_missed_deadline_reach_the_log_and_the_diagnostics() {
    on_each_app(|app| {
        app.new_task().name("clumsy juggler").spawn(async |world| {
            let _cleanup = world.on_drop(says("cleaned up"));
            let late = new_task().name("slow juggler").deadline(framebeat::time::Instant::now());
            late.spawn_local(pending::<()>());
            world.with(|_| planned_panic())
        });
        assert_eq!(app.play(3), ["cleaned up"]);
        let lines = logged("juggler");
        assert_eq!(lines[0], format!("ERROR task `clumsy juggler` panicked: {PLANNED}"));
        assert!(lines[1].starts_with("WARN task `slow juggler` missed its deadline"), "{lines:?}");
        assert_eq!(app.total(diagnostics::PANICS), 1.0);
        assert_eq!(app.total(diagnostics::MISSED_DEADLINES), 1.0);
        assert!(app.total(diagnostics::PHASE_TIME) > 0.0);
        assert_eq!(app.should_exit(), None);
    });
}

#[test]
fn app_exit_lets_listeners_and_blocking_work_finish_and_then_runs_every_cleanup() {
    on_each_app(|app| {
        let (written, disk) = mpsc::channel();
        app.spawn_task(async |world| {
            let _guard = framebeat::Handle::current().shutdown_requested().await;
            wait_frames(2).await;
            say(world, "saved");
            spawn_blocking(move || written.send("file"));
            Ok(())
        });
        app.spawn_task(async |world| {
            let _cleanup = world.on_drop(says("cleaned up"));
            pending().await
        });
        app.play(1);
        app.game_time().pause();
        app.add_systems(PostUpdate, |mut exit: MessageWriter<AppExit>| {
            exit.write(AppExit::from_code(3));
        });
        assert_eq!(app.play(1), ["saved", "cleaned up"]);
        assert_eq!((disk.try_recv(), app.should_exit()), (Ok("file"), Some(AppExit::from_code(3))));

        app.new_task().name("latecomer").spawn(async |_| unreachable!());
        app.play(2);
        assert_eq!(logged("latecomer").len(), 1);
    });
}

#[test]
fn the_executors_own_end_exits_the_app() {
    at_each_worker_count(|workers| {
        let mut app = app_with(plugin(workers));
        app.world().resource::<Framebeat>().handle().request_shutdown();
        app.play(1);
        assert_eq!(app.should_exit(), Some(AppExit::Success));

        let mut app = app_with(plugin(workers).configure(|it| it.on_panic(PanicPolicy::Fail)));
        app.spawn_task(async |_| planned_panic()).play(1);
        assert_eq!(app.should_exit(), Some(AppExit::error()));
    });
}

#[test]
fn dropping_the_app_drops_its_tasks_and_their_guards_do_not_panic() {
    at_each_worker_count(|workers| {
        let (mut app, (held, dropped)) = (app_with(plugin(workers)), mpsc::channel::<bool>());
        struct Witness(mpsc::Sender<bool>);
        impl Drop for Witness {
            fn drop(&mut self) {
                self.0.send(std::thread::panicking()).unwrap();
            }
        }
        app.world_mut().spawn_empty().spawn_task(async |me| {
            let _dropped_last = Witness(held);
            let _cleanup = me.world().on_drop(says("unheard"));
            let _listener = me.world().events::<Never>()?;
            pending().await
        });
        app.play(1);
        drop(app);
        assert_eq!(dropped.try_recv(), Ok(false));
    });
}
