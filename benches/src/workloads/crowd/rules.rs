//! What an enemy can do, and what it sees. Every contender calls the same functions.

use std::time::Duration;

pub const DT: Duration = Duration::from_nanos(16_666_667);
pub const WIND_UP: Duration = Duration::from_millis(450);
pub const LUNGE: Duration = Duration::from_millis(400);
pub const REST: Duration = Duration::from_millis(600);
/// Longer than any sample.
pub const NAP: Duration = Duration::from_secs(36_000);

/// The prey stand in a lattice, this far apart.
const SPACING: f32 = 32.0;
const REACH: f32 = 3.0;
const NEIGHBOURS: usize = 8;

type Vector = [f32; 2];

#[derive(Clone, Copy)]
pub struct Body {
    position: Vector,
    velocity: Vector,
}

fn length([x, y]: Vector) -> f32 {
    (x * x + y * y).sqrt()
}

impl Body {
    /// `count` bodies at one to a cell, on average.
    pub fn scatter(count: usize) -> Vec<Self> {
        let (mut rng, side) = (fastrand::Rng::with_seed(1), side(count) as f32);
        let place = |_| Self { position: [rng.f32() * side, rng.f32() * side], velocity: [0.0; 2] };
        (0..count).map(place).collect()
    }

    /// Steers towards the prey and round its neighbours. Returns whether the prey is within reach.
    #[inline]
    pub fn chase(&mut self, scene: &Scene, dt: f32) -> bool {
        let to_prey = scene.to_prey(self.position);
        let distance = length(to_prey);
        let mut wish = to_prey.map(|axis| axis / distance.max(0.01));
        for other in scene.near(self.position).take(NEIGHBOURS) {
            let away = [0, 1].map(|axis| self.position[axis] - other[axis]);
            let push = 0.2 / (away[0] * away[0] + away[1] * away[1] + 0.1);
            wish = [0, 1].map(|axis| wish[axis] + away[axis] * push);
        }
        self.velocity = [0, 1].map(|axis| self.velocity[axis] * 0.9 + wish[axis] * 0.3);
        self.coast(dt);
        distance < REACH
    }

    /// The velocity of a lunge at the prey.
    #[inline]
    pub fn aim(&self, scene: &Scene) -> Vector {
        let to_prey = scene.to_prey(self.position);
        to_prey.map(|axis| axis * 30.0 / length(to_prey).max(0.01))
    }

    #[inline]
    pub fn set_velocity(&mut self, velocity: Vector) {
        self.velocity = velocity;
    }

    #[inline]
    pub fn coast(&mut self, dt: f32) {
        self.position = [0, 1].map(|axis| self.position[axis] + self.velocity[axis] * dt);
    }
}

pub fn checksum<'a>(bodies: impl Iterator<Item = &'a Body>) -> u64 {
    let words = bodies.flat_map(|body| [body.position, body.velocity]).flatten();
    words.fold(0, |sum, word| sum.wrapping_mul(31).wrapping_add(word.to_bits().into()))
}

fn side(count: usize) -> usize {
    count.isqrt() + 1
}

/// Where every body was at the end of the last frame, sorted by cell.
#[derive(Default)]
pub struct Scene {
    side: usize,
    starts: Vec<u32>,
    positions: Vec<Vector>,
}

impl Scene {
    pub fn rebuild(&mut self, bodies: &[Body]) {
        self.side = side(bodies.len());
        self.starts.clear();
        self.starts.resize(self.side * self.side + 2, 0);
        for body in bodies {
            let cell = self.cell(body.position);
            self.starts[cell] += 1;
        }
        for cell in 1..self.starts.len() {
            self.starts[cell] += self.starts[cell - 1];
        }
        self.positions.resize(bodies.len(), [0.0; 2]);
        for body in bodies {
            let cell = self.cell(body.position);
            self.starts[cell] -= 1;
            self.positions[self.starts[cell] as usize] = body.position;
        }
    }

    #[inline]
    fn cell(&self, position: Vector) -> usize {
        let [x, y] = position.map(|axis| (axis as usize).min(self.side - 1));
        y * self.side + x
    }

    /// Those in the same cell, and in the cells to its left and right.
    #[inline]
    fn near(&self, position: Vector) -> impl Iterator<Item = &Vector> {
        let cell = self.cell(position);
        let (first, end) = (self.starts[cell.saturating_sub(1)], self.starts[cell + 2]);
        self.positions[first as usize..end as usize].iter()
    }

    #[inline]
    fn to_prey(&self, position: Vector) -> Vector {
        position.map(|axis| ((axis / SPACING) as i32 as f32 + 0.5) * SPACING - axis)
    }
}
