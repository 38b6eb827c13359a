//! A UDP socket on the loopback address that delays what it sends, and loses some of it.

use ggrs::{Message, NonBlockingSocket};
use std::collections::VecDeque;
use std::io;
use std::net::{Ipv4Addr, SocketAddr, UdpSocket};
use std::time::{Duration, Instant};

const DELAY: Duration = Duration::from_millis(30);
const LOSS: f32 = 0.1;

pub struct BadLink {
    socket: UdpSocket,
    luck: fastrand::Rng,
    held: VecDeque<(Instant, SocketAddr, Vec<u8>)>,
}

impl BadLink {
    pub fn open(seed: u64) -> io::Result<Self> {
        let socket = UdpSocket::bind((Ipv4Addr::LOCALHOST, 0))?;
        socket.set_nonblocking(true)?;
        Ok(Self { socket, luck: fastrand::Rng::with_seed(seed), held: VecDeque::new() })
    }

    pub fn address(&self) -> io::Result<SocketAddr> {
        self.socket.local_addr()
    }
}

impl NonBlockingSocket<SocketAddr> for BadLink {
    fn send_to(&mut self, message: &Message, to: &SocketAddr) {
        if self.luck.f32() >= LOSS {
            let bytes = postcard::to_allocvec(message).expect("a message is plain data");
            self.held.push_back((Instant::now() + DELAY, *to, bytes));
        }
    }

    fn receive_all_messages(&mut self) -> Vec<(SocketAddr, Message)> {
        let due = self.held.partition_point(|(moment, ..)| *moment <= Instant::now());
        for (_, to, bytes) in self.held.drain(..due) {
            // A packet that cannot be sent is one more that is lost.
            let _ = self.socket.send_to(&bytes, to);
        }
        let (mut buffer, mut messages) = ([0; 4096], Vec::new());
        while let Ok((length, from)) = self.socket.recv_from(&mut buffer) {
            messages.extend(postcard::from_bytes(&buffer[..length]).map(|message| (from, message)));
        }
        messages
    }
}
