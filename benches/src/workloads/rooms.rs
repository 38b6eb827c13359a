//! How punctually hundreds of rooms tick, each at its own rate, and how much CPU that takes.
//!
//! The rooms run at 20 to 128 Hz, with the same evenly spread offsets for every contender. A tick's
//! lateness is counted from the first moment that its room had not ticked for, so skipping hides nothing.
//!
//! - `rooms` has 200 rooms of 20 µs a tick. `bare-loop` is one thread with a heap of moments and nothing
//!   else, which shows what the machine's sleeps cost.
//! - `rooms/slow` adds one of 30 ms at 60 Hz, which always overruns. In `rooms/slow-20hz` it keeps its
//!   period. Its own ticks are left out of the lateness.
//! - `rooms/2000` compares the CPU time of a 2 µs tick among 2,000 rooms and among 200. `2000-at-a-tenth`
//!   ticks as often in all as the 200 do, so it gains nothing from fewer sleeps.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::thread;
use std::time::{Duration, Instant};

use cpu_time::ProcessTime;
use framebeat::Executor;
use framebeat::room::Room;
use tokio::time::MissedTickBehavior;

use crate::harness::stats::Summary;
use crate::harness::{Rival, Row, Target};
use crate::runtimes::*;

const RATES: [f64; 5] = [20.0, 30.0, 60.0, 64.0, 128.0];
const WARM_UP: Duration = Duration::from_millis(300);
const MEASURED: Duration = Duration::from_secs(2);
const SLOW_TICK: Duration = Duration::from_millis(30);
const THREAD_EACH: &str = "threads";

pub fn rows() -> Vec<Row> {
    let (tokio, threads) = (Rival::Peer(Tokio::NAME), Rival::Peer(THREAD_EACH));
    vec![
        punctuality("rooms", None, Target::Beats(tokio, 10.0), &[Target::Within(tokio, 1.25)]),
        punctuality("rooms/slow", Some(60.0), Target::Beats(threads, 1.0), &[]),
        punctuality("rooms/slow-20hz", Some(20.0), Target::Beats(threads, 1.0), &[]),
        scale(),
    ]
}

fn punctuality(name: &str, slow_rate: Option<f64>, lateness: Target, cpu: &[Target]) -> Row {
    let sample = |play: fn(Vec<Game>, Window) -> Played| {
        move |length| {
            let window = Window::new(length);
            let mut games = Game::spread(200, 1.0, Duration::from_micros(20), window);
            games.extend(slow_rate.map(|rate| Game::new(rate, 0.0, SLOW_TICK, window)));
            let played = play(games, window);
            let lateness = Summary::of(played.lateness_in_micros());
            [lateness.p99, lateness.median, played.cpu.div_duration_f64(window.length()) * 100.0]
        }
    };
    let row = Row::new(name)
        .metric("p99 lateness µs", [lateness])
        .metric("median lateness µs", [])
        .metric("% of a core", cpu)
        .subject(Framebeat::NAME, sample(with_framebeat))
        .peer(Tokio::NAME, sample(with_tokio))
        .peer(THREAD_EACH, sample(with_threads));
    if slow_rate.is_none() { row.peer("bare-loop", sample(with_bare_loop)) } else { row }
}

fn scale() -> Row {
    let sample = |rooms, pace| {
        move |length| {
            let window = Window::new(length);
            let games = Game::spread(rooms, pace, Duration::from_micros(2), window);
            let played = with_framebeat(games, window);
            let ticks = played.lateness_in_micros().count() as f64;
            [played.cpu.as_secs_f64() * 1e6 / ticks, Summary::of(played.lateness_in_micros()).p99]
        }
    };
    Row::new("rooms/2000")
        .metric("µs of CPU a tick", [Target::Within(Rival::Peer("200"), 1.0)])
        .metric("p99 lateness µs", [])
        .subject("2000", sample(2000, 1.0))
        .peer("200", sample(200, 1.0))
        .peer("2000-at-a-tenth", sample(2000, 0.1))
}

fn with_framebeat(games: Vec<Game>, window: Window) -> Played {
    let builder = Executor::<()>::builder().workers(THREADS).idle_spin(Duration::ZERO);
    let exec = builder.build().expect("the settings are valid");
    let cpu = thread::spawn(move || window.cpu_time());
    // The main thread runs no tasks, as in tokio.
    let games = futures::executor::block_on(exec.spawn(async {
        let start = |(number, game): (usize, Game)| {
            let room = Room::builder(format!("room {number}")).rate(game.rate).offset(game.offset);
            room.start(game, |game, tick| {
                if !game.tick(tick.due()) {
                    tick.close();
                }
            })
        };
        let rooms: Result<Vec<_>, _> = games.into_iter().enumerate().map(start).collect();
        let mut games = Vec::new();
        for room in rooms.expect("the settings are valid") {
            room.closed().await;
            games.push(room.drain(Duration::ZERO).await.expect("no room panics"));
        }
        games
    }));
    let games = games.expect("the rooms start");
    Played { games, cpu: cpu.join().expect("the clock can be read") }
}

