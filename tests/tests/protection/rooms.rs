//! When rooms tick: their moments, their order, missed ticks, and rooms that overrun.

use std::time::Instant;

use framebeat::prelude::*;
use framebeat::room::{Room, RoomBuilder};
use framebeat_tests::{
    Counter, DT, HOUR, Log, WORKER_COUNTS, at_worker_counts, executor, in_case, ms,
};
use futures::FutureExt;

use crate::clock::Clock;

/// How late a tick may be although a thread is free for it.
const SLACK: Duration = Duration::from_micros(200);

struct Server {
    exec: Executor,
    clock: Clock,
    workers: usize,
}

#[derive(Clone, Copy, Debug)]
struct Seen {
    due: Instant,
    began: Instant,
    dt: Duration,
    missed: u64,
}

impl Seen {
    fn lateness(&self) -> Duration {
        assert!(self.began >= self.due, "a tick was early");
        self.began - self.due
    }
}

impl Server {
    /// Starts a room whose `n`th tick takes `length(n)`.
    fn start(
        &self,
        room: RoomBuilder<usize>,
        length: impl Fn(usize) -> Duration + Send + 'static,
    ) -> (Room<usize>, Log<Seen>) {
        let (_entered, clock, log) = (self.exec.handle().enter(), self.clock.clone(), Log::new());
        let seen = log.clone();
        let room = room.start(0, move |ticks, tick| {
            let (due, dt, missed) = (tick.due(), tick.dt(), tick.missed());
            seen.push(Seen { due, began: clock.now(), dt, missed });
            clock.sleep(length(*ticks));
            *ticks += 1;
        });
        (room.unwrap(), log)
    }

    fn run_for(&mut self, length: Duration) {
        let end = self.clock.now() + length;
        self.run_until(end, || false);
    }

    /// The timer thread waits in real time, so this thread fires the timers.
    fn run_until(&mut self, end: Instant, is_done: impl Fn() -> bool) {
        while self.clock.now() < end && !is_done() {
            self.exec.pump(&mut ());
            let next = || self.exec.next_wake().map_or(end, |next| next.min(end));
            let alarm = next();
            self.clock.wait(Some(alarm), || next() < alarm || is_done());
        }
    }
}

fn on_each_server(body: impl Fn(&mut Server) + Send + Sync + 'static) {
    on_servers(&WORKER_COUNTS, body);
}

fn on_servers(worker_counts: &[usize], body: impl Fn(&mut Server) + Send + Sync + 'static) {
    at_worker_counts(worker_counts, move |workers| {
        let exec = executor(workers);
        let mut server = Server { clock: Clock::of(&exec), exec, workers };
        body(&mut server);
        server.clock.release();
    });
}

fn at(hz: f64) -> RoomBuilder<usize> {
    Room::builder(format!("{hz} Hz")).rate(hz)
}

fn quick(_: usize) -> Duration {
    Duration::ZERO
}

#[test]
fn each_room_ticks_at_its_own_rate() {
    on_each_server(|server| {
        let rooms = [20.0, 60.0, 128.0].map(|hz| server.start(at(hz), quick));
        server.run_for(ms(250));
        for ((room, log), nanos) in rooms.iter().zip([50_000_000, 16_666_667, 7_812_500]) {
            let (ticks, period) = (log.events(), Duration::from_nanos(nanos));
            assert!(ticks.len().abs_diff(250_000_000 / nanos as usize) <= 1, "{}", room.name());
            assert!(ticks.windows(2).all(|pair| pair[1].due - pair[0].due == period));
            assert!(ticks.iter().all(|it| it.dt == period && it.lateness() <= SLACK), "{ticks:?}");
            assert_eq!((room.stats().missed_ticks, room.stats().overruns), (0, 0));
        }
    });
}

#[test]
fn an_offset_counts_from_one_origin_whenever_the_room_starts() {
    on_each_server(|server| {
        let first = server.start(at(100.0).offset(ms(2)), quick);
        server.run_for(ms(13));
        let later =
            [ms(2), ms(5), HOUR + ms(9)].map(|it| server.start(at(100.0).offset(it), quick));
        server.run_for(ms(11));
        let phase = |log: &Log<Seen>| (log.events()[0].due - first.1.events()[0].due).as_micros();
        assert_eq!(later.each_ref().map(|(_, log)| phase(log) % 10_000), [0, 3000, 7000]);
    });
}

