//! Which routines to resume in a step.
//!
//! Routines are numbered from 0, and taken in blocks of 64 with a bit each. A block knows its
//! earliest alarm, so a step passes over 64 sleepers with one comparison. Waking a routine for
//! nothing is harmless, so no alarm is ever taken back.

use super::clock::Moment;

pub(super) const BLOCK: usize = u64::BITS as usize;

#[derive(Clone, Copy, Debug)]
struct Block {
    /// To be resumed in this step.
    due: u64,
    /// To be resumed in the next.
    next: u64,
    /// To be resumed when their alarms ring.
    asleep: u64,
    earliest: Moment,
}

#[derive(Debug, Default)]
pub(super) struct Schedule {
    blocks: Vec<Block>,
    /// As long as is needed for the last routine that has ever slept.
    alarms: Vec<Moment>,
}

/// Some routines of one block, with a bit for each.
pub(super) type Due = u64;

/// The index of the lowest bit that is set. There must be one.
#[inline(always)]
pub(super) fn lowest(due: Due) -> usize {
    // The remainder changes nothing, and lets the compiler see that the index is within a block.
    due.trailing_zeros() as usize % BLOCK
}

/// The indices of the bits that are set, lowest first.
#[inline(always)]
fn bits(mut word: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let bit = (word != 0).then(|| word.trailing_zeros() as usize);
        word &= word.wrapping_sub(1);
        bit
    })
}

impl Schedule {
    pub(super) fn clear(&mut self) {
        self.blocks.clear();
        self.alarms.clear();
    }

    #[inline]
    pub(super) fn block_count(&self) -> usize {
        self.blocks.len()
    }

    /// Makes a routine due, whatever it was waiting for.
    pub(super) fn wake(&mut self, index: usize) {
        if index / BLOCK >= self.blocks.len() {
            let empty = Block { due: 0, next: 0, asleep: 0, earliest: Moment::NEVER };
            self.blocks.resize(index / BLOCK + 1, empty);
        }
        self.blocks[index / BLOCK].due |= 1 << (index % BLOCK);
    }

    /// Has a routine woken when `alarm` rings, in a later step than that of `now`.
    #[inline(always)]
    pub(super) fn set_alarm(&mut self, index: usize, alarm: Moment, now: Moment) {
        let (block, bit) = (&mut self.blocks[index / BLOCK], 1 << (index % BLOCK));
        if alarm.rings_in_the_frame_after(now) {
            block.next |= bit;
        } else if alarm != Moment::NEVER {
            block.asleep |= bit;
            block.earliest = block.earliest.earliest(alarm);
            self.note_alarm(index, alarm);
        }
    }

    /// Has these routines of a block woken in the next step.
    #[inline]
    pub(super) fn wake_next_step(&mut self, block: usize, due: Due) {
        self.blocks[block].next |= due;
    }

    /// Remembers an alarm for [`take_rung`](Self::take_rung), even if the routine is not asleep.
    #[inline]
    pub(super) fn note_alarm(&mut self, index: usize, alarm: Moment) {
        if index >= self.alarms.len() {
            self.alarms.resize(self.blocks.len() * BLOCK, Moment::NEVER);
        }
        self.alarms[index] = alarm;
    }

    /// Takes the routines that are due and whose alarms have rung by time, earliest first.
    pub(super) fn take_rung(&mut self, now: Moment) -> Vec<usize> {
        let mut rung = Vec::new();
        for (first, block) in (0..).step_by(BLOCK).zip(&mut self.blocks) {
            for bit in bits(block.due) {
                if self.alarms.get(first + bit).is_some_and(|alarm| alarm.nanos <= now.nanos) {
                    block.due &= !(1 << bit);
                    rung.push(first + bit);
                }
            }
        }
        rung.sort_by_key(|&index| self.alarms[index].nanos);
        rung
    }

    /// Begins the step at `now` for one block.
    #[inline]
    pub(super) fn advance_block(&mut self, index: usize, now: Moment) {
        let block = &mut self.blocks[index];
        block.due |= std::mem::take(&mut block.next);
        if block.earliest.rings_at(now) && block.asleep != 0 {
            let alarms = &self.alarms[index * BLOCK..][..BLOCK];
            let (mut rung, mut earliest) = (0, Moment::NEVER);
            for bit in bits(block.asleep) {
                if alarms[bit].rings_at(now) {
                    rung |= 1 << bit;
                } else {
                    earliest = earliest.earliest(alarms[bit]);
                }
            }
            (block.due, block.asleep) = (block.due | rung, block.asleep & !rung);
            block.earliest = earliest;
        }
    }

    /// Takes the routines of a block that are due, among those in `mask`.
    #[inline]
    pub(super) fn take(&mut self, block: usize, mask: Due) -> Due {
        let due = &mut self.blocks[block].due;
        let taken = *due & mask;
        *due &= !mask;
        taken
    }

    pub(super) fn has_due(&self) -> bool {
        self.blocks.iter().any(|block| block.due != 0)
    }
}

impl Clone for Schedule {
    fn clone(&self) -> Self {
        Self { blocks: self.blocks.clone(), alarms: self.alarms.clone() }
    }

    fn clone_from(&mut self, source: &Self) {
        self.blocks.clone_from(&source.blocks);
        self.alarms.clone_from(&source.alarms);
    }
}