fn with_tokio(games: Vec<Game>, window: Window) -> Played {
    let play = async |mut game: Game, first: Instant| {
        let mut interval = tokio::time::interval_at(first.into(), game.period());
        interval.set_missed_tick_behavior(MissedTickBehavior::Skip);
        let mut goes_on = true;
        while goes_on {
            let due = interval.tick().await.into_std();
            if game.work < SLOW_TICK {
                goes_on = game.tick(due);
            } else {
                // tokio's advice for long work, which it is given although no real server knows ahead.
                let tick = tokio::task::spawn_blocking(move || (game.tick(due), game));
                (goes_on, game) = tick.await.expect("the tick does not panic");
            }
        }
        game
    };
    let cpu = thread::spawn(move || window.cpu_time());
    let games = Tokio::run(async move {
        let start = Instant::now();
        let tasks = games.into_iter().map(|game| (start + game.offset, game));
        let tasks = tasks.map(|(first, game)| tokio::spawn(play(game, first)));
        futures::future::try_join_all(tasks).await.expect("no room panics")
    });
    Played { games, cpu: cpu.join().expect("the clock can be read") }
}

fn with_threads(games: Vec<Game>, window: Window) -> Played {
    ask_for_precise_sleeps();
    let start = Instant::now();
    let play = move |mut game: Game| {
        let mut due = start + game.offset;
        loop {
            thread::sleep(due.saturating_duration_since(Instant::now()));
            let missed = due.elapsed().div_duration_f64(game.period()) as u32;
            if !game.tick(due) {
                return game;
            }
            due += game.period() * (missed + 1);
        }
    };
    let threads = Vec::from_iter(games.into_iter().map(|game| thread::spawn(move || play(game))));
    let cpu = window.cpu_time();
    let games = threads.into_iter().map(|thread| thread.join().expect("no room panics")).collect();
    Played { games, cpu }
}

fn with_bare_loop(mut games: Vec<Game>, window: Window) -> Played {
    /// As framebeat's, so that one wake serves several ticks.
    const SLACK: Duration = Duration::from_micros(50);

    ask_for_precise_sleeps();
    let (cpu, start) = (thread::spawn(move || window.cpu_time()), Instant::now());
    let firsts =
        games.iter().enumerate().map(|(index, game)| Reverse((start + game.offset, index)));
    let mut moments = BinaryHeap::from_iter(firsts);
    while let Some(Reverse((due, index))) = moments.pop() {
        if let Some(left) = due.checked_duration_since(Instant::now()) {
            thread::sleep(left + SLACK);
        }
        if games[index].tick(due) {
            moments.push(Reverse((due + games[index].period(), index)));
        }
    }
    Played { games, cpu: cpu.join().expect("the clock can be read") }
}

/// It takes 50 µs off each sleep of this thread, and of those that it starts.
fn ask_for_precise_sleeps() {
    #[cfg(target_os = "linux")]
    rustix::thread::set_current_timer_slack(Some(std::num::NonZeroU64::MIN))
        .expect("Linux allows it");
}

/// The time that is measured.
#[derive(Clone, Copy)]
struct Window {
    start: Instant,
    end: Instant,
}

impl Window {
    fn new(length: usize) -> Self {
        let start = Instant::now() + WARM_UP;
        Self { start, end: start + MEASURED * length as u32 }
    }

    fn length(self) -> Duration {
        self.end - self.start
    }

    /// Sleeps through the window, and returns what the process has used in it.
    fn cpu_time(self) -> Duration {
        thread::sleep(self.start.saturating_duration_since(Instant::now()));
        let cpu = ProcessTime::now();
        thread::sleep(self.end.saturating_duration_since(Instant::now()));
        cpu.elapsed()
    }
}

struct Game {
    rate: f64,
    offset: Duration,
    work: Duration,
    window: Window,
    lateness: Vec<Duration>,
}

impl Game {
    /// `phase` is the share of a period by which its ticks are offset.
    fn new(rate: f64, phase: f64, work: Duration, window: Window) -> Self {
        let ticks = (rate * window.length().as_secs_f64()) as usize + 1;
        let offset = Duration::from_secs_f64(phase / rate);
        Self { rate, offset, work, window, lateness: Vec::with_capacity(ticks) }
    }

    fn spread(count: usize, pace: f64, work: Duration, window: Window) -> Vec<Self> {
        const GOLDEN_FRACTION: f64 = 0.618_033_988_749_895;
        let game = |(number, rate): (usize, &f64)| {
            Self::new(rate * pace, (number as f64 * GOLDEN_FRACTION).fract(), work, window)
        };
        RATES.iter().cycle().take(count).enumerate().map(game).collect()
    }

    fn period(&self) -> Duration {
        Duration::from_secs_f64(1.0 / self.rate)
    }

    /// Returns whether the game goes on.
    fn tick(&mut self, due: Instant) -> bool {
        let start = Instant::now();
        if (self.window.start..self.window.end).contains(&due) {
            self.lateness.push(start - due);
        }
        while start.elapsed() < self.work {
            std::hint::spin_loop();
        }
        due < self.window.end
    }
}

struct Played {
    games: Vec<Game>,
    cpu: Duration,
}

impl Played {
    /// That of each tick of the healthy rooms.
    fn lateness_in_micros(&self) -> impl Iterator<Item = f64> {
        for game in &self.games {
            let period = game.period().max(game.work);
            let possible = game.window.length().div_duration_f64(period);
            assert!(game.lateness.len() as f64 >= 0.7 * possible, "a room was starved");
        }
        let healthy = self.games.iter().filter(|game| game.work < SLOW_TICK);
        healthy.flat_map(|game| &game.lateness).map(|late| late.as_secs_f64() * 1e6)
    }
}
