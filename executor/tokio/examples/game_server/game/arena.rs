//! The rules, and the packets.

use std::collections::{BTreeMap, VecDeque};
use std::net::SocketAddr;

const SIDE: i16 = 1000;
const MAX_PLAYERS: usize = 64;

/// The direction in which a client asks to move. How far it gets is for the server to say.
#[derive(Clone, Copy, Default)]
pub struct Input(pub [i8; 2]);

impl Input {
    pub fn encode(self) -> [u8; 2] {
        self.0.map(i8::cast_unsigned)
    }

    pub fn decode(packet: &[u8]) -> Option<Self> {
        Some(Self(<[u8; 2]>::try_from(packet).ok()?.map(|axis| axis.cast_signed().signum())))
    }
}

#[derive(Default)]
struct Player {
    place: [i16; 2],
    input: Input,
}

#[derive(Default)]
pub struct Arena {
    tick: u32,
    players: BTreeMap<SocketAddr, Player>,
}

impl Arena {
    /// A client joins with its first input, if there is room.
    pub fn steer(&mut self, client: SocketAddr, input: Input) {
        if self.players.len() < MAX_PLAYERS || self.players.contains_key(&client) {
            self.players.entry(client).or_default().input = input;
        }
    }

    pub fn step(&mut self) {
        self.tick += 1;
        for Player { place, input } in self.players.values_mut() {
            *place = [0, 1].map(|axis| (place[axis] + i16::from(input.0[axis])).clamp(-SIDE, SIDE));
        }
    }

    pub fn clients(&self) -> impl Iterator<Item = SocketAddr> {
        self.players.keys().copied()
    }

    /// The tick, and then every player's place.
    pub fn snapshot(&self) -> Vec<u8> {
        let places = self.players.values().flat_map(|player| player.place);
        self.tick.to_le_bytes().into_iter().chain(places.flat_map(i16::to_le_bytes)).collect()
    }
}

/// Whether no player in `snapshot` has moved further than the rules allow in its ticks.
pub fn is_fair(snapshot: &[u8]) -> bool {
    let Some((tick, places)) = snapshot.split_first_chunk() else { return false };
    let distance = |axis: &[u8; 2]| u32::from(i16::from_le_bytes(*axis).unsigned_abs());
    places.as_chunks().0.iter().all(|axis| distance(axis) <= u32::from_le_bytes(*tick))
}

/// The background work: floods a map whose walls come from `seed`, and counts the cells reached.
pub fn plan_route(seed: u32) -> usize {
    const SIDE: usize = 128;
    let is_wall = |cell: usize| ((cell as u32 ^ seed).wrapping_mul(0x9E37_79B9) >> 29) == 0;
    let (mut seen, mut edge) = (vec![false; SIDE * SIDE], VecDeque::from([0]));
    while let Some(cell) = edge.pop_front() {
        for next in
            [1, SIDE, SIDE * SIDE - 1, SIDE * SIDE - SIDE].map(|step| (cell + step) % (SIDE * SIDE))
        {
            if !is_wall(next) && !std::mem::replace(&mut seen[next], true) {
                edge.push_back(next);
            }
        }
    }
    seen.iter().filter(|&&seen| seen).count()
}
