//! A world that keeps a log, and ways to play routines in it.

use std::time::Duration;

use framebeat::routine::{Catalog, Routines};
use serde::{Serialize, de::DeserializeOwned};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct World {
    /// How many steps have begun.
    pub frame: u32,
    pub number: u32,
    pub log: Vec<String>,
}

impl World {
    pub fn say(&mut self, text: impl std::fmt::Display) {
        self.log.push(format!("{}:{text}", self.frame));
    }

    /// Takes the log, as one line.
    pub fn said(&mut self) -> String {
        std::mem::take(&mut self.log).join(" ")
    }
}

pub fn round_trip<T: Serialize + DeserializeOwned>(value: &T) -> T {
    serde_json::from_str(&serde_json::to_string(value).unwrap()).unwrap()
}

/// A store and its world, beside twins that go through a save before every step and must do the same.
pub struct Game<C> {
    pub routines: Routines<World, C>,
    pub world: World,
    twins: (Routines<World, C>, World),
}

impl<C: Catalog<Routines<World, C>>> Game<C> {
    pub fn new() -> Self {
        Self { routines: Routines::default(), world: World::default(), twins: Default::default() }
    }

    /// Does something to both stores.
    pub fn with<T>(&mut self, act: impl Fn(&mut Routines<World, C>) -> T) -> T {
        act(&mut self.twins.0);
        act(&mut self.routines)
    }

    /// Plays `count` steps of `millis`, and returns what was said.
    #[track_caller]
    pub fn play(&mut self, count: u32, millis: u64) -> String {
        let dt = Duration::from_millis(millis);
        for _ in 0..count {
            self.world.frame += 1;
            let (twin, twin_world) = &mut self.twins;
            twin_world.clone_from(&self.world);
            *twin = postcard::from_bytes(&postcard::to_allocvec(twin).unwrap()).unwrap();
            twin.step(twin_world, dt);
            for panic in self.routines.step(&mut self.world, dt).panics {
                let text = format!("{} panicked", panic.routine);
                self.world.say(&text);
                twin_world.say(text);
            }
            assert_eq!(*twin_world, self.world, "a loaded store does something else");
        }
        self.world.said()
    }
}

/// Declares `Listed`, a catalog of these routines and events.
macro_rules! catalog {
    ($($routine:expr),* $(; $($event:ty),*)?) => {
        struct Listed;

        impl framebeat::routine::Catalog<Store> for Listed {
            fn list(kinds: &mut framebeat::routine::Kinds<Store>) {
                $(kinds.routine($routine);)*
                $($(kinds.event::<$event>(stringify!($event));)*)?
            }
        }

        type Store = framebeat::routine::Routines<crate::support::World, Listed>;
    };
}

/// Starts one routine in a new [`Game`], plays steps of 10 ms, and gives what was said.
macro_rules! played {
    ($routine:expr, $steps:expr) => {{
        crate::support::catalog!(|| $routine);
        let mut game = crate::support::Game::<Listed>::new();
        game.with(|routines| routines.start($routine));
        game.play($steps, 10)
    }};
}

pub(crate) use {catalog, played};