#[test]
fn rooms_with_no_offset_are_spread_over_the_period() {
    on_each_server(|server| {
        let rooms = Vec::from_iter((0..20).map(|_| server.start(at(10.0), quick)));
        server.run_for(ms(101));
        let mut moments = Vec::from_iter(rooms.iter().map(|(_, log)| log.events()[0].due));
        moments.sort();
        assert!(moments.windows(2).all(|pair| pair[1] - pair[0] > ms(2)), "{moments:?}");
    });
}

#[test]
fn the_room_with_the_earliest_deadline_goes_first() {
    on_each_server(|server| {
        // Neither the order of their starts nor that of their moments is that of their deadlines.
        let rates = (0..20).map(|index| 10.0 + f64::from(index * 7 % 20));
        let rooms = Vec::from_iter(rates.map(|hz| server.start(at(hz), |_| ms(1))));
        server.run_for(ms(10));
        // Every thread is kept until all rooms are due.
        let (held, free_at) = (Counter::new(), server.clock.now() + ms(120));
        for _ in 0..server.workers.max(1) {
            let (held, clock) = (held.clone(), server.clock.clone());
            server.exec.new_task().priority(Priority::Critical).spawn(async move {
                held.bump();
                clock.sleep_until(free_at);
            });
        }
        server.run_until(free_at + ms(200), || false);
        assert_eq!(held.get(), server.workers.max(1));

        let first_since = |log: &Log<Seen>| log.events().into_iter().find(|it| it.began >= free_at);
        let mut ticks = Vec::from_iter(rooms.iter().map(|(_, log)| first_since(log).unwrap()));
        ticks.sort_by_key(|tick| tick.due + tick.dt);
        assert!(ticks.is_sorted_by_key(|tick| tick.began), "{ticks:#?}");
        assert!(!ticks.is_sorted_by_key(|tick| tick.due));
    });
}

#[test]
fn a_late_room_ticks_once_for_all_that_it_missed_and_keeps_its_moments() {
    on_each_server(|server| {
        let reported = Log::new();
        let report = reported.clone();
        let room = at(100.0).on_overrun(move |took| report.push(took));
        let (room, log) = server.start(room, |n| if n == 1 { ms(35) } else { Duration::ZERO });
        server.run_for(ms(100));

        let ticks = log.events();
        let moments = ticks.iter().map(|it| ((it.due - ticks[0].due).as_millis(), it.missed));
        assert_eq!(Vec::from_iter(moments.take(5)), [(0, 0), (10, 0), (20, 2), (50, 0), (60, 0)]);
        assert!(ticks.iter().all(|tick| tick.dt == ms(10)));
        assert_eq!(reported.events(), [ms(35)]);

        let stats = room.stats();
        assert_eq!((stats.missed_ticks, stats.overruns, stats.ticks.worst), (2, 1, ms(35)));
        assert!((ms(25)..=ms(25) + 2 * SLACK).contains(&stats.lateness.worst), "{stats:?}");
        let counted = &ticks[..stats.ticks.count as usize];
        assert_eq!(stats.lateness.total, counted.iter().map(Seen::lateness).sum());
    });
}

#[test]
fn a_room_is_demoted_until_four_ticks_in_a_row_keep_its_budget() {
    on_each_server(|server| {
        let length = |n| if n == 1 || n == 4 { ms(3) } else { ms(2) };
        let (room, _) = server.start(at(100.0).budget(ms(2)), length);
        let standing = (1..=10).map(|count| {
            server.run_until(server.clock.now() + HOUR, || room.stats().ticks.count == count);
            if room.stats().is_demoted { 'd' } else { '.' }
        });
        assert_eq!(String::from_iter(standing), ".ddddddd..");
    });
}

#[test]
fn calls_count_towards_the_budget_but_not_those_of_a_pause() {
    on_each_server(|server| {
        let (room, _) = server.start(at(100.0).budget(ms(2)), quick);
        for (is_paused, overruns) in [(true, 0), (false, 1)] {
            if is_paused {
                room.pause();
            }
            let clock = server.clock.clone();
            room.try_send(move |_| clock.sleep(ms(3))).unwrap();
            server.run_for(ms(15));
            room.resume();
            server.run_for(ms(15));
            assert_eq!(room.stats().overruns, overruns);
        }
    });
}

