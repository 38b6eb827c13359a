//! When a buffer gives memory back.
//!
//! Buffers keep their capacity, so that steady frames do not allocate. After a burst of a million
//! tasks that would hold hundreds of megabytes for good, so large ones are trimmed now and then.

use std::sync::Weak;

/// The frame thread trims the executor's buffers once in this many frames.
pub(crate) const FRAMES_BETWEEN_TRIMS: u64 = 256;

/// A buffer with room for no more than this many entries is left as it is.
pub(crate) const ALWAYS_KEPT: usize = 1 << 14;

/// Whether a buffer that has lately held up to `needed` entries should shrink.
pub(crate) fn is_wasteful(capacity: usize, needed: usize) -> bool {
    capacity > ALWAYS_KEPT && needed < capacity / 4
}

/// Adds to a list, and now and then takes out what has been dropped, in constant amortised time.
pub(crate) fn push_weak<T: ?Sized>(list: &mut Vec<Weak<T>>, item: Weak<T>) {
    if list.len() == list.capacity() {
        list.retain(|item| item.strong_count() > 0);
        // With as many free places as used ones, the next pass is far off however few have gone.
        list.reserve(list.len());
    }
    list.push(item);
}
