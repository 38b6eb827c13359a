//! Misuse panics at once and bad settings are errors, each with a message that names the cause.

use framebeat::prelude::*;
use framebeat_tests::*;
use futures::FutureExt;
use futures::executor::block_on;

#[track_caller]
fn assert_names(message: &str, words: &[&str]) {
    for word in words {
        assert!(message.contains(word), "{message:?} does not mention {word:?}");
    }
}

#[test]
fn driving_an_executor_inside_a_task_panics() {
    for_send_and_local(|rig| {
        let task = rig.spawn(async {
            let mut inner = executor(0);
            assert_names(&panic_message(|| inner.step()), &["tick", "task"]);
            assert_names(&panic_message(|| inner.block_on(async {})), &["block_on", "task"]);
            assert_names(&panic_message(|| inner.run(&mut (), async {})), &["run", "task"]);
            assert_names(&panic_message(|| inner.pump(&mut ())), &["pump", "task"]);
        });
        rig.finish(task).unwrap();
    });
}

#[test]
fn driving_an_executor_inside_main_panics() {
    on_each_executor(|exec| {
        let mut inner = executor(0);
        let message = exec.block_on(async { panic_message(|| inner.step()) });
        assert_names(&message, &["tick"]);
    });
}

#[test]
fn a_free_function_with_no_executor_panics_and_names_the_fix() {
    watchdog(|| {
        let _built_but_not_entered = executor(0);
        let messages = [
            panic_message(|| spawn(async {})),
            panic_message(|| spawn_local(async {})),
            panic_message(|| spawn_blocking(|| ())),
            panic_message(|| new_task().spawn(async {})),
            panic_message(|| next_frame().now_or_never()),
            panic_message(|| wait(DT).now_or_never()),
            panic_message(|| time::sleep(HOUR).now_or_never()),
            panic_message(Group::new),
            panic_message(Handle::current),
        ];
        for message in messages {
            assert_names(&message, &["executor", "enter"]);
        }
    });
}

#[test]
fn spawn_local_on_a_worker_panics_and_names_the_fix() {
    at_worker_counts(&[1, 2, 8], |workers| {
        let exec = executor(workers);
        let task = exec.spawn(async { panic_message(|| spawn_local(async {})) });
        assert_names(&block_on(task).unwrap(), &["spawn_local", "worker", "`spawn`"]);
    });
}

#[test]
fn spawn_local_on_a_thread_that_only_entered_the_executor_panics() {
    on_each_executor(|exec| {
        let handle = exec.handle();
        watchdog(move || {
            let _entered = handle.enter();
            assert_names(&panic_message(|| spawn_local(async {})), &["spawn_local"]);
        });
    });
}

#[test]
fn a_zero_period_panics() {
    watchdog(|| {
        executor(0).block_on(async {
            assert_names(&panic_message(|| every(Duration::ZERO)), &["period", "zero"]);
            assert_names(&panic_message(|| time::interval(Duration::ZERO)), &["period", "zero"]);
        });
    });
}

#[test]
fn a_time_scale_that_is_negative_or_not_a_number_panics_and_changes_nothing() {
    on_each_executor(|exec| {
        let group = exec.new_group();
        for scale in [-1.0, f64::NAN, f64::NEG_INFINITY] {
            assert_names(&panic_message(|| group.set_time_scale(scale)), &["scale"]);
        }
        let task = group.spawn(next_frame());
        assert_eq!(exec.finish(task).unwrap().dt(), DT);
    });
}

#[test]
fn bad_settings_are_errors_that_name_the_setting() {
    let builder = || Executor::<()>::builder().workers(0);
    let rates = [0.0, -60.0, f64::NAN, f64::INFINITY];
    let mut cases = Vec::from(rates.map(|hertz| (builder().frame_rate(hertz), "frame_rate")));
    cases.extend([
        (builder().workers(usize::MAX), "workers"),
        (builder().workers(1_000_000), "workers"),
        (builder().fixed_step(Duration::ZERO), "fixed_step"),
        (builder().max_delta(Duration::ZERO), "max_delta"),
        (builder().max_blocking_threads(0), "max_blocking_threads"),
    ]);
    for (builder, setting) in cases {
        let Err(error) = builder.build() else { panic!("a bad {setting} was accepted") };
        assert_names(&error.to_string(), &[setting]);
    }
}

#[test]
fn extreme_settings_are_refused_or_saturate() {
    watchdog(|| {
        let builder = || Executor::<()>::builder().workers(1);
        let extremes = [
            builder().frame_rate(f64::MIN_POSITIVE),
            builder().frame_rate(f64::MAX),
            builder().fixed_step(Duration::MAX),
            builder().max_delta(Duration::MAX),
            builder().spare_budget(Duration::MAX),
            builder().slice(Duration::MAX),
            builder().shutdown_grace(Duration::MAX),
            builder().chain_limit(0),
        ];
        for mut exec in extremes.into_iter().filter_map(|builder| builder.build().ok()) {
            let task = exec.spawn(async { (next_frame().await, checkpoint().await) });
            exec.finish(task).unwrap();
            assert_eq!(exec.run(&mut (), async { 7 }), Some(7));
            assert!(exec.shutdown(&mut (), Duration::MAX).stuck.is_empty());
        }
    });
}
