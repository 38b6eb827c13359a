//! The keys that quick-save, quick-load and rewind. Each copies the whole match, routines and all.

use crate::game::{Snapshot, State};
use crate::sim::World;
use framebeat::{Subscription, prelude::*};
use std::collections::VecDeque;
use winit::keyboard::KeyCode;

/// Frames between the snapshots that a rewind can go back to.
const INTERVAL: u64 = 30;
/// A rewind goes back at least this many frames, if it can.
const STRIDE: u64 = 60;
const MOST_SNAPSHOTS: usize = 20;
/// The history of a huge swarm is shorter, so that it holds about this many bugs in all.
const MOST_BUGS: usize = 2_000_000;

pub struct TimeMachine {
    state: State,
    quick_save: Option<Snapshot>,
    /// Oldest first.
    history: VecDeque<Snapshot>,
}

impl TimeMachine {
    pub fn new(state: State) -> Self {
        Self { state, quick_save: None, history: VecDeque::new() }
    }

    /// Call it after each frame.
    pub fn remember(&mut self, world: &World) {
        if self.history.back().is_none_or(|last| world.frame >= last.world.frame + INTERVAL) {
            if self.history.len() >= (MOST_BUGS / (world.bugs.len() + 1)).min(MOST_SNAPSHOTS) {
                self.history.pop_front();
            }
            self.history.push_back(self.state.snapshot(world));
        }
    }

    pub fn press(&mut self, key: KeyCode, world: &mut World) {
        match (key, &self.quick_save) {
            (KeyCode::F5, _) => {
                self.quick_save = Some(self.state.snapshot(world));
                world.announce("quick-saved");
            }
            (KeyCode::F9, Some(snapshot)) => {
                self.state.restore(world, snapshot);
                self.history.clear();
                world.announce("quick-loaded");
            }
            (KeyCode::F9, None) => world.announce("nothing to load: F5 quick-saves"),
            (KeyCode::KeyR, _) => {
                let is_old_enough = |past: &Snapshot| past.world.frame + STRIDE <= world.frame;
                self.history.truncate(self.history.partition_point(is_old_enough).max(1));
                if let Some(snapshot) = self.history.back() {
                    self.state.restore(world, snapshot);
                    world.announce("rewound");
                }
            }
            _ => {}
        }
    }

    /// Works the keys at the end of each frame that is played.
    pub async fn run(
        mut self,
        world: Local<World>,
        game: GroupHandle,
        mut keys: Subscription<KeyCode>,
    ) {
        loop {
            next_phase(Phase::Render).await;
            let pressed = Vec::from_iter(std::iter::from_fn(|| keys.try_recv()));
            if !game.is_paused() && !game.is_cancelled() {
                world.with(|w| {
                    self.remember(w);
                    pressed.into_iter().for_each(|key| self.press(key, w));
                });
            }
        }
    }
}
