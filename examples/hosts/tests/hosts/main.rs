//! The examples as programs, and async-net's sockets in tasks.

mod programs;
mod sockets;
#[cfg(target_os = "linux")]
mod window;
