//! Game clocks and their timers.
//!
//! Each scope has a clock, which keeps its timers in its own time and *files* only the earliest. A
//! clock with a rate of its own files it in the executor's [`Agenda`]. Any other shows its parent's
//! time, and files it there. So pausing or scaling a clock moves one entry, however many timers lie
//! below it, and a frame visits only the clocks that have something due.
//!
//! The agenda's filing lock is taken first, and then a clock's, its parent's and the agenda's.

use std::fmt;
use std::sync::{Arc, Weak};
use std::task::Waker;

use crate::platform::{Mutex, MutexGuard};
use crate::runtime::task::TaskRef;
use crate::runtime::timer_queue::{Origin, TimerKey, TimerQueue};

use super::{Agenda, Axis, DueTimers, Rate, RootClock, Source};

/// Whom a phase or a game timer wakes.
pub(crate) struct Waiter {
    /// The task that the wait was polled in, if the threads that run this executor's phases poll it.
    pub(crate) task: Option<TaskRef>,
    /// The wait's waker, unless listing that task does the same. `FuturesUnordered` makes such wakers.
    pub(crate) relay: Option<Waker>,
}

pub(crate) struct Clock {
    source: Source,
    agenda: Arc<Agenda>,
    parent: Option<Arc<Clock>>,
    state: Mutex<ClockState>,
}

#[derive(Default)]
struct ClockState {
    /// Most groups never need either of these, so they are boxed.
    rate: Option<Box<Rate>>,
    axes: [Option<Box<Timers>>; Axis::ALL.len()],
    has_guests: bool,
}

/// What waits on one axis.
#[derive(Default)]
struct Timers {
    /// Each waiter with its place in the order of its thread.
    own: TimerQueue<(u64, Waiter, Origin)>,
    children: Option<Box<TimerQueue<Weak<Clock>>>>,
    /// The deadline that has been filed, in this clock's time.
    filed: Option<(u64, TimerKey)>,
    is_known_as_roomy: bool,
}

impl Timers {
    fn next_deadline(&mut self) -> Option<u64> {
        let of_children = self.children.as_mut().and_then(|children| children.next_deadline());
        self.own.next_deadline().into_iter().chain(of_children).min()
    }

    fn needs_filing(&self, deadline: u64) -> bool {
        self.filed.is_none_or(|(filed, _)| deadline < filed)
    }

    fn is_roomy(&self) -> bool {
        self.own.is_roomy() || self.children.as_ref().is_some_and(|children| children.is_roomy())
    }
}

impl ClockState {
    fn on(&mut self, axis: Axis) -> &mut Timers {
        self.axes[axis as usize].get_or_insert_default()
    }
}

impl Clock {
    pub(super) fn root(source: Source, agenda: Arc<Agenda>) -> Arc<Self> {
        Arc::new(Self { source, agenda, parent: None, state: Mutex::default() })
    }

    pub(super) fn child(self: &Arc<Self>) -> Arc<Self> {
        let (agenda, parent) = (self.agenda.clone(), Some(self.clone()));
        Arc::new(Self { source: self.source, agenda, parent, state: Mutex::default() })
    }

    pub(crate) fn source(&self) -> Source {
        self.source
    }

    pub(crate) fn agenda(&self) -> &Arc<Agenda> {
        &self.agenda
    }

    /// What the clock shows, for a thread that has no beat of this executor's.
    pub(crate) fn now(&self, axis: Axis) -> u64 {
        // An earlier rate would make a later moment a time that the clock has never shown.
        let now = self.agenda.now(self.source);
        let mut lineage = std::iter::successors(Some(self), |clock| clock.parent.as_deref());
        let rate = lineage.find_map(|clock| clock.state.lock().rate.as_deref().copied());
        rate.unwrap_or(Rate::ROOT).on(axis, &now)
    }

    pub(super) fn own_rate(&self) -> Rate {
        self.state.lock().rate.as_deref().copied().unwrap_or(Rate::ROOT)
    }

    /// Changes the clock's own rate from now on. `publish` is called before time can move again, so
    /// that no task reads a later time by the old rate.
    pub(super) fn change_rate(
        self: &Arc<Self>,
        change: impl FnOnce(&Rate, &RootClock) -> Rate,
        publish: impl FnOnce(),
    ) {
        let _until_refiled = self.agenda.lock_filing();
        let mut state = self.state.lock();
        let rate = state.rate.as_deref_mut().expect("only a clock with its own rate has a pace");
        self.agenda.with_now(self.source, |now| {
            *rate = change(rate, now);
            publish();
        });
        drop(state);
        self.file_all_axes();
    }

