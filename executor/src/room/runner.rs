//! A room's task, which alone touches its world.
//!
//! A room is one ordinary task, so it is on one thread at a time, and groups, the dump, the profiler and
//! the watchdog treat it as any other. Before each wait it moves its deadline to that of its next tick,
//! and the executor's queue of deadlines puts the rooms in order.

use std::future::{pending, poll_fn};
use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use crate::platform::{CpuTimer, discard};
use crate::priority::Priority;
use crate::runtime::admission::move_deadline;
use crate::runtime::phase::is_resuming;
use crate::runtime::{Core, current};
use crate::sync::SemaphorePermit;
use crate::task::{new_task, yield_now};

use super::appointment::{appointment, now};
use super::commons::Commons;
use super::handle::RoomHandle;
use super::inbox::{Calls, State};
use super::schedule::{Budget, Schedule};
use super::stats::TickRecord;
use super::tick::Tick;

/// What is added to the deadline of a room that is demoted. It is finite, so that the room still ticks
/// on a server that is hopelessly overloaded.
const PENALTY: u64 = 1_000_000_000;

pub(super) type Step<W> = Box<dyn FnMut(&mut W, Duration) + Send>;
pub(super) type OnTick<W> = Box<dyn FnMut(&mut W, &mut Tick) + Send>;
pub(super) type OnOverrun = Box<dyn FnMut(Duration) + Send>;

/// The program's code that a room runs.
pub(super) struct Code<W> {
    pub(super) steps: Vec<Step<W>>,
    pub(super) tick: OnTick<W>,
    pub(super) on_overrun: Option<OnOverrun>,
}

pub(super) struct Runner<W> {
    room: RoomHandle<W>,
    code: Code<W>,
    schedule: Schedule,
    budget: Budget,
    /// The calls that have been taken from the inbox and have yet to run.
    batch: Calls<W>,
    /// The room has closed in good order, so its group is to live on until it is drained.
    has_finished: bool,
    /// Its key among the rooms whose figures are exported.
    #[cfg(feature = "metrics")]
    entry: usize,
}

/// Why a wait has ended early.
enum Interruption {
    /// The room has been paused or resumed, or its group has been.
    Pause,
    Closing,
}

impl<W> Runner<W> {
    pub(super) fn new(
        room: RoomHandle<W>,
        code: Code<W>,
        schedule: Schedule,
        budget: Budget,
    ) -> Self {
        Self {
            #[cfg(feature = "metrics")]
            entry: Commons::of(room.core()).register().add(room.name(), room.meter().clone()),
            room,
            code,
            schedule,
            budget,
            batch: Calls::new(),
            has_finished: false,
        }
    }

    pub(super) async fn run(mut self, mut world: W) -> W {
        let core = self.room.core().clone();
        if current("a room", is_resuming) {
            self.schedule.skip_to(now(&core));
        }
        loop {
            let outcome = match self.room.inbox().state() {
                State::Paused => self.serve_while_paused(&core, &mut world).await,
                State::Ticking => self.tick_when_due(&core, &mut world).await,
                State::Closed => self.serve_until(&mut world, State::Closed, pending()).await,
            };
            match outcome {
                Ok(()) => {}
                Err(Interruption::Pause) => {
                    self.schedule.skip_to(now(&core));
                    self.budget.forgive_calls();
                }
                Err(Interruption::Closing) => {
                    self.has_finished = true;
                    return world;
                }
            }
        }
    }

    async fn tick_when_due(&mut self, core: &Arc<Core>, world: &mut W) -> Result<(), Interruption> {
        let is_demoted = self.budget.is_demoted();
        let deadline =
            self.schedule.deadline().saturating_add(if is_demoted { PENALTY } else { 0 });
        set_deadline(deadline);
        let (due, length) = (self.schedule.due(), self.budget.expected_length());
        let turn = async {
            if now(core) < due {
                appointment(core, due, deadline, length).await;
            } else {
                // A room with an earlier deadline may be waiting for this thread.
                yield_now().await;
            }
            give_way(core, is_demoted).await
        };
        let _permit = self.serve_until(world, State::Ticking, turn).await?;
        self.tick(core, world);
        Ok(())
    }

    async fn serve_while_paused(&mut self, core: &Core, world: &mut W) -> Result<(), Interruption> {
        let period = self.schedule.period();
        // With a deadline that stood still, its calls would come to go before every other room's ticks.
        let for_ever = poll_fn(|_| {
            set_deadline(now(core).saturating_add(period));
            Poll::Pending
        });
        self.serve_until(world, State::Paused, for_ever).await
    }

