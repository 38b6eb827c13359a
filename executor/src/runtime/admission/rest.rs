//! How an idle worker waits, given when the frame next needs it.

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
        if !self.is_live(now) {
            Rest::Sleep
        } else if now < self.clear_by() {
            Rest::SleepUntil(self.clear_by())
        } else {
            Rest::Spin
        }
    }
}
