//! Which features each scene uses.

use super::dice::Dice;

use Topic::*;

/// What a scene may use beside phase waits. Each has only some, so a failure points at its cause.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Topic {
    Rings,
    GameTimers,
    WallTimers,
    Combinators,
    Yields,
    Spawns,
    Aborts,
    Panics,
    Cancels,
    GroupPauses,
    Scales,
    ExecutorPauses,
    Deadlines,
    StartAt,
    Locks,
    Signals,
    OrderedQueues,
    UnorderedQueues,
    Blocking,
    Modules,
    OtherDrivers,
    /// Thousands of tasks in one subtree, which the host scales, pauses and cancels.
    Crowd,
}

/// What the scenes of any family may use.
#[rustfmt::skip]
const COMMON: [Topic; 12] = [
    Rings, GameTimers, WallTimers, Combinators, Yields, Spawns, Aborts, Panics, Locks, Signals,
    Blocking, OtherDrivers,
];

/// Scenes with one subject.
pub struct Family {
    pub name: &'static str,
    pub seeds: u64,
    topics: &'static [Topic],
}

impl Family {
    pub const PLAIN: Self = Self::new("plain", 40, &COMMON);
    pub const GROUPS: Self =
        Self::new("groups", 50, &[Cancels, GroupPauses, Scales, ExecutorPauses]);
    pub const DEADLINES: Self = Self::new("deadlines", 25, &[Deadlines, StartAt]);
    pub const ORDERED: Self = Self::new("ordered", 20, &[OrderedQueues]);
    pub const UNORDERED: Self = Self::new("unordered", 20, &[UnorderedQueues]);
    pub const MODULES: Self = Self::new("modules", 20, &[Modules]);
    pub const CROWDS: Self = Self::new("crowds", 4, &[Crowd]);
    #[rustfmt::skip]
    pub const MIXED: Self = Self::new("mixed", 50, &[
        Cancels, GroupPauses, Scales, ExecutorPauses, Deadlines, StartAt, OrderedQueues,
        UnorderedQueues, Modules,
    ]);

    const fn new(name: &'static str, seeds: u64, topics: &'static [Topic]) -> Self {
        Self { name, seeds, topics }
    }

    /// The first seeds have one of the family's topics and nothing else. The others have one of
    /// them for certain, and more by chance.
    pub fn topics(&self, seed: u64) -> Vec<Topic> {
        let mut topics = vec![self.topics[seed as usize % self.topics.len()]];
        if seed as usize >= self.topics.len() {
            let mut dice = Dice::new(!seed);
            let rarity = 1 + dice.below(4);
            for &topic in self.topics.iter().chain(&COMMON) {
                if !topics.contains(&topic) && dice.one_in(rarity) {
                    topics.push(topic);
                }
            }
        }
        topics
    }
}
