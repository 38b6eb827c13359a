//! When a room's ticks are due, and whether it keeps its budget. Times are nanoseconds on the
//! executor's wall clock, and nothing here reads that.

/// The moments of a room's ticks, which are its offset plus a whole number of periods.
pub(super) struct Schedule {
    period: u64,
    due: u64,
}

impl Schedule {
    pub(super) fn new(period: u64, offset: u64, now: u64) -> Self {
        let mut schedule = Self { period, due: offset % period };
        schedule.skip_to(now);
        schedule
    }

    pub(super) fn period(&self) -> u64 {
        self.period
    }

    /// The first moment that has been neither ticked for nor skipped.
    pub(super) fn due(&self) -> u64 {
        self.due
    }

    /// When that tick should be over.
    pub(super) fn deadline(&self) -> u64 {
        self.due.saturating_add(self.period)
    }

    /// Passes over the moments before `now`.
    pub(super) fn skip_to(&mut self, now: u64) {
        self.pass(now.saturating_sub(self.due).div_ceil(self.period));
    }

    /// A tick that begins `now` stands for all moments so far. Returns how many of them it skips.
    pub(super) fn begin_tick(&mut self, now: u64) -> u64 {
        let missed = now.saturating_sub(self.due) / self.period;
        self.pass(missed + 1);
        missed
    }

    fn pass(&mut self, moments: u64) {
        self.due = self.due.saturating_add(moments.saturating_mul(self.period));
    }
}

/// How much of a thread's time a room may take for each tick, and how it has done lately.
pub(super) struct Budget {
    limit: u64,
    /// By the calls since the last tick.
    spent: u64,
    /// How many more ticks must keep the budget before the room counts as healthy.
    probation: u8,
    /// What a tick has lately taken at most. It fades by an eighth in each tick.
    longest: u64,
}

impl Budget {
    /// More than one, or a room with a heavy tick after each light one would always pass for healthy.
    const PROBATION: u8 = 4;
    /// What a new room is taken to need, since first ticks are often slow.
    const UNTRIED: u64 = 400_000;

    pub(super) fn new(limit: u64) -> Self {
        Self { limit, spent: 0, probation: 0, longest: Self::UNTRIED }
    }

    pub(super) fn is_demoted(&self) -> bool {
        self.probation > 0
    }

    /// Whoever wakes a room that is demoted cannot count on having it out of the way soon.
    pub(super) fn expected_length(&self) -> u64 {
        if self.is_demoted() { u64::MAX } else { self.longest }
    }

    pub(super) fn spend_on_calls(&mut self, time: u64) {
        self.spent = self.spent.saturating_add(time);
    }

    /// Calls go on during a pause, and the tick after it is not to blame for all of them.
    pub(super) fn forgive_calls(&mut self) {
        self.spent = 0;
    }

    /// Returns what the tick and the calls before it took, if that was an overrun.
    pub(super) fn end_tick(&mut self, time: u64) -> Option<u64> {
        let took = std::mem::take(&mut self.spent).saturating_add(time);
        self.longest = took.max(self.longest - self.longest / 8);
        let is_overrun = took > self.limit;
        self.probation =
            if is_overrun { Self::PROBATION } else { self.probation.saturating_sub(1) };
        is_overrun.then_some(took)
    }
}
