//! The dump of live tasks.

use std::future::pending;
use std::sync::mpsc;
use std::time::Instant;

use framebeat::prelude::*;
use framebeat::profile::TaskState;
use framebeat_tests::*;

use crate::support::steps_of;

#[test]
fn each_live_task_is_listed_with_its_ring_group_and_state() {
    on_each_executor(|exec| {
        let (level, menu) = (exec.new_group(), exec.new_group());
        let named = |exec: &Executor, name: &'static str| exec.new_task().name(name);
        named(exec, "ended").spawn(async {});
        named(exec, "framed").priority(Priority::High).group(&level).spawn(steps_of(ms(0)));
        named(exec, "frozen").group(&menu).spawn(steps_of(ms(0)));
        named(exec, "later").start_at(Instant::now() + HOUR).spawn(async {});
        let doomed = named(exec, "doomed").spawn_local(pending::<()>());
        let line = (exec.spawn(pending::<()>()), line!()).1;
        exec.step();
        menu.pause();
        doomed.abort();
        exec.spawn_local(async {});

        let dump = exec.handle().dump_tasks();
        let rows = dump.tasks.iter().map(|t| (t.name.as_deref(), t.state, t.ring, t.group.clone()));
        let normal = Some(Priority::Normal);
        let expected = [
            (Some("doomed"), TaskState::Cancelled, normal, None),
            (Some("frozen"), TaskState::Paused, normal, Some(menu.handle())),
            (None, TaskState::Ready, normal, None),
            (Some("later"), TaskState::NotStarted, normal, None),
            (Some("framed"), TaskState::AwaitingFrame, Some(Priority::High), Some(level.handle())),
            (None, TaskState::Waiting, normal, None),
        ];
        assert_eq!(Vec::from_iter(rows), expected);
        assert_eq!((dump.tasks[5].site.file(), dump.tasks[5].site.line()), (file!(), line));
        assert!(dump.to_string().contains(", High: AwaitingFrame\n"), "{dump}");

        exec.shutdown(&mut (), ms(0));
        assert!(exec.handle().dump_tasks().tasks.is_empty());
    });
}

#[test]
fn a_stuck_executor_shows_what_holds_each_thread() {
    on_each_executor(|exec| {
        let handle = exec.handle();
        let (entered, has_entered) = mpsc::channel();
        let mut keys = Vec::new();
        let mut blocker = || {
            let ((key, released), entered) = (mpsc::channel::<()>(), entered.clone());
            keys.push(key);
            move || (entered.send(()), released.recv())
        };
        let [on_module, in_pool, in_frame] = [blocker(), blocker(), blocker()];
        handle.module("audio", || ()).unwrap().call(move |()| on_module());
        handle.new_task().name("read").spawn_blocking(in_pool);
        exec.new_task().name("stuck").spawn_local(async move { in_frame() });
        let watcher = std::thread::spawn(move || {
            has_entered.iter().take(keys.len()).count();
            (handle.dump_tasks(), drop(keys)).0
        });
        exec.step();

        let dump = watcher.join().unwrap();
        assert!(
            dump.tasks.iter().all(|t| t.state == TaskState::Running && t.site.file() == file!())
        );
        let rows =
            dump.tasks.iter().map(|task| (task.name.as_deref(), task.thread.as_deref().unwrap()));
        let expected = [
            (None, "audio"),
            (Some("read"), "framebeat-blocking"),
            (Some("stuck"), "frame thread"),
        ];
        assert_eq!(Vec::from_iter(rows), expected);
    });
}

#[test]
fn a_spawn_from_outside_is_counted_until_it_arrives() {
    watchdog(|| {
        let mut exec = executor(0);
        let handle = exec.handle();
        std::thread::spawn(move || handle.spawn(pending::<()>())).join().unwrap();
        let counts = |exec: &Executor| {
            let dump = exec.handle().dump_tasks();
            (dump.tasks.len(), dump.arriving)
        };
        assert_eq!(counts(&exec), (0, 1));
        exec.step();
        assert_eq!(counts(&exec), (1, 0));
    });
}
