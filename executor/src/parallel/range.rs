//! Sharing out the indices of a loop.
//!
//! The caller takes pieces from the front and helpers from the back, so that from frame to frame
//! each tends to get the items that are in its cache. Pieces shrink as the range does, which evens
//! out uneven items. What an item costs is remembered per call site, and decides both the size of
//! the pieces and whether help is worth asking for.
#![allow(unsafe_code)]

use std::ops::Range;
use std::panic::Location;

use crossbeam_utils::CachePadded;

use crate::platform::atomic::{AtomicU64, Ordering};
use crate::platform::{Instant, nanos};
use crate::runtime::jobs::{Job, JobBody, Origin};
use crate::runtime::threads::{conclude, offer, want_helpers};
use crate::runtime::{Core, Current, current};

use super::first_panic::FirstPanic;

/// In nanoseconds: the least work that gains from a thread that is awake, and from one that must be
/// woken, which takes about this long.
const WORTH_SHARING: f32 = 15_000.0;
const WORTH_WAKING: f32 = 60_000.0;
/// In nanoseconds: what sharing adds to a loop after a frame's sleep. If it counted as work, a small
/// loop that was shared once would look worth sharing ever after.
const SHARING_COST: f32 = 6_000.0;
/// In nanoseconds: a shorter piece is mostly the cache miss of claiming it, and a longer one keeps
/// its thread from urgent work.
const PIECE: Range<f32> = 1_500.0..100_000.0;
/// No piece is more than this fraction of a thread's even share, unless that is too short.
const PIECES_PER_THREAD: usize = 16;
/// A new loop of fewer items is shared untried, since trying one would be much of it.
const FEWEST_TO_TRY: usize = 16;

type Body<'a> = dyn Fn(Range<usize>) + Sync + 'a;

/// Calls `body` with disjoint ranges that cover `0..len`.
#[track_caller]
pub(super) fn split(what: &str, len: usize, body: &Body<'_>) {
    let site = Location::caller();
    current(what, |current| {
        // Both ends of a shared range must fit in one atomic word.
        for start in (0..len).step_by(u32::MAX as usize) {
            run(current, site, start..len.min(start.saturating_add(u32::MAX as usize)), body);
        }
    });
}

fn run(current: Current<'_>, site: &'static Location<'static>, all: Range<usize>, body: &Body<'_>) {
    let core = current.core();
    if all.len() == 1 || core.idle.active_workers() == 0 {
        return body(all);
    }
    let costs = current.thread.map(|thread| thread.jobs.item_costs());
    let start = Instant::now();
    let mut item_cost = costs.and_then(|costs| costs.get(site));
    let mut rest = all.clone();
    let mut threads = 1;
    while !rest.is_empty() {
        let is_worth_it = item_cost.map_or(all.len() < FEWEST_TO_TRY, |cost| {
            is_worth_sharing(current, cost * rest.len() as f32)
        });
        if is_worth_it && rest.len() > 1 {
            threads += share(current, std::mem::take(&mut rest), item_cost, body);
        } else {
            // A sixteenth first, so that a loop that has grown heavy is noticed early.
            let step = all.len().div_ceil(if rest == all { 16 } else { 3 }).min(rest.len());
            body(rest.start..rest.start + step);
            rest.start += step;
        }
        let done = all.len() - rest.len();
        let took = nanos(start.elapsed()) as f32;
        let worked = if threads > 1 { (took - SHARING_COST).max(took / 2.0) } else { took };
        item_cost = Some(worked * threads as f32 / done as f32);
    }
    if let (Some(costs), Some(cost)) = (costs, item_cost) {
        costs.set(site, cost);
        if cost * all.len() as f32 > WORTH_SHARING {
            want_helpers(current);
        }
    }
}

fn is_worth_sharing(current: Current<'_>, work: f32) -> bool {
    work > WORTH_WAKING || (work > WORTH_SHARING && !current.core().idle.sleepers().would_wake())
}

/// Runs `range` with whatever help comes, and returns about how many threads helped.
fn share(
    current: Current<'_>,
    range: Range<usize>,
    item_cost: Option<f32>,
    body: &Body<'_>,
) -> usize {
    let core = current.core();
    let shared = SharedRange::new(core, range.clone(), item_cost, body);
    let work = item_cost.map(|cost| cost * range.len() as f32);
    let helpers =
        work.map_or(usize::MAX, |work| (work / WORTH_WAKING) as usize).min(range.len() - 1);
    let job = Job::new(&shared, Origin::of(current.thread, current.task), None);
    // SAFETY: nothing unwinds before `conclude`, and `job` stays where it is.
    unsafe { offer(core, &job, helpers) };
    let mut own = 0;
    while let Some(piece) = shared.claim(End::Front) {
        own += piece.len();
        shared.run(piece);
    }
    conclude(current.core(), current.thread, &job);
    shared.panic.resume_or(());
    ((range.len() + own / 2) / own.max(1)).clamp(1, shared.threads) - 1
}

#[derive(Clone, Copy)]
enum End {
    Front,
    Back,
}

struct SharedRange<'a> {
    /// The unclaimed offsets from `base`: the first in the low half, one past the last in the high.
    unclaimed: CachePadded<AtomicU64>,
    base: usize,
    threads: usize,
    smallest: usize,
    largest: usize,
    body: &'a Body<'a>,
    panic: FirstPanic,
}

impl<'a> SharedRange<'a> {
    fn new(core: &Core, range: Range<usize>, item_cost: Option<f32>, body: &'a Body<'a>) -> Self {
        let threads = core.idle.active_workers() + 1;
        let items_in = |time: f32| item_cost.map_or(1, |cost| ((time / cost) as usize).max(1));
        let largest = (range.len() / (threads * PIECES_PER_THREAD)).min(items_in(PIECE.end));
        let smallest = items_in(PIECE.start).min(range.len().div_ceil(2 * threads));
        Self {
            unclaimed: CachePadded::new(AtomicU64::new((range.len() as u64) << 32)),
            base: range.start,
            threads,
            smallest,
            largest: largest.max(smallest),
            body,
            panic: FirstPanic::default(),
        }
    }

    fn claim(&self, end: End) -> Option<Range<usize>> {
        let mut piece = 0..0;
        let take = |word: u64| {
            let (front, back) = (word as u32 as usize, (word >> 32) as usize);
            let left = back - front;
            let size = (left / (2 * self.threads)).clamp(self.smallest, self.largest).min(left);
            let (taken, rest) = match end {
                End::Front => (front..front + size, word + size as u64),
                End::Back => (back - size..back, word - ((size as u64) << 32)),
            };
            piece = taken;
            (size > 0).then_some(rest)
        };
        // Joining and leaving the job order the items' memory.
        self.unclaimed.fetch_update(Ordering::Relaxed, Ordering::Relaxed, take).ok()?;
        Some(self.base + piece.start..self.base + piece.end)
    }

    fn run(&self, piece: Range<usize>) {
        if !self.panic.contain(|| (self.body)(piece)) {
            self.unclaimed.swap(0, Ordering::Relaxed);
        }
    }
}

impl JobBody for SharedRange<'_> {
    fn help(&self, should_leave: &dyn Fn() -> bool) {
        while let Some(piece) = self.claim(End::Back) {
            self.run(piece);
            if should_leave() {
                return;
            }
        }
    }

    fn has_work(&self) -> bool {
        let word = self.unclaimed.load(Ordering::Relaxed);
        word as u32 != (word >> 32) as u32
    }
}
