//! Each thread's open block, and the stock that blocks come from and go to.
//!
//! A thread locks its own desk to push, which only a merge ever contends. Whoever holds that lock
//! may take the stock's, never the other way round. A block is sealed before its thread opens the
//! next, so the sealed list has each thread's commands in order.

use std::mem;
use std::sync::LazyLock;

use crossbeam_utils::CachePadded;

use crate::platform::{Mutex, cores};
use crate::sync::blocking::{SpinLock, SpinLockGuard};

use super::thread_number::{NUMBERS, thread_number};

/// Up to [`block_len`] commands.
pub(super) type Block<T> = Vec<(u64, T)>;

/// A power of two: as many commands as fit in 16 KiB, and at least 16.
pub(super) const fn block_len<T>() -> usize {
    let fitting = 16 * 1024 / size_of::<(u64, T)>();
    if fitting < 16 { 16 } else { 1 << fitting.ilog2() }
}

/// A power of two. Threads share a desk only if they far outnumber the cores.
static DESKS: LazyLock<usize> =
    LazyLock::new(|| (4 * cores()).next_power_of_two().clamp(32, NUMBERS));

/// Where one thread pushes.
struct Desk<T> {
    open: Block<T>,
    was_used: bool,
}

pub(super) struct Recording<T> {
    desks: Box<[CachePadded<SpinLock<Desk<T>>>]>,
    stock: CachePadded<Mutex<Stock<T>>>,
}

struct Stock<T> {
    empty: Vec<Block<T>>,
    sealed: Vec<Block<T>>,
    /// The bits that are set in some key of `sealed`, and those that are clear in some.
    seen: (u64, u64),
    /// How many blocks exist.
    made: usize,
    /// How many desks had ever been used, at the last merge.
    pushers: usize,
}

impl<T> Recording<T> {
    pub(super) fn new() -> Self {
        let stock =
            Stock { empty: Vec::new(), sealed: Vec::new(), seen: (0, 0), made: 0, pushers: 0 };
        let desk = || CachePadded::new(SpinLock::new(Desk { open: Vec::new(), was_used: false }));
        Self {
            desks: (0..*DESKS).map(|_| desk()).collect(),
            stock: CachePadded::new(Mutex::new(stock)),
        }
    }

    #[inline]
    pub(super) fn push(&self, key: u64, command: T) {
        let mut desk = hold(&self.desks[thread_number() & (self.desks.len() - 1)]);
        if desk.open.len() == desk.open.capacity() {
            self.renew(&mut desk);
        }
        desk.open.push((key, command));
    }

    #[cold]
    fn renew(&self, desk: &mut Desk<T>) {
        self.seal(&mut desk.open);
        let mut stock = self.stock.lock();
        let reused = stock.empty.pop();
        stock.made += usize::from(reused.is_none());
        drop(stock);
        *desk = Desk { open: reused.unwrap_or_else(new_block), was_used: true };
    }

    /// Leaves a block without capacity in its place.
    fn seal(&self, block: &mut Block<T>) {
        if block.is_empty() {
            return;
        }
        let (set, clear) =
            block.iter().fold((0, 0), |seen, (key, _)| (seen.0 | key, seen.1 | !key));
        let mut stock = self.stock.lock();
        stock.seen = (stock.seen.0 | set, stock.seen.1 | clear);
        stock.sealed.push(mem::take(block));
    }

    /// Moves all commands so far to `blocks`, and returns the bits in which their keys differ.
    pub(super) fn collect(&self, blocks: &mut Vec<Block<T>>) -> u64 {
        let mut pushers = 0;
        for mut desk in self.desks.iter().map(|desk| hold(desk)) {
            self.seal(&mut desk.open);
            pushers += usize::from(desk.was_used);
        }
        let mut stock = self.stock.lock();
        stock.pushers = pushers;
        blocks.append(&mut stock.sealed);
        let (set, clear) = mem::take(&mut stock.seen);
        set & clear
    }

    /// Takes back emptied `blocks`, and makes enough for `commands` to be pushed again, however
    /// they fall over `threads`, or over those that have pushed before if they are more.
    pub(super) fn restock(&self, blocks: &mut Vec<Block<T>>, commands: usize, threads: usize) {
        let mut stock = self.stock.lock();
        // Each thread leaves at most one block part full.
        let part_full = threads.max(stock.pushers).min(self.desks.len()).min(commands);
        let needed = commands / block_len::<T>() + part_full;
        let Stock { empty, sealed, made, .. } = &mut *stock;
        if *made < needed {
            empty.extend((*made..needed).map(|_| new_block()));
            *made = needed;
        }
        empty.append(blocks);
        for list in [empty, sealed, blocks] {
            list.reserve(*made - list.len());
        }
    }
}

fn new_block<T>() -> Block<T> {
    Vec::with_capacity(block_len::<T>())
}

/// It yields rather than spins: the other holder is only slow if it has been preempted.
#[inline]
fn hold<B>(lock: &SpinLock<B>) -> SpinLockGuard<'_, B> {
    loop {
        match lock.try_lock() {
            Some(guard) => return guard,
            None => std::thread::yield_now(),
        }
    }
}
