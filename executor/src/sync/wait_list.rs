//! A count of permits and the line for them, under all three locks.
//!
//! Permits are never handed to a waiter, which might be paused before it could use them. A waiter
//! takes them in its own poll, if it is first in line or if there are enough for the whole line.
//! Only the first is ever woken, and whoever leaves the line wakes the next.
//!
//! A first waiter whose task is paused is taken out of the line and woken. The pause keeps that
//! wake, so the waiter is polled when it resumes, and goes back in under its old ticket. A pause
//! that comes later is heard through a [`HoldWatch`]. A waiter whose group is cancelled is passed over
//! in the same way, since one of a crowd may not be dropped for many frames.
//!
//! No wake is lost: a waiter sets `QUEUED` before it reads the count, in the same word, so a
//! release either comes before that read or sees the bit and takes the line's lock.

use std::collections::BTreeMap;
use std::panic::Location;
use std::pin::Pin;
use std::sync::{Arc, OnceLock, Weak};
use std::task::{Context, Poll, Wake, Waker};

use crate::platform::Mutex;
use crate::platform::atomic::AtomicUsize;
use crate::platform::atomic::Ordering::{AcqRel, Acquire};
use crate::runtime::group::{HoldWatch, is_cancelled_by_program, is_paused};
use crate::runtime::observe::{Awaited, Note, Taker};
use crate::runtime::running;
use crate::runtime::task::{Flags, TaskRef, Traits};
use crate::signal::wake_each;

pub(super) const MAX_PERMITS: usize = usize::MAX >> 3;

/// The low bit of the count: somebody is in line.
const QUEUED: usize = 1;
const PERMIT: usize = 2;

pub(super) struct WaitList {
    initial: usize,
    /// Made at the first use, so that a lock can be a `static`.
    shared: OnceLock<Arc<Shared>>,
}

struct Shared {
    count: AtomicUsize,
    line: Mutex<Line>,
    taker: Arc<Taker>,
}

#[derive(Default)]
struct Line {
    waiters: BTreeMap<u64, Waiter>,
    next_ticket: u64,
    /// The permits that the waiters want between them.
    demand: u128,
    /// On the first waiter, by its ticket, while it keeps others from free permits.
    watch: Option<(u64, HoldWatch)>,
}

struct Waiter {
    permits: usize,
    /// `None` once it has been woken.
    waker: Option<Waker>,
    /// The task that polled it last, if that can be passed over.
    task: Option<TaskRef>,
}

/// The line under its lock, with what must be woken or dropped once the lock is open.
struct Visit<'a> {
    shared: &'a Arc<Shared>,
    line: &'a mut Line,
    later: &'a mut Later,
}

#[derive(Default)]
struct Later {
    to_wake: Vec<Waker>,
    removed: Vec<Waiter>,
    watches: Vec<HoldWatch>,
}

impl WaitList {
    pub(super) const fn new(permits: usize) -> Self {
        Self { initial: permits, shared: OnceLock::new() }
    }

    #[inline]
    fn shared(&self) -> &Arc<Shared> {
        self.shared.get_or_init(|| {
            let count = AtomicUsize::new(self.initial * PERMIT);
            Arc::new(Shared { count, line: Mutex::new(Line::default()), taker: Arc::default() })
        })
    }

    pub(super) fn available(&self) -> usize {
        self.shared().available()
    }

    /// Once the future is ready, the caller owes a [`release`](Self::release).
    #[inline]
    pub(super) fn acquire(
        &self,
        permits: usize,
        site: &'static Location<'static>,
    ) -> Acquisition<'_> {
        Acquisition { shared: self.shared(), permits, ticket: None, site, note: Note::default() }
    }

    #[inline]
    pub(super) fn try_acquire(&self, permits: usize) -> bool {
        let shared = self.shared();
        let has_taken = shared.take_unopposed(permits)
            || shared.available() >= permits
                && shared.visit(|visit| {
                    visit.pass_over_stopped(None);
                    visit.take(permits, visit.line.demand + permits as u128)
                });
        if has_taken {
            shared.taker.set_to_running();
        }
        has_taken
    }

    #[inline]
    pub(super) fn release(&self, permits: usize) {
        let shared = self.shared();
        if shared.count.fetch_add(permits * PERMIT, AcqRel) & QUEUED != 0 {
            shared.visit(|_| ());
        }
    }
}

impl Shared {
    fn available(&self) -> usize {
        self.count.load(Acquire) / PERMIT
    }

    #[inline]
    fn take_unopposed(&self, permits: usize) -> bool {
        let take = |count: usize| count.checked_sub(permits * PERMIT).filter(|c| c & QUEUED == 0);
        permits == 0 || self.count.fetch_update(AcqRel, Acquire, take).is_ok()
    }

    /// Runs `body` under the line's lock, and then sees to whoever is first.
    #[cold]
    fn visit<R>(self: &Arc<Self>, body: impl FnOnce(&mut Visit<'_>) -> R) -> R {
        let (mut later, mut line) = (Later::default(), self.line.lock());
        // While the bit is set, permits are taken only under the lock.
        self.count.fetch_or(QUEUED, AcqRel);
        let mut visit = Visit { shared: self, line: &mut line, later: &mut later };
        let result = body(&mut visit);
        visit.offer_turn();
        if line.waiters.is_empty() {
            self.count.fetch_and(!QUEUED, AcqRel);
        }
        drop(line);
        wake_each(later.to_wake);
        result
    }
}

impl Visit<'_> {
    /// Takes `permits` if at least `required` are free.
    fn take(&self, permits: usize, required: u128) -> bool {
        let is_enough = self.shared.available() as u128 >= required;
        if is_enough {
            self.shared.count.fetch_sub(permits * PERMIT, AcqRel);
        }
        is_enough
    }

