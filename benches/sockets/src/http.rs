//! An axum router whose handler computes for 200 µs, with 32 connections that keep it busy.
//!
//! In `sockets/http/frames` the server also ticks at 60 Hz: tokio by an interval, and framebeat by
//! frames, with the connections in `Low`.
//!
//! `axum::serve` spawns on the crate that is named `tokio` in the registry, which can be only one of
//! the contenders. The others accept connections themselves, and hand each to hyper as axum does.

use std::time::{Duration, Instant};

use axum::{Router, routing::get};
use hyper::server::conn::http1;
use hyper_util::{rt::TokioIo, service::TowerToHyperService};
use tokio::net::TcpListener;

use crate::clients::{self, Exchange, WARM_UP};
use crate::harness::{Row, Target};
use crate::server::{Flavour, Server, Spawner, TOKIO, TOKIOS_RATE};

const CONNECTIONS: usize = 32;
const EXCHANGE: Exchange =
    Exchange { request: b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n", end_of_reply: b"done" };

pub fn rows() -> Vec<Row> {
    let plain = |start: fn(Flavour) -> Server| {
        move |length| {
            let server = start(Flavour::TwoThreads);
            [load(&server, server.spawner(), Duration::from_secs(length as u64))]
        }
    };
    let ticking = |start: fn(Flavour) -> Server| {
        move |length| beside_ticks(&start(Flavour::TwoWithFrames), length)
    };
    vec![
        Row::new("sockets/http/plain")
            .metric("µs a request", [TOKIOS_RATE])
            .subject("framebeat", plain(Server::framebeat))
            .peer("tokio", plain(Server::tokio)),
        Row::new("sockets/http/frames")
            .metric("µs a request", [TOKIOS_RATE])
            .metric("p99 tick error µs", [Target::Beats(TOKIO, 10.0)])
            .subject("framebeat", ticking(Server::framebeat))
            .peer("tokio", ticking(Server::tokio)),
    ]
}

/// Counts the thread's own time, so that a handler that is preempted does no less work.
async fn handler() -> &'static str {
    let start = cpu_time::ThreadTime::now();
    while start.elapsed() < Duration::from_micros(200) {}
    "done"
}

/// Returns the microseconds for each request.
fn load(server: &Server, spawner: Spawner, time: Duration) -> f64 {
    let (listener, address) = clients::listener();
    spawner.clone().spawn_background(async move {
        let listener = TcpListener::from_std(listener).unwrap();
        let routes = Router::new().route("/", get(handler));
        if cfg!(feature = "patched") && !matches!(spawner, Spawner::Tokio(_)) {
            return axum::serve(listener, routes).await.unwrap();
        }
        loop {
            let stream = TokioIo::new(listener.accept().await.unwrap().0);
            let service = TowerToHyperService::new(routes.clone());
            // A connection ends with an error when its client goes.
            spawner
                .spawn(async { _ = http1::Builder::new().serve_connection(stream, service).await });
        }
    });
    server.serve(|| clients::ask(address, CONNECTIONS, EXCHANGE, time))[0]
}

fn beside_ticks(server: &Server, length: usize) -> [f64; 2] {
    let spawner = server.spawner_with_frames();
    let ticks = spawner.spawn_ticks(|| {});
    let (from, time) = (Instant::now() + WARM_UP, Duration::from_secs(4 * length as u64));
    [load(server, spawner, time), ticks.errors(from..from + time).p99]
}
