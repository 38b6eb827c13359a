//! What `export_metrics` gives a recorder.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use framebeat::prelude::*;
use framebeat::room::Room;
use framebeat_tests::{Drive, LONG, ms, on_each_executor, planned_panic};
use metrics::{Counter, Gauge, Histogram, Key, KeyName, Metadata, Recorder, SharedString, Unit};

/// Keeps each figure under its name and the values of its labels.
#[derive(Default)]
struct Page(Mutex<BTreeMap<String, Arc<AtomicU64>>>);

impl Page {
    fn refresh(&self, handle: &Handle) {
        metrics::with_local_recorder(self, || handle.export_metrics());
    }

    fn cell(&self, key: &Key) -> Arc<AtomicU64> {
        let labels = key.labels().map(|label| format!(" {}={}", label.key(), label.value()));
        let name = key.name().to_owned() + &String::from_iter(labels);
        self.0.lock().unwrap().entry(name).or_default().clone()
    }

    #[track_caller]
    fn count(&self, name: &str) -> u64 {
        self.0.lock().unwrap()[&format!("framebeat_{name}")].load(SeqCst)
    }

    #[track_caller]
    fn level(&self, name: &str) -> f64 {
        f64::from_bits(self.count(name))
    }
}

impl Recorder for Page {
    fn describe_counter(&self, _: KeyName, _: Option<Unit>, _: SharedString) {}
    fn describe_gauge(&self, _: KeyName, _: Option<Unit>, _: SharedString) {}
    fn describe_histogram(&self, _: KeyName, _: Option<Unit>, _: SharedString) {}

    fn register_counter(&self, key: &Key, _: &Metadata<'_>) -> Counter {
        Counter::from_arc(self.cell(key))
    }

    fn register_gauge(&self, key: &Key, _: &Metadata<'_>) -> Gauge {
        Gauge::from_arc(self.cell(key))
    }

    fn register_histogram(&self, _: &Key, _: &Metadata<'_>) -> Histogram {
        Histogram::noop()
    }
}

#[test]
fn the_executors_figures_are_exported() {
    on_each_executor(|exec| {
        let (page, handle) = (Page::default(), exec.handle());
        (0..5).for_each(|_| drop(exec.spawn(wait(LONG))));
        exec.spawn(async { planned_panic() });
        exec.steps(3);
        handle.set_active_workers(1);
        page.refresh(&handle);
        page.refresh(&handle);
        let workers = handle.workers() as f64;
        assert_eq!(
            ["workers", "active_workers"].map(|it| page.level(it)),
            [workers, workers.min(1.0)]
        );
        assert_eq!(["tasks", "queued_tasks", "rooms"].map(|it| page.level(it)), [5.0, 0.0, 0.0]);
        assert_eq!(["frames_total", "panics_total"].map(|it| page.count(it)), [3, 1]);
        assert_eq!(page.level("frame_headroom"), f64::from(handle.headroom().average));
    });
}

#[test]
fn every_tick_of_every_room_is_counted_once() {
    on_each_executor(|exec| {
        let (page, handle) = (Page::default(), exec.handle());
        exec.block_on(async {
            // Each of its ticks overruns, and makes it miss some.
            let rooms = ["duel", "duel", "raid"].map(|name| {
                let room = Room::builder(name).rate(1000.0);
                room.start((), |_, _| std::thread::sleep(ms(3))).unwrap()
            });
            // Whatever is being read or added meanwhile, the sums must come out right.
            for room in &rooms {
                while room.stats().ticks.count < 3 {
                    page.refresh(&handle);
                    time::sleep(ms(1)).await;
                }
                room.pause();
                room.call(|_| ()).await.unwrap();
            }
            handle.paused().await;
            page.refresh(&handle);
            assert_eq!(["rooms", "rooms_demoted"].map(|it| page.level(it)), [3.0, 3.0]);
            for (name, rooms) in [("duel", &rooms[..2]), ("raid", &rooms[2..])] {
                let sum = |figure: fn(framebeat::room::RoomStats) -> u64| -> u64 {
                    rooms.iter().map(|room| figure(room.stats())).sum()
                };
                let count = |figure| page.count(&format!("room_{figure}_total room={name}"));
                assert_eq!(count("ticks"), sum(|it| it.ticks.count));
                assert_eq!(count("overruns"), sum(|it| it.ticks.count));
                assert_eq!(count("missed_ticks"), sum(|it| it.missed_ticks));
                assert_eq!((count("calls"), count("refused_calls")), (rooms.len() as u64, 0));
                assert_eq!(count("cpu_microseconds"), sum(|it| it.cpu_time.as_micros() as u64));
                let lateness = sum(|it| it.lateness.total.as_micros() as u64);
                assert_eq!(count("lateness_microseconds"), lateness);
            }

            for room in rooms {
                room.try_send(|_| ()).unwrap();
                room.drain(LONG).await.unwrap();
            }
            page.refresh(&handle);
            page.refresh(&handle);
            assert_eq!(
                (page.level("rooms"), page.count("room_calls_total room=(ended)")),
                (0.0, 3)
            );
        });
    });
}

#[test]
fn the_worst_lateness_is_that_since_the_last_export() {
    on_each_executor(|exec| {
        let (page, handle) = (Page::default(), exec.handle());
        exec.block_on(async {
            let room = Room::builder("raid").rate(1000.0);
            let room = room.start((), |_, _| std::thread::sleep(ms(3))).unwrap();
            while room.stats().ticks.count < 2 {
                time::sleep(ms(1)).await;
            }
            room.pause();
            room.call(|_| ()).await.unwrap();
            for expected in [room.stats().lateness.worst.as_micros() as f64, 0.0] {
                page.refresh(&handle);
                assert_eq!(page.level("room_worst_lateness_microseconds room=raid"), expected);
            }
        });
    });
}
