//! A TCP server with a task for each connection, which sends back messages of 64 bytes.

use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

use crate::clients::{self, Exchange};
use crate::harness::Row;
use crate::server::{Flavour, Server, TOKIOS_COST, TOKIOS_RATE};

const MESSAGE: &[u8] = &[7; 64];

pub fn rows() -> Vec<Row> {
    let flavours = [("", Flavour::TwoThreads), ("-1t", Flavour::CurrentThread)];
    let rows_of = |(suffix, flavour)| {
        [1, 64].map(|connections| {
            let on = |start: fn(Flavour) -> Server| {
                move |length| sample(&start(flavour), connections, length)
            };
            Row::new(format!("sockets/echo/{connections}{suffix}"))
                .metric("µs a request", [TOKIOS_RATE])
                .metric("CPU µs a request", [TOKIOS_COST])
                .subject("framebeat", on(Server::framebeat))
                .peer("reactor", on(Server::reactor))
                .peer("tokio", on(Server::tokio))
        })
    };
    flavours.into_iter().flat_map(rows_of).collect()
}

fn sample(server: &Server, connections: usize, length: usize) -> [f64; 2] {
    let ((listener, address), spawner) = (clients::listener(), server.spawner());
    server.spawner().spawn(async move {
        let listener = TcpListener::from_std(listener).unwrap();
        loop {
            spawner.spawn(echo(listener.accept().await.unwrap().0));
        }
    });
    let exchange = Exchange { request: MESSAGE, end_of_reply: MESSAGE };
    let time = Duration::from_millis(500) * length as u32;
    server.serve(|| clients::ask(address, connections, exchange, time))
}

async fn echo(mut stream: TcpStream) {
    stream.set_nodelay(true).unwrap();
    let mut buffer = [0; 1024];
    while let Ok(length @ 1..) = stream.read(&mut buffer).await
        && stream.write_all(&buffer[..length]).await.is_ok()
    {}
}
