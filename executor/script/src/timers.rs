//! Pending timers, as plain data, and the wait for the next of them.
//!
//! A guest may set a timer on any thread, where the clock of the task that will run it cannot be
//! read. So a timer starts as a delay, and that task, woken at once, turns it into a moment.

use std::collections::{BTreeMap, BTreeSet};
use std::future::poll_fn;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Poll, Waker};
use std::time::Duration;

use framebeat::{game_time, race, wait_until};

use crate::error::Trap;
use crate::limits::Limits;

const MAX_CAPTURES: usize = 64;
/// Ticks that are older are skipped, so that no backlog grows without end.
const MAX_OVERDUE: u64 = 1_000_000_000;

/// In nanoseconds. Delays sort first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[cfg_attr(feature = "durable", derive(serde::Serialize, serde::Deserialize))]
pub(crate) enum Due {
    After(u64),
    At(u64),
}

#[derive(Clone)]
#[cfg_attr(feature = "durable", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Timer {
    pub(crate) due: Due,
    pub(crate) period: Option<u64>,
    /// A number of the guest's choosing; in C++ and Rust, a function pointer.
    pub(crate) entry: u32,
    #[cfg_attr(feature = "durable", serde(with = "serde_bytes"))]
    pub(crate) captures: Vec<u8>,
}

/// A timer whose moment has come.
pub(crate) struct Tick {
    pub(crate) id: u64,
    pub(crate) entry: u32,
    pub(crate) captures: Vec<u8>,
}

/// The limits that a program shares with its scripts.
pub(crate) struct Quota {
    pending: AtomicUsize,
    limit: usize,
    min_period: Duration,
}

impl Quota {
    pub(crate) fn new(limits: &Limits) -> Self {
        Self { pending: AtomicUsize::new(0), limit: limits.timers, min_period: limits.min_period }
    }

    fn check(&self, period: Option<u64>, captures: &[u8]) -> Result<(), Trap> {
        if captures.len() > MAX_CAPTURES {
            Err(Trap::Captures)
        } else if period.is_some_and(|period| Duration::from_nanos(period) < self.min_period) {
            Err(Trap::Period)
        } else {
            Ok(())
        }
    }

    fn exchange(&self, freed: usize, taken: usize) -> Result<(), Trap> {
        let update = |pending: usize| Some(pending - freed + taken).filter(|&n| n <= self.limit);
        self.pending.fetch_update(Relaxed, Relaxed, update).map(drop).or(Err(Trap::Timers))
    }

    fn release(&self, count: usize) {
        self.pending.fetch_sub(count, Relaxed);
    }
}

/// The timers of one script, or of all of a program's plain calls.
pub(crate) struct Timers {
    table: Mutex<Table>,
    pub(crate) quota: Arc<Quota>,
}

#[derive(Default)]
struct Table {
    last_id: u64,
    /// The clock's latest reading.
    now: u64,
    by_id: BTreeMap<u64, Timer>,
    by_due: BTreeSet<(Due, u64)>,
    /// A thaw has changed the moments since the runner looked at them.
    is_replaced: bool,
    runner: Option<Waker>,
}

impl Table {
    fn insert(&mut self, id: u64, timer: Timer) {
        self.by_due.insert((timer.due, id));
        self.by_id.insert(id, timer);
    }

    fn remove(&mut self, id: u64) -> Option<Timer> {
        self.by_id.remove(&id).inspect(|timer| _ = self.by_due.remove(&(timer.due, id)))
    }

    fn first(&self) -> Option<(Due, u64)> {
        self.by_due.first().copied()
    }

    fn has_delays(&self) -> bool {
        matches!(self.first(), Some((Due::After(_), _)))
    }

    fn advance(&mut self, now: u64) {
        // Only another clock can be behind. The timers keep the time that they had left.
        if let Some(back @ 1..) = std::mem::replace(&mut self.now, now).checked_sub(now) {
            self.by_due.clear();
            for (id, mut timer) in std::mem::take(&mut self.by_id) {
                if let Due::At(moment) = &mut timer.due {
                    *moment = moment.saturating_sub(back);
                }
                self.insert(id, timer);
            }
        }
        while let Some((Due::After(delay), id)) = self.first() {
            let timer = self.remove(id).expect("both maps hold each timer");
            // No delay means the next frame, or a timer that sets itself would never end this one.
            self.insert(id, Timer { due: Due::At(now.saturating_add(delay.max(1))), ..timer });
        }
    }
}

pub(crate) fn nanos(duration: Duration) -> u64 {
    duration.as_nanos().try_into().unwrap_or(u64::MAX)
}

fn next_moment(last: u64, period: u64, now: u64) -> u64 {
    let skipped = (now - last).saturating_sub(MAX_OVERDUE) / period;
    last.saturating_add((skipped + 1).saturating_mul(period))
}

