//! Keeps the swarm's map up to date, with time that the frames have no use for.

use super::{Lockstep, Minds};
use crate::sim::{FlowField, Search, World};
use framebeat::prelude::*;
use glam::Vec2;
use serde::{Deserialize, Serialize};
use std::{cell::RefCell, rc::Rc, sync::Arc};

/// Frames between the start of a search and the use of its result.
const SEARCH_FRAMES: u64 = 30;

/// The search that is under way. A save holds this, and a loaded match makes the search again.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Request {
    goal: Vec2,
    /// The frame in which its result is used.
    due: u64,
}

impl Request {
    pub fn new(world: &World, frame: u64) -> Self {
        Self { goal: world.player.position, due: frame + SEARCH_FRAMES }
    }
}

/// It must start between frames.
pub(super) async fn run(world: Local<World>, minds: Rc<RefCell<Minds>>, lockstep: Lockstep) {
    let mut frames = world.with(|w| minds.borrow().path.due.saturating_sub(w.frame)).max(1);
    loop {
        let search = world.with(|w| Search::new(w.terrain.clone(), minds.borrow().path.goal));
        let job = new_task().name("path search").priority(Priority::Low).spawn(complete(search));
        let Ok(flow) = lockstep.adopt_after(frames, job).await else { return };
        world.with(|w| {
            w.flow = Arc::new(flow);
            minds.borrow_mut().path = Request::new(w, w.frame + 1);
        });
        frames = SEARCH_FRAMES;
    }
}

async fn complete(mut search: Search) -> FlowField {
    while search.advance(128) {
        checkpoint().await;
    }
    search.into_field()
}