    /// Gives the clock a rate of its own. The caller holds the tree's lock.
    pub(super) fn set_rate(self: &Arc<Self>, rate: Rate) {
        let _until_moved = self.agenda.lock_filing();
        let mut state = self.state.lock();
        self.unfile(&mut state);
        state.rate = Some(Box::new(rate));
        drop(state);
        self.file_all_axes();
    }

    fn file_all_axes(self: &Arc<Self>) {
        Axis::ALL.into_iter().for_each(|axis| self.file(self.state.lock(), axis));
    }

    /// Sets a timer. Of two with the same deadline, the one with the lower `order` steps first.
    ///
    /// The caller must hold the phase, or [the filing lock](Agenda::lock_filing).
    pub(crate) fn arm(
        self: &Arc<Self>,
        axis: Axis,
        deadline: u64,
        order: u64,
        waiter: Waiter,
        origin: Origin,
    ) -> TimerKey {
        let mut state = self.state.lock();
        let timers = state.on(axis);
        let key = timers.own.insert(deadline, (order, waiter, origin));
        self.note_growth(timers);
        if timers.needs_filing(deadline) {
            self.file(state, axis);
        }
        key
    }

    /// The earliest timer here, or in a clock below that goes by this one's rate.
    pub(super) fn next_deadline(&self, axis: Axis) -> Option<u64> {
        self.state.lock().axes[axis as usize].as_mut()?.next_deadline()
    }

    /// Lets `update` replace the waiter, and returns its result. `None` if the timer has fired.
    pub(crate) fn revisit<R>(
        &self,
        axis: Axis,
        key: TimerKey,
        update: impl FnOnce(&mut Waiter, &mut Origin) -> R,
    ) -> Option<R> {
        self.state
            .lock()
            .on(axis)
            .own
            .get_mut(key)
            .map(|(_, waiter, origin)| update(waiter, origin))
    }

    /// The timers that are set on `axis`, each with what is left of it.
    pub(crate) fn timers(&self, axis: Axis) -> Vec<(u64, Origin)> {
        let (now, state) = (self.now(axis), self.state.lock());
        let timers = state.axes[axis as usize].iter().flat_map(|timers| timers.own.iter());
        timers.map(|(deadline, &(.., origin))| (deadline.saturating_sub(now), origin)).collect()
    }

    /// What is filed stays, and is corrected when it falls due.
    pub(crate) fn cancel(&self, axis: Axis, key: TimerKey) {
        let waiter = self.state.lock().on(axis).own.cancel(key);
        drop(waiter);
    }

    /// Notes that a task of another executor waits here, so that a shutdown tells it.
    pub(crate) fn admit_guest(self: &Arc<Self>) {
        let mut state = self.state.lock();
        if !std::mem::replace(&mut state.has_guests, true) {
            self.agenda.note_guest(self);
        }
    }

    /// The timers stay set, so that none seems to have fired.
    pub(super) fn take_relays(&self) -> Vec<Waker> {
        let mut state = self.state.lock();
        let waiters = state.axes.iter_mut().flatten().flat_map(|timers| timers.own.values_mut());
        waiters.filter_map(|(_, waiter, _)| waiter.relay.take()).collect()
    }

