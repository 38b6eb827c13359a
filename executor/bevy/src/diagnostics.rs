//! What each frame adds to bevy's `DiagnosticsStore`. The names of what failed go to the log.

use bevy_app::App;
use bevy_diagnostic::{
    Diagnostic, DiagnosticMeasurement, DiagnosticPath, DiagnosticsStore, RegisterDiagnostic,
};
use bevy_ecs::prelude::*;
use bevy_platform::time::Instant;
use framebeat::{FrameReport, Overrun, ShutdownReport};
use log::{Level, debug, error, log, warn};

/// The milliseconds that tasks took in the frame's phases.
pub const PHASE_TIME: DiagnosticPath = DiagnosticPath::const_new("framebeat/phase_time");
/// How many tasks and routines panicked.
pub const PANICS: DiagnosticPath = DiagnosticPath::const_new("framebeat/panics");
/// How many tasks ended with an error.
pub const ERRORS: DiagnosticPath = DiagnosticPath::const_new("framebeat/errors");
/// How many tasks missed their deadlines.
pub const MISSED_DEADLINES: DiagnosticPath =
    DiagnosticPath::const_new("framebeat/missed_deadlines");
/// How many [`Overrun`]s the frame had.
pub const OVERRUNS: DiagnosticPath = DiagnosticPath::const_new("framebeat/overruns");

/// The tasks that have ended with an error since the last report.
#[derive(Resource, Default)]
struct ErrorCount(usize);

pub(crate) fn register(app: &mut App) {
    app.register_diagnostic(Diagnostic::new(PHASE_TIME).with_suffix("ms"));
    for count in [PANICS, ERRORS, MISSED_DEADLINES, OVERRUNS] {
        app.register_diagnostic(Diagnostic::new(count));
    }
}

/// It does not go to bevy's error handler, which by default would panic for any plain `?`.
pub(crate) fn note_error(world: &mut World, task: &str, error: &BevyError) {
    let level = match error.severity() {
        Severity::Ignore => return,
        Severity::Trace => Level::Trace,
        Severity::Debug => Level::Debug,
        Severity::Info => Level::Info,
        Severity::Warning => Level::Warn,
        Severity::Error | Severity::Panic => Level::Error,
    };
    log!(level, "task `{task}` failed: {}", error.to_string().trim_end());
    world.get_resource_or_init::<ErrorCount>().0 += 1;
}

pub(crate) fn note_frame(world: &mut World, report: &FrameReport) {
    log_frame(report);
    let errors = std::mem::take(&mut world.get_resource_or_init::<ErrorCount>().0);
    let Some(mut store) = world.get_resource_mut::<DiagnosticsStore>() else { return };
    let time = Instant::now();
    let missed_deadlines = report.missed_deadlines.len() + report.unlisted_missed_deadlines;
    for (path, value) in [
        (PHASE_TIME, report.phase_time.as_secs_f64() * 1e3),
        (PANICS, (report.panics.len() + report.unlisted_panics) as f64),
        (ERRORS, errors as f64),
        (MISSED_DEADLINES, missed_deadlines as f64),
        (OVERRUNS, report.overruns.len() as f64),
    ] {
        if let Some(diagnostic) = store.get_mut(&path).filter(|found| found.is_enabled) {
            diagnostic.add_measurement(DiagnosticMeasurement { time, value });
        }
    }
}

fn log_frame(report: &FrameReport) {
    report.panics.iter().for_each(|panic| error!("{panic}"));
    if report.unlisted_panics > 0 {
        error!("{} more tasks panicked", report.unlisted_panics);
    }
    for missed in &report.missed_deadlines {
        warn!("task `{}` missed its deadline by {:?}", missed.task, missed.late);
    }
    for overrun in report.overruns.iter() {
        match overrun {
            // An unoptimised build can have one in every frame.
            Overrun::SlowFrame { stage, took, .. } => {
                debug!("tasks took {took:?} of frame {}, most of it in {stage}", report.index);
            }
            Overrun::ChainCut { stage, .. } => {
                warn!(
                    "tasks kept waking each other in {stage}, and the frame went on without them"
                );
            }
            Overrun::FastForwardCut => warn!("a fast-forward found no end, and was stopped"),
            other => warn!("frame {} ran too long: {other:?}", report.index),
        }
    }
}

pub(crate) fn note_shutdown(report: &ShutdownReport) {
    report.panics.iter().for_each(|panic| error!("{panic}"));
    report.failure.iter().for_each(|failure| error!("{failure}"));
    for unrun in &report.unrun {
        note_unrun(&unrun.task, unrun.count);
    }
    for task in &report.stuck {
        warn!("task `{task}` still held a thread at the end of the shutdown");
    }
    for task in &report.endless {
        warn!("the destructor of task `{task}` kept starting more during the shutdown");
    }
}

pub(crate) fn note_unrun(task: &str, count: usize) {
    warn!("task `{task}` never began, because of the shutdown ({count} in all)");
}
