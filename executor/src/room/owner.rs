//! Owning a room, and getting its world back.

use std::fmt;
use std::ops::Deref;
use std::time::Duration;

use crate::group::{Group, GroupHandle};
use crate::task::{Handle, JoinError, JoinHandle};
use crate::time::timeout;

use super::handle::RoomHandle;

/// The owner of a world that ticks by itself. Dropping it drops the world, and cancels the room's group.
///
/// Everything but ownership is on [`RoomHandle`], to which it derefs. The [module](super) has an example.
#[must_use = "dropping a room ends it"]
pub struct Room<W> {
    handle: RoomHandle<W>,
    group: Group,
    task: JoinHandle<W>,
    executor: Handle,
}

impl<W> Room<W> {
    pub(super) fn new(handle: RoomHandle<W>, group: Group, task: JoinHandle<W>) -> Self {
        Self { handle, group, task, executor: Handle::current() }
    }

    /// A handle that does not own the room.
    pub fn handle(&self) -> RoomHandle<W> {
        self.handle.clone()
    }

    /// Ends the room in good order, and returns its world.
    ///
    /// This call [closes](RoomHandle::close) the room and resumes its group. The future waits for the
    /// calls that were accepted, and then gives the group's tasks up to `grace` of wall time to end. It
    /// cancels the rest, and waits until they have been dropped.
    ///
    /// A pause of the executor, or of a group above the room's, holds it up.
    ///
    /// # Errors
    ///
    /// The panic, if one in a tick or a call has failed the room. If the room's group was cancelled or
    /// the executor shut down before the room had closed, the error says that it was cancelled.
    ///
    /// # Panics
    ///
    /// If a task of the room's own group awaits it, since that would be cancelled with the world in hand.
    ///
    /// ```
    /// use framebeat::prelude::*;
    /// use framebeat::room::Room;
    ///
    /// Executor::new().block_on(async {
    ///     let room = Room::builder("duel").start("the world", |_, _| {}).unwrap();
    ///     let closed = room.closed();
    ///     let connection = room.group().spawn(async { closed.await; "goodbye" });
    ///     assert_eq!(room.drain(Duration::from_secs(5)).await.unwrap(), "the world");
    ///     assert_eq!(connection.await.unwrap(), "goodbye");
    /// });
    /// ```
    pub fn drain(self, grace: Duration) -> impl Future<Output = Result<W, JoinError>> {
        let Self { handle, group, task, executor } = self;
        handle.close();
        group.resume();
        async move {
            assert!(
                !std::iter::successors(Group::current(), GroupHandle::parent)
                    .any(|it| it == *group),
                "room `{}` was drained by one of its own tasks; \
                 call `close` there, and drain it from a task outside its group",
                handle.name()
            );
            let world = task.await;
            // A task sets the timer, since this future may be awaited where there is no executor.
            let emptied = group.join();
            let _ = executor.spawn(async move { timeout(grace, emptied).await }).await;
            group.cancel();
            group.join().await;
            world
        }
    }
}

impl<W> Deref for Room<W> {
    type Target = RoomHandle<W>;

    fn deref(&self) -> &RoomHandle<W> {
        &self.handle
    }
}

impl<W> fmt::Debug for Room<W> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Room").field(&self.handle).finish()
    }
}
