//! The choices of a deterministic run, and a digest of what they led to.
//!
//! Recordings depend on these exact numbers, so the generator (SplitMix64) is spelt out here and
//! does not come from a crate that may change it.

use std::cell::Cell;

const GOLDEN_GAMMA: u64 = 0x9E37_79B9_7F4A_7C15;

#[derive(Debug)]
pub(super) struct SeededRng {
    state: Cell<u64>,
    digest: Cell<u64>,
}

impl SeededRng {
    pub(super) fn new(seed: u64) -> Self {
        Self { state: Cell::new(seed), digest: Cell::new(seed) }
    }

    /// A number below `bound`. With no choice to make it draws nothing.
    pub(super) fn below(&self, bound: usize) -> usize {
        if bound < 2 {
            return 0;
        }
        self.state.set(self.state.get().wrapping_add(GOLDEN_GAMMA));
        ((u128::from(scramble(self.state.get())) * bound as u128) >> 64) as usize
    }

    pub(super) fn note(&self, event: u64) {
        self.digest.set(scramble(self.digest.get().wrapping_add(GOLDEN_GAMMA) ^ event));
    }

    /// Of the seed, and of everything that has been noted, in its order.
    pub(super) fn digest(&self) -> u64 {
        self.digest.get()
    }
}

fn scramble(bits: u64) -> u64 {
    let bits = (bits ^ bits >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    let bits = (bits ^ bits >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
    bits ^ bits >> 31
}
