//! A radix sort of words, most significant digit first, that allocates nothing.
//!
//! Each level takes its digit from the highest bit that varies in its own part, so skewed keys cost
//! no empty passes. Every pass is stable, so words that differ only in place need no sorting.

use crate::parallel;

use super::crew::Crew;

/// A part this short is left to an insertion sort.
const SHORT: usize = 24;
/// The widest digit of a pass on one thread. Its counts stay in the first-level cache.
const WIDEST_DIGIT: u32 = 11;
/// The digit of a pass that threads share, and the most pieces that it is cut into. The counts of
/// all pieces are on the stack.
const SHARED_DIGIT: u32 = 7;
const PIECES: usize = 16;

/// Where each bucket starts, and where the last one ends.
type Bounds = [u32; (1 << SHARED_DIGIT) + 1];

#[derive(Clone, Copy)]
struct Digit {
    shift: u32,
    mask: usize,
}

impl Digit {
    /// The `width` bits from the highest one in `varying` down.
    fn new(varying: u64, width: u32) -> Self {
        Self { shift: (varying.ilog2() + 1).saturating_sub(width), mask: (1 << width) - 1 }
    }

    #[inline]
    fn of(self, word: u64) -> usize {
        (word >> self.shift) as usize & self.mask
    }

    /// Copies `from` to `to`, bucket by bucket. `ends`, all zero before, gets each bucket's end.
    fn scatter(self, from: &[u64], to: &mut [u64], ends: &mut [u32]) {
        let ends = &mut ends[..=self.mask];
        from.iter().for_each(|&word| ends[self.of(word)] += 1);
        let mut start = 0;
        for count in ends.iter_mut() {
            start += std::mem::replace(count, start);
        }
        for &word in from {
            let next = &mut ends[self.of(word)];
            to[*next as usize] = word;
            *next += 1;
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Sorter {
    pub(super) crew: Crew,
    /// The words arrive in order of these bits.
    pub(super) place_mask: u64,
}

impl Sorter {
    /// `scratch` is as long as `words`, which is no longer than `u32::MAX`.
    pub(super) fn sort(self, words: &mut [u64], scratch: &mut [u64]) {
        if words.len() <= SHORT {
            return insertion_sort(words);
        }
        let varying =
            words.iter().fold(0, |bits, word| bits | (word ^ words[0])) & !self.place_mask;
        if varying == 0 {
            return;
        }
        if self.crew.shares(words.len()) {
            self.sort_together(words, scratch, Digit::new(varying, SHARED_DIGIT));
        } else {
            let width = WIDEST_DIGIT.min(words.len().ilog2() + 1);
            self.sort_alone(words, scratch, Digit::new(varying, width));
        }
    }

    #[inline(never)]
    fn sort_alone(self, words: &mut [u64], scratch: &mut [u64], digit: Digit) {
        let mut ends = [0; 1 << WIDEST_DIGIT];
        scratch.copy_from_slice(words);
        digit.scatter(scratch, words, &mut ends);
        // One insertion sort serves a whole stretch of short buckets, with few branches missed.
        let (mut stretch, mut start) = (0, 0);
        for end in ends[..=digit.mask].iter().map(|&end| end as usize) {
            if end - start > SHORT {
                insertion_sort(&mut words[stretch..start]);
                self.sort(&mut words[start..end], &mut scratch[start..end]);
                stretch = end;
            }
            start = end;
        }
        insertion_sort(&mut words[stretch..]);
    }

    /// Each piece is scattered by itself, and then each bucket is collected from all the pieces.
    #[inline(never)]
    fn sort_together(self, words: &mut [u64], scratch: &mut [u64], digit: Digit) {
        let piece_len = words.len().div_ceil(PIECES).max(Crew::SHARE);
        let mut piece_bounds = [[0; size_of::<Bounds>() / size_of::<u32>()]; PIECES];
        let mut jobs =
            words.chunks(piece_len).zip(scratch.chunks_mut(piece_len)).zip(&mut piece_bounds);
        parallel::for_each_mut(&mut [(); PIECES].map(|()| jobs.next()), |_, job| {
            if let Some(((from, to), bounds)) = job {
                digit.scatter(from, to, &mut bounds[1..]);
            }
        });

        let bounds: Bounds =
            std::array::from_fn(|bucket| piece_bounds.iter().map(|bounds| bounds[bucket]).sum());
        let mut buckets = split(words, &bounds);
        parallel::for_each_mut(&mut buckets, |bucket, words| {
            let mut filled = 0;
            for (piece, bounds) in scratch.chunks(piece_len).zip(&piece_bounds) {
                let share = &piece[bounds[bucket] as usize..bounds[bucket + 1] as usize];
                words[filled..][..share.len()].copy_from_slice(share);
                filled += share.len();
            }
        });

        let mut rooms = split(scratch, &bounds).into_iter();
        let mut jobs = buckets.map(|words| (words, rooms.next().unwrap_or_default()));
        parallel::for_each_mut(&mut jobs, |_, (words, scratch)| self.sort(words, scratch));
    }
}

fn split<'a>(mut words: &'a mut [u64], bounds: &Bounds) -> [&'a mut [u64]; 1 << SHARED_DIGIT] {
    std::array::from_fn(|bucket| {
        let len = (bounds[bucket + 1] - bounds[bucket]) as usize;
        words.split_off_mut(..len).expect("the buckets add up to the words")
    })
}

fn insertion_sort(words: &mut [u64]) {
    for next in 1..words.len() {
        let (word, mut hole) = (words[next], next);
        while hole > 0 && words[hole - 1] > word {
            words[hole] = words[hole - 1];
            hole -= 1;
        }
        words[hole] = word;
    }
}
