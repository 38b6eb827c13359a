//! tonic, with its service of health checks.

use framebeat::Group;
use tokio::task::{spawn_with, spawning_in};
use tonic::transport::server::TcpIncoming;
use tonic::transport::{Endpoint, Server};
use tonic_health::pb::HealthCheckRequest;
use tonic_health::pb::health_client::HealthClient;
use tonic_health::{ServingStatus, pb};

use crate::{listen, on_each_runtime};

#[test]
fn a_channel_calls_and_streams_after_the_group_that_opened_it_is_gone() {
    on_each_runtime(async || {
        let ((listener, address), (reporter, health)) =
            (listen().await, tonic_health::server::health_reporter());
        tokio::spawn(Server::builder().serve_with_incoming(health, TcpIncoming::from(listener)));

        let (channels, player) = (Group::new(), Group::new());
        let endpoint = Endpoint::from_shared(format!("http://{address}")).unwrap();
        let connect = spawning_in(&channels, async move { endpoint.connect().await });
        let channel = spawn_with(player.new_task(), connect).await.unwrap().unwrap();
        player.cancel();
        player.join().await;

        let mut client = HealthClient::new(channel);
        let mut changes = client.watch(HealthCheckRequest::default()).await.unwrap().into_inner();
        let mut next = async || changes.message().await.unwrap().unwrap().status();
        assert_eq!(next().await, pb::health_check_response::ServingStatus::Serving);
        reporter.set_service_status("", ServingStatus::NotServing).await;
        assert_eq!(next().await, pb::health_check_response::ServingStatus::NotServing);
    });
}
