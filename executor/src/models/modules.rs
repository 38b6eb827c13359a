//! Work arrives as a module's thread goes to sleep, or stops.

use super::tools::{Latch, Tally, check, executor, finish, settled, shut_down, thread};

#[test]
fn a_call_reaches_a_module() {
    check(3, || {
        let (exec, done) = (executor(0), Latch::default());
        let latch = done.clone();
        let module = exec.handle().module("latch", || latch).unwrap();
        module.call(|_| ());
        module.call(|latch| latch.open());
        done.block();
        finish(exec, []);
    });
}

#[test]
fn a_wake_reaches_a_module() {
    check(3, || {
        let (exec, go, done) = (executor(0), Latch::default(), Latch::default());
        let task = done.open_after(go.opened());
        exec.handle().module("empty", || ()).unwrap().spawn(|_| task);
        go.open();
        done.block();
        finish(exec, []);
    });
}

#[test]
fn a_task_sent_to_a_stopping_module_is_dropped_once() {
    check(1, || {
        let (mut exec, drops) = (executor(0), Tally::default());
        let module = exec.handle().module("empty", || ()).unwrap();
        let task = drops.add_on_drop(std::future::pending::<()>());
        let sender = thread(move || drop(module.spawn(|_| task)));
        shut_down(&mut exec);
        sender.join().unwrap();
        assert_eq!(drops.get(), 1);
    });
}

/// As when a shutdown has given up waiting for the module's tasks.
#[test]
fn a_dismissed_module_stays_for_a_task_that_is_being_woken() {
    check(2, || {
        let (exec, go, done) = (executor(0), Latch::default(), Latch::default());
        let task = done.open_after(go.opened());
        settled(|| exec.handle().module("empty", || ()).unwrap().spawn(|_| task));
        exec.handle().core().modules.mailboxes()[0].seat().dismiss();
        go.open();
        done.block();
        finish(exec, []);
    });
}
