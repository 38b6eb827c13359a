//! Choosing the group of the tasks that a library starts.

use std::cell::RefCell;
use std::pin::Pin;
use std::task::{Context, Poll};

use framebeat::{GroupHandle, Priority, TaskBuilder};
use pin_project_lite::pin_project;

use crate::context;
use crate::runtime::{self, Handle};
use crate::support::on_exit;

use super::{Id, try_id};

thread_local! {
    static CHOSEN: RefCell<Option<(GroupHandle, Chooser)>> = const { RefCell::new(None) };
}

/// The task and the runtime for which a choice holds. That task's poll may drive other tasks, and
/// may spawn on a runtime that a library keeps for itself.
type Chooser = (Option<Id>, Option<runtime::Id>);

/// Awaits `future`, and puts the tasks that it [spawns](super::spawn) in `group` and in the ring
/// `Normal`. tokio has no such call.
///
/// A task normally takes its spawner's group, so a library's task ends with the caller's group. Use
/// this for a call into something that many groups share, such as a pool of connections.
///
/// ```
/// # use framebeat_tokio as tokio;
/// use framebeat::Group;
/// use tokio::task::spawning_in;
///
/// # #[tokio::main] async fn main() {
/// let (pool, player) = (Group::root(), Group::root());
/// let (send, received) = tokio::sync::oneshot::channel();
/// let connect = async { (tokio::spawn(received),) };
///
/// let (connection,) = player.spawn(spawning_in(&pool, connect)).await.unwrap();
/// player.cancel();
/// send.send("still open").unwrap();
/// assert_eq!(connection.await.unwrap(), Ok("still open"));
/// # }
/// ```
pub fn spawning_in<F: IntoFuture>(group: &GroupHandle, future: F) -> SpawningIn<F::IntoFuture> {
    SpawningIn { group: group.clone(), future: Some(future.into_future()) }
}

pin_project! {
    /// The future of [`spawning_in`].
    #[derive(Debug)]
    #[must_use = "a future does nothing unless it is awaited"]
    pub struct SpawningIn<F> {
        group: GroupHandle,
        // It is an `Option` so that it can be dropped while the group is chosen.
        #[pin]
        future: Option<F>,
    }

    impl<F> PinnedDrop for SpawningIn<F> {
        // A pool may hand a connection that is half made to a task of its own.
        fn drop(this: Pin<&mut Self>) {
            let mut this = this.project();
            let _chosen = choose(this.group);
            this.future.set(None);
        }
    }
}

impl<F: Future> Future for SpawningIn<F> {
    type Output = F::Output;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<F::Output> {
        let this = self.project();
        let _chosen = choose(this.group);
        this.future.as_pin_mut().expect("it is taken only by the destructor").poll(cx)
    }
}

fn choose(group: &GroupHandle) -> impl Drop + use<> {
    let chooser = (try_id(), context::with_current(Handle::id).ok().flatten());
    let outer = CHOSEN.try_with(|chosen| chosen.replace(Some((group.clone(), chooser))));
    on_exit(move || _ = CHOSEN.try_with(|chosen| chosen.replace(outer.ok().flatten())))
}

/// The settings of a task that the caller spawns on `runtime` without any.
#[inline]
#[track_caller]
pub(super) fn plain_task(runtime: &Handle) -> TaskBuilder {
    let task = runtime.executor().new_task();
    let applies = |chooser: Chooser| chooser == (try_id(), Some(runtime.id()));
    let chosen = CHOSEN.try_with(|chosen| chosen.borrow().clone().filter(|(_, by)| applies(*by)));
    match chosen {
        Ok(Some((group, _))) => task.group(&group).priority(Priority::Normal),
        _ => task,
    }
}
