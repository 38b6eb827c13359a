//! A room's settings, and starting it.

use std::fmt;
use std::time::Duration;

use crate::error::Error;
use crate::group::Group;
use crate::platform::nanos;
use crate::priority::Priority;
#[cfg(feature = "routines")]
use crate::routine::{Routines, stepper};

use super::commons::Commons;
use super::handle::RoomHandle;
use super::inbox::Inbox;
use super::owner::Room;
use super::runner::{Code, OnOverrun, Runner, Step};
use super::schedule::{Budget, Schedule};
use super::tick::Tick;

const RATES: std::ops::RangeInclusive<f64> = 0.001..=10_000.0;
const CAPACITIES: std::ops::RangeInclusive<usize> = 1..=1_000_000;

/// The settings of a [`Room`]. It comes from [`Room::builder`].
///
/// ```
/// use framebeat::prelude::*;
/// use framebeat::room::Room;
///
/// let exec = Executor::new();
/// let _entered = exec.handle().enter();
/// let room = Room::builder("arena 7")
///     .rate(128.0)
///     .budget(Duration::from_millis(2))
///     .on_overrun(|took| eprintln!("arena 7 took {took:?}"))
///     .start(0.0, |clock, tick| *clock += tick.dt().as_secs_f64())?;
/// assert_eq!(room.name(), "arena 7");
/// # Ok::<(), framebeat::Error>(())
/// ```
#[must_use = "no room exists until `start` is called"]
pub struct RoomBuilder<W> {
    name: String,
    rate: f64,
    offset: Option<Duration>,
    budget: Option<Duration>,
    max_waiting_calls: usize,
    on_overrun: Option<OnOverrun>,
    steps: Vec<Step<W>>,
}

impl<W: Send + 'static> Room<W> {
    /// The settings of a new room. Its group, its task, its panics and its metrics go by `name`.
    pub fn builder(name: impl Into<String>) -> RoomBuilder<W> {
        RoomBuilder {
            name: name.into(),
            rate: 60.0,
            offset: None,
            budget: None,
            max_waiting_calls: 1024,
            on_overrun: None,
            steps: Vec::new(),
        }
    }
}

