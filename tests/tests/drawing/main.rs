//! The parallel frame: split work, sorted commands, pipelined drawing, short locks and pinning.

mod locks;
mod pinning;
mod pipeline;
