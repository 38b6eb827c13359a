//! The players: plain sockets on a thread of their own, so that they are the same for every build.

use std::io;
use std::net::{Ipv4Addr, SocketAddr, UdpSocket};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use super::arena::{Input, is_fair};

const CLIENTS: usize = 32;
/// A quarter of the clients take each turn, so each sends about 60 inputs a second.
const TURN: Duration = Duration::from_millis(4);
const TURNS_PER_ROUND: usize = 4;

pub struct Clients {
    stay: mpsc::Sender<()>,
    thread: JoinHandle<io::Result<u64>>,
}

pub fn start(server: SocketAddr) -> io::Result<Clients> {
    let connect = |_| {
        let socket = UdpSocket::bind((Ipv4Addr::LOCALHOST, 0))?;
        socket.connect(server)?;
        socket.set_nonblocking(true)?;
        Ok(socket)
    };
    let sockets = (0..CLIENTS).map(connect).collect::<io::Result<Vec<_>>>()?;
    let (stay, staying) = mpsc::channel();
    let thread = thread::spawn(move || {
        let mut snapshots = 0;
        for (turn, group) in sockets.chunks(CLIENTS / TURNS_PER_ROUND).cycle().enumerate() {
            for socket in group {
                // They ask for more speed than the server grants.
                socket.send(&Input([100, if turn & 64 == 0 { 100 } else { -100 }]).encode())?;
                snapshots += read_snapshots(socket);
            }
            if staying.recv_timeout(TURN) != Err(RecvTimeoutError::Timeout) {
                break;
            }
        }
        Ok(snapshots + sockets.iter().map(read_snapshots).sum::<u64>())
    });
    Ok(Clients { stay, thread })
}

fn read_snapshots(socket: &UdpSocket) -> u64 {
    let (mut packet, mut count) = ([0; 512], 0);
    while let Ok(length) = socket.recv(&mut packet) {
        assert!(is_fair(&packet[..length]), "the server has let a player cheat");
        count += 1;
    }
    count
}

impl Clients {
    /// Returns how many snapshots they have received.
    pub fn leave(self) -> io::Result<u64> {
        drop(self.stay);
        let snapshots = self.thread.join().expect("the clients have found a fault")?;
        assert!(snapshots > 0, "no snapshot has reached a client");
        Ok(snapshots)
    }
}
