//! How long the polls of one kind of task take.

/// A moving mean and mean deviation, in nanoseconds, saturating at four seconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Estimate {
    mean: u32,
    deviation: u32,
}

impl Estimate {
    pub(crate) fn first(sample: u64) -> Self {
        Self { mean: saturate(sample), deviation: 0 }
    }

    /// Gives a new sample an eighth of the weight. One that is far too long, as when the system
    /// preempted the thread, counts as four times the prediction.
    pub(crate) fn updated(self, sample: u64) -> Self {
        let sample = saturate(sample.min(4 * self.predicted() + 10_000));
        let towards = |old: u32, new: u32| old - old.div_ceil(8) + new.div_ceil(8);
        Self {
            mean: towards(self.mean, sample),
            deviation: towards(self.deviation, sample.abs_diff(self.mean)),
        }
    }

    /// A length that few polls exceed: a late frame costs more than an idle moment.
    pub(crate) fn predicted(self) -> u64 {
        u64::from(self.mean) + 3 * u64::from(self.deviation)
    }

    pub(crate) fn to_bits(self) -> u64 {
        u64::from(self.mean) << 32 | u64::from(self.deviation)
    }

    pub(crate) fn from_bits(bits: u64) -> Self {
        Self { mean: (bits >> 32) as u32, deviation: bits as u32 }
    }
}

/// Leaves room for `updated` to round up.
fn saturate(nanos: u64) -> u32 {
    nanos.min(4_000_000_000) as u32
}
