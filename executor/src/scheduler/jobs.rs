//! Offering parallel jobs to other threads, and helping with theirs.
#![allow(unsafe_code)]

use crate::context::{Core, Current, Helping, Job, Marks, Origin, TaskRef, ThreadContext};
use crate::platform::atomic::Ordering;
use crate::platform::{Instant, Spin, ThreadWaker, park_thread};
use crate::priority::Priority;
use crate::protocol::Lane;

use super::checkpoint::is_urgent_work_waiting;
use super::signal::{announce, rouse};
use super::unlisted::hand_in;

/// What a job that the calling code makes now takes over from it.
pub(crate) fn origin(current: Current<'_>) -> Origin {
    let step = current.thread.and_then(|thread| thread.step.get());
    let parent = current.thread.and_then(|thread| thread.jobs.helping.get());
    let lane = match (current.task, parent) {
        (Some(task), _) if step.is_some() && task.ring.is_frame_ring() => Lane::step(task.ring),
        (Some(task), _) => Lane::free(task.ring),
        // SAFETY: this thread is one of its helpers.
        (None, Some(parent)) => unsafe { parent.get() }.origin.lane,
        // The host waits, and the next frame with it. No frame waits for any other thread.
        (None, None) if current.thread.is_some_and(ThreadContext::is_frame_thread) => {
            Lane::step(Priority::Normal)
        }
        (None, None) => Lane::free(Priority::Normal),
    };
    Origin { lane, task: current.task.map(TaskRef::ptr), step, parent }
}

/// Notes that the caller has a use for workers, so that they are up for it in coming frames.
pub(crate) fn want_helpers(current: Current<'_>) {
    let wanted = &current.core().phase.wants_helpers;
    if current.thread.is_some_and(|thread| thread.step.get().is_some())
        && !wanted.load(Ordering::Relaxed)
    {
        wanted.store(true, Ordering::Relaxed);
    }
}

/// Lets up to `helpers` idle threads know of `job`. Busy ones find it between two polls.
///
/// # Safety
///
/// The job is neither moved nor dropped until [`conclude`] has returned for it.
pub(crate) unsafe fn offer(core: &Core, job: &Job<'_>, helpers: usize) {
    // The frame thread would take it for work that nobody else can do.
    if core.active_workers() == 0 {
        return;
    }
    // SAFETY: `conclude` returns only after a withdrawal that found no helper, and after which
    // nobody is left who could list the job again.
    unsafe { core.board.list(job) };
    announce(core, job.origin.lane);
    let more = helpers.saturating_sub(core.sleepers.searching().max(1));
    for worker in std::iter::from_fn(|| core.sleepers.rouse_worker()).take(more) {
        rouse(core, Some(worker));
    }
}

/// Withdraws `job`, and waits until it has no helper. Meanwhile the thread works on the jobs that
/// its helpers make, and on nothing else. A piece that nobody has started may be left.
pub(crate) fn conclude(core: &Core, thread: Option<&ThreadContext>, job: &Job<'_>) {
    let board = &core.board;
    while !board.withdraw(job) {
        let mut spin = Spin::new(core.settings.spin);
        while job.has_helpers() {
            let is_spinning = spin.pause(|| !job.has_helpers());
            if is_spinning && board.glance().is_empty() {
                continue;
            }
            match board.join_within(job, (!is_spinning).then(ThreadWaker::current)) {
                Some(helping) => {
                    help(core, thread, helping, &|| false);
                    spin = Spin::new(core.settings.spin);
                }
                None if !is_spinning && job.has_helpers() => park_thread(),
                None => {}
            }
        }
    }
}

/// Helps from a scheduling loop, until the thread is needed for something more urgent.
#[inline(never)]
pub(super) fn help_between_polls(thread: &ThreadContext, lane: Lane, helping: Helping) {
    let should_leave = || {
        is_urgent_work_waiting(thread, lane)
            || thread.needed_at.get().is_some_and(|needed_at| Instant::now() >= needed_at)
    };
    help(&thread.core, Some(thread), helping, &should_leave);
}

/// Works on a job as its owner would: what the work spawns or wakes has the same ring, group and
/// phase. The owner holds the unit of the step, if it is one, until the job is over.
fn help(
    core: &Core,
    thread: Option<&ThreadContext>,
    helping: Helping,
    should_leave: &dyn Fn() -> bool,
) {
    let job = helping.job();
    match thread {
        Some(thread) => {
            let outer_job = thread.jobs.helping.replace(Some(job.ptr()));
            let outer_forks = thread.jobs.forks.take();
            let (outer_step, marks) = (thread.step.replace(job.origin.step), thread.marks.get());
            match job.origin.task {
                Some(task) => {
                    // SAFETY: the poll that made the job is waiting for it.
                    let task = unsafe { task.borrow() };
                    thread.as_task(&task, || job.body.help(should_leave));
                }
                None => job.body.help(should_leave),
            }
            // The owner's unit keeps the next phase back only until this thread leaves.
            if thread.dirty.get() != 0 {
                hand_in(thread);
            }
            // A wait that the job found ready has joined the phase, with a unit of its own.
            if thread.step.replace(outer_step).is_some() && job.origin.step.is_none() {
                thread.credit.earn();
            }
            thread.marks.set(marks | thread.marks.get() & Marks::SELF_WOKEN);
            thread.jobs.forks.set(outer_forks);
            thread.jobs.helping.set(outer_job);
        }
        None => job.body.help(should_leave),
    }
    core.board.leave(helping);
}
