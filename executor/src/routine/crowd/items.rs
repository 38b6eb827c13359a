//! Finding the item of each routine in a section.

/// The items of one section. The routines' loop is compiled before the type of the caller's slice
/// is known, so anything but a plain slice of items is behind `dyn`.
pub(super) enum Items<'a, I> {
    Whole(&'a mut [I]),
    Parts(&'a mut dyn Parts<I>),
}

impl<I> Items<'_, I> {
    #[inline(always)]
    pub(super) fn get(&mut self, index: usize) -> Option<&mut I> {
        match self {
            Self::Whole(items) => items.get_mut(index),
            Self::Parts(parts) => parts.get(index),
        }
    }

    #[inline(always)]
    pub(super) fn reborrow(&mut self) -> Items<'_, I> {
        match self {
            Self::Whole(items) => Items::Whole(items),
            Self::Parts(parts) => Items::Parts(*parts),
        }
    }
}

pub(super) trait Parts<I> {
    fn get(&mut self, index: usize) -> Option<&mut I>;
}

impl<T, I, F: Fn(&mut T) -> Option<&mut I>> Parts<I> for (&mut [T], &F) {
    fn get(&mut self, index: usize) -> Option<&mut I> {
        self.1(self.0.get_mut(index)?)
    }
}
