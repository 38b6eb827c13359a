//! The server's front: its routes, its metrics page, and the signals that drain it.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use axum::Router;
use axum::extract::{Path, State, WebSocketUpgrade};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::serve::ListenerExt;
use metrics_exporter_prometheus::PrometheusBuilder;
use metrics_util::MetricKindMask;
use tokio::net::TcpListener;

use crate::connection::admit;
use crate::lobby::Lobby;
use crate::saves::Saves;

/// A figure that has not been exported for this long is that of a room which has ended.
const METRIC_LIFE: Duration = Duration::from_secs(120);
const LONGEST_MESSAGE: usize = 256;

#[derive(clap::Args)]
pub struct Options {
    /// Where to listen, for players and for `/metrics`.
    #[arg(long, default_value = "127.0.0.1:7770")]
    listen: SocketAddr,
    /// The folder for saved matches. Servers that take over from each other share it.
    #[arg(long, default_value = "saves")]
    saves: PathBuf,
    /// Ticks per second.
    #[arg(long, default_value_t = 30, value_parser = clap::value_parser!(u16).range(1..=1000))]
    rate: u16,
    /// The length of a match.
    #[arg(long, default_value_t = 10)]
    rounds: u32,
}

pub async fn serve(options: Options) -> Result<()> {
    let lobby = Lobby::new(options.rate.into(), options.rounds, Saves::open(options.saves)?);

    // ANCHOR: metrics
    let exporter = PrometheusBuilder::new().idle_timeout(MetricKindMask::ALL, Some(METRIC_LIFE));
    let (page, executor) = (exporter.install_recorder()?, framebeat::Handle::current());
    let metrics = async move || {
        executor.export_metrics();
        page.render()
    };
    // ANCHOR_END: metrics

    let routes = Router::new().route("/metrics", get(metrics)).route("/{room}/{player}", get(join));
    let listener = TcpListener::bind(options.listen).await;
    let listener = listener.with_context(|| format!("cannot listen on {}", options.listen))?;
    let stop = stop_signal()?;
    println!("listening on {}", listener.local_addr()?);
    let listener = listener.tap_io(|stream| _ = stream.set_nodelay(true));
    // It goes on during the drain, to show the metrics and to send late players away.
    tokio::spawn(axum::serve(listener, routes.with_state(lobby.clone())).into_future());

    stop.await;
    println!("draining");
    lobby.drain().await
}

async fn join(
    State(lobby): State<Arc<Lobby>>,
    Path((room, player)): Path<(String, String)>,
    upgrade: WebSocketUpgrade,
) -> Response {
    // A room's name becomes that of a file.
    let is_allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
    if ![&room, &player].iter().all(|name| name.len() <= 32 && name.chars().all(is_allowed)) {
        let rule = "a name is up to 32 lower-case letters, digits and hyphens";
        return (StatusCode::BAD_REQUEST, rule).into_response();
    }
    let upgrade = upgrade.max_message_size(LONGEST_MESSAGE).max_frame_size(LONGEST_MESSAGE);
    upgrade
        .read_buffer_size(4 * LONGEST_MESSAGE)
        .on_upgrade(|socket| admit(socket, lobby, room, player))
}

/// The signals are caught from this call on.
#[cfg(unix)]
fn stop_signal() -> Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut terminate, mut interrupt) =
        (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    Ok(async move { _ = framebeat::race(terminate.recv(), interrupt.recv()).await })
}

#[cfg(not(unix))]
fn stop_signal() -> Result<impl Future<Output = ()>> {
    Ok(async { _ = tokio::signal::ctrl_c().await })
}
