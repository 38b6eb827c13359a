//! Turns Godot's callbacks into framebeat's frames.

// ANCHOR: frames
use std::time::Instant;

use framebeat::prelude::*;

pub struct Frames {
    exec: Executor,
    is_open: bool,
    last_delta: Duration,
    last_begun: Instant,
}

impl Frames {
    pub fn new(exec: Executor) -> Self {
        let last_begun = Instant::now();
        Self { exec, is_open: false, last_delta: Duration::ZERO, last_begun }
    }

    pub fn physics_process(&mut self, delta: f64) -> Result<(), Error> {
        let step = seconds(delta);
        if step.is_zero() {
            return Ok(()); // `Engine.time_scale` is 0.
        }
        // This comes first, since `begin_frame` is what takes up a new length.
        self.exec.handle().set_fixed_step(step)?;
        self.open()?;
        self.exec.run_phase(&mut (), Phase::Fixed)
    }

    pub fn process(&mut self, delta: f64) -> Result<FrameReport, Error> {
        self.open()?;
        for phase in [Phase::Update, Phase::Late, Phase::Render] {
            self.exec.run_phase(&mut (), phase)?;
        }
        (self.is_open, self.last_delta) = (false, seconds(delta));
        self.exec.end_frame(&mut ())
    }

    /// Begins the frame, unless an earlier callback of this iteration has.
    fn open(&mut self) -> Result<(), Error> {
        if self.is_open {
            return Ok(());
        }
        let now = Instant::now();
        // Godot decides how many fixed steps there are, so the count is not used.
        self.exec.begin_frame(&mut (), self.last_delta, now - self.last_begun)?;
        (self.is_open, self.last_begun) = (true, now);
        self.exec.run_phase(&mut (), Phase::Input)
    }

    pub fn shutdown(&mut self) -> ShutdownReport {
        self.exec.shutdown(&mut (), Duration::from_secs(1))
    }
}

fn seconds(delta: f64) -> Duration {
    Duration::try_from_secs_f64(delta).unwrap_or_default()
}
// ANCHOR_END: frames

#[cfg(test)]
mod tests;
