//! Handing the executor's and the rooms' figures to the `metrics` crate.

use std::cell::Cell;

use metrics::{Label, counter, gauge};

use crate::room::readings;
use crate::runtime::observe::registered_tasks;
use crate::task::Handle;

impl Handle {
    /// Gives the figures of the executor and of its [rooms](crate::room) to the current recorder of the
    /// [`metrics`] crate. Call it before each scrape, or every few seconds, from one place.
    ///
    /// Nothing is recorded between two calls, so the figures cost a tick nothing. A call takes time in
    /// proportion to the number of rooms and tasks.
    ///
    /// | `framebeat_` | Is |
    /// |---|---|
    /// | `workers`, `active_workers` | as [`workers`](Self::workers) and [`active_workers`](Self::active_workers) |
    /// | `tasks` | the live tasks, but for some that have yet to wait for anything |
    /// | `queued_tasks` | about how many `Send` tasks are ready and wait for a thread |
    /// | `panics_total` | the panics that the executor has caught |
    /// | `frames_total`, `frame_headroom` | the number of frames, and their average [`Headroom`](crate::Headroom) |
    /// | `rooms`, `rooms_demoted` | the rooms that have not ended, and those that give way after an overrun |
    ///
    /// The following have the label `room`. Rooms with the same name are added up, and what a room did
    /// between the last call and its end goes under the name `(ended)`.
    ///
    /// | `framebeat_room_` | Is |
    /// |---|---|
    /// | `ticks_total`, `missed_ticks_total`, `overruns_total`, `calls_total`, `refused_calls_total` | as in [`RoomStats`](crate::room::RoomStats) |
    /// | `cpu_microseconds_total` | the processor time of its ticks and calls |
    /// | `lateness_microseconds_total` | the sum over its ticks of how late each began |
    /// | `worst_lateness_microseconds` | the latest that a tick began since the last call |
    ///
    /// ```
    /// use framebeat::prelude::*;
    ///
    /// let exec = Executor::new();
    /// exec.new_task().priority(Priority::Low).while_paused().spawn(async {
    ///     loop {
    ///         Handle::current().export_metrics();
    ///         time::sleep(Duration::from_secs(5)).await;
    ///     }
    /// });
    /// ```
    pub fn export_metrics(&self) {
        let core = self.core();
        let tasks = Cell::new(0);
        registered_tasks(core, |_| {
            tasks.set(tasks.get() + 1_u64);
            false
        });
        gauge!("framebeat_workers").set(self.workers() as f64);
        gauge!("framebeat_active_workers").set(self.active_workers() as f64);
        gauge!("framebeat_tasks").set(tasks.get() as f64);
        gauge!("framebeat_queued_tasks").set(core.queues.len() as f64);
        counter!("framebeat_panics_total").absolute(core.panics.total());
        counter!("framebeat_frames_total").absolute(core.roster.beat().frame());
        gauge!("framebeat_frame_headroom").set(self.headroom().average);

        let (mut rooms, mut rooms_demoted) = (0, 0);
        for (name, room) in readings(core) {
            let label = [Label::new("room", name)];
            for (metric, increase) in [
                ("framebeat_room_ticks_total", room.ticks),
                ("framebeat_room_missed_ticks_total", room.missed_ticks),
                ("framebeat_room_overruns_total", room.overruns),
                ("framebeat_room_calls_total", room.calls),
                ("framebeat_room_refused_calls_total", room.refused_calls),
                ("framebeat_room_cpu_microseconds_total", room.cpu_micros),
                ("framebeat_room_lateness_microseconds_total", room.lateness_micros),
            ] {
                counter!(metric, label.iter()).increment(increase);
            }
            let worst = room.worst_lateness.as_micros() as f64;
            gauge!("framebeat_room_worst_lateness_microseconds", label.iter()).set(worst);
            rooms += room.rooms;
            rooms_demoted += room.rooms_demoted;
        }
        gauge!("framebeat_rooms").set(rooms as f64);
        gauge!("framebeat_rooms_demoted").set(rooms_demoted as f64);
    }
}
