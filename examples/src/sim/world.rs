//! Everything that there is to know about a match.

use super::{
    Bolt, Boss, Bug, Bullet, Camera, Event, FlowField, Input, Orders, PACKS, Pack, Pickup, Player,
    Rng, Species, Terrain, compass, pack,
};
use glam::Vec2;
use rand::SeedableRng;
use serde::{Deserialize, Serialize};
use std::{fmt, sync::Arc};

/// How far the story of a round has got.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Chapter {
    Landing,
    Wave(u32),
    BossStage(u32),
    Over(Outcome),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Outcome {
    Victory,
    Defeat,
    /// The boss outlasted the player's chance to kill her.
    Escape,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct World {
    /// Frames played to their end.
    pub frame: u64,
    /// Counted from 1.
    pub round: u32,
    pub chapter: Chapter,
    /// How each finished round ended.
    pub outcomes: Vec<Outcome>,
    pub kills: u64,
    /// How fast time runs for enemies and their bolts. The player's never slows.
    pub enemy_time_scale: f32,

    pub terrain: Arc<Terrain>,
    /// The way to where the player was a moment ago.
    pub flow: Arc<FlowField>,
    /// The controls in the latest frame.
    pub input: Input,
    pub player: Player,
    pub camera: Camera,
    pub boss: Option<Boss>,
    pub packs: Vec<Pack>,
    /// By bug number. The packs own the first `population` numbers; summoned bugs come after.
    pub bugs: Vec<Option<Bug>>,
    pub bullets: Vec<Bullet>,
    pub bolts: Vec<Bolt>,
    pub pickups: Vec<Pickup>,
    /// What has happened so far in this frame.
    pub events: Vec<Event>,

    population: usize,
    pub(super) rng: Rng,
}

impl World {
    pub fn new(seed: u64, population: usize) -> Self {
        let mut rng = Rng::seed_from_u64(seed);
        let pack = |index| Pack {
            nest: pack::nest(index),
            orders: Orders::Graze,
            roused: false,
            members: index * population / PACKS..(index + 1) * population / PACKS,
        };
        let mut world = Self {
            frame: 0,
            round: 1,
            chapter: Chapter::Landing,
            outcomes: Vec::new(),
            kills: 0,
            enemy_time_scale: 1.0,
            terrain: Arc::new(Terrain::generate(&mut rng)),
            flow: Arc::default(),
            input: Input::default(),
            player: Player::new(Terrain::CENTRE),
            camera: Camera { centre: Terrain::CENTRE, shake: 0.0 },
            boss: None,
            packs: (0..PACKS).map(pack).collect(),
            bugs: vec![None; population],
            bullets: Vec::new(),
            bolts: Vec::new(),
            pickups: Vec::new(),
            events: Vec::new(),
            population,
            rng,
        };
        (0..PACKS).for_each(|pack| world.hatch(pack, population));
        world
    }

    /// Whether a loaded world has the map and the packs of its seed, and bugs that fit them.
    pub fn is_sound(&self, seed: u64, population: usize) -> bool {
        let new = Self::new(seed, population);
        let members =
            |world: &Self| Vec::from_iter(world.packs.iter().map(|it| it.members.clone()));
        let has_pack = |bug: &Bug| bug.body.pack.is_none_or(|pack| usize::from(pack) < PACKS);
        self.terrain.rock == new.terrain.rock
            && members(self) == members(&new)
            && self.population == population
            && self.bugs.len() >= population
            && self.bugs.iter().flatten().all(has_pack)
    }

    /// A hash of every field, to the last bit.
    pub fn checksum(&self) -> u64 {
        let bytes = postcard::to_allocvec(self).expect("the world is plain data");
        xxhash_rust::xxh3::xxh3_64(&bytes)
    }

    pub fn bugs_alive(&self) -> usize {
        self.bugs.iter().flatten().count()
    }

    pub fn announce(&mut self, banner: impl Into<String>) {
        self.events.push(Event::Banner(banner.into()));
    }

    pub fn begin(&mut self, chapter: Chapter, title: &str) {
        self.chapter = chapter;
        self.announce(format!("{chapter}: {title}"));
    }

    /// Sends the `count` packs that nest nearest to the player after them, and calms the rest.
    pub fn rouse(&mut self, count: usize) {
        let distance = |pack: &Pack| pack.nest.distance(self.player.position);
        let mut packs: Vec<_> = self.packs.iter_mut().collect();
        packs.sort_by(|a, b| distance(a).total_cmp(&distance(b)));
        for (rank, pack) in packs.into_iter().enumerate() {
            pack.roused = rank < count;
        }
    }

    /// Has `count` bugs dig their way out in a ring, but for those that meet rock.
    pub fn summon(&mut self, species: Species, count: u32, centre: Vec2, radius: f32) {
        let spots = compass(count, 0.0).map(|direction| centre + direction * radius);
        for spot in spots.filter(|&spot| self.terrain.is_open(spot)) {
            let bug = Some(Bug::new(species, spot, None, &mut self.rng));
            match self.bugs[self.population..].iter_mut().find(|slot| slot.is_none()) {
                Some(slot) => *slot = bug,
                None => self.bugs.push(bug),
            }
        }
    }

    /// Has each nest that the player cannot see replace up to `litter` of its dead.
    pub fn breed(&mut self, litter: usize) {
        for pack in 0..PACKS {
            if !self.camera.sees(self.packs[pack].nest) {
                self.hatch(pack, litter);
            }
        }
    }

    fn hatch(&mut self, index: usize, litter: usize) {
        let (pack, rng) = (&self.packs[index], &mut self.rng);
        let vacancies = self.bugs[pack.members.clone()].iter_mut().filter(|bug| bug.is_none());
        for vacancy in vacancies.take(litter) {
            let spot = self.terrain.spot_near(pack.nest, pack::TERRITORY, rng);
            *vacancy = Some(Bug::new(Species::random(rng), spot, Some(index as u8), rng));
        }
    }

    /// Calls off the fight, at whatever point it had reached.
    pub fn end_round(&mut self, outcome: Outcome) {
        self.chapter = Chapter::Over(outcome);
        self.announce(format!("round {}: {outcome}", self.round));
        self.boss = None;
        self.bolts.clear();
        self.enemy_time_scale = 1.0;
        self.rouse(0);
    }

    /// Records how the round ended, and readies a fresh player for the next.
    pub fn next_round(&mut self, outcome: Outcome) {
        self.outcomes.push(outcome);
        self.round += 1;
        self.chapter = Chapter::Landing;
        self.player = Player::new(self.player.position);
    }
}

impl fmt::Display for Chapter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&match self {
            Self::Landing => "landing".into(),
            Self::Wave(wave) => format!("wave {wave}"),
            Self::BossStage(stage) => format!("boss {stage}"),
            Self::Over(outcome) => outcome.to_string(),
        })
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Victory => "victory",
            Self::Defeat => "defeat",
            Self::Escape => "escape",
        })
    }
}
