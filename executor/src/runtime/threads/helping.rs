//! Offering parallel jobs to other threads, and helping with theirs.
#![allow(unsafe_code)]

use crate::platform::{Spin, ThreadWaker, park_thread};
use crate::runtime::jobs::{Helping, Job};
use crate::runtime::observe::{Observation, is_observed};
use crate::runtime::phase::hand_in;
use crate::runtime::queue::{announce, is_urgent_work_waiting};
use crate::runtime::{Core, Current, Lane, ThreadContext};

/// Notes that the caller has a use for workers, so that they are up for it in coming frames.
pub(crate) fn want_helpers(current: Current<'_>) {
    if current.thread.is_some_and(|thread| thread.stepper.is_in_step()) {
        current.core().board.want_helpers();
    }
}

/// Lets up to `helpers` idle threads know of `job`. Busy ones find it between two polls.
///
/// # Safety
///
/// The job is neither moved nor dropped until [`conclude`] has returned for it.
pub(crate) unsafe fn offer(core: &Core, job: &Job<'_>, helpers: usize) {
    // The frame thread would take it for work that nobody else can do.
    if core.idle.active_workers() == 0 {
        return;
    }
    // SAFETY: `conclude` returns only after a withdrawal that found no helper, and after which
    // nobody is left who could list the job again.
    unsafe { core.board.list(job) };
    announce(core, job.origin().lane);
    core.idle.rouse_workers(helpers.saturating_sub(core.idle.sleepers().searching().max(1)));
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
            || thread.allowance.needed_at().is_some_and(|at| thread.core.wall.read() >= at)
    };
    let observation = is_observed(&thread.core).then(|| Observation::of_job(thread, helping.job()));
    help(&thread.core, Some(thread), helping, &should_leave);
    if let Some(observation) = observation {
        observation.end(thread, None);
    }
}

/// Works on a job as its owner would: what the work spawns or wakes has the same ring, group and
/// phase. The owner holds the unit of the step, if it is one, until the job is over.
fn help(
    core: &Core,
    thread: Option<&ThreadContext>,
    helping: Helping,
    should_leave: &dyn Fn() -> bool,
) {
    let (job, origin) = (helping.job(), helping.job().origin());
    let work = || job.help(should_leave);
    match thread {
        Some(thread) => thread.jobs.as_helper_of(job, || {
            thread.stepper.within(origin.step, || {
                thread.poller.without_marking(|| match origin.task {
                    Some(task) => thread.poller.as_task(task, work),
                    None => work(),
                });
                // The owner's unit keeps the next phase back only until this thread leaves.
                hand_in(thread);
            });
        }),
        None => work(),
    }
    core.board.leave(helping);
}
