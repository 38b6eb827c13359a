//! Runs test bodies so that a hang fails the test and does not stall the suite.

use std::fmt::Debug;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use crate::processes::EMULATOR;

/// No workers, one, a few, and more than most test machines have cores.
pub const WORKER_COUNTS: [usize; 4] = [0, 1, 2, 8];

/// Long enough that only a hang reaches it, even on a loaded machine. Sanitizers and emulators need longer.
fn patience() -> Duration {
    let is_slowed = option_env!("SANITIZED").is_some() || std::env::var_os(EMULATOR).is_some();
    Duration::from_secs(if is_slowed { 600 } else { 60 })
}

/// Runs `body` once for each of [`WORKER_COUNTS`], under the [`watchdog`].
#[track_caller]
pub fn at_each_worker_count(body: impl Fn(usize) + Send + Sync + 'static) {
    at_worker_counts(&WORKER_COUNTS, body);
}

/// Runs `body` once for each of `counts`, on a thread named after the count.
#[track_caller]
pub fn at_worker_counts(counts: &[usize], body: impl Fn(usize) + Send + Sync + 'static) {
    let body = Arc::new(body);
    for &workers in counts {
        let body = body.clone();
        watch(format!("test at {workers} workers"), move || body(workers));
    }
}

/// Runs `body` on a thread of its own, and panics if it panics or hangs.
#[track_caller]
pub fn watchdog(body: impl FnOnce() + Send + 'static) {
    watch("test".to_owned(), body);
}

#[track_caller]
fn watch(name: String, body: impl FnOnce() + Send + 'static) {
    crate::panics::silence_planned_panics();
    let (running, ended) = mpsc::channel::<()>();
    let watched = thread::Builder::new()
        .name(name.clone())
        .spawn(move || {
            let _running = running;
            body();
        })
        .expect("the test thread starts");
    assert!(ended.recv_timeout(patience()) != Err(RecvTimeoutError::Timeout), "the {name} hangs");
    if let Err(payload) = watched.join() {
        resume_unwind(payload);
    }
}

/// Calls `done` until it holds, for effects that no channel can announce.
///
/// It gives up before the watchdog does, so that the failure points at the caller's line.
#[track_caller]
pub fn eventually(mut done: impl FnMut() -> bool) {
    let (start, limit) = (Instant::now(), patience() / 2);
    while !done() {
        assert!(start.elapsed() < limit, "the condition never came true");
        thread::sleep(Duration::from_micros(50));
    }
}

/// Runs `body`, and says which `case` it was if it panics.
pub fn in_case(case: impl Debug, body: impl FnOnce()) {
    if let Err(payload) = catch_unwind(AssertUnwindSafe(body)) {
        eprintln!("failed in {case:?}");
        resume_unwind(payload);
    }
}
