//! One job's life as a task: wait, pass the gate, take the state, step, put it back.
//!
//! Between steps the state lies in a [`Cell`] that hangs off the task's header, where a freeze finds
//! it. The state changes only inside the gate or as the job ends, and a wait is noted as a
//! moment before it begins, so a job is whole whether or not its task has been polled since.

use std::future::poll_fn;
use std::pin::Pin;
use std::sync::{Arc, OnceLock};
use std::task::{Poll, Waker};

use serde::Serialize;

use crate::frame::{
    Wait, end_of_wait, next_frame, next_phase, phase_of, task_time, wait, wait_frames,
};
use crate::phase::Phase;
use crate::platform::{Mutex, nanos};
use crate::runtime::current;
use crate::runtime::group::{Axis, is_paused};
use crate::runtime::task::{Flags, Follower, TaskId, TaskRef};
use crate::task::{Spec, checkpoint};

use super::encoding::{EncodingError, encode};
use super::format::{Standing, Until};
use super::turns::Family;
use super::{Jobs, Next, Step};

/// What is fixed when a job is spawned, beyond what any task has.
pub(super) struct Identity {
    /// The address of its `Jobs`, which lasts as long as the job does.
    pub(super) registry: usize,
    pub(super) serial: u64,
    pub(super) parent: Option<Arc<Family>>,
    pub(super) queue: Option<Arc<str>>,
}

/// All that is needed to start a job, but for its state. It already has its place in its family and
/// its queue.
pub(super) struct Plan {
    pub(super) spec: Spec,
    pub(super) identity: Identity,
    pub(super) children: Option<Arc<Family>>,
    pub(super) start: Start,
    pub(super) ticket: u64,
}

/// What precedes a job's first step in this process.
#[derive(Clone, Copy)]
pub(super) struct Start {
    pub(super) until: Until,
    pub(super) standing: Standing,
    /// The number of the latest frame when the job was thawed, or zero for a new job.
    pub(super) thawed_in: u64,
}

pub(super) struct Cell<J> {
    identity: Identity,
    stage: Mutex<Stage<J>>,
}

enum Stage<J> {
    Resting { state: J, until: Until, ticket: u64 },
    Stepping,
    Ended,
}

/// It follows its task only to be found from it.
impl<J: Send + 'static> Follower for Cell<J> {
    fn task_ended(&self, _: TaskId) {}
}

/// A [`Cell`] of any kind, as a freeze sees it.
pub(super) trait AnyCell {
    fn identity(&self) -> &Identity;

    fn is_stepping(&self) -> bool;

    fn rests_until_phase(&self) -> bool;

    /// If the job is between steps, has `record` write what precedes its state, and appends that.
    fn save(
        &self,
        out: &mut Vec<u8>,
        record: &mut dyn FnMut(Until, u64, &mut Vec<u8>) -> Encoded,
    ) -> Encoded;
}

pub(super) type Encoded = Result<(), EncodingError>;

impl<J: Serialize> AnyCell for Cell<J> {
    fn identity(&self) -> &Identity {
        &self.identity
    }

    fn is_stepping(&self) -> bool {
        matches!(*self.stage.lock(), Stage::Stepping)
    }

    fn rests_until_phase(&self) -> bool {
        matches!(*self.stage.lock(), Stage::Resting { until: Until::Phase(_), .. })
    }

    fn save(
        &self,
        out: &mut Vec<u8>,
        record: &mut dyn FnMut(Until, u64, &mut Vec<u8>) -> Encoded,
    ) -> Encoded {
        let Stage::Resting { state, until, ticket } = &*self.stage.lock() else { return Ok(()) };
        record(*until, *ticket, out)?;
        encode(state, out)
    }
}

/// Owned by the job's future from the start, so that dropping that ends the job in every case.
pub(super) struct Life<J> {
    cell: Arc<Cell<J>>,
    pub(super) step: Step,
    /// The door of the gate that the running step came through.
    door: Option<usize>,
    /// The step's key at that door, once it has been suspended at an await.
    suspended: OnceLock<usize>,
    /// The last step was let past a pause, which the next one must not be.
    was_exempt: bool,
    joins_in_a_row: u8,
}

