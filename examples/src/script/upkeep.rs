//! What goes on all the time, whatever the story is up to.

use super::millis;
use crate::game::Lockstep;
use crate::sim::{FlowField, Search, World};
use framebeat::prelude::*;
use std::sync::Arc;

/// Frames between the start of a search and the use of its result.
const SEARCH_FRAMES: u64 = 30;

/// Keeps the swarm's map up to date, with time that the frames have no use for.
pub async fn path_finding(world: Local<World>, lockstep: Lockstep) {
    loop {
        let search = world.with(|w| Search::new(w.terrain.clone(), w.player.position));
        let job = new_task().name("path search").priority(Priority::Low).spawn(complete(search));
        let Ok(flow) = lockstep.adopt_after(SEARCH_FRAMES, job).await else { return };
        world.with(|w| w.flow = Arc::new(flow));
    }
}

async fn complete(mut search: Search) -> FlowField {
    while search.advance(128) {
        checkpoint().await;
    }
    search.into_field()
}

pub async fn breeding(world: Local<World>) {
    let mut season = every(millis(250));
    loop {
        season.tick().await;
        world.with(|w| w.breed(8));
    }
}
