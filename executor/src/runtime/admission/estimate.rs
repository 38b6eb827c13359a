//! How long the polls of one kind of task take.

/// What the next poll is expected to take, in nanoseconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Prediction {
    /// The length of the polls in which the kind spends its time.
    pub(crate) typical: u64,
    /// A length that few polls exceed.
    pub(crate) longest: u64,
}

impl Prediction {
    pub(crate) const UNKNOWN: Self = Self { typical: 0, longest: u64::MAX };

    pub(crate) fn exactly(length: u64) -> Self {
        Self { typical: length, longest: length }
    }
}

/// A moving mean, and the peaks of two windows of polls. Lengths saturate at four seconds.
///
/// A peak assumes nothing about how lengths are distributed: of independent polls, one in 65 at
/// most is longer than the 64 before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Estimate {
    typical: u32,
    peak: u32,
    earlier_peak: u32,
    /// The polls in the current window, and how many it takes.
    polls: u8,
    window: u8,
    /// When the window opened, as a [`stamp`].
    opened: u16,
}

impl Estimate {
    const FULL_WINDOW: u8 = 64;
    /// About half a second. A high peak lets few polls run, and must not keep itself alive by that.
    const LONGEST_WINDOW: u16 = 32;

    /// The first windows are short, so that a wrong `guess` or a slow first poll is soon forgotten.
    pub(crate) fn first(now: u64, took: u64, guess: u64) -> Self {
        let (took, earlier_peak) = (saturate(took), saturate(guess));
        Self { typical: took, peak: took, earlier_peak, polls: 1, window: 2, opened: stamp(now) }
    }

    pub(crate) fn updated(mut self, now: u64, took: u64) -> Self {
        let took = saturate(took);
        if self.polls >= self.window || stamp(now).wrapping_sub(self.opened) >= Self::LONGEST_WINDOW
        {
            self.earlier_peak = std::mem::take(&mut self.peak);
            self.window = self.window.saturating_mul(2).min(Self::FULL_WINDOW);
            (self.polls, self.opened) = (0, stamp(now));
        }
        self.polls += 1;
        self.peak = self.peak.max(took);
        // A poll weighs as much as it lasts, so that many trivial ones do not hide the long ones.
        let (old, new) = (f64::from(self.typical), f64::from(took));
        let mean = old + (new - old) * new / (new + 16.0 * old).max(1.0);
        self.typical = (mean as u32).min(self.peak.max(self.earlier_peak));
        self
    }

    pub(crate) fn prediction(self) -> Prediction {
        let longest = self.peak.max(self.earlier_peak);
        Prediction { typical: self.typical.into(), longest: longest.into() }
    }

    pub(crate) fn to_bits(self) -> [u64; 2] {
        let window = u32::from(self.opened) << 16 | u32::from(self.window) << 8;
        [(self.peak, self.earlier_peak), (self.typical, window | u32::from(self.polls))]
            .map(|(high, low)| u64::from(high) << 32 | u64::from(low))
    }

    pub(crate) fn from_bits([peaks, rest]: [u64; 2]) -> Self {
        Self {
            peak: (peaks >> 32) as u32,
            earlier_peak: peaks as u32,
            typical: (rest >> 32) as u32,
            opened: (rest >> 16) as u16,
            window: (rest >> 8) as u8,
            polls: rest as u8,
        }
    }
}

fn saturate(nanos: u64) -> u32 {
    u32::try_from(nanos).unwrap_or(u32::MAX)
}

/// A time in units of 17 ms, which wraps.
fn stamp(now: u64) -> u16 {
    (now >> 24) as u16
}

#[cfg(test)]
mod tests {
    use super::*;

    const MS: u64 = 1_000_000;

    fn after(estimate: Estimate, polls: impl IntoIterator<Item = u64>) -> Estimate {
        polls.into_iter().fold(estimate, |estimate, took| estimate.updated(0, took))
    }

    fn settled(length: u64) -> Estimate {
        after(Estimate::first(0, length, 0), [length; 200])
    }

    #[test]
    fn even_polls_are_predicted_exactly() {
        for length in [0, 1, 2 * MS, u32::MAX.into()] {
            assert_eq!(settled(length).prediction(), Prediction::exactly(length));
        }
        assert_eq!(settled(u64::MAX), settled(u32::MAX.into()));
    }

    #[test]
    fn a_wrong_guess_is_forgotten_by_the_third_poll() {
        let first = Estimate::first(0, MS, 900 * MS);
        assert_eq!(first.prediction(), Prediction { typical: MS, longest: 900 * MS });
        assert_eq!(after(first, [MS; 2]).prediction(), Prediction::exactly(MS));
    }

    #[test]
    fn a_long_poll_is_remembered_for_one_to_two_windows() {
        for offset in 0..64 {
            let struck = after(settled(MS), vec![MS; offset]).updated(0, 9 * MS);
            assert_eq!(after(struck, [MS; 64]).prediction().longest, 9 * MS);
            assert_eq!(after(struck, [MS; 128]).prediction(), Prediction::exactly(MS));
        }
    }

    #[test]
    fn a_long_poll_is_forgotten_in_time_when_polls_are_few() {
        let later = settled(MS).updated(0, 9 * MS).updated(600 * MS, MS).updated(1200 * MS, MS);
        assert_eq!(later.prediction(), Prediction::exactly(MS));
    }

    #[test]
    fn trivial_polls_do_not_hide_long_ones() {
        let mixed = after(settled(1000), [1000, 1000, 1000, 20 * MS, 1000].repeat(3));
        assert!(mixed.prediction().typical > 19 * MS, "{mixed:?}");
    }

    #[test]
    fn an_estimate_survives_its_bits() {
        let estimate = after(Estimate::first(u64::MAX, 3, 4), [9, 2, 7]).updated(99 * MS, 5);
        assert_eq!(Estimate::from_bits(estimate.to_bits()), estimate);
    }
}
