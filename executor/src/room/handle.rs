//! Reaching a room from any thread.

use std::fmt;
use std::sync::Arc;

use event_listener::Event;
use futures::channel::oneshot;

use crate::group::GroupHandle;
use crate::platform::atomic::AtomicBool;
use crate::platform::atomic::Ordering::{Acquire, Release};
use crate::runtime::Core;
use crate::runtime::threads::{contained, guarded};

use super::inbox::{Call, CallError, Haste, Inbox, State};
use super::stats::{Meter, RoomStats};

/// A [`Room`](super::Room), from any thread, without owning it.
pub struct RoomHandle<W>(Arc<Shared<W>>);

struct Shared<W> {
    name: String,
    group: GroupHandle,
    inbox: Inbox<W>,
    meter: Arc<Meter>,
    /// The room's task will never touch the world again.
    has_ended: AtomicBool,
    ended: Event,
}

impl<W> RoomHandle<W> {
    pub(super) fn new(name: String, group: GroupHandle, inbox: Inbox<W>) -> Self {
        let (meter, has_ended, ended) = (Arc::default(), AtomicBool::new(false), Event::new());
        Self(Arc::new(Shared { name, group, inbox, meter, has_ended, ended }))
    }

    pub(super) fn inbox(&self) -> &Inbox<W> {
        &self.0.inbox
    }

    pub(super) fn meter(&self) -> &Arc<Meter> {
        &self.0.meter
    }

    pub(super) fn core(&self) -> &Arc<Core> {
        self.0.group.0.core()
    }

    pub(super) fn tell_of_end(&self) {
        self.0.has_ended.store(true, Release);
        self.0.ended.notify(usize::MAX);
    }

    /// The name that it was built with.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// The group that the room ticks in. Spawn its connections' tasks there, and they end with it.
    ///
    /// Cancelling the group drops the room. Pausing the group stops its tasks, its ticks and its calls.
    /// Its time scale does not change the room's ticks.
    ///
    /// A socket that always has data never makes its task yield, so one client could keep a worker
    /// from every room. Put a [`checkpoint`](crate::checkpoint) in the loop that reads it. In a
    /// `framebeat-tokio` runtime, `task::spawn_with(room.group().new_task(), ..)` does that job too.
    pub fn group(&self) -> &GroupHandle {
        &self.0.group
    }

