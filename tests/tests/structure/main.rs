//! Signals, locks, queues, graphs and supervision.

mod graph;
mod host_threads;
mod locks;
mod ordered_queue;
mod paused_waiters;
mod signal;
mod spawners;
mod supervision;
mod support;
mod unordered_queue;
