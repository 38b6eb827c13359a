//! One file for each workload. Each has a `rows` function, listed in [`all`].

mod burst;
mod checkpoint;
mod commands;
mod crowd;
mod cull;
mod frame_step;
mod freeze;
mod game_server;
mod join;
mod locks;
mod memory;
mod module_call;
mod ordered_queue;
mod pacing;
mod ping_pong;
mod profiler;
mod rollback;
mod rooms;
#[cfg(feature = "script")]
mod script;
mod spawn;
mod spike;
mod timers;
mod uneven;
mod yielding;

use crate::harness::Row;

pub fn all() -> Vec<Row> {
    let workloads = [
        frame_step::rows,
        spike::rows,
        spawn::rows,
        yielding::rows,
        ping_pong::rows,
        timers::rows,
        memory::rows,
        pacing::rows,
        game_server::rows,
        rooms::rows,
        burst::rows,
        checkpoint::rows,
        ordered_queue::rows,
        module_call::rows,
        cull::rows,
        uneven::rows,
        join::rows,
        commands::rows,
        locks::rows,
        freeze::rows,
        crowd::rows,
        rollback::rows,
        profiler::rows,
        #[cfg(feature = "script")]
        script::rows,
    ];
    workloads.iter().flat_map(|rows| rows()).collect()
}
