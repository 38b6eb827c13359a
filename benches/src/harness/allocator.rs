//! The global allocator: the system's or mimalloc, with counters that a sample can switch on.
//!
//! They stay off in timed samples, where threads would fight over their cache line.

#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicIsize, AtomicUsize};

use crossbeam_utils::CachePadded;
#[cfg(feature = "mimalloc")]
use mimalloc::MiMalloc as Inner;
#[cfg(not(feature = "mimalloc"))]
use std::alloc::System as Inner;

pub const NAME: &str = if cfg!(feature = "mimalloc") { "mimalloc" } else { "system" };

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// Padded, so that a workload's own statics cannot slow every allocation by sharing its line.
static IS_COUNTING: CachePadded<AtomicBool> = CachePadded::new(AtomicBool::new(false));
static ALLOCATIONS: AtomicUsize = AtomicUsize::new(0);
static NET_BYTES: AtomicIsize = AtomicIsize::new(0);

pub fn start_counting() {
    IS_COUNTING.store(true, Relaxed);
}

/// Allocations and reallocations, on all threads, since counting started.
pub fn allocations() -> usize {
    ALLOCATIONS.load(Relaxed)
}

/// Bytes requested less bytes freed, since counting started.
pub fn net_bytes() -> isize {
    NET_BYTES.load(Relaxed)
}

struct Counting;

#[inline]
fn count(requested: usize, freed: usize) {
    if IS_COUNTING.load(Relaxed) {
        ALLOCATIONS.fetch_add(usize::from(requested > 0), Relaxed);
        NET_BYTES.fetch_add(requested as isize - freed as isize, Relaxed);
    }
}

// SAFETY: every call goes to `Inner` unchanged, and counting neither allocates nor unwinds.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        count(layout.size(), 0);
        // SAFETY: the caller meets this same method's conditions.
        unsafe { Inner.alloc(layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        count(layout.size(), 0);
        // SAFETY: the caller meets this same method's conditions.
        unsafe { Inner.alloc_zeroed(layout) }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, new_size: usize) -> *mut u8 {
        count(new_size, layout.size());
        // SAFETY: the caller meets this same method's conditions, and `block` came from `Inner`.
        unsafe { Inner.realloc(block, layout, new_size) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        count(0, layout.size());
        // SAFETY: the caller meets this same method's conditions, and `block` came from `Inner`.
        unsafe { Inner.dealloc(block, layout) }
    }
}