impl Timers {
    pub(crate) fn new(quota: Arc<Quota>, last_id: u64) -> Self {
        Self { table: Mutex::new(Table { last_id, ..Table::default() }), quota }
    }

    fn lock(&self) -> MutexGuard<'_, Table> {
        self.table.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn len(&self) -> usize {
        self.lock().by_id.len()
    }

    pub(crate) fn last_id(&self) -> u64 {
        self.lock().last_id
    }

    pub(crate) fn set(
        &self,
        delay: u64,
        repeats: bool,
        entry: u32,
        captures: &[u8],
    ) -> Result<u64, Trap> {
        let period = repeats.then_some(delay);
        self.quota.check(period, captures)?;
        self.quota.exchange(0, 1)?;
        let timer = Timer { due: Due::After(delay), period, entry, captures: captures.to_vec() };
        let mut table = self.lock();
        table.last_id += 1;
        let (id, runner) = (table.last_id, table.runner.take());
        table.insert(id, timer);
        drop(table);
        runner.into_iter().for_each(Waker::wake);
        Ok(id)
    }

    pub(crate) fn cancel(&self, id: u64) -> bool {
        self.lock().remove(id).inspect(|_| self.quota.release(1)).is_some()
    }

    /// Starts the new timers on the current task's clock. With none, it needs no executor.
    pub(crate) fn start_delays(&self) {
        let mut table = self.lock();
        if table.has_delays() {
            table.advance(nanos(game_time()));
        }
    }

    /// The earliest timer if it is due and its moment is not past `latest`, or else that moment.
    /// It reads the clock itself, since a stale reading would pass for another clock's.
    pub(crate) fn take_due(&self, latest: u64) -> Result<Tick, Option<Duration>> {
        let now = nanos(game_time());
        let mut table = self.lock();
        table.is_replaced = false;
        table.advance(now);
        let Some((Due::At(moment), id)) = table.first() else { return Err(None) };
        if moment > now.min(latest) {
            return Err(Some(Duration::from_nanos(moment)));
        }
        let timer = table.remove(id).expect("both maps hold each timer");
        match timer.period {
            Some(period) => {
                let due = Due::At(next_moment(moment, period, now));
                table.insert(id, Timer { due, ..timer.clone() });
            }
            None => self.quota.release(1),
        }
        Ok(Tick { id, entry: timer.entry, captures: timer.captures })
    }

    /// Only one task at a time may await it. Dropping it loses no timer.
    pub(crate) async fn next_due(&self) -> Tick {
        loop {
            match self.take_due(u64::MAX) {
                Ok(tick) => return tick,
                Err(Some(moment)) => _ = race(wait_until(moment), self.newly_set()).await,
                Err(None) => self.newly_set().await,
            }
        }
    }

    /// The check and the listing share the lock under which `set` takes the waker, so none is lost.
    fn newly_set(&self) -> impl Future<Output = ()> {
        poll_fn(|cx| {
            let mut table = self.lock();
            if table.has_delays() || table.is_replaced {
                return Poll::Ready(());
            }
            let replaced = table.runner.replace(cx.waker().clone());
            drop(table);
            drop(replaced);
            Poll::Pending
        })
    }
}

#[cfg(feature = "durable")]
#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub(crate) struct TimerList {
    last_id: u64,
    now: u64,
    pub(crate) timers: Vec<(u64, Timer)>,
}

#[cfg(feature = "durable")]
impl Timers {
    pub(crate) fn list(&self) -> TimerList {
        let table = self.lock();
        let timers = table.by_id.iter().map(|(&id, timer)| (id, timer.clone())).collect();
        TimerList { last_id: table.last_id, now: table.now, timers }
    }

    pub(crate) fn replace(&self, list: TimerList) -> Result<(), &'static str> {
        let TimerList { last_id, now, timers } = list;
        if last_id > u64::MAX / 2 {
            return Err("its timers are numbered wrongly");
        }
        let mut new = Table { last_id, now, is_replaced: true, ..Table::default() };
        for (id, timer) in timers {
            if id > last_id || new.by_id.contains_key(&id) {
                return Err("its timers are numbered wrongly");
            }
            self.quota.check(timer.period, &timer.captures).or(Err("a timer is past a limit"))?;
            new.insert(id, timer);
        }
        let mut table = self.lock();
        self.quota
            .exchange(table.by_id.len(), new.by_id.len())
            .or(Err("it has too many timers"))?;
        let old = std::mem::replace(&mut *table, new);
        drop(table);
        old.runner.into_iter().for_each(Waker::wake);
        Ok(())
    }
}

impl Drop for Timers {
    fn drop(&mut self) {
        self.quota.release(self.len());
    }
}
