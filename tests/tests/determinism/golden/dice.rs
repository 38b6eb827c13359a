//! Random numbers that no update of a dependency can change.

/// A linear congruential generator, of which only the high bits are used.
pub struct Dice(u64);

impl Dice {
    pub fn new(seed: u64) -> Self {
        let mut dice = Self(seed);
        dice.fork()
    }

    /// Dice of its own for each task, so that what it does never depends on when the others roll.
    pub fn fork(&mut self) -> Self {
        Self(self.next() << 32 | self.next())
    }

    fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        self.0 >> 32
    }

    pub fn below(&mut self, limit: u64) -> u64 {
        (self.next() * limit) >> 32
    }

    pub fn one_in(&mut self, chances: u64) -> bool {
        self.below(chances) == 0
    }

    pub fn pick<'a, T>(&mut self, choices: &'a [T]) -> &'a T {
        &choices[self.below(choices.len() as u64) as usize]
    }
}
