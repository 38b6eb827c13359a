//! How an idle worker waits, given when the frame next needs it.

use crate::platform::{TIMER_STEP, nanos};

use super::Outlook;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Rest {
    Spin,
    SleepUntil(u64),
    Sleep,
}

impl Outlook {
    /// For a worker that is to be ready for the demand.
    pub(crate) fn rest(&self, now: u64) -> Rest {
        let alarm = self.clear_by().saturating_sub(nanos(TIMER_STEP));
        if !self.is_live(now) {
            Rest::Sleep
        } else if now < alarm {
            Rest::SleepUntil(alarm)
        } else {
            Rest::Spin
        }
    }
}
