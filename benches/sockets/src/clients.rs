//! The load on a server. It comes from one thread, which is the same for every contender.

use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use cpu_time::{ProcessTime, ThreadTime};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

pub const WARM_UP: Duration = Duration::from_millis(200);

/// Counts the CPU time of every thread but the one that it is used on.
pub struct ServerCpu(ProcessTime, ThreadTime);

impl ServerCpu {
    pub fn start() -> Self {
        Self(ProcessTime::now(), ThreadTime::now())
    }

    pub fn micros(&self) -> f64 {
        let own = self.1.elapsed();
        self.0.elapsed().saturating_sub(own).as_secs_f64() * 1e6
    }
}

/// A socket on loopback that any runtime can take over.
pub fn listener() -> (std::net::TcpListener, SocketAddr) {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let address = listener.local_addr().unwrap();
    (listener, address)
}

#[derive(Clone, Copy)]
pub struct Exchange {
    pub request: &'static [u8],
    pub end_of_reply: &'static [u8],
}

/// Each connection sends a request as soon as it has the last reply. Returns the microseconds of wall
/// time, and of the server's CPU time, for each request.
pub fn ask(server: SocketAddr, connections: usize, exchange: Exchange, time: Duration) -> [f64; 2] {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    runtime.block_on(async {
        let replies = Arc::new(AtomicU64::new(0));
        let clients = Vec::from_iter(
            (0..connections).map(|_| tokio::spawn(keep_asking(server, exchange, replies.clone()))),
        );
        tokio::time::sleep(WARM_UP).await;
        replies.store(0, Relaxed);
        let (start, cpu) = (Instant::now(), ServerCpu::start());
        tokio::time::sleep(time).await;
        let micros = [start.elapsed().as_secs_f64() * 1e6, cpu.micros()];
        let replies = replies.load(Relaxed);
        assert!(
            replies > 0 && !clients.iter().any(|client| client.is_finished()),
            "a client failed"
        );
        micros.map(|micros| micros / replies as f64)
    })
}

async fn keep_asking(server: SocketAddr, exchange: Exchange, replies: Arc<AtomicU64>) {
    let mut stream = TcpStream::connect(server).await.unwrap();
    stream.set_nodelay(true).unwrap();
    let mut reply = Vec::with_capacity(1024);
    loop {
        stream.write_all(exchange.request).await.unwrap();
        reply.clear();
        while !reply.ends_with(exchange.end_of_reply) {
            assert!(stream.read_buf(&mut reply).await.unwrap() > 0, "the server hung up");
        }
        replies.fetch_add(1, Relaxed);
    }
}
