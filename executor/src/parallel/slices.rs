//! Loops over slices.
#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::ops::Range;

use crate::runtime::current;

use super::range::split;

/// Calls `body` with each item and its index.
///
/// ```
/// # use framebeat::prelude::*;
/// # use std::sync::atomic::{AtomicUsize, Ordering};
/// # let exec = Executor::new();
/// # let _entered = exec.handle().enter();
/// let alive = AtomicUsize::new(0);
/// parallel::for_each(&[10, 0, 25], |_, &health| {
///     alive.fetch_add(usize::from(health > 0), Ordering::Relaxed);
/// });
/// assert_eq!(alive.into_inner(), 2);
/// ```
#[track_caller]
pub fn for_each<T: Sync>(items: &[T], body: impl Fn(usize, &T) + Sync) {
    split("parallel::for_each", items.len(), &|piece| {
        let offset = piece.start;
        items[piece].iter().enumerate().for_each(|(index, item)| body(offset + index, item));
    });
}

/// Calls `body` with each item, mutably, and its index.
#[track_caller]
pub fn for_each_mut<T: Send>(items: &mut [T], body: impl Fn(usize, &mut T) + Sync) {
    split_mut("parallel::for_each_mut", items, 1, |offset, piece| {
        visit_mut(offset, piece, &body);
    });
}

/// As an argument, `piece` is known to overlap nothing that `body` reads, so the loop can keep that
/// in registers and be vectorised.
#[inline(never)]
fn visit_mut<T>(offset: usize, piece: &mut [T], body: &impl Fn(usize, &mut T)) {
    piece.iter_mut().enumerate().for_each(|(index, item)| body(offset + index, item));
}

/// Calls `body` with each chunk of `len` items and the index of its first. The last may be shorter.
///
/// # Panics
///
/// If `len` is zero.
///
/// ```
/// # use framebeat::prelude::*;
/// # let exec = Executor::new();
/// # let _entered = exec.handle().enter();
/// let (width, mut pixels) = (4, [0; 12]);
/// parallel::for_chunks_mut(&mut pixels, width, |offset, row| row.fill(offset / width));
/// assert_eq!(pixels, [0, 0, 0, 0, 1, 1, 1, 1, 2, 2, 2, 2]);
/// ```
#[track_caller]
pub fn for_chunks_mut<T: Send>(items: &mut [T], len: usize, body: impl Fn(usize, &mut [T]) + Sync) {
    assert!(len > 0, "`parallel::for_chunks_mut` needs a chunk length above zero");
    split_mut("parallel::for_chunks_mut", items, len, |offset, piece| {
        for (index, chunk) in piece.chunks_mut(len).enumerate() {
            body(offset + index * len, chunk);
        }
    });
}

/// Maps each item, and combines the results. Returns `None` for no items.
///
/// `reduce` always gets neighbours, the earlier first, so it need not be commutative. The grouping
/// depends on the number of items alone, so even a sum of floats is the same on every machine.
///
/// ```
/// # use framebeat::prelude::*;
/// # let exec = Executor::new();
/// # let _entered = exec.handle().enter();
/// let word = parallel::map_reduce(&['b', 'o', 's', 's'], |_, c| c.to_string(), |a, b| a + &b);
/// assert_eq!(word.as_deref(), Some("boss"));
/// ```
#[track_caller]
pub fn map_reduce<T: Sync, R: Send>(
    items: &[T],
    map: impl Fn(usize, &T) -> R + Sync,
    reduce: impl Fn(R, R) -> R + Sync,
) -> Option<R> {
    /// Enough blocks to share out a short list of heavy items.
    const FEWEST_BLOCKS: usize = 64;

    let block_len = items.len().div_ceil(items.len().isqrt().max(FEWEST_BLOCKS)).max(1);
    let mut blocks: Vec<Option<R>> = items.chunks(block_len).map(|_| None).collect();
    split_mut("parallel::map_reduce", &mut blocks, 1, |first, results| {
        let starts = (first * block_len..).step_by(block_len);
        for (start, result) in starts.zip(results) {
            let block = (start..).zip(items[start..].iter().take(block_len));
            *result = block.map(|(index, item)| map(index, item)).reduce(&reduce);
        }
    });
    blocks.into_iter().flatten().reduce(reduce)
}

/// Splits work into as many jobs as the executor has threads, counting the frame thread. It calls
/// `body` with each job's index, and returns the results in that order.
///
/// A job runs on any free thread, so one thread may get several and another none. To run something
/// on each thread, use [`Builder::on_thread_start`](crate::Builder::on_thread_start).
///
/// ```
/// # use framebeat::prelude::*;
/// let exec = Executor::<()>::builder().workers(2).build()?;
/// let _entered = exec.handle().enter();
/// assert_eq!(parallel::fan_out(|index| index * 10), [0, 10, 20]);
/// # Ok::<(), framebeat::Error>(())
/// ```
#[track_caller]
pub fn fan_out<R: Send>(body: impl Fn(usize) -> R + Sync) -> Vec<R> {
    fan_out_as("parallel::fan_out", body)
}

/// The old name of [`fan_out`].
#[deprecated = "use `fan_out`: unlike rayon's `broadcast`, this does not run once on each thread"]
#[track_caller]
pub fn broadcast<R: Send>(body: impl Fn(usize) -> R + Sync) -> Vec<R> {
    fan_out_as("parallel::broadcast", body)
}

#[track_caller]
fn fan_out_as<R: Send>(what: &str, body: impl Fn(usize) -> R + Sync) -> Vec<R> {
    let threads = current(what, |current| current.core().idle.seats().len());
    let mut results: Vec<Option<R>> = (0..threads).map(|_| None).collect();
    for_each_mut(&mut results, |index, result| *result = Some(body(index)));
    results.into_iter().flatten().collect()
}

/// Calls `body` with disjoint pieces of `items`, and their offsets, which are multiples of `unit`.
#[track_caller]
fn split_mut<T: Send>(
    what: &str,
    items: &mut [T],
    unit: usize,
    body: impl Fn(usize, &mut [T]) + Sync,
) {
    let len = items.len();
    let items = Disjoint { first: items.as_mut_ptr(), marker: PhantomData };
    split(what, len.div_ceil(unit), &|units| {
        let piece = units.start * unit..units.end.saturating_mul(unit).min(len);
        // SAFETY: `split` gives out each unit once, and the piece is cut off at the slice's end.
        body(piece.start, unsafe { items.get(piece) });
    });
}

/// A mutable slice that several threads take disjoint pieces of.
struct Disjoint<'a, T> {
    first: *mut T,
    marker: PhantomData<&'a mut [T]>,
}

// SAFETY: each item goes to one thread, as a `&mut T`.
unsafe impl<T: Send> Sync for Disjoint<'_, T> {}

impl<'a, T> Disjoint<'a, T> {
    /// # Safety
    ///
    /// `piece` is within the slice, and overlaps that of no other call.
    unsafe fn get(&self, piece: Range<usize>) -> &'a mut [T] {
        // SAFETY: the caller's promise.
        unsafe { std::slice::from_raw_parts_mut(self.first.add(piece.start), piece.len()) }
    }
}