#[test]
fn rooms_that_overrun_give_way_to_healthy_ones_and_to_tasks() {
    on_each_server(|server| {
        let slow = (0..server.workers + 2).map(|_| server.start(at(60.0), |_| ms(30)));
        let slow = Vec::from_iter(slow);
        let are_known = || slow.iter().all(|(room, _)| room.stats().is_demoted);
        server.run_until(server.clock.now() + HOUR, are_known);
        server.run_for(ms(30));
        slow.iter().for_each(|(_, log)| drop(log.take()));

        let healthy = [60.0, 128.0].map(|hz| server.start(at(hz), |_| Duration::from_micros(20)));
        let (naps, clock) = (Log::new(), server.clock.clone());
        let overslept = naps.clone();
        server.exec.spawn(async move {
            loop {
                let end = clock.now() + ms(7);
                time::sleep_until(end).await;
                naps.push(clock.now() - end);
            }
        });
        server.run_for(ms(200));

        // With only one thread they wait for one slow tick, and never for two.
        let limit = if server.workers < 2 { ms(31) } else { 2 * SLACK };
        let late = healthy.iter().flat_map(|(_, log)| log.events()).map(|tick| tick.lateness());
        for (who, delays) in [("rooms", late.collect()), ("a task", overslept.events())] {
            assert!(delays.len() >= 5 && delays.iter().all(|&it| it <= limit), "{who}: {delays:?}");
        }
        assert!(slow.iter().all(|(_, log)| !log.events().is_empty()), "a slow room was starved");
    });
}

#[test]
fn slow_rooms_share_all_but_one_of_the_workers_that_are_active() {
    on_servers(&[8], |server| {
        let slow = Vec::from_iter((0..10).map(|_| server.start(at(60.0), |_| ms(30))));
        let are_known = || slow.iter().all(|(room, _)| room.stats().is_demoted);
        server.run_until(server.clock.now() + HOUR, are_known);
        let (_healthy, healthy_log) = server.start(at(128.0), quick);
        for active in [2, 8, 4] {
            server.exec.handle().set_active_workers(active);
            // The slow ticks that are under way must end first.
            server.run_for(ms(31));
            slow.iter().for_each(|(_, log)| drop(log.take()));
            healthy_log.take();
            server.run_for(ms(100));

            let starts = Vec::from_iter(slow.iter().flat_map(|(_, log)| log.events()));
            let under_way_at = |moment: Instant| {
                starts.iter().filter(|it| (it.began..it.began + ms(30)).contains(&moment)).count()
            };
            assert_eq!(starts.iter().map(|it| under_way_at(it.began)).max(), Some(active - 1));
            let delays = Vec::from_iter(healthy_log.events().iter().map(Seen::lateness));
            assert!(delays.len() >= 12 && delays.iter().all(|&it| it <= 2 * SLACK), "{delays:?}");
        }
    });
}

/// The worker that wakes for the rooms may be kept by a tick or by a task, with or without a warning.
#[test]
fn a_long_poll_on_one_worker_leaves_the_rooms_to_the_others() {
    on_servers(&[2, 8], |server| {
        let (healthy, log) = server.start(at(1000.0), quick);
        let (slow, _) = server.start(at(20.0), |n| if n >= 5 { ms(30) } else { Duration::ZERO });
        let worst = || log.take().iter().map(Seen::lateness).max().unwrap();
        server.run_until(server.clock.now() + HOUR, || slow.stats().ticks.count == 6);
        assert!(worst() <= ms(4) + SLACK, "after a tick that nothing foretold");
        server.run_for(ms(110));
        assert!(worst() <= SLACK, "beside a room that is known to be slow");

        slow.pause();
        server.run_for(ms(30));
        for is_from_a_tick in [false, true] {
            let clock = server.clock.clone();
            let work = async move { clock.sleep(ms(20)) };
            if is_from_a_tick {
                healthy.try_send(|_| drop(spawn(work))).unwrap();
            } else {
                server.exec.spawn(work);
            }
            server.run_for(ms(25));
            assert!(worst() <= SLACK, "beside a long task");
        }
    });
}

#[test]
fn long_ticks_that_are_due_together_run_side_by_side() {
    on_each_server(|server| {
        let start = |_| server.start(at(100.0).offset(Duration::ZERO), |_| ms(2));
        let rooms = Vec::from_iter((0..server.workers.max(1)).map(start));
        server.run_for(ms(50));
        assert!(rooms.iter().all(|(room, _)| room.stats().ticks.count >= 4));
        assert!(rooms.iter().all(|(room, _)| room.stats().lateness.worst <= SLACK));
    });
}

