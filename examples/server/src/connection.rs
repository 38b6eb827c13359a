//! One player's socket, served by a task in the group of their room.

use std::pin::pin;
use std::sync::Arc;

use anyhow::{Result, anyhow};
use axum::extract::ws::{Message, WebSocket};
use framebeat::new_task;
use tokio::task::spawn_with;

use crate::game::World;
use crate::lobby::{Door, Lobby};
use crate::messages::{Notice, Steer};

/// Hands the socket to the room, or tells the client why not.
pub async fn admit(mut socket: WebSocket, lobby: Arc<Lobby>, room: String, player: String) {
    let join = async {
        let (door, name) = (lobby.door(room).await?, player.clone());
        door.room.call(|game| game.world.join(name)).await?.map_err(|why| anyhow!(why))?;
        anyhow::Ok(door)
    };
    match join.await {
        Ok(door) => {
            // `spawn_with` makes the task yield now and then, however fast its client sends.
            let task = new_task().name("connection").group(door.room.group());
            spawn_with(task, serve(socket, door, player.into()));
        }
        Err(error) => say_goodbye(&mut socket, &Notice::Refused(format!("{error:#}"))).await,
    }
}

async fn serve(mut socket: WebSocket, mut door: Door, player: Arc<str>) {
    // An error is that of one client, who has gone or has sent nonsense.
    let _ = relay(&mut socket, &mut door, &player).await;
    let _ = door.room.call(move |game| game.world.leave(&player)).await;
}

async fn relay(socket: &mut WebSocket, door: &mut Door, player: &Arc<str>) -> Result<()> {
    let mut closed = pin!(door.room.closed());
    loop {
        tokio::select! {
            // In this order, so that the last snapshot is sent, and a flood of inputs delays none.
            biased;
            Ok(()) = door.snapshots.changed() => {
                let snapshot = Message::text(&*door.snapshots.borrow_and_update());
                socket.send(snapshot).await?;
            }
            () = &mut closed => break,
            message = socket.recv() => match message.transpose()? {
                Some(Message::Text(text)) => {
                    let (Steer(heading), player) = (serde_json::from_str(&text)?, player.clone());
                    // A full room drops an input, as a network would.
                    let _ = door.room.try_send(move |game| game.world.steer(&player, heading));
                }
                Some(_) => {}
                None => return Ok(()),
            },
        }
    }
    say_goodbye(socket, door.farewell.get().unwrap_or(&Notice::Over)).await;
    Ok(())
}

async fn say_goodbye(socket: &mut WebSocket, notice: &Notice<&World>) {
    let _ = socket.send(Message::text(notice.to_json())).await;
    let _ = socket.send(Message::Close(None)).await;
    // Closing a socket with inputs unread would reset it, and the client might never get the notice.
    let answer = async { while let Some(Ok(_)) = socket.recv().await {} };
    let _ = tokio::time::timeout(std::time::Duration::from_secs(5), answer).await;
}
