//! The rules: players race for coins, round after round. Nothing here knows of rooms or sockets.

use std::collections::BTreeMap;
use std::time::Duration;

use framebeat::routine;
use framebeat::routine::{Catalog, Kinds, Routines, until, wait, within};
use serde::{Deserialize, Serialize};

const MOST_PLAYERS: usize = 16;
const FIELD: i32 = 32;

/// All that is saved of a match.
#[derive(Serialize, Deserialize)]
pub struct Match {
    pub world: World,
    pub routines: Routines<World>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct World {
    pub ticks: u64,
    pub round: u32,
    pub coins: Vec<[i32; 2]>,
    pub players: BTreeMap<String, Player>,
    pub is_over: bool,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Player {
    pub position: [i32; 2],
    pub score: u32,
    /// `None` while the player is not connected, as after a load.
    #[serde(skip)]
    heading: Option<[i32; 2]>,
}

/// It is saved wherever it waits, so a match that has moved goes on in the middle of a round.
#[routine]
async fn referee(world: &mut World, rounds: u32) {
    for round in 1..=rounds {
        #[at("between rounds")]
        wait(Duration::from_millis(250)).await;
        world.start_round(round);
        #[at("in a round")]
        within(Duration::from_secs(3), until(|| world.coins.is_empty())).await;
    }
    world.is_over = true;
}

impl Catalog<Routines<Self>> for World {
    fn list(kinds: &mut Kinds<Routines<Self>>) {
        kinds.routine(referee);
    }
}

impl Match {
    pub fn new(rounds: u32) -> Self {
        let mut routines = Routines::new();
        routines.start(referee(rounds));
        Self { world: World::default(), routines }
    }
}

impl World {
    /// A player who comes back finds their place and their score.
    pub fn join(&mut self, name: String) -> Result<(), &'static str> {
        if self.players.len() >= MOST_PLAYERS && !self.players.contains_key(&name) {
            return Err("the match is full");
        }
        let player = self.players.entry(name).or_default();
        if player.heading.is_some() {
            return Err("that player is connected already");
        }
        player.heading = Some([0, 0]);
        Ok(())
    }

    pub fn steer(&mut self, name: &str, heading: [i32; 2]) {
        self.set_heading(name, Some(heading.map(i32::signum)));
    }

    pub fn leave(&mut self, name: &str) {
        self.set_heading(name, None);
    }

    pub fn is_deserted(&self) -> bool {
        self.players.values().all(|player| player.heading.is_none())
    }

    pub fn step(&mut self) {
        self.ticks += 1;
        for player in self.players.values_mut() {
            let Some(heading) = player.heading else { continue };
            player.position = [0, 1].map(|i| (player.position[i] + heading[i]).clamp(0, FIELD - 1));
            player.score +=
                self.coins.extract_if(.., |coin| *coin == player.position).count() as u32;
        }
    }

    fn set_heading(&mut self, name: &str, heading: Option<[i32; 2]>) {
        if let Some(player) = self.players.get_mut(name) {
            player.heading = heading;
        }
    }

    fn start_round(&mut self, round: u32) {
        let turn = (round % FIELD as u32) as i32;
        let coin = |n: i32| [(7 * turn + 11 * n) % FIELD, (13 * turn + 5 * n) % FIELD];
        (self.round, self.coins) = (round, (0..3).map(coin).collect());
    }
}
