//! Steering the frames from any thread: stepping a paused game, and changing its rates.

use std::time::Duration;

use crate::error::Error;
use crate::executor::{check_fixed_step, check_frame_rate};
use crate::runtime::threads;
use crate::task::Handle;

impl Handle {
    /// [Pauses](Self::pause) the executor if it is not paused, and lets the next `count` whole frames
    /// through that pause. Use it for a debugger's "next frame" key.
    ///
    /// The state stays `Paused`. Calls add up, and [`resume`](Self::resume) forgets what is left.
    ///
    /// ```
    /// use framebeat::prelude::*;
    ///
    /// let mut exec = Executor::<u32>::builder().build()?;
    /// let steps = exec.world();
    /// exec.spawn_local(async move {
    ///     loop {
    ///         next_frame().await;
    ///         steps.with(|steps| *steps += 1);
    ///     }
    /// });
    /// exec.handle().step_frames(3);
    /// let mut taken = 0;
    /// exec.advance(&mut taken, Duration::from_secs(1));
    /// assert_eq!(taken, 3);
    /// # Ok::<(), framebeat::Error>(())
    /// ```
    pub fn step_frames(&self, count: u64) {
        threads::step_frames(self.core(), count);
    }

    /// Changes the [frame rate](crate::Builder::frame_rate) from the next frame on, also during `run`.
    ///
    /// # Errors
    ///
    /// [`Error::InvalidSetting`] if it is not from 0.001 to 1,000,000.
    pub fn set_frame_rate(&self, hz: f64) -> Result<(), Error> {
        check_frame_rate(hz).map(|()| threads::set_frame_rate(self.core(), hz))
    }

    /// Changes the [fixed step](crate::Builder::fixed_step) from the next frame on, also during `run`.
    /// Waits on the fixed clock keep their length in game time.
    ///
    /// # Errors
    ///
    /// [`Error::InvalidSetting`] if it is zero.
    pub fn set_fixed_step(&self, step: Duration) -> Result<(), Error> {
        check_fixed_step(step).map(|()| self.core().requests.set_fixed_step(step))
    }
}
