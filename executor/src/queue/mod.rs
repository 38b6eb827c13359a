//! Queues of tasks: one after another, or side by side.

mod line;
mod ordered;
mod runner;
mod unordered;

pub use ordered::OrderedQueue;
pub use unordered::UnorderedQueue;