impl<J: Send + 'static> Life<J> {
    /// Returns what the task must be spawned with, and what its first step waits for.
    pub(super) fn new(jobs: &Jobs, state: J, plan: Plan) -> (Self, Spec, Start) {
        let Plan { spec, identity, children, start, ticket } = plan;
        let step = Step::new(jobs.clone(), identity.serial, children);
        let stage = Mutex::new(Stage::Resting { state, until: start.until, ticket });
        let cell = Arc::new(Cell { identity, stage });
        let spec = Spec { follower: Some(cell.clone()), ..spec };
        (
            Self {
                cell,
                step,
                door: None,
                suspended: OnceLock::new(),
                was_exempt: false,
                joins_in_a_row: 1,
            },
            spec,
            start,
        )
    }

    /// Waits for the job's turn in its queue, and then for what is left of a thawed wait.
    pub(super) async fn start(&self, Start { until, standing, thawed_in }: Start) {
        if let Some(queue) = &self.cell.identity.queue {
            let (queues, serial) = (&self.step.jobs().0.queues, self.cell.identity.serial);
            poll_fn(|cx| queues.poll_turn(queue, serial, cx.waker())).await;
        }
        let wait = match (until, timer_of(until)) {
            (Until::Children, _) => return self.children().await,
            (Until::Phase(phase), _) => Wait::phase(next_phase(Phase::ALL[usize::from(phase)])),
            (_, None) => return,
            (_, Some((axis, moment))) if standing == Standing::Waiting || !is_due(until) => {
                poll_fn(|cx| Poll::Ready(Wait::timer(cx.waker(), axis, moment, thawed_in))).await
            }
            // Its timer had fired, and a pause kept it from its step.
            (_, Some((axis, _))) if is_in(phase_of(axis)) => return,
            (_, Some((axis, _))) => Wait::phase(next_phase(phase_of(axis))),
        };
        self.note_new_place(standing != Standing::Waiting);
        self.rest(wait).await;
    }

    /// Awaits `wait`. When a pause has kept a job from its step, it lines up again as it resumes.
    fn rest(&self, mut wait: Wait) -> impl Future<Output = ()> {
        let mut is_listed = false;
        poll_fn(move |cx| {
            let polled = Pin::new(&mut wait).poll(cx);
            if polled.is_pending() && std::mem::replace(&mut is_listed, true) {
                self.note_new_place(true);
            }
            polled
        })
    }

    #[cold]
    fn note_new_place(&self, was_woken: bool) {
        if let Stage::Resting { until, ticket, .. } = &mut *self.cell.stage.lock() {
            *ticket = self.step.jobs().0.tickets.draw();
            if let Some((axis, _)) = timer_of(*until).filter(|_| was_woken && is_due(*until)) {
                *until = Until::Phase(phase_of(axis) as u8);
            }
        }
    }

    fn children(&self) -> impl Future<Output = ()> {
        let children = self.step.children.get();
        poll_fn(move |cx| children.map_or(Poll::Ready(()), |all| all.poll_empty(cx.waker())))
    }

    /// Begins a step.
    pub(super) fn take(&mut self) -> impl Future<Output = J> {
        poll_fn(|cx| self.poll_take(cx.waker()))
    }

    /// Runs a step, and tells the gate if it is suspended at an await.
    #[inline]
    pub(super) fn watch<F: Future>(
        &self,
        mut step: Pin<&mut F>,
    ) -> impl Future<Output = F::Output> {
        poll_fn(move |cx| {
            let polled = step.as_mut().poll(cx);
            if polled.is_pending() {
                self.suspended.get_or_init(|| self.suspend());
            }
            polled
        })
    }

    fn suspend(&self) -> usize {
        let door = self.door.expect("a step has come through a door");
        current("a job", |current| {
            current.task.map(|task| self.step.jobs().0.gate.suspend(door, task))
        })
        .expect("a job is a task")
    }

    #[inline]
    fn poll_take(&mut self, waker: &Waker) -> Poll<J> {
        if std::mem::take(&mut self.was_exempt)
            && current("a job", |current| current.task.is_some_and(|task| is_paused(task)))
        {
            // The pause holds the next poll.
            waker.wake_by_ref();
            return Poll::Pending;
        }
        let (door, is_awaited_by_phase) = current("a job", |current| {
            let thread = current.thread.expect("a job is polled by its executor");
            (thread.index().unwrap_or_default(), thread.stepper.is_in_step())
        });
        if !self.step.jobs().0.gate.enter(door, is_awaited_by_phase, waker) {
            return Poll::Pending;
        }
        self.door = Some(door);
        match std::mem::replace(&mut *self.cell.stage.lock(), Stage::Stepping) {
            Stage::Resting { state, .. } => Poll::Ready(state),
            Stage::Stepping | Stage::Ended => unreachable!("a job rests between its steps"),
        }
    }

    /// Ends a step, and returns the wait for the next, if there is one. That starts when it is
    /// awaited, which must be in this poll.
    #[inline]
    pub(super) fn put(
        &mut self,
        state: J,
        next: Next,
        ticket: u64,
    ) -> Option<impl Future<Output = ()>> {
        let now = || current("a job", task_time);
        let until = match next {
            Next::Done => return None,
            Next::Now | Next::Frames(0) => Until::Now,
            Next::Join => Until::Children,
            Next::Phase(phase) => Until::Phase(phase as u8),
            Next::Wait(span) => match current("a job", |current| end_of_wait(current, nanos(span)))
            {
                (axis, _) if span.is_zero() => Until::Phase(phase_of(axis) as u8),
                (Axis::Fixed, moment) => Until::Fixed(moment),
                (_, moment) => Until::Nanos(moment),
            },
            Next::Frames(count @ 2..) => Until::Frames(now().frames.saturating_add(count)),
            // A freeze is between frames, where the next frame is the next `Update`.
            Next::Frame | Next::Frames(_) => Until::Phase(Phase::Update as u8),
        };
        *self.cell.stage.lock() = Stage::Resting { state, until, ticket };
        let was_suspended = self.suspended.get().is_some();
        self.leave_gate();
        // The freeze may have ended since the job left the gate, and cleared the flag.
        let end_exemption = |task: &TaskRef| {
            task.clear(Flags::EXEMPT).any(Flags::EXEMPT)
                || !task.scope().core().settings.is_seeded()
        };
        self.was_exempt =
            was_suspended && current("a job", |current| current.task.is_some_and(end_exemption));
        self.joins_in_a_row =
            if next == Next::Join { self.joins_in_a_row.wrapping_add(1) } else { 1 };
        let this = &*self;
        Some(async move {
            let wait = match next {
                Next::Frame => Wait::phase(next_frame()),
                Next::Phase(phase) => Wait::phase(next_phase(phase)),
                Next::Wait(span) => wait(span),
                Next::Frames(count @ 1..) => wait_frames(count),
                Next::Join => {
                    // Seldom, so that a join keeps its frame, and yet an empty loop holds no thread.
                    if this.joins_in_a_row == 0 {
                        checkpoint().await;
                    }
                    return this.children().await;
                }
                Next::Now | Next::Frames(0) | Next::Done => return checkpoint().await,
            };
            this.rest(wait).await;
        })
    }
}

