//! axum, reqwest and WebSockets.

use std::net::SocketAddr;

use axum::Router;
use axum::extract::{ConnectInfo, WebSocketUpgrade};
use axum::routing::get;
use framebeat::{Group, GroupHandle, Priority};
use futures::{SinkExt, StreamExt};
use tokio::runtime::{Handle, worker_index};
use tokio::task::{spawn_with, spawning_in};
use tokio_tungstenite::tungstenite::Message;

use crate::{listen, on_each_runtime, tasks_of};

/// Serves in `Low`, and in a group of its own.
async fn serve() -> (Group, SocketAddr) {
    let echo = async |upgrade: WebSocketUpgrade| {
        upgrade.on_upgrade(async |mut socket| {
            while let Some(Ok(message)) = socket.recv().await {
                let _ = socket.send(message).await;
            }
        })
    };
    let routes = Router::new()
        .route("/on-worker", get(async || worker_index().is_some().to_string()))
        .route("/peer", get(async |ConnectInfo(peer): ConnectInfo<SocketAddr>| peer.to_string()))
        .route("/echo", get(echo));
    let (group, (listener, address)) = (Group::new().named("web"), listen().await);
    let server = axum::serve(listener, routes.into_make_service_with_connect_info::<SocketAddr>());
    spawn_with(group.new_task().priority(Priority::Low), server.into_future());
    (group, address)
}

fn client() -> reqwest::Client {
    reqwest::Client::builder().no_proxy().build().unwrap()
}

async fn fetch(client: reqwest::Client, url: String) -> String {
    client.get(url).send().await.unwrap().text().await.unwrap()
}

// ANCHOR: shared
/// `pool` is a group that lives as long as the client.
async fn fetch_shared(client: reqwest::Client, pool: GroupHandle, url: String) -> String {
    let response = spawning_in(&pool, client.get(url).send()).await.unwrap();
    response.text().await.unwrap()
}
// ANCHOR_END: shared

#[test]
fn axums_tasks_run_on_workers_and_show_in_the_dump_the_profile_and_the_metrics() {
    on_each_runtime(async || {
        let (runtime, client) = (Handle::current(), client());
        runtime.executor().set_profiling(true);
        let (_server, address) = serve().await;
        assert_eq!(fetch(client.clone(), format!("http://{address}/on-worker")).await, "true");

        let [connection] = &tasks_of("axum")[..] else { panic!("{:?}", tasks_of("axum")) };
        let group = connection.group.as_ref().and_then(|group| group.path());
        assert_eq!((connection.ring, group.as_deref()), (Some(Priority::Low), Some("web")));
        // The server, and the two ends of the connection.
        assert!(runtime.metrics().num_alive_tasks() >= 3);
        // A poll is recorded when it has ended, which may be after its answer has come.
        while !runtime
            .executor()
            .profile()
            .kinds()
            .iter()
            .any(|it| it.site == Some(connection.site))
        {
            tokio::task::yield_now().await;
        }
    });
}

#[test]
fn a_websocket_echoes_until_the_servers_group_is_cancelled() {
    on_each_runtime(async || {
        let (server, address) = serve().await;
        let url = format!("ws://{address}/echo");
        let (mut socket, _) = tokio_tungstenite::connect_async(url).await.unwrap();
        socket.send(Message::text("marco")).await.unwrap();
        assert_eq!(socket.next().await.unwrap().unwrap(), Message::text("marco"));
        server.cancel();
        assert!(socket.next().await.unwrap().is_err());
    });
}

#[test]
fn a_pooled_connection_ends_with_its_first_users_group_unless_it_is_given_another() {
    on_each_runtime(async || {
        let (_server, address) = serve().await;
        for is_shared in [false, true] {
            let (client, pool, player) = (client(), Group::new().named("pool"), Group::new());
            let url = format!("http://{address}/peer");
            let task = match is_shared {
                true => {
                    spawn_with(player.new_task(), fetch_shared(client.clone(), pool.handle(), url))
                }
                false => spawn_with(player.new_task(), fetch(client.clone(), url)),
            };
            let first = task.await.unwrap();
            player.cancel();
            player.join().await;

            let pooled = || tasks_of("hyper-util").iter().filter(|it| it.group.is_some()).count();
            assert_eq!(pooled() > 0, is_shared);
            if !is_shared {
                assert_ne!(fetch(client, format!("http://{address}/peer")).await, first);
            }
        }
    });
}
