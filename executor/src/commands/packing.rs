//! One word for each command: the bits of its key that vary, above its place in the batch.
//!
//! The words are distinct, and equal keys are ordered by place, so any sort of them is stable. If
//! a key's varying bits do not all fit, its lowest are left out, to settle ties afterwards.

/// Neighbouring bits of a key, and how far to rotate them to their place in the word.
#[derive(Clone, Copy, Default)]
struct Run {
    mask: u64,
    rotation: u32,
}

pub(super) struct Packing {
    runs: [Run; 32],
    run_count: usize,
    /// The bits of a word that hold the place.
    pub(super) place_mask: u64,
    /// The varying bits of a key that did not fit.
    pub(super) left_out: u64,
}

impl Packing {
    pub(super) fn new(varying: u64, place_bits: u32) -> Self {
        let place_mask = (1 << place_bits) - 1;
        let (mut runs, mut run_count) = ([Run::default(); 32], 0);
        let (mut left_out, mut used) = (varying, 0);
        while left_out != 0 && used < u64::BITS - place_bits {
            let above = left_out.leading_zeros();
            let width = (left_out << above).leading_ones().min(u64::BITS - place_bits - used);
            let mask = (u64::MAX << (u64::BITS - width)) >> above;
            runs[run_count] = Run { mask, rotation: above - used };
            run_count += 1;
            left_out &= !mask;
            used += width;
        }
        Self { runs, run_count, place_mask, left_out }
    }

    #[inline]
    pub(super) fn word(&self, key: u64, place: usize) -> u64 {
        let runs = self.runs[..self.run_count].iter();
        runs.fold(place as u64, |word, run| word | (key & run.mask).rotate_left(run.rotation))
    }

    #[inline]
    pub(super) fn place(&self, word: u64) -> usize {
        (word & self.place_mask) as usize
    }
}