fn timer_of(until: Until) -> Option<(Axis, u64)> {
    match until {
        Until::Nanos(moment) => Some((Axis::Nanos, moment)),
        Until::Frames(moment) => Some((Axis::Frames, moment)),
        Until::Fixed(moment) => Some((Axis::Fixed, moment)),
        Until::Now | Until::Children | Until::Phase(_) => None,
    }
}

/// Whether it is a timer whose moment the current task's clock has reached.
fn is_due(until: Until) -> bool {
    timer_of(until).is_some_and(|(axis, moment)| moment <= current("a job", task_time).on(axis))
}

fn is_in(phase: Phase) -> bool {
    current("a job", |current| current.with_beat(|beat| beat.phase == Some(phase)))
}

impl<J> Life<J> {
    #[inline]
    fn leave_gate(&mut self) {
        if let Some(door) = self.door.take() {
            self.step.jobs().0.gate.leave(door, self.suspended.take());
        }
    }
}

impl<J> Drop for Life<J> {
    fn drop(&mut self) {
        // The state goes last, since its destructor may panic.
        let _stage = std::mem::replace(&mut *self.cell.stage.lock(), Stage::Ended);
        let Identity { serial, parent, queue, .. } = &self.cell.identity;
        queue.iter().for_each(|queue| self.step.jobs().0.queues.leave(queue, *serial));
        parent.iter().for_each(|family| family.leave());
        self.leave_gate();
    }
}
