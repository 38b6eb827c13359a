//! Futures and handles that pass from one executor, which is "away", to another, which is "home".
//!
//! Whatever a task awaits, only its own executor polls it, and only on a thread that it allows.

mod every_future;
mod handles;
mod pair;
mod waits;