#[test]
fn a_room_stays_punctual_when_workers_are_sent_to_sleep_or_busy_in_the_background() {
    on_each_server(|server| {
        let (room, _) = server.start(at(500.0), quick);
        for active in [server.workers, 0, 1, server.workers] {
            server.exec.handle().set_active_workers(active);
            server.run_for(ms(9));
        }
        for _ in 0..server.workers {
            let clock = server.clock.clone();
            server.exec.new_task().priority(Priority::Low).spawn(async move {
                for _ in 0..100 {
                    clock.sleep(SLACK / 2);
                    checkpoint().await;
                }
            });
        }
        server.run_for(ms(12));
        let stats = room.stats();
        assert!(stats.ticks.count >= 23 && stats.lateness.worst <= SLACK, "{stats:?}");
    });
}

#[test]
fn a_slow_room_whose_group_is_paused_keeps_no_other_slow_room_waiting() {
    on_each_server(|server| {
        let slow = (0..server.workers + 2).map(|_| server.start(at(60.0), |_| ms(30)));
        let slow = Vec::from_iter(slow);
        server.run_for(ms(150));
        slow[1..].iter().for_each(|(room, _)| room.group().pause());
        server.run_for(ms(35));
        slow.iter().for_each(|(_, log)| drop(log.take()));
        server.run_for(ms(100));
        assert!(slow[0].1.events().len() >= 3);
        assert!(slow[1..].iter().all(|(_, log)| log.events().is_empty()));
    });
}

#[test]
fn no_kind_of_pause_counts_as_missed_ticks() {
    type Switch = fn(&Room<usize>, &Handle);
    let pauses: [(&str, Switch, Switch); 3] = [
        ("room", |room, _| room.pause(), |room, _| room.resume()),
        ("group", |room, _| room.group().pause(), |room, _| room.group().resume()),
        ("executor", |_, exec| exec.pause(), |_, exec| exec.resume()),
    ];
    on_each_server(move |server| {
        for (kind, pause, resume) in pauses {
            // With no workers, the first of these pauses comes before the room's first poll.
            for before in [Duration::ZERO, ms(25)] {
                in_case((kind, before), || {
                    let (room, log) = server.start(at(100.0), quick);
                    server.run_for(before);
                    pause(&room, &server.exec.handle());
                    server.run_for(ms(1));
                    log.take();
                    server.run_for(ms(45));
                    assert!(log.events().is_empty());
                    resume(&room, &server.exec.handle());
                    server.run_for(ms(31));
                    assert!(log.events().len() >= 3);
                    assert_eq!(room.stats().missed_ticks, 0);
                    assert!(room.stats().lateness.worst <= SLACK);
                });
            }
        }
    });
}

#[test]
fn a_drain_waits_out_its_grace_only_for_a_task_that_does_not_end() {
    on_each_server(|server| {
        for (goodbye, expected) in [(ms(20), ms(20)), (HOUR, ms(50))] {
            let (room, _) = server.start(at(100.0), quick);
            let (closed, clock) = (room.closed(), server.clock.clone());
            room.group().spawn(async move {
                closed.await;
                time::sleep(goodbye).await;
            });
            let start = clock.now();
            let drain = server.exec.spawn(room.drain(ms(50)));
            server.run_until(start + 2 * HOUR, || drain.is_finished());
            assert_eq!(clock.now() - start, expected);
        }
    });
}

#[test]
fn a_phase_waits_for_the_call_of_a_step_but_not_for_the_tick_that_is_due() {
    on_each_server(|server| {
        let (room, log) = server.start(at(10.0), |_| ms(30));
        server.run_until(server.clock.now() + HOUR, || room.stats().ticks.count == 1);
        let (due, clock, handle) =
            (log.events()[0].due + ms(100), server.clock.clone(), room.handle());
        server.exec.spawn_local(async move {
            next_frame().await;
            // The call takes until the tick is due, and a second one has the room polled again.
            let again = handle.clone();
            let call = handle.call(move |_| {
                clock.sleep_until(due + ms(1));
                assert!(again.call(|_| ()).now_or_never().is_none());
            });
            call.await.unwrap();
        });
        server.run_until(due - ms(5), || false);
        let report = server.exec.tick(&mut (), DT);
        assert_eq!(report.phase_time, ms(6));
        server.run_for(ms(40));
        assert_eq!(room.stats().ticks.count, 2);
    });
}
