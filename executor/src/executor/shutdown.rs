//! Shutting down: the grace period, and then taking everything apart.

use std::time::Duration;

use crate::error::TaskPanic;
use crate::platform::{Instant, later};
use crate::runtime::threads;

use super::engine::Engine;
use super::teardown::tear_down;
use super::{ShutdownReport, Unrun};

/// The end of the grace period, and the panics that were reported in it.
pub(super) type GraceEnd = (Instant, Vec<TaskPanic>);

impl Engine {
    pub(super) fn shut_down(&mut self, grace: Duration) -> ShutdownReport {
        if self.shutdown.is_none() {
            self.enter(|engine| {
                let grace_end = engine.give_grace(grace);
                engine.tear_down(grace_end);
            });
        }
        self.shutdown.clone().unwrap_or_default()
    }

    /// Tells the tasks that listen, and ticks while any does.
    pub(super) fn give_grace(&mut self, grace: Duration) -> GraceEnd {
        let thread = self.thread.context().clone();
        let core = &thread.core;
        let (end, mut panics) = (later(Instant::now(), grace), Vec::new());
        threads::request_shutdown(core);
        let shown_end = if core.wall.is_virtual() { later(core.wall.shown(), grace) } else { end };
        let is_over = || core.gate.is_closed() || core.wall.shown() >= shown_end;
        if !is_over() {
            self.phases.set_give_up_at((!core.wall.is_virtual()).then_some(end));
            // A task that has just been spawned gets its chance to start listening.
            self.phases.catch_up(&thread);
            self.phases.end(&thread);
            let is_over = || is_over() || !core.status.has_listeners();
            self.pace(&is_over, &mut |report| panics.extend(report.panics));
        }
        (end, panics)
    }

    pub(super) fn tear_down(&mut self, (grace_end, mut panics): GraceEnd) {
        let thread = self.thread.context();
        let (core, stuck) = (&thread.core, tear_down(thread, grace_end));
        core.recording.switch(false, core.wall.now());
        threads::finish(core);

        core.panics.take_into(&mut panics);
        let (unrun, endless) = core.losses.report();
        let unrun = unrun.into_iter().map(|(task, count)| Unrun { task, count }).collect();
        let failure = core.status.failure();
        self.shutdown = Some(ShutdownReport { stuck, unrun, endless, failure, panics });
    }
}
