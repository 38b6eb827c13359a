//! What happens in a match, written in the order in which it happens.
//!
//! All of it is routines, so a match can be saved or rewound at any frame. [`story`], [`waves`] and
//! [`boss`] are lent the world. Each routine in [`bugs`] is lent one body, on any thread.

pub mod boss;
pub mod bugs;
pub mod story;
pub mod waves;

use crate::sim::{Body, World};
use bugs::Swarm;
use framebeat::routine::{Catalog, Kinds, Routines};
use std::time::Duration;

impl Catalog<Routines<World>> for World {
    fn list(kinds: &mut Kinds<Routines<World>>) {
        kinds.routine(story::rounds).routine(story::breeding);
        kinds.routine(boss::rings).routine(boss::spiral).routine(boss::brood).routine(boss::ram);
    }
}

impl Catalog<Swarm> for Body {
    fn list(kinds: &mut Kinds<Swarm>) {
        kinds.routine(bugs::drone).routine(bugs::charger).routine(bugs::spitter);
    }
}

const fn millis(millis: u64) -> Duration {
    Duration::from_millis(millis)
}
