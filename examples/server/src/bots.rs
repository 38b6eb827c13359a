//! Clients that walk to the nearest coin.

use std::net::SocketAddr;

use anyhow::{Context, Result, bail};
use futures::future::try_join_all;
use futures::{SinkExt, TryStreamExt};
use tokio_tungstenite::connect_async_with_config;
use tokio_tungstenite::tungstenite::Message;

use crate::game::World;
use crate::messages::{Notice, Steer};

#[derive(clap::Args)]
pub struct Options {
    /// The servers, in the order in which they will be drained.
    #[arg(default_value = "127.0.0.1:7770")]
    servers: Vec<SocketAddr>,
    /// How many matches to play at once.
    #[arg(long, default_value_t = 20)]
    rooms: u16,
    /// How many bots play in each.
    #[arg(long, default_value_t = 4)]
    players: u8,
}

pub async fn play(options: Options) -> Result<()> {
    let seats =
        (0..options.rooms).flat_map(|room| (0..options.players).map(move |bot| (room, bot)));
    let bots = seats.map(|(room, bot)| {
        let bot = follow(options.servers.clone(), format!("match-{room}"), format!("bot-{bot}"));
        async { tokio::spawn(bot).await? }
    });
    try_join_all(bots).await.map(drop)
}

/// A real client would ask the fleet manager where its match has gone.
async fn follow(servers: Vec<SocketAddr>, room: String, bot: String) -> Result<()> {
    let mut world = World::default();
    for server in servers {
        let url = format!("ws://{server}/{room}/{bot}");
        match play_on(&url, &bot, &mut world).await.context(url)? {
            Notice::Over => {
                let score = world.players.get(&bot).map_or(0, |player| player.score);
                println!("{room}: {bot} scored {score} in {} rounds", world.round);
                return Ok(());
            }
            Notice::Moved => println!("{room}: {bot} moves on at tick {}", world.ticks),
            Notice::Refused(reason) => bail!("{room}: {bot} was refused: {reason}"),
            Notice::Lost | Notice::World(_) => bail!("{room}: the match was lost"),
        }
    }
    bail!("{room}: the match is saved, and no server is left to go on with it")
}

/// Returns the server's last message.
async fn play_on(url: &str, bot: &str, world: &mut World) -> Result<Notice> {
    let (mut socket, _) = connect_async_with_config(url, None, true).await?;
    let mut last = None;
    while let Some(message) = socket.try_next().await? {
        let Message::Text(text) = message else { continue };
        match serde_json::from_str(&text)? {
            Notice::World(latest) => {
                *world = latest;
                let steer = serde_json::to_string(&Steer(way_to_a_coin(world, bot)))?;
                socket.send(Message::text(steer)).await?;
            }
            notice => last = Some(notice),
        }
    }
    last.context("the server hung up")
}

fn way_to_a_coin(world: &World, bot: &str) -> [i32; 2] {
    let Some(me) = world.players.get(bot) else { return [0, 0] };
    let ways = world.coins.iter().map(|coin| [0, 1].map(|i| coin[i] - me.position[i]));
    ways.min_by_key(|way| way[0].abs().max(way[1].abs())).unwrap_or([0, 0])
}