impl<W: Send + 'static> RoomBuilder<W> {
    /// Ticks per second of wall time: 0.001 to 10,000. The default is 60.
    pub fn rate(mut self, hz: f64) -> Self {
        self.rate = hz;
        self
    }

    /// Where in its period the room ticks. Rooms of one executor with the same rate and offset are due
    /// together, whenever they were started. Whole periods in `offset` make no difference.
    ///
    /// By default rooms are spread evenly, so that they seldom wait for each other.
    pub fn offset(mut self, offset: Duration) -> Self {
        self.offset = Some(offset);
        self
    }

    /// How much wall time a tick may take, together with the calls since the last one. It must be above
    /// zero, and the default is one period.
    ///
    /// A room that takes longer *overruns*. It is then *demoted* until it has kept its budget for four
    /// ticks in a row. Such a room ticks only after a thread has had time for [`Priority::Low`], and
    /// all such rooms together leave one of the active workers free, if there are two or more.
    pub fn budget(mut self, budget: Duration) -> Self {
        self.budget = Some(budget);
        self
    }

    /// Calls `hook` after each tick that overruns the [budget](Self::budget), with the time that was taken.
    pub fn on_overrun(mut self, hook: impl FnMut(Duration) + Send + 'static) -> Self {
        self.on_overrun = Some(Box::new(hook));
        self
    }

    /// How many calls may wait for the room: 1 to 1,000,000. The default is 1,024. Beyond that,
    /// [`call`](RoomHandle::call) waits for a place and [`try_send`](RoomHandle::try_send) fails.
    pub fn max_waiting_calls(mut self, count: usize) -> Self {
        self.max_waiting_calls = count;
        self
    }

    /// Steps a store of routines at the start of each tick. `parts` finds it and its world in the room's.
    /// Several stores step in the order in which they were added.
    ///
    /// The executor's dump and profiler show the routines. A panic ends only its routine, and is reported
    /// as that of a task with the routine's name.
    ///
    /// ```
    /// use framebeat::room::Room;
    /// use framebeat::routine::{Routines, wait};
    /// use framebeat::{Duration, Executor};
    ///
    /// struct Match { routines: Routines<bool>, is_over: bool }
    ///
    /// #[framebeat::routine]
    /// async fn referee(is_over: &mut bool) {
    ///     wait(Duration::from_millis(50)).await;
    ///     *is_over = true;
    /// }
    ///
    /// let mut game = Match { routines: Routines::new(), is_over: false };
    /// game.routines.start(referee());
    /// Executor::new().block_on(async {
    ///     let room = Room::<Match>::builder("final")
    ///         .routines(|game| (&mut game.routines, &mut game.is_over))
    ///         .start(game, |game, tick| if game.is_over { tick.close() });
    ///     room.unwrap().closed().await;
    /// });
    /// ```
    #[cfg(feature = "routines")]
    #[track_caller]
    pub fn routines<V: 'static, C: 'static>(
        mut self,
        parts: impl Fn(&mut W) -> (&mut Routines<V, C>, &mut V) + Send + 'static,
    ) -> Self {
        self.steps.push(Box::new(stepper(parts)));
        self
    }

    /// Starts the room on the current executor. `tick` is called once in each period, and is lent `world`.
    ///
    /// The room's group is a child of the current task's, if that has one. The room ticks in
    /// [`Priority::High`], which tasks that are spawned by a tick or a call inherit.
    ///
    /// # Errors
    ///
    /// [`Error::InvalidSetting`] for a setting outside its range.
    ///
    /// # Panics
    ///
    /// With no current executor.
    #[track_caller]
    pub fn start(
        self,
        world: W,
        tick: impl FnMut(&mut W, &mut Tick) + Send + 'static,
    ) -> Result<Room<W>, Error> {
        self.check()?;
        let group = Group::new().named(&self.name);
        let inbox = Inbox::new(self.max_waiting_calls);
        let handle = RoomHandle::new(self.name.clone(), group.handle(), inbox);
        let core = handle.core();

        // Rounded up, as a frame's is, so that a second of game time takes no extra tick.
        let period = (1e9 / self.rate).ceil() as u64;
        let offset = self.offset.map_or_else(|| Commons::of(core).next_offset(period), nanos);
        let schedule = Schedule::new(period, offset, core.wall.offset(core.wall.shown()));
        let budget = Budget::new(self.budget.map_or(period, nanos));
        let code = Code { steps: self.steps, tick: Box::new(tick), on_overrun: self.on_overrun };

        let runner = Runner::new(handle.clone(), code, schedule, budget);
        let task = group.new_task().name(self.name).priority(Priority::High).moving_deadline();
        Ok(Room::new(handle, group, task.spawn(runner.run(world))))
    }

    fn check(&self) -> Result<(), Error> {
        let refuse = |setting, value: &dyn fmt::Debug, rule| {
            Err(Error::invalid(setting, format!("{value:?} is not {rule}")))
        };
        if !RATES.contains(&self.rate) {
            refuse("rate", &self.rate, "from 0.001 to 10000 ticks per second")
        } else if self.budget == Some(Duration::ZERO) {
            refuse("budget", &Duration::ZERO, "above zero")
        } else if !CAPACITIES.contains(&self.max_waiting_calls) {
            refuse("max_waiting_calls", &self.max_waiting_calls, "from 1 to 1000000")
        } else {
            Ok(())
        }
    }
}

impl<W> fmt::Debug for RoomBuilder<W> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RoomBuilder")
            .field("name", &self.name)
            .field("rate", &self.rate)
            .finish_non_exhaustive()
    }
}
