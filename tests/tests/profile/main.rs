//! The profiler, its exports, the dump of live tasks, and the watchdog.
//!
//! Times are checked only from below, or against clock readings around them, so load cannot fail them.

mod dump;
mod exports;
mod figures;
mod frames;
mod group_names;
mod metrics;
mod support;
mod waits;
mod watchdog;