    /// Runs `call` on the world as soon as no tick is running, and returns its result.
    ///
    /// At its first poll it waits, if it must, for a [place](super::RoomBuilder::max_waiting_calls).
    /// With that the call is accepted, and dropping the future no longer stops it. Calls run in the order
    /// in which they were accepted. A panic in one fails the room, as a panic in a tick does.
    ///
    /// # Errors
    ///
    /// [`CallError::Closed`] if the room was closed before the call was accepted, or if it failed or was
    /// dropped before the call had run.
    ///
    /// ```
    /// use framebeat::prelude::*;
    /// use framebeat::room::{CallError, Room};
    ///
    /// Executor::new().block_on(async {
    ///     let room = Room::builder("lobby").start(vec!["Ada"], |_, _| {}).unwrap();
    ///     assert_eq!(room.call(|players| players.len()).await, Ok(1));
    ///     room.close();
    ///     assert_eq!(room.call(|players| players.len()).await, Err(CallError::Closed));
    /// });
    /// ```
    pub async fn call<R: Send + 'static>(
        &self,
        call: impl FnOnce(&mut W) -> R + Send + 'static,
    ) -> Result<R, CallError> {
        let place = self.inbox().place().await?;
        let (reply, replied) = oneshot::channel();
        let call: Call<W> = Box::new(|world, core| {
            let result = call(world);
            // The caller's waker, and a result that nobody wants, are no fault of the room's.
            guarded(core, "a room's reply", || drop(reply.send(result)));
        });
        self.inbox().push(call, place, Haste::Now)?;
        replied.await.map_err(|_| CallError::Closed)
    }

    /// Hands over a call that has no result, without waiting. Use it for players' inputs.
    ///
    /// It runs in order with the other calls, and before the next tick. It is cheaper than
    /// [`call`](Self::call), since the room need not wake up for it until then.
    ///
    /// # Errors
    ///
    /// [`CallError::Full`] or [`CallError::Closed`], and the call is dropped.
    ///
    /// ```
    /// use framebeat::prelude::*;
    /// use framebeat::room::Room;
    ///
    /// Executor::new().block_on(async {
    ///     let room = Room::builder("race").start(0.0, |_, _| {}).unwrap();
    ///     room.try_send(|throttle| *throttle = 0.8).unwrap();
    ///     assert_eq!(room.drain(Duration::ZERO).await.unwrap(), 0.8);
    /// });
    /// ```
    pub fn try_send(&self, call: impl FnOnce(&mut W) + Send + 'static) -> Result<(), CallError> {
        let place = self.inbox().try_place().inspect_err(|&error| {
            if error == CallError::Full {
                self.meter().add_refusal();
            }
        })?;
        self.inbox().push(Box::new(|world, _| call(world)), place, Haste::BeforeNextTick)
    }

    /// Stops the ticks. Calls still run, and so do the tasks of the room's group, so the world can
    /// still change. To save its final state, save what [`Room::drain`](super::Room::drain) returns.
    ///
    /// It does not block, so one more tick may be under way. A call that is made afterwards comes after
    /// that tick.
    ///
    /// ```
    /// use framebeat::prelude::*;
    /// use framebeat::room::Room;
    ///
    /// Executor::new().block_on(async {
    ///     let room = Room::builder("duel").rate(1000.0).start(0, |ticks, _| *ticks += 1).unwrap();
    ///     room.pause();
    ///     let ticks = room.call(|ticks| *ticks).await;
    ///     time::sleep(Duration::from_millis(5)).await;
    ///     assert_eq!(room.call(|ticks| *ticks).await, ticks);
    /// });
    /// ```
    pub fn pause(&self) {
        self.inbox().set_state(State::Paused);
    }

    /// Lifts the room's pause. It goes on at its next moment, and has missed no ticks.
    pub fn resume(&self) {
        self.inbox().set_state(State::Ticking);
    }

    /// Whether the room itself is paused. Its [group](Self::group) has a pause of its own.
    pub fn is_paused(&self) -> bool {
        self.inbox().state() == State::Paused
    }

    /// Stops the ticks for good, and refuses new calls. Those that it has accepted still run.
    ///
    /// The tasks of its group go on, and its world is kept for [`Room::drain`](super::Room::drain).
    pub fn close(&self) {
        self.inbox().set_state(State::Closed);
    }

    /// Waits until the room has run its last tick and its last call, whether it was closed, was dropped
    /// or has failed. A connection's task awaits this to say goodbye during a drain.
    ///
    /// A room that fails or is dropped cancels its [group](Self::group), so only a task outside the
    /// group can tell a client of that.
    pub fn closed(&self) -> impl Future<Output = ()> + Send + use<W> {
        let room = self.clone();
        async move {
            let ended = room.0.ended.listen();
            if !room.0.has_ended.load(Acquire) {
                contained(room.core(), ended).await;
            }
        }
    }

    /// Whether the room refuses calls. That holds as soon as [`close`](Self::close) has returned,
    /// while [`closed`](Self::closed) also waits for the calls that were accepted before.
    pub fn is_closed(&self) -> bool {
        self.inbox().state() == State::Closed
    }

    /// The room's figures, without waiting for it. A tick or a call that is under way is not in them.
    ///
    /// ```
    /// use framebeat::prelude::*;
    /// use framebeat::room::Room;
    ///
    /// Executor::new().block_on(async {
    ///     let room = Room::builder("duel").start((), |_, tick| tick.close()).unwrap();
    ///     room.closed().await;
    ///     let stats = room.stats();
    ///     assert_eq!(stats.ticks.count, 1);
    ///     println!("{:?} late, {:?} of CPU", stats.lateness.worst, stats.cpu_time);
    /// });
    /// ```
    pub fn stats(&self) -> RoomStats {
        self.meter().stats()
    }
}

impl<W> Clone for RoomHandle<W> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<W> fmt::Debug for RoomHandle<W> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RoomHandle")
            .field("name", &self.name())
            .field("state", &self.inbox().state())
            .finish_non_exhaustive()
    }
}
