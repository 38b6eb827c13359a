//! Black-box tests of framebeat-script.

mod compiled;
#[cfg(feature = "durable")]
mod durable;
mod host_calls;
mod limits;
mod loading;
mod nesting;
mod plain_calls;
mod ports;
mod slices;
mod support;
mod tasks;
mod timers;
mod toolchains;
