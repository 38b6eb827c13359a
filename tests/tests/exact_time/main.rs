//! Game time that is the same at any frame rate, and the ways to steer it.

mod any_rate;
mod fast_forward;
mod fixed_clock;
mod hosted;
mod readings;
mod remainders;
mod stepping;
mod support;
mod tweens;
mod vsync;
