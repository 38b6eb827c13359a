//! The server: it takes inputs, moves the players once a tick, and sends each a snapshot.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use super::super::arena::{Arena, Input, plan_route};
use super::super::{Report, clients};
use super::{schedule, tokio};
use tokio::net::UdpSocket;
use tokio::sync::mpsc;

/// Enough to keep every thread busy.
const PLANNERS: u32 = 8;
const WAITING_INPUTS: usize = 1024;

/// Plays a match of `ticks` ticks against the clients.
pub fn play(ticks: usize) -> io::Result<Report> {
    schedule::runtime()?.block_on(async {
        let socket = Arc::new(UdpSocket::bind((Ipv4Addr::LOCALHOST, 0)).await?);
        let clients = clients::start(socket.local_addr()?)?;

        let routes = Arc::new(AtomicU64::new(0));
        for planner in 0..PLANNERS {
            schedule::spawn_background(plan_routes(planner, routes.clone()));
        }
        let (inputs, inbox) = mpsc::channel(WAITING_INPUTS);
        tokio::spawn(listen(socket.clone(), inputs));
        let tick_starts = schedule::spawn_urgent(simulate(socket, inbox, ticks)).await??;

        let routes = routes.load(Ordering::Relaxed);
        let snapshots = tokio::task::spawn_blocking(|| clients.leave()).await??;
        Ok(Report { tick_starts, routes, snapshots })
    })
}

async fn listen(socket: Arc<UdpSocket>, inputs: mpsc::Sender<(SocketAddr, Input)>) {
    let mut packet = [0; 64];
    while !inputs.is_closed() {
        // An error is about one client that has gone, and a full inbox drops packets as a network does.
        if let Ok((length, client)) = socket.recv_from(&mut packet).await
            && let Some(input) = Input::decode(&packet[..length])
        {
            let _ = inputs.try_send((client, input));
        }
    }
}

async fn simulate(
    socket: Arc<UdpSocket>,
    mut inbox: mpsc::Receiver<(SocketAddr, Input)>,
    ticks: usize,
) -> io::Result<Vec<Instant>> {
    let (mut arena, mut beat) = (Arena::default(), schedule::Ticks::new());
    let mut starts = Vec::with_capacity(ticks);
    while starts.len() < ticks {
        beat.next().await;
        // The match starts with its first player.
        if arena.clients().next().is_some() {
            starts.push(Instant::now());
        }
        while let Ok((client, input)) = inbox.try_recv() {
            arena.steer(client, input);
        }
        arena.step();
        let snapshot = arena.snapshot();
        for client in arena.clients() {
            socket.send_to(&snapshot, client).await?;
        }
    }
    Ok(starts)
}

async fn plan_routes(planner: u32, routes: Arc<AtomicU64>) {
    for seed in planner << 24.. {
        std::hint::black_box(plan_route(seed));
        routes.fetch_add(1, Ordering::Relaxed);
        schedule::share_the_thread().await;
    }
}
