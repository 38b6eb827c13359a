//! The commands of one merge, and how they get from their blocks to their sorted places.
//!
//! A command's *place* is its block's index times the length of a full block, plus its own index.
#![allow(unsafe_code)]

use std::ptr;

use super::crew::Crew;
use super::packing::Packing;
use super::radix::Sorter;
use super::recording::{Block, block_len};

/// Kept from merge to merge, for its memory.
pub(super) struct Batch<T> {
    pub(super) blocks: Vec<Block<T>>,
    /// How many commands come before each block.
    starts: Vec<usize>,
    words: Vec<u64>,
}

impl<T> Default for Batch<T> {
    fn default() -> Self {
        Self { blocks: Vec::new(), starts: Vec::new(), words: Vec::new() }
    }
}

/// Blocks that several threads read, although `T` may not be `Sync`.
struct Shared<'a, T>(&'a [Block<T>]);

// SAFETY: threads share only keys and lengths. Each command is touched by the one thread that
// moves it, which `T: Send` allows.
unsafe impl<T: Send> Sync for Shared<'_, T> {}

impl<T> Shared<'_, T> {
    #[inline]
    fn entry(&self, place: usize) -> &(u64, T) {
        &self.0[place / block_len::<T>()][place % block_len::<T>()]
    }

    /// Fills `words` for the commands from index `skipped` of block `first` on.
    fn pack(&self, packing: &Packing, (first, mut skipped): (usize, usize), mut words: &mut [u64]) {
        for (index, block) in self.0.iter().enumerate().skip(first) {
            let len = words.len().min(block.len() - skipped);
            let (filled, rest) = words.split_at_mut(len);
            let places = index * block_len::<T>() + skipped..;
            for ((word, (key, _)), place) in filled.iter_mut().zip(&block[skipped..]).zip(places) {
                *word = packing.word(*key, place);
            }
            if rest.is_empty() {
                return;
            }
            (words, skipped) = (rest, 0);
        }
    }
}

impl<T: Send> Batch<T> {
    /// Moves every command to the empty `merged`, in order. Keys differ only in `varying`.
    pub(super) fn drain_sorted(&mut self, varying: u64, crew: Crew, merged: &mut Vec<(u64, T)>) {
        let count = self.index_blocks();
        if count == 0 {
            return;
        }
        let last_place = u32::try_from(self.blocks.len() * block_len::<T>() - 1)
            .expect("a merge takes at most about four billion commands");
        let place_bits = last_place.ilog2() + 1;
        if self.words.len() < 2 * count {
            self.words.resize(2 * count, 0);
        }
        let (words, scratch) = self.words[..2 * count].split_at_mut(count);
        let (shared, starts) = (Shared(&self.blocks), &self.starts);

        let packing = Packing::new(varying, place_bits);
        crew.for_parts(words, |offset, words| {
            let first = starts.partition_point(|&start| start <= offset) - 1;
            shared.pack(&packing, (first, offset - starts[first]), words);
        });
        let sorter = Sorter { crew, place_mask: packing.place_mask };
        sorter.sort(words, scratch);
        if packing.left_out != 0 {
            // At most `place_bits` were left out, and that is at most half a word.
            let rest = Packing::new(packing.left_out, place_bits);
            let ties = words.chunk_by_mut(|a, b| (a ^ b) <= packing.place_mask);
            for tie in ties.filter(|tie| tie.len() > 1) {
                for word in tie.iter_mut() {
                    let place = packing.place(*word);
                    *word = rest.word(shared.entry(place).0, place);
                }
                sorter.sort(tie, &mut scratch[..tie.len()]);
            }
        }

        merged.reserve(count);
        crew.for_parts(&mut merged.spare_capacity_mut()[..count], |offset, slots| {
            for (slot, &word) in slots.iter_mut().zip(&words[offset..]) {
                // SAFETY: there is one word for each command, and sorting only reorders them, so
                // each is read once. Until the lengths change below, the blocks remain its owner.
                slot.write(unsafe { ptr::read(shared.entry(packing.place(word))) });
            }
        });
        // SAFETY: every command has moved from its block to one of the first `count` slots.
        unsafe {
            self.blocks.iter_mut().for_each(|block| block.set_len(0));
            merged.set_len(count);
        }
    }

    /// Makes room to index as many blocks as `blocks` has room for.
    pub(super) fn reserve(&mut self) {
        self.starts.clear();
        self.starts.reserve(self.blocks.capacity());
    }

    /// Fills in `starts`, and returns the number of commands.
    fn index_blocks(&mut self) -> usize {
        self.starts.clear();
        self.blocks.iter().fold(0, |start, block| {
            assert!(block.len() <= block_len::<T>(), "no two commands may share a place");
            self.starts.push(start);
            start + block.len()
        })
    }
}
