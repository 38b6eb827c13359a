//! What the profiler and `tracing` record of polls, and how reports find an executor's tasks.

mod live;
mod notes;
mod observation;
mod recording;
#[cfg(feature = "routines")]
mod routines;
pub(crate) mod spans;
mod track;

pub(crate) use live::{Running, registered_task, registered_tasks};
pub(crate) use notes::{Awaited, Entry, Note, Notes, Taker, noted};
pub(crate) use observation::{Observation, is_observed, note_wake};
pub(crate) use recording::{FrameRecord, Recorder, Recording};
#[cfg(feature = "routines")]
pub use routines::Position;
#[cfg(feature = "routines")]
pub(crate) use routines::{Inspect, are_routines_timed, time_routine};
pub use track::Activity;
pub(crate) use track::{Span, Subject, Sum};