    fn insert(&mut self, ticket: u64, waiter: Waiter) {
        self.remove(ticket);
        self.line.demand += waiter.permits as u128;
        self.line.waiters.insert(ticket, waiter);
    }

    fn remove(&mut self, ticket: u64) {
        if self.line.watch.as_ref().is_some_and(|(watched, _)| *watched == ticket) {
            self.set_watch(None);
        }
        if let Some(waiter) = self.line.waiters.remove(&ticket) {
            self.line.demand -= waiter.permits as u128;
            self.later.removed.push(waiter);
        }
    }

    fn set_watch(&mut self, watch: Option<(u64, HoldWatch)>) {
        let old = std::mem::replace(&mut self.line.watch, watch);
        self.later.watches.extend(old.map(|(_, watch)| watch));
    }

    /// Takes paused and cancelled waiters off the front, but not the one that is being polled.
    fn pass_over_stopped(&mut self, polled: Option<u64>) {
        while let Some((&ticket, first)) = self.line.waiters.iter_mut().next()
            && Some(ticket) != polled
            && first.task.as_ref().is_some_and(is_stopped)
        {
            self.later.to_wake.extend(first.waker.take());
            self.remove(ticket);
        }
    }

    /// Wakes the first waiter if it can go, and watches it if it stands in anybody's way.
    fn offer_turn(&mut self) {
        let available = self.shared.available();
        if available == 0 {
            return;
        }
        loop {
            self.pass_over_stopped(None);
            let has_followers = self.line.waiters.len() > 1;
            let Some((&ticket, first)) = self.line.waiters.iter_mut().next() else { return };
            let is_watched = self.line.watch.as_ref().is_some_and(|(known, _)| *known == ticket);
            match &first.task {
                // The loop looks again, for a pause that came just before the watch.
                Some(task) if has_followers && !is_watched => {
                    let on_hold = Waker::from(Arc::new(OnHold(Arc::downgrade(self.shared))));
                    let watch = HoldWatch::new(task.clone(), on_hold);
                    self.set_watch(Some((ticket, watch)));
                }
                _ if first.permits <= available => {
                    return self.later.to_wake.extend(first.waker.take());
                }
                _ => return,
            }
        }
    }
}

fn is_stopped(task: &TaskRef) -> bool {
    (is_paused(task) && !task.flags().any(Flags::EXEMPT))
        || (has_crowds(task) && is_cancelled_by_program(task))
}

/// A seeded run has none, and its order of polls depends on which waiters are passed over or watched.
fn has_crowds(task: &TaskRef) -> bool {
    !task.scope().core().settings.is_seeded()
}

fn stoppable_task() -> Option<TaskRef> {
    let can_stop = |task: &&TaskRef| {
        let traits = task.traits();
        traits.can_pause()
            || (traits.any(Traits::GROUPED) && !traits.any(Traits::CALL) && has_crowds(task))
    };
    running(|thread| thread?.poller.with_task(|task| task.filter(can_stop).cloned()))
}

struct OnHold(Weak<Shared>);

impl Wake for OnHold {
    fn wake(self: Arc<Self>) {
        if let Some(shared) = self.0.upgrade() {
            shared.visit(|_| ());
        }
    }
}

/// The future of [`WaitList::acquire`].
pub(super) struct Acquisition<'a> {
    shared: &'a Arc<Shared>,
    permits: usize,
    ticket: Option<u64>,
    site: &'static Location<'static>,
    note: Note,
}

impl Acquisition<'_> {
    fn take_in_turn(&mut self, waker: &Waker) -> bool {
        let permits = self.permits;
        let waiter = Waiter { permits, waker: Some(waker.clone()), task: stoppable_task() };
        self.shared.visit(|visit| {
            let ticket = *self.ticket.get_or_insert_with(|| {
                visit.line.next_ticket += 1;
                visit.line.next_ticket
            });
            visit.insert(ticket, waiter);
            visit.pass_over_stopped(Some(ticket));
            let is_first = visit.line.waiters.keys().next() == Some(&ticket);
            let has_taken =
                visit.take(permits, if is_first { permits as u128 } else { visit.line.demand });
            if has_taken {
                visit.remove(ticket);
                self.ticket = None;
            }
            has_taken
        })
    }
}

impl Future for Acquisition<'_> {
    type Output = ();

    #[inline]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        let has_taken = self.ticket.is_none() && self.shared.take_unopposed(self.permits)
            || self.take_in_turn(cx.waker());
        let (taker, site) = (&self.shared.taker, self.site);
        if has_taken {
            taker.set_to_running();
        }
        let polled = if has_taken { Poll::Ready(()) } else { Poll::Pending };
        self.note.follow(polled, site, || Awaited::Lock(taker.clone()))
    }
}

impl Drop for Acquisition<'_> {
    #[inline]
    fn drop(&mut self) {
        if let Some(ticket) = self.ticket {
            self.shared.visit(|visit| visit.remove(ticket));
        }
    }
}
