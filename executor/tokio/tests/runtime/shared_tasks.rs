//! Tasks that one group starts for all, as a pool of connections does.

use std::future::pending;

use framebeat::{Group, Priority};
use tokio::sync::oneshot;
use tokio::task::{spawn_with, spawning_in, yield_now};

use crate::support::{on_each_runtime, tokio};

#[test]
fn only_what_is_spawned_inside_outlives_the_callers_group() {
    on_each_runtime(async || {
        let (pool, player) = (Group::new().named("pool"), Group::new());
        let (shared, (send, received)) = (pool.handle(), oneshot::channel());
        let player_task = spawn_with(player.new_task().priority(Priority::Low), async move {
            let connect = async {
                yield_now().await;
                (tokio::spawn(received),)
            };
            (spawning_in(&shared, connect).await.0, tokio::spawn(pending::<()>()))
        });
        let (connection, own) = player_task.await.unwrap();
        player.cancel();
        assert!(own.await.unwrap_err().is_cancelled());

        let dump = tokio::runtime::Handle::current().executor().dump_tasks();
        let pooled = dump
            .tasks
            .iter()
            .find(|task| task.group.as_ref().is_some_and(|it| it.path().as_deref() == Some("pool")))
            .unwrap();
        assert_eq!((pooled.ring, pooled.site.file()), (Some(Priority::Normal), file!()));
        send.send(7).unwrap();
        assert_eq!(connection.await.unwrap(), Ok(7));
    });
}

#[test]
fn what_the_futures_destructor_spawns_is_in_the_group_too() {
    struct HandOver(Option<oneshot::Sender<tokio::task::JoinHandle<()>>>);

    impl Drop for HandOver {
        fn drop(&mut self) {
            self.0.take().unwrap().send(tokio::spawn(pending())).unwrap();
        }
    }
    on_each_runtime(async || {
        let (pool, (send, handed)) = (Group::new(), oneshot::channel());
        let hand_over = HandOver(Some(send));
        drop(spawning_in(&pool, async move { drop(hand_over) }));
        let task = handed.await.unwrap();
        pool.cancel();
        assert!(task.await.unwrap_err().is_cancelled());
    });
}

#[test]
fn a_runtime_that_a_library_keeps_is_not_affected() {
    on_each_runtime(async || {
        let (pool, other) = (Group::new(), crate::support::builder(1).build().unwrap());
        pool.cancel();
        let (task,) = spawning_in(&pool, async { (other.spawn(async { 7 }),) }).await;
        assert_eq!(task.await.unwrap(), 7);
        other.shutdown_background();
    });
}
