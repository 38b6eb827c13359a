//! Runs framebeat-bevy beside its peers and prints the figures as Markdown.

mod cores;
#[path = "../../src/harness/mod.rs"]
#[allow(dead_code, reason = "these rows use only part of it")]
mod harness;
mod walkers;

use bevy::app::{TaskPoolOptions, TaskPoolThreadAssignmentPolicy};
use bevy::prelude::*;

/// A headless app. bevy would give two cores a compute pool of one thread, and then split no query,
/// so it is given two.
fn app() -> App {
    let mut task_pool_options = TaskPoolOptions::default();
    task_pool_options.compute = TaskPoolThreadAssignmentPolicy {
        min_threads: 2,
        max_threads: 2,
        ..task_pool_options.compute
    };
    let mut app = App::new();
    app.add_plugins(MinimalPlugins.set(TaskPoolPlugin { task_pool_options }));
    app
}

fn main() -> anyhow::Result<()> {
    harness::cli::run(walkers::rows().into_iter().chain(cores::rows()).collect())
}
