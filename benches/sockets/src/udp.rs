//! A tick server. One task takes the players' packets, which come at a steady rate, and a 60 Hz tick
//! sends each of 32 players a snapshot.
//!
//! A packet's delay is from just before it is sent until the server's task has it. `frames` ticks by
//! frames, and the others by an interval.

use std::net::UdpSocket;
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use crate::clients::{ServerCpu, WARM_UP};
use crate::harness::Row;
use crate::harness::stats::Summary;
use crate::server::{Flavour, Server, Spawner, TOKIOS_COST};

const PLAYERS: usize = 32;

pub fn rows() -> Vec<Row> {
    let row = |rate: u32| {
        let on = |start: fn(Flavour) -> Server, spawner: fn(&Server) -> Spawner| {
            move |length| {
                let server = start(Flavour::TwoThreads);
                sample(&server, &spawner(&server), rate, length)
            }
        };
        Row::new(format!("sockets/udp/{}k", rate / 1000))
            .metric("median delay µs", [TOKIOS_COST])
            .metric("% of a core", [TOKIOS_COST])
            .metric("median tick error µs", [])
            .subject("framebeat", on(Server::framebeat, Server::spawner))
            .peer("frames", on(Server::framebeat, Server::spawner_with_frames))
            .peer("reactor", on(Server::reactor, Server::spawner))
            .peer("tokio", on(Server::tokio, Server::spawner))
    };
    vec![row(2_000), row(10_000)]
}

fn sample(server: &Server, spawner: &Spawner, rate: u32, length: usize) -> [f64; 3] {
    let bind = || UdpSocket::bind("127.0.0.1:0").unwrap();
    let (socket, players) = (bind(), Vec::from_iter((0..PLAYERS).map(|_| bind())));
    socket.set_nonblocking(true).unwrap();
    players.iter().for_each(|player| player.connect(socket.local_addr().unwrap()).unwrap());
    let addresses = Vec::from_iter(players.iter().map(|player| player.local_addr().unwrap()));

    let outgoing = socket.try_clone().unwrap();
    let ticks = spawner.spawn_ticks(move || {
        addresses.iter().for_each(|address| _ = outgoing.send_to(&[0; 256], address).unwrap());
    });

    let packets = rate * length as u32;
    let (epoch, delays) =
        (Instant::now(), Arc::new(Mutex::new(Vec::with_capacity(packets as usize))));
    let noted = delays.clone();
    spawner.spawn(async move {
        let (socket, mut packet) = (tokio::net::UdpSocket::from_std(socket).unwrap(), [0; 8]);
        loop {
            socket.recv_from(&mut packet).await.unwrap();
            let delay = epoch.elapsed().as_secs_f64() - f64::from_le_bytes(packet);
            noted.lock().unwrap().push(delay * 1e6);
        }
    });

    server.serve(|| {
        send(&players, epoch, rate, (WARM_UP * rate).as_secs() as u32);
        delays.lock().unwrap().clear();
        let (start, cpu) = (Instant::now(), ServerCpu::start());
        send(&players, epoch, rate, packets);
        let share = cpu.micros() / (start.elapsed().as_secs_f64() * 1e6);
        let delays = delays.lock().unwrap().clone();
        assert!(delays.len() >= packets as usize * 9 / 10, "the server lost packets");
        [Summary::of(delays).median, share * 100.0, ticks.errors(start..Instant::now()).median]
    })
}

/// Each packet holds the time at which it was sent.
fn send(players: &[UdpSocket], epoch: Instant, rate: u32, packets: u32) {
    let start = Instant::now();
    for (index, player) in (1..=packets).zip(players.iter().cycle()) {
        thread::sleep((Duration::from_secs(1) * index / rate).saturating_sub(start.elapsed()));
        player.send(&epoch.elapsed().as_secs_f64().to_le_bytes()).unwrap();
    }
}
