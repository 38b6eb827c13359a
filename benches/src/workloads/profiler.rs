//! What the profiler adds to a poll, in thread time. One executor takes turns with it off and on.
//!
//! `frame-step` is the crowd of that workload, and `-named` gives it eight names, mixed. `yield` and
//! `spawn` go through the queues, where the time of each wake is noted too.

use std::time::{Duration, Instant};

use framebeat::{Executor, next_frame, yield_now};

use crate::harness::stats::{Summary, nanos_each};
use crate::harness::{Row, Target};
use crate::runtimes::{Framebeat, Runtime};

const POLLS: usize = 100_000;
const ROUNDS: usize = 15;

pub fn rows() -> Vec<Row> {
    vec![
        row("frame-step", 0, |exec| crowd(exec, false), tick),
        row("frame-step-2-threads", Framebeat::WORKERS, |exec| crowd(exec, false), tick),
        row("frame-step-named", 0, |exec| crowd(exec, true), tick),
        row("yield", 0, |_| {}, yields),
        row("spawn", 0, |_| {}, spawns),
    ]
}

/// `round` makes about [`POLLS`] polls.
fn row(name: &str, workers: usize, set_up: fn(&mut Executor), round: fn(&mut Executor)) -> Row {
    let sample = move |length: usize| {
        let mut exec = Framebeat::executor(workers);
        set_up(&mut exec);
        let mut timed = |is_on| {
            exec.handle().set_profiling(is_on);
            let start = Instant::now();
            round(&mut exec);
            nanos_each(start.elapsed(), POLLS) * (workers + 1) as f64
        };
        let rounds = Vec::from_iter((0..ROUNDS * length).map(|_| (timed(false), timed(true))));
        let recorded: u64 = exec.handle().profile().kinds().iter().map(|k| k.polls.count).sum();
        assert!(recorded >= POLLS as u64, "the profiler saw only {recorded} polls");
        let off = Summary::of(rounds.iter().map(|&(off, _)| off));
        [off.median, Summary::of(rounds.iter().map(|(off, on)| on - off)).median]
    };
    Row::new(format!("profiler/{name}"))
        .metric("ns/poll, off", [])
        .metric("ns/poll added", [Target::AtMost(60.0)])
        .subject(Framebeat::NAME, sample)
}

fn crowd(exec: &mut Executor, is_named: bool) {
    for number in 0..POLLS {
        let task = exec.new_task();
        let task = if is_named { task.name(format!("squad {}", number % 8)) } else { task };
        task.spawn(async {
            loop {
                next_frame().await;
            }
        });
    }
    tick(exec);
}

fn tick(exec: &mut Executor) {
    exec.tick(&mut (), Duration::from_millis(16));
}

fn yields(exec: &mut Executor) {
    join_all(exec, 200, || async {
        for _ in 0..POLLS / 200 {
            yield_now().await;
        }
    });
}

fn spawns(exec: &mut Executor) {
    join_all(exec, POLLS, || async {});
}

fn join_all<F>(exec: &mut Executor, count: usize, make: impl Fn() -> F)
where
    F: Future<Output = ()> + Send + 'static,
{
    let tasks = Vec::from_iter((0..count).map(|_| exec.spawn(make())));
    exec.block_on(async {
        for task in tasks.into_iter().rev() {
            task.await.expect("the task completes");
        }
    });
}
