//! Queues of tasks: one after another, or side by side.

mod ordered;

pub use ordered::OrderedQueue;
