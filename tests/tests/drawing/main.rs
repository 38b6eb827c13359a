//! The parallel frame: split work, sorted commands, pipelined drawing, short locks and pinning.

mod commands;
mod locks;
mod parallel_calls;
mod parallel_helpers;
mod parallel_results;
mod pinning;
mod pipeline;
