//! The life of each room: its first player opens it, and it ends with its match or with the server.

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use framebeat::Group;
use framebeat::room::{Room, RoomHandle};
use tokio::sync::{Mutex, watch};

use crate::game::{Match, World};
use crate::messages::Notice;
use crate::saves::{self, Saves};

const MOST_ROOMS: usize = 2000;
const BUDGET: Duration = Duration::from_millis(5);
/// How long a match waits with no player before it is given up.
const PATIENCE: Duration = Duration::from_secs(10);
/// How long connections have to send their last message.
const GRACE: Duration = Duration::from_secs(10);

pub struct Lobby {
    rate: f64,
    rounds: u32,
    saves: Saves,
    /// A room stays here until its save has been written or removed, so no match is opened twice.
    doors: Mutex<HashMap<String, Door>>,
    /// The tasks that own the rooms.
    hosts: Group,
    is_draining: watch::Sender<bool>,
    unsaved: AtomicUsize,
}

/// What a connection needs of a room.
#[derive(Clone)]
pub struct Door {
    pub room: RoomHandle<Match>,
    /// The message for the latest tick.
    pub snapshots: watch::Receiver<String>,
    /// The last message, unless that is to say that the match is over.
    pub farewell: Arc<OnceLock<Notice<&'static World>>>,
}

impl Lobby {
    pub fn new(rate: f64, rounds: u32, saves: Saves) -> Arc<Self> {
        let (doors, hosts, unsaved) = (Mutex::default(), Group::root(), AtomicUsize::new(0));
        let is_draining = watch::Sender::new(false);
        Arc::new(Self { rate, rounds, saves, doors, hosts, is_draining, unsaved })
    }

    /// Finds the room, or opens it from its save, or starts a new match.
    pub async fn door(self: Arc<Self>, name: String) -> Result<Door> {
        let mut doors = self.doors.lock().await;
        if *self.is_draining.borrow() {
            // The player will ask the next server at once, so the match must have been saved by then.
            let room = doors.get(&name).map(|door| door.room.clone());
            drop(doors);
            if let Some(room) = room {
                room.closed().await;
            }
            bail!("this server is being drained");
        }
        if let Some(door) = doors.get(&name) {
            return Ok(door.clone());
        }
        ensure!(doors.len() < MOST_ROOMS, "this server is full");
        let game = self.saves.read(&name).await?.unwrap_or_else(|| Match::new(self.rounds));
        let ticks = game.world.ticks;
        let (room, door) = self.open(&name, game)?;
        println!("{name}: opened at tick {ticks}");
        doors.insert(name, door.clone());
        self.hosts.spawn(self.clone().host(room, door.clone()));
        Ok(door)
    }

    /// Refuses new players, saves every match, and waits until all rooms have ended.
    pub async fn drain(&self) -> Result<()> {
        // Under the lock, so that a room which is just being opened is waited for.
        let doors = self.doors.lock().await;
        self.is_draining.send_replace(true);
        drop(doors);
        self.hosts.join().await;
        let unsaved = self.unsaved.load(Relaxed);
        ensure!(unsaved == 0, "matches that could not be saved: {unsaved}");
        Ok(())
    }

    fn open(&self, name: &str, game: Match) -> Result<(Room<Match>, Door)> {
        let (publish, snapshots) = watch::channel(String::new());
        let (mut deserted_for, label) = (Duration::ZERO, name.to_owned());
        let room = Room::<Match>::builder(name)
            .rate(self.rate)
            .budget(BUDGET)
            .on_overrun(move |took| eprintln!("{label}: a tick took {took:.1?}"))
            .routines(|game| (&mut game.routines, &mut game.world))
            .start(game, move |Match { world, .. }, tick| {
                world.step();
                publish.send_replace(Notice::World(&*world).to_json());
                deserted_for =
                    if world.is_deserted() { deserted_for + tick.dt() } else { Duration::ZERO };
                if world.is_over || deserted_for > PATIENCE {
                    tick.close();
                }
            })?;
        let door = Door { room: room.handle(), snapshots, farewell: Arc::default() };
        Ok((room, door))
    }

    async fn host(self: Arc<Self>, room: Room<Match>, door: Door) {
        let name = door.room.name();
        match self.see_out(room, &door).await {
            Ok(ending) => println!("{name}: {ending}"),
            Err(error) => eprintln!("{name}: {error:#}"),
        }
        self.doors.lock().await.remove(name);
    }

    async fn see_out(&self, room: Room<Match>, door: &Door) -> Result<String> {
        let mut is_draining = self.is_draining.subscribe();
        tokio::select! {
            () = room.closed() => {}
            _ = is_draining.wait_for(|&is_draining| is_draining) => room.pause(),
        }
        // The players are told only once the save is on disk, since they will ask the next server at once.
        let save = room.call(|game| (!game.world.is_over).then(|| saves::encode(game))).await;
        let Ok(Some(save)) = save else {
            // The match has ended, or its room has failed.
            let game = room.drain(GRACE).await;
            self.unsaved.fetch_add((game.is_err() && *is_draining.borrow()).into(), Relaxed);
            // One that has failed keeps the save that it began from, if it has one.
            let ticks = game?.world.ticks;
            self.saves.remove(door.room.name()).await?;
            return Ok(format!("ended at tick {ticks}"));
        };
        let saved = async { self.saves.write(room.name(), save?).await }.await;
        door.farewell.get_or_init(|| if saved.is_ok() { Notice::Moved } else { Notice::Lost });
        self.unsaved.fetch_add(saved.is_err().into(), Relaxed);
        let game = room.drain(GRACE).await?;
        saved.map(|()| format!("saved at tick {}", game.world.ticks))
    }
}