    /// Runs the calls that come until `wait` has ended, provided that the room stays in `state`.
    async fn serve_until<T>(
        &mut self,
        world: &mut W,
        state: State,
        wait: impl Future<Output = T>,
    ) -> Result<T, Interruption> {
        let (mut wait, mut is_first) = (pin!(wait), true);
        poll_fn(|cx| {
            // The mark stays for the whole poll, in which a new wait may begin.
            if !std::mem::take(&mut is_first) && current("a room", is_resuming) {
                return Poll::Ready(Err(Interruption::Pause));
            }
            // The wait goes first, so that every call that was accepted when it ended runs before the tick.
            let waited = wait.as_mut().poll(cx);
            match self.run_calls(world, cx) {
                State::Closed => Poll::Ready(Err(Interruption::Closing)),
                // A call may have changed the state, and that has woken this task.
                seen if seen == state && self.room.inbox().state() == state => waited.map(Ok),
                _ => Poll::Ready(Err(Interruption::Pause)),
            }
        })
        .await
    }

    /// Runs the calls that wait just now, so a flood of them cannot keep a tick out. Returns the state
    /// that the room was in when they were taken.
    fn run_calls(&mut self, world: &mut W, cx: &Context<'_>) -> State {
        let state = self.room.inbox().take(&mut self.batch, cx.waker());
        if !self.batch.is_empty() {
            let core = self.room.core();
            let (count, start, cpu) = (self.batch.len(), now(core), CpuTimer::start());
            while let Some((call, place)) = self.batch.pop_front() {
                drop(place);
                call(world, core);
            }
            self.room.meter().add_calls(count, cpu.elapsed());
            self.budget.spend_on_calls(now(core) - start);
        }
        state
    }

    fn tick(&mut self, core: &Core, world: &mut W) {
        let (due, start, cpu) = (self.schedule.due(), now(core), CpuTimer::start());
        let missed = self.schedule.begin_tick(start);
        let dt = Duration::from_nanos(self.schedule.period());
        let mut tick = Tick::new(dt, core.wall.instant(due), missed);
        self.code.steps.iter_mut().for_each(|step| step(world, dt));
        (self.code.tick)(world, &mut tick);

        let (cpu_time, took) = (cpu.elapsed(), now(core) - start);
        let overrun = self.budget.end_tick(took);
        self.room.meter().add_tick(&TickRecord {
            lateness: Duration::from_nanos(start.saturating_sub(due)),
            took: Duration::from_nanos(took),
            cpu_time,
            missed,
            is_overrun: overrun.is_some(),
            is_demoted: self.budget.is_demoted(),
        });
        if let (Some(took), Some(hook)) = (overrun, &mut self.code.on_overrun) {
            hook(Duration::from_nanos(took));
        }
        if tick.is_last() {
            self.room.close();
        }
    }
}

impl<W> Drop for Runner<W> {
    fn drop(&mut self) {
        // A shutdown cancels the group itself, and spares the blocking closures that it was handed.
        if !self.has_finished && !self.room.core().gate.is_closed() {
            self.room.group().cancel();
        }
        let unrun = self.room.inbox().abandon();
        self.batch.drain(..).chain(unrun).for_each(discard);
        #[cfg(feature = "metrics")]
        Commons::of(self.room.core()).register().remove(self.entry);
        self.room.tell_of_end();
    }
}

/// Waits until a room that is due may tick. One that is demoted must keep the permit during that.
async fn give_way(core: &Core, is_demoted: bool) -> Option<SemaphorePermit<'_>> {
    if is_demoted {
        // An empty task in the background finds the moment when nothing more urgent is queued.
        let _ = new_task().priority(Priority::Low).spawn(async {}).await;
    }
    loop {
        let permit = if is_demoted { Some(Commons::admit_slow_tick(core).await) } else { None };
        // A phase waits for a poll that a step has caused by a call, and must not wait for a tick.
        if !current("a room", |current| current.thread.is_some_and(|it| it.stepper.is_in_step())) {
            return permit;
        }
        // A room whose group was paused during the yield would keep it.
        drop(permit);
        yield_now().await;
    }
}

fn set_deadline(deadline: u64) {
    current("a room", |current| current.task.map(|task| move_deadline(task, deadline)));
}
