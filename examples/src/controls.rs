//! What the keys do: they steer the player, and work the pause menu.

use crate::autopilot::autopilot;
use crate::sim::{Input, World};
use framebeat::{Subscription, prelude::*};
use glam::Vec2;
use std::collections::HashSet;
use winit::keyboard::KeyCode::{self, *};

/// Up, left, down and right.
const WALK: [KeyCode; 4] = [KeyW, KeyA, KeyS, KeyD];
const AIM: [KeyCode; 4] = [ArrowUp, ArrowLeft, ArrowDown, ArrowRight];
const SLIDE: Duration = Duration::from_millis(200);

#[derive(Default)]
pub struct Controls {
    /// The keys that are down, or were at some time since the last frame.
    pub keys: HashSet<KeyCode>,
    /// Whether a person has taken over from the autopilot.
    pub is_manual: bool,
    pub menu: Menu,
}

impl Controls {
    pub fn input(&mut self, world: &World) -> Input {
        let is_down = |key| self.keys.contains(&key);
        let direction = |keys: [KeyCode; 4]| {
            let [up, left, down, right] = keys.map(|key| f32::from(is_down(key)));
            Vec2::new(right - left, down - up)
        };
        let (walk, aim) = (direction(WALK), direction(AIM));
        let (fire, dash) =
            (aim != Vec2::ZERO || is_down(Space), is_down(ShiftLeft) || is_down(ShiftRight));
        let input = Input { walk, aim, fire, dash };

        self.is_manual |= input != Input::default();
        match self.is_manual {
            false => autopilot(world),
            true if fire && aim == Vec2::ZERO => Input { aim: autopilot(world).aim, ..input },
            true => input,
        }
    }
}

#[derive(Clone, Copy, Default)]
pub struct Menu {
    /// From 0, out of sight, to 1.
    pub openness: f32,
    /// Seconds for which it has been open.
    pub clock: f32,
    row: usize,
}

impl Menu {
    pub fn choice(&self) -> Choice {
        Choice::ALL[self.row]
    }

    fn move_down(&mut self, rows: isize) {
        self.row = (self.row as isize + rows).rem_euclid(Choice::ALL.len() as isize) as usize;
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Choice {
    Resume,
    Autopilot,
    Quit,
}

impl Choice {
    pub const ALL: [Self; 3] = [Self::Resume, Self::Autopilot, Self::Quit];
}

/// Pausing `game` stops every bug, script and timer in it, none of which knows of a pause. This
/// task is outside that group, so its own clock runs on.
pub async fn pause_menu(
    controls: Local<Controls>,
    game: GroupHandle,
    mut presses: Subscription<KeyCode>,
) {
    while let Some(key) = presses.recv().await {
        if !matches!(key, Escape | KeyP) {
            continue;
        }
        // The game finishes its frame, so that the picture behind the menu is a whole one.
        next_phase(Phase::Render).await;
        game.pause();
        controls.with(|c| c.menu = Menu::default());
        tween(SLIDE, |t| controls.with(|c| c.menu.openness = t)).await;

        match race(choose(controls, &mut presses), animate(controls)).await {
            Either::Left(Choice::Quit) => return Handle::current().request_shutdown(),
            Either::Left(Choice::Autopilot) => controls.with(|c| c.is_manual = false),
            _ => {}
        }

        tween(SLIDE, |t| controls.with(|c| c.menu.openness = 1.0 - t)).await;
        next_phase(Phase::Render).await;
        game.resume();
    }
}

async fn choose(controls: Local<Controls>, presses: &mut Subscription<KeyCode>) -> Choice {
    loop {
        match presses.recv().await {
            Some(ArrowUp | KeyW) => controls.with(|c| c.menu.move_down(-1)),
            Some(ArrowDown | KeyS) => controls.with(|c| c.menu.move_down(1)),
            Some(Enter | Space) => return controls.with(|c| c.menu.choice()),
            Some(Escape | KeyP) | None => return Choice::Resume,
            Some(_) => {}
        }
    }
}

async fn animate(controls: Local<Controls>) {
    loop {
        let dt = next_frame().await.dt().as_secs_f32();
        controls.with(|c| c.menu.clock += dt);
    }
}
