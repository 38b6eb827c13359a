//! How punctually empty frames start, and how much CPU the waiting takes.
//!
//! A frame's error is how far it lags an even beat laid through the most punctual frame. That needs
//! no contender to say when it meant to start, and it counts drift as well as jitter.

use std::thread;
use std::time::{Duration, Instant};

use cpu_time::ProcessTime;
use framebeat::{Executor, Phase, next_phase};

use crate::harness::stats::Summary;
use crate::harness::{Rival, Row, Target};
use crate::runtimes::*;

const WARM_UP: usize = 10;

pub fn rows() -> Vec<Row> {
    vec![row(60, 100), row(240, 200)]
}

fn row(rate: u32, frames: usize) -> Row {
    let beat = move |length| Beat::new(rate, frames * length);
    let error_targets = [
        Target::Beats(Rival::Peer("spin_sleep"), 1.0),
        Target::Beats(Rival::Peer(Tokio::NAME), 10.0),
    ];
    Row::new(format!("pacing/{rate}hz"))
        .slow()
        .metric("p99 error µs", error_targets)
        .metric("% of a core", [Target::AtMost(2.0)])
        .subject(Framebeat::NAME, move |length| with_framebeat(beat(length)))
        .peer("spin_sleep", move |length| with_sleep(beat(length), spin_sleep::sleep))
        .peer("std", move |length| with_sleep(beat(length), thread::sleep))
        .peer(Tokio::NAME, move |length| with_tokio(beat(length)))
}

fn with_framebeat(mut beat: Beat) -> [f64; 2] {
    let builder = Executor::<()>::builder().workers(Framebeat::WORKERS);
    let mut exec = builder.frame_rate(beat.rate.into()).build().expect("the settings are valid");
    let main = async {
        while !beat.is_over() {
            next_phase(Phase::Input).await;
            beat.mark();
        }
        beat.figures()
    };
    exec.run(&mut (), main).expect("nothing shuts the executor down")
}

fn with_sleep(mut beat: Beat, sleep: fn(Duration)) -> [f64; 2] {
    let mut due = Instant::now();
    while !beat.is_over() {
        due += beat.period();
        sleep(due.saturating_duration_since(Instant::now()));
        beat.mark();
    }
    beat.figures()
}

fn with_tokio(mut beat: Beat) -> [f64; 2] {
    Tokio::run(async move {
        let mut interval = tokio::time::interval(beat.period());
        while !beat.is_over() {
            interval.tick().await;
            beat.mark();
        }
        beat.figures()
    })
}

struct Beat {
    rate: u32,
    frames: usize,
    starts: Vec<Instant>,
    /// The process's CPU time when the first measured frame started.
    cpu: ProcessTime,
}

impl Beat {
    fn new(rate: u32, frames: usize) -> Self {
        Self { rate, frames, starts: Vec::with_capacity(WARM_UP + frames), cpu: ProcessTime::now() }
    }

    fn period(&self) -> Duration {
        Duration::from_secs(1) / self.rate
    }

    fn is_over(&self) -> bool {
        self.starts.len() == WARM_UP + self.frames
    }

    fn mark(&mut self) {
        self.starts.push(Instant::now());
        if self.starts.len() == WARM_UP + 1 {
            self.cpu = ProcessTime::now();
        }
    }

    fn figures(&self) -> [f64; 2] {
        let starts = &self.starts[WARM_UP..];
        let (cpu, wall) = (self.cpu.elapsed(), starts[0].elapsed());
        assert!(wall > self.period() * self.frames as u32 / 2, "the frames were not paced");
        let lag = |(index, start): (usize, &Instant)| {
            (*start - starts[0]).as_secs_f64() - index as f64 / f64::from(self.rate)
        };
        let lags = Summary::of(starts.iter().enumerate().map(lag));
        [(lags.p99 - lags.min) * 1e6, cpu.div_duration_f64(wall) * 100.0]
    }
}