    /// Fires the timers that are due, and lists the children that have some.
    pub(super) fn collect(
        self: &Arc<Self>,
        axis: Axis,
        inherited: Rate,
        root: &RootClock,
        due: &mut DueTimers,
    ) {
        let mut state = self.state.lock();
        let rate = state.rate.as_deref().copied().unwrap_or(inherited);
        let Some(timers) = &mut state.axes[axis as usize] else { return };
        let now = rate.on(axis, root);
        let steps = (axis == Axis::Fixed).then(|| rate.steps(root));
        if root.substep > Some(1) && steps.is_some_and(|steps| !steps.is_taking_one()) {
            return self.file(state, axis);
        }
        timers.own.take_due(now, |deadline, _, (order, waiter, _)| {
            // It is counted back from now, since the two root clocks differ.
            let lead = match axis {
                Axis::Nanos => {
                    let moment = rate.root_deadline(axis, deadline).unwrap_or(u64::MAX);
                    (u64::MAX - 1).saturating_sub(root.reading.nanos.saturating_sub(moment))
                }
                Axis::Fixed => (u64::MAX - 1).saturating_sub(now - deadline),
                Axis::Frames => u64::MAX,
            };
            due.timers.push(((lead, order), waiter));
        });
        if let Some(children) = &mut timers.children {
            children.take_due(now, |_, _, child| due.clocks.push((child, axis, rate)));
        }
        if let Some(last) = steps.and_then(|steps| steps.still_to_reach()) {
            due.has_more_in_step |= timers.next_deadline().is_some_and(|next| next <= last);
        }
        self.file(state, axis);
    }

    /// Follows an insertion, and has the clock trimmed from now on if its queues have grown large.
    #[inline]
    fn note_growth(self: &Arc<Self>, timers: &mut Timers) {
        if !timers.is_known_as_roomy && timers.is_roomy() {
            timers.is_known_as_roomy = true;
            self.agenda.note_roomy(self);
        }
    }

    /// Gives back room that has not been needed lately, and returns whether much is left.
    pub(super) fn trim(&self) -> bool {
        let mut is_roomy = false;
        for timers in self.state.lock().axes.iter_mut().flatten() {
            timers.own.trim();
            timers.children.iter_mut().for_each(|children| children.trim());
            timers.is_known_as_roomy = timers.is_roomy();
            is_roomy |= timers.is_known_as_roomy;
        }
        is_roomy
    }

    /// Files the earliest deadline, and goes on upwards for as long as that is the earliest there too.
    fn file<'a>(self: &'a Arc<Self>, mut state: MutexGuard<'a, ClockState>, axis: Axis) {
        let mut clock = self;
        loop {
            let rate = state.rate.as_deref().copied();
            let Some(timers) = &mut state.axes[axis as usize] else { return };
            let (next, old) = (timers.next_deadline(), timers.filed.take());
            let replace = |queue: &mut TimerQueue<_>, deadline: Option<u64>| {
                old.map(|(_, key)| queue.cancel(key));
                deadline.map(|deadline| queue.insert(deadline, Arc::downgrade(clock)))
            };
            let Some(parent) = clock.parent.as_ref().filter(|_| rate.is_none()) else {
                let root =
                    next.and_then(|next| rate.unwrap_or(Rate::ROOT).root_deadline(axis, next));
                if root.is_some() || old.is_some() {
                    timers.filed = next
                        .zip(self.agenda.file((self.source, axis), |queue| replace(queue, root)));
                }
                return;
            };
            if next.is_none() && old.is_none() {
                return;
            }
            let mut above = parent.state.lock();
            timers.filed = next.zip(replace(above.on(axis).children.get_or_insert_default(), next));
            parent.note_growth(above.on(axis));
            if !next.is_some_and(|next| above.on(axis).needs_filing(next)) {
                return;
            }
            (clock, state) = (parent, above);
        }
    }

    fn unfile(&self, state: &mut ClockState) {
        let parent = self.parent.as_ref().filter(|_| state.rate.is_none());
        for (axis, timers) in Axis::ALL.into_iter().zip(&mut state.axes) {
            let Some((_, key)) = timers.as_mut().and_then(|timers| timers.filed.take()) else {
                continue;
            };
            let cancel = |queue: &mut TimerQueue<_>| queue.cancel(key).and(None);
            match parent {
                Some(parent) => {
                    cancel(parent.state.lock().on(axis).children.get_or_insert_default())
                }
                None => self.agenda.file((self.source, axis), cancel),
            };
        }
    }

    /// Takes the clock out of the tree, and returns its parent.
    fn leave(&mut self) -> Option<Arc<Self>> {
        self.unfile(&mut self.state.lock());
        self.parent.take()
    }
}

impl fmt::Debug for Clock {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Clock").finish_non_exhaustive()
    }
}

impl Drop for Clock {
    fn drop(&mut self) {
        // It is a loop, because recursion would overflow the stack on a long chain of groups.
        let mut parent = self.leave();
        while let Some(mut last_owned) = parent.and_then(Arc::into_inner) {
            parent = last_owned.leave();
        }
    }
}
