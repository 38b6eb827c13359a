//! A score server and its players on loopback, with async-net's sockets in plain tasks.
//!
//! async-net has a thread of its own that wakes the tasks, so there is nothing to set up.

use std::collections::BTreeMap;
use std::net::SocketAddr;

use anyhow::Result;
use async_net::{TcpListener, TcpStream};
use framebeat::prelude::*;
use futures::future::try_join_all;
use futures::io::BufReader;
use futures::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, TryStreamExt};

type Scores = BTreeMap<String, u32>;

/// The most that one player may send.
const BYTES_PER_PLAYER: u64 = 1 << 16;

async fn accept(listener: TcpListener, scores: Module<Scores>) -> Result<()> {
    loop {
        let (stream, _) = listener.accept().await?;
        spawn(serve(stream, scores.clone()));
    }
}

/// Each line is a name that scores a point. Reading is done on workers; counting, in the world.
async fn serve(mut stream: TcpStream, scores: Module<Scores>) -> Result<()> {
    let mut names = BufReader::new(stream.clone().take(BYTES_PER_PLAYER)).lines();
    while let Some(name) = names.try_next().await? {
        let score = scores.call(|scores| *scores.entry(name).and_modify(|n| *n += 1).or_insert(1));
        stream.write_all(format!("{}\n", score.await?).as_bytes()).await?;
    }
    Ok(())
}

async fn play(server: SocketAddr, name: &str, points: u32) -> Result<()> {
    let mut stream = TcpStream::connect(server).await?;
    let mut replies = BufReader::new(stream.clone()).lines();
    for _ in 0..points {
        next_frame().await;
        stream.write_all(format!("{name}\n").as_bytes()).await?;
        time::timeout(Duration::from_secs(30), replies.try_next()).await??;
    }
    Ok(())
}

fn main() -> Result<()> {
    let mut exec = Executor::<Scores>::builder().build()?;
    let (world, mut scores) = (exec.world(), Scores::new());
    let session = async {
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let address = listener.local_addr()?;
        // Dropping the group closes the listener and every connection.
        let server = Group::new();
        server.spawn(accept(listener, world.remote()));
        let players = [("red", 3), ("green", 5), ("blue", 2)];
        try_join_all(players.map(|(name, points)| play(address, name, points))).await
    };
    exec.run(&mut scores, session).transpose()?;
    println!("{scores:?}");
    Ok(())
}
