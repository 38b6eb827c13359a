//! Sparks, stains and explosions. Each is a function of its age in game time, so they need no
//! updating, and they freeze when the game is paused.

use super::is_visible;
use crate::game::News;
use crate::render::{Colour, Draw, DrawList, Layer, rgb, scatter};
use crate::sim::{Event, Sound};
use framebeat::prelude::*;
use glam::Vec2;
use std::f32::consts::TAU;

/// The seconds that a stain takes to fade. Nothing lasts longer.
const LIFETIME: f32 = 5.0;
/// The radius of the widest effect, in pixels.
const REACH: f32 = 380.0;
const FIRE: Colour = rgb(0xff8c38);

#[derive(Default)]
pub struct Effects {
    now: f32,
    /// Oldest first.
    effects: Vec<Effect>,
}

struct Effect {
    cause: Sound,
    place: Vec2,
    born: f32,
}

impl Effects {
    /// Seconds of game time.
    pub fn now(&self) -> f32 {
        self.now
    }

    pub fn follow(&mut self, news: &News) {
        self.now = news.time.as_secs_f32();
        self.effects.retain(|effect| self.now - effect.born < LIFETIME);
        for event in &news.events {
            if let &Event::Sound(cause, place) = event {
                self.effects.push(Effect { cause, place, born: self.now });
            }
        }
    }

    pub fn record(&self, list: &DrawList) {
        parallel::for_each(&self.effects, |rank, effect| {
            let (at, age) = (list.project(effect.place), self.now - effect.born);
            if is_visible(at, REACH) {
                let seed = effect.place.x.to_bits() ^ effect.place.y.to_bits();
                Moment { list, at, age, seed, rank }.record(effect.cause);
            }
        });
    }
}

/// An effect as it is in this frame.
struct Moment<'a> {
    list: &'a DrawList,
    at: Vec2,
    age: f32,
    seed: u32,
    rank: usize,
}

impl Moment<'_> {
    fn record(&self, cause: Sound) {
        match cause {
            Sound::Shot => self.flash(0.05, 20.0, FIRE * 0.1),
            Sound::Squish => {
                self.stain(5.0, rgb(0x42521e));
                self.flash(0.22, 13.0, rgb(0xe05820));
                self.sparks(0.4, 4, 30.0, FIRE * 1.5);
            }
            Sound::Hurt => {
                self.flash(0.25, 40.0, rgb(0xff2020));
                self.sparks(0.4, 10, 50.0, rgb(0xff5050));
            }
            Sound::Pickup => self.wave(0.4, 60.0, rgb(0x90ffc0)),
            Sound::Roar => self.wave(0.7, 200.0, rgb(0xd040a0)),
            Sound::Blast => {
                self.stain(36.0, rgb(0x181418));
                self.flash(0.6, REACH / 3.0, FIRE * 2.0);
                self.wave(0.6, 250.0, rgb(0xffc890));
                self.sparks(1.0, 90, 280.0, FIRE * 2.0);
            }
        }
    }

    /// For a part that lasts `seconds`: what is left of it, from 1 to 0, and how far it has spread.
    fn progress(&self, seconds: f32) -> Option<(f32, f32)> {
        let left = 1.0 - self.age / seconds;
        (left > 0.0).then_some((left, 1.0 - left.powi(3)))
    }

    /// The `index`th of this effect's own random offsets, no longer than 1.
    fn offset(&self, index: u32) -> Vec2 {
        let length = 0.3 + 0.7 * scatter(self.seed, !index);
        Vec2::from_angle(scatter(self.seed, index) * TAU) * length
    }

    fn flash(&self, seconds: f32, radius: f32, colour: Colour) {
        let Some((left, _)) = self.progress(seconds) else { return };
        self.list.glow(self.at, radius, colour * left * 1.5);
        self.list.light(self.at, radius * 3.0, colour * left * 0.3);
    }

    fn wave(&self, seconds: f32, radius: f32, colour: Colour) {
        let Some((left, spread)) = self.progress(seconds) else { return };
        self.list.ring(self.at, radius * spread, 3.0 + radius * 0.06, colour * left);
    }

    fn sparks(&self, seconds: f32, count: u32, radius: f32, colour: Colour) {
        let Some((left, spread)) = self.progress(seconds) else { return };
        for path in (0..count).map(|index| self.offset(index) * radius * spread) {
            let tail = self.at + path * (1.0 - 0.2 * left);
            self.list.streak(self.at + path, tail, 2.5, colour * left);
        }
    }

    fn stain(&self, radius: f32, colour: Colour) {
        let opacity = 0.55 * (1.0 - (self.age / LIFETIME).powi(3));
        for (index, share) in (0..).zip([1.0, 0.5]) {
            let (centre, radius) =
                (self.at + self.offset(index) * radius / share * 0.6, radius * share);
            self.list.push(
                Layer::Stains.rank(self.rank),
                Draw::Stain { centre, radius, colour, opacity },
            );
        }
    }
}
