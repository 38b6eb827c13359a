//! The policy on simulated machines of 2, 8 and 64 threads. This prints the table:
//!
//! ```text
//! cargo test -p framebeat --lib simulation -- --nocapture
//! ```

mod machine;

use machine::{FRAMES, Machine, Outcome, PERIOD, Scenario};

const US: u64 = 1_000;
const MS: u64 = 1_000_000;

/// What a scenario must achieve on every machine.
enum Promise {
    /// No thread is ever in a slice as a frame begins, and this share of the background work is done.
    Untouched(f64),
    /// The p99 is at most so many times the unloaded one, with this share.
    Within(f64, f64),
    /// One thread at most is in a slice as a frame begins.
    OneThread,
    /// No frame can be foreseen. The background work goes on, at this share.
    Progress(f64),
}

const fn paced(name: &'static str, kinds: &'static [machine::Lengths]) -> Scenario {
    Scenario { name, kinds, host: None }
}

const fn ticked(name: &'static str, host: machine::Lengths) -> Scenario {
    Scenario { name, kinds: &[|_| 2 * MS], host: Some(host) }
}

const SCENARIOS: [(Scenario, Promise); 9] = [
    (paced("0.5 ms", &[|_| 500 * US]), Promise::Untouched(0.95)),
    (paced("2 ms", &[|_| 2 * MS]), Promise::Untouched(0.85)),
    (paced("0.1 to 4 ms", &[|rng| rng.u64(100 * US..4 * MS)]), Promise::Within(1.3, 0.8)),
    (
        paced("0.5 ms, 5% of 4 ms", &[|rng| if rng.u8(..20) == 0 { 4 * MS } else { 500 * US }]),
        Promise::Within(1.3, 0.7),
    ),
    (paced("40 ms", &[|_| 40 * MS]), Promise::OneThread),
    (paced("2 ms and 40 ms", &[|_| 2 * MS, |_| 40 * MS]), Promise::OneThread),
    (ticked("2 ms, `tick`", |_| PERIOD), Promise::Untouched(0.85)),
    (
        ticked("2 ms, `tick` ±0.5 ms", |rng| rng.u64(PERIOD - 500 * US..PERIOD + 500 * US)),
        Promise::Within(1.3, 0.8),
    ),
    (ticked("2 ms, `tick` 5 to 30 ms", |rng| rng.u64(5 * MS..30 * MS)), Promise::Progress(0.6)),
];

fn p99(outcome: &Outcome) -> f64 {
    let mut latencies = outcome.latencies.clone();
    latencies.sort_unstable();
    latencies[FRAMES * 99 / 100 - 1] as f64
}

#[test]
fn the_frame_is_protected_on_machines_of_every_size() {
    println!(
        "\n| Slices | Threads | p99 ÷ unloaded | Without admission | Background done | Most threads caught |"
    );
    println!("|---|--:|--:|--:|--:|--:|");
    let mut broken = Vec::new();
    for (scenario, promise) in SCENARIOS {
        for threads in [2, 8, 64] {
            let unloaded = p99(&Machine::run(Scenario { kinds: &[], ..scenario }, threads, true));
            let [with, without] = [true, false].map(|on| Machine::run(scenario, threads, on));
            let (delay, caught) = (p99(&with) / unloaded, with.most_caught);
            let share = rate(&with) / rate(&without);
            println!(
                "| {} | {threads} | {delay:.2} | {:.2} | {:.0}% | {caught} |",
                scenario.name,
                p99(&without) / unloaded,
                100.0 * share,
            );
            let is_kept = match promise {
                Promise::Untouched(least) => delay == 1.0 && caught == 0 && share >= least,
                Promise::Within(most, least) => delay <= most && share >= least,
                Promise::OneThread => caught == 1,
                Promise::Progress(least) => share >= least,
            };
            if !is_kept || !is_fair(&with, scenario.kinds.len()) {
                broken.push((scenario.name, threads));
            }
        }
    }
    assert_eq!(broken, []);
}

/// Threads' worth of background work.
fn rate(outcome: &Outcome) -> f64 {
    outcome.background as f64 / outcome.duration as f64
}

/// Whether every kind ran, and none of its tasks fell far behind the others.
fn is_fair(outcome: &Outcome, kinds: usize) -> bool {
    (0..kinds).all(|kind| {
        let counts = || outcome.slices_by_task.iter().skip(kind).step_by(kinds).copied();
        counts().min().zip(counts().max()).is_some_and(|(min, max)| 0 < max && max <= 2 * min + 2)
    })
}
