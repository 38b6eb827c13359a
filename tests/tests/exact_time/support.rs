//! What these tests share.

use framebeat::prelude::*;
use framebeat_tests::*;

/// An executor under `exact_time`, whose fixed step is [`DT`].
pub fn exact(workers: usize) -> Executor {
    Executor::builder().workers(workers).exact_time(true).fixed_step(DT).build().unwrap()
}

/// As `for_send_and_local`, under `exact_time`.
#[track_caller]
pub fn for_exact(body: impl Fn(&mut Rig) + Send + Sync + 'static) {
    for_send_and_local_on(exact, body);
}

/// As `for_send_and_local`, with `exact_time` and without.
#[track_caller]
pub fn for_both_rules(body: impl Fn(&mut Rig) + Clone + Send + Sync + 'static) {
    for_send_and_local(body.clone());
    for_exact(body);
}

pub fn period(hz: f64) -> Duration {
    Duration::from_secs_f64(1.0 / hz)
}

/// Ticks at `hz` for exactly `total`.
pub fn play(exec: &mut Executor, hz: f64, mut total: Duration) {
    while !total.is_zero() {
        let dt = period(hz).min(total);
        exec.tick(&mut (), dt);
        total -= dt;
    }
}

pub fn fixed_group(exec: &Executor) -> Group {
    let group = exec.new_group();
    group.use_fixed_clock();
    group
}

pub async fn log_phase(phase: Phase, log: Log<Frame>) {
    loop {
        log.push(next_phase(phase).await);
    }
}

pub fn millis(duration: Duration) -> u64 {
    duration.as_millis() as u64
}
