//! The examples as programs, and async-net's sockets in tasks.

#[cfg(target_os = "linux")]
mod macroquad;
mod programs;
mod sockets;
#[cfg(target_os = "linux")]
mod window;
#[cfg(target_os = "linux")]
mod x11;
