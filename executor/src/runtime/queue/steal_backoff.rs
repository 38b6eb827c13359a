//! How long a thief waits between two looks at other threads' queues.
//!
//! Taking a victim's lock costs the victim several cache misses. A thief that keeps coming back,
//! because its loot was trivial or it was refused, slows the owner by more than it helps. So it
//! waits longer each time, and then finds more to take at once.

use std::cell::Cell;
use std::time::Duration;

use crate::platform::{Instant, Spin};

/// Well below what waking a sleeper takes, so that a spinning thief stays the quicker one.
const LONGEST: Duration = Duration::from_micros(16);

/// When this thread last took a victim's lock, and the pause that follows.
#[derive(Default)]
pub(super) struct StealBackoff(Cell<Option<(Instant, Duration)>>);

impl StealBackoff {
    pub(super) fn note_visit(&self, now: Instant) {
        let pause = self.recent(now).map_or(Spin::PAUSE, |pause| LONGEST.min(2 * pause));
        self.0.set(Some((now, pause)));
    }

    pub(super) fn pause(&self, now: Instant) -> Duration {
        self.recent(now).unwrap_or(Spin::PAUSE)
    }

    fn recent(&self, now: Instant) -> Option<Duration> {
        let (visit, pause) = self.0.get()?;
        (now.saturating_duration_since(visit) < 5 * pause).then_some(pause)
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;

    #[test]
    fn visits_in_quick_succession_lengthen_the_pause_until_there_is_a_break() {
        let (backoff, mut now) = (StealBackoff::default(), Instant::now());
        let pauses = [0, 3, 5, 9, 17, 200].map(|gap| {
            now += Duration::from_micros(gap);
            backoff.note_visit(now);
            backoff.pause(now).as_micros()
        });
        assert_eq!(pauses, [2, 4, 8, 16, 16, 2]);
    }
}
