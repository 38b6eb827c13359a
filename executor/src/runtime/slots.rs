//! Values in numbered slots. A slot for a pointer takes one word.
//!
//! The slot that was freed last is used first. A seeded run knows its tasks by these numbers, so that
//! order is part of what recordings depend on.

use crate::runtime::spare_room::is_wasteful;

pub(crate) struct Slots<T> {
    slots: Vec<Option<T>>,
    free: Vec<u32>,
    /// A slot near the end may stay in use, so a trim is tried only each time the values halve.
    trim_below: u32,
}

impl<T> Default for Slots<T> {
    fn default() -> Self {
        Self { slots: Vec::new(), free: Vec::new(), trim_below: u32::MAX }
    }
}

impl<T> Slots<T> {
    pub(crate) fn len(&self) -> usize {
        self.slots.len() - self.free.len()
    }

    /// No key is as high as this.
    pub(crate) fn end(&self) -> usize {
        self.slots.len()
    }

    /// The key that the next value will get.
    pub(crate) fn next_key(&self) -> usize {
        self.free.last().map_or(self.slots.len(), |&key| key as usize)
    }

    pub(crate) fn insert(&mut self, value: T) {
        match self.free.pop() {
            Some(key) => self.slots[key as usize] = Some(value),
            None => {
                self.slots.push(Some(value));
                self.trim_below = u32::MAX;
            }
        }
    }

    pub(crate) fn get(&self, key: usize) -> Option<&T> {
        self.slots.get(key)?.as_ref()
    }

    pub(crate) fn get_mut(&mut self, key: usize) -> Option<&mut T> {
        self.slots.get_mut(key)?.as_mut()
    }

    pub(crate) fn remove(&mut self, key: usize) -> Option<T> {
        let value = self.slots.get_mut(key)?.take()?;
        // This gives out the same keys, and spares a small group the list's allocation.
        if self.free.is_empty() && key + 1 == self.slots.len() {
            self.slots.pop();
        } else {
            self.free.push(key as u32);
        }
        Some(value)
    }

    /// Follows a removal, and gives back room if most of it is free. That changes the next keys.
    #[inline]
    pub(crate) fn trim(&mut self) {
        let (len, words) = (self.len(), size_of::<Option<T>>() / size_of::<usize>());
        if len < self.trim_below as usize
            && is_wasteful(words * self.slots.capacity(), words * 2 * len)
        {
            self.shrink();
        }
    }

    #[cold]
    fn shrink(&mut self) {
        let end = self.slots.iter().rposition(Option::is_some).map_or(0, |last| last + 1);
        self.slots.truncate(end);
        self.slots.shrink_to_fit();
        self.free.retain(|&key| (key as usize) < end);
        self.free.shrink_to_fit();
        // Low slots go first from now on, so that the high ones fall free.
        self.free.sort_unstable_by(|a, b| b.cmp(a));
        self.trim_below = (self.len() / 2 + 1) as u32;
    }

    #[cfg(feature = "durable")]
    pub(crate) fn as_ptr(&self) -> *const u8 {
        self.slots.as_ptr().cast()
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &T> {
        self.slots.iter().flatten()
    }
}
