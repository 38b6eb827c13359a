//! The executor, as systems see it.

use bevy_ecs::prelude::*;
use framebeat::{FrameReport, Handle};

/// The resource through which any system or observer reaches the executor.
#[derive(Resource, Debug)]
pub struct Framebeat {
    handle: Handle,
    report: FrameReport,
}

impl Framebeat {
    pub(crate) fn new(handle: Handle) -> Self {
        Self { handle, report: FrameReport::default() }
    }

    #[track_caller]
    pub(crate) fn of(world: &World) -> &Self {
        world.get_resource().expect("framebeat is not set up; add `FramebeatPlugin` to the app")
    }

    /// The executor, for background work that needs no world, for modules and for the profiler.
    pub fn handle(&self) -> &Handle {
        &self.handle
    }

    /// The report of the last frame that has ended.
    pub fn report(&self) -> &FrameReport {
        &self.report
    }

    pub(crate) fn set_report(&mut self, report: FrameReport) {
        self.report = report;
    }
}
