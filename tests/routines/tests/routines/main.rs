//! Routines, through the public API.

mod cleanup;
mod crowd;
mod exchange;
mod language;
mod messages;
mod observed;
mod patches;
mod rooms;
mod saves;
mod store;
mod support;
mod tasks;
mod waits;
