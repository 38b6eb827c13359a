//! Three races on a TCP port. It saves them on Ctrl-C, and goes on with them when it next starts.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use framebeat::durable::Save;
use framebeat::room::{Room, RoomHandle};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::{spawn_blocking, spawn_with};

#[derive(Default, serde::Serialize, serde::Deserialize)]
struct Race {
    speed: f32,
    metres: f32,
}

fn open(name: &str, rate: f64) -> Result<Room<Race>> {
    let (path, mut race) = (format!("{name}.save"), Race::default());
    if Path::new(&path).try_exists()? {
        race = Save::read(path)?.to_value("race", 1, |old| Err(old.unsupported()))?;
    }
    let room = Room::builder(name).rate(rate).start(race, |race, tick| {
        race.metres += race.speed * tick.dt().as_secs_f32();
    });
    Ok(room?)
}

/// A `+` speeds the car up, and the end of a line asks how far it has come.
async fn serve(mut socket: TcpStream, room: RoomHandle<Race>) -> Result<()> {
    loop {
        let key = tokio::select! {
            key = socket.read_u8() => key?,
            () = room.closed() => return Ok(socket.write_all(b"goodbye\n").await?),
        };
        if key == b'+' {
            // A full room drops the input, as a network would.
            let _ = room.try_send(|race| race.speed += 1.0);
        } else if key == b'\n'
            && let Ok(metres) = room.call(|race| race.metres).await
        {
            socket.write_all(format!("{}: {metres:.1} m\n", room.name()).as_bytes()).await?;
        }
    }
}

async fn accept(listener: TcpListener, rooms: &[Room<Race>]) {
    for room in rooms.iter().cycle() {
        match listener.accept().await {
            Ok((socket, _)) => {
                spawn_with(room.group().new_task(), serve(socket, room.handle()));
            }
            Err(error) => {
                eprintln!("a player could not connect: {error}");
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
        }
    }
}

#[tokio::main]
async fn main() -> Result<()> {
    let rooms = [open("sprint", 128.0)?, open("rally", 60.0)?, open("cruise", 20.0)?];
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    println!("listening on {}", listener.local_addr()?);
    tokio::select! {
        () = accept(listener, &rooms) => {}
        signal = tokio::signal::ctrl_c() => signal?,
    }

    // Each room is drained and saved in a task of its own, so none waits for another.
    let endings = rooms.map(|room| {
        tokio::spawn(async move {
            let path = format!("{}.save", room.name());
            let race = room.drain(Duration::from_secs(5)).await?;
            spawn_blocking(move || Save::from_value("race", 1, &race)?.write(path)).await??;
            anyhow::Ok(())
        })
    });
    for ending in futures::future::join_all(endings).await {
        ending??;
    }
    Ok(())
}
