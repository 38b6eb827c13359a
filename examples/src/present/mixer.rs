//! A small synthesiser and stereo mixer. Its samples go to a level meter, not to a sound device.

use crate::sim::{Camera, Sound};
use glam::Vec2;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg32;
use std::{collections::VecDeque, f32::consts::TAU, fmt, time::Duration};

const SAMPLE_RATE: u32 = 48_000;
const BLOCK: usize = 256;
const MAX_VOICES: usize = 16;

pub struct Mixer {
    /// Oldest first.
    voices: VecDeque<Voice>,
    noise: Pcg32,
    meter: Meter,
}

impl Default for Mixer {
    fn default() -> Self {
        Self { voices: VecDeque::new(), noise: Pcg32::seed_from_u64(0), meter: Meter::default() }
    }
}

impl Mixer {
    /// Starts a sound at `offset` tiles from the listener. If every voice is taken, the oldest
    /// gives way.
    pub fn play(&mut self, sound: Sound, offset: Vec2) {
        if self.voices.len() == MAX_VOICES {
            self.voices.pop_front();
        }
        self.voices.push_back(Voice::new(sound, offset));
        self.meter.sounds += 1;
    }

    /// Mixes as many samples as it takes for the output to be `length` long.
    pub fn mix_until(&mut self, length: Duration) {
        let goal = (length.as_secs_f64() * f64::from(SAMPLE_RATE)).round() as u64;
        let mut block = [[0.0; 2]; BLOCK];
        while self.meter.samples < goal {
            let block = &mut block[..(goal - self.meter.samples).min(BLOCK as u64) as usize];
            self.mix(block);
            self.meter.measure(block);
        }
    }

    /// Fills `block` with the next left and right samples, each between -1 and 1.
    pub fn mix(&mut self, block: &mut [[f32; 2]]) {
        block.fill([0.0; 2]);
        self.voices.retain_mut(|voice| voice.add_to(block, &mut self.noise));
        for sample in block.as_flattened_mut() {
            // Rounds off a loud sum where clamping would crackle.
            *sample /= 1.0 + sample.abs();
        }
    }

    pub fn meter(&self) -> Meter {
        self.meter
    }
}

/// A sine that slides from one pitch to another as it fades, with some hiss.
struct Voice {
    hertz: (f32, f32),
    hiss: f32,
    gains: [f32; 2],
    length: u32,
    age: u32,
    phase: f32,
}

impl Voice {
    fn new(sound: Sound, offset: Vec2) -> Self {
        let (hertz, hiss, millis, volume) = match sound {
            Sound::Shot => ((900.0, 300.0), 0.2, 70, 0.25),
            Sound::Squish => ((240.0, 90.0), 0.6, 90, 0.2),
            Sound::Hurt => ((180.0, 110.0), 0.1, 200, 0.7),
            Sound::Pickup => ((520.0, 1400.0), 0.0, 180, 0.5),
            Sound::Blast => ((90.0, 30.0), 0.7, 700, 1.5),
            Sound::Roar => ((70.0, 140.0), 0.4, 600, 1.2),
        };
        let right = (offset.x / Camera::VIEW.x + 0.5).clamp(0.0, 1.0);
        let volume = volume / (1.0 + offset.length() / 16.0);
        // The square roots keep the power the same wherever the sound is panned.
        let gains = [1.0 - right, right].map(|share| share.sqrt() * volume);
        Self { hertz, hiss, gains, length: millis * SAMPLE_RATE / 1000, age: 0, phase: 0.0 }
    }

    /// Returns whether the voice has more to say.
    fn add_to(&mut self, block: &mut [[f32; 2]], noise: &mut Pcg32) -> bool {
        for [left, right] in block.iter_mut().take((self.length - self.age) as usize) {
            let progress = self.age as f32 / self.length as f32;
            let hertz = self.hertz.0 + (self.hertz.1 - self.hertz.0) * progress;
            self.phase = (self.phase + hertz / SAMPLE_RATE as f32).fract();
            self.age += 1;

            let (tone, hiss) = ((self.phase * TAU).sin(), noise.random::<f32>() * 2.0 - 1.0);
            let sample = (tone + (hiss - tone) * self.hiss) * (1.0 - progress);
            *left += sample * self.gains[0];
            *right += sample * self.gains[1];
        }
        self.age < self.length
    }
}

/// Measurements of everything that was mixed.
#[derive(Clone, Copy, Debug, Default)]
pub struct Meter {
    pub sounds: u64,
    /// Per channel.
    pub samples: u64,
    pub peak: f32,
}

impl Meter {
    fn measure(&mut self, block: &[[f32; 2]]) {
        self.samples += block.len() as u64;
        self.peak = block.as_flattened().iter().fold(self.peak, |peak, s| peak.max(s.abs()));
    }
}

impl fmt::Display for Meter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { sounds, samples, peak } = self;
        write!(f, "{sounds} sounds mixed into {samples} stereo samples, peak {peak:.2}")
    }
}
