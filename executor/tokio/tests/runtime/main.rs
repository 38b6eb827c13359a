//! What tokio's own tests cannot check: that this is framebeat, and what joins the two.

mod adoption;
mod blocking;
mod budget;
mod libraries;
mod lifetime;
mod local_sets;
mod patch;
mod paused_time;
mod shared_tasks;
mod support;
