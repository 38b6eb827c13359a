//! Lending the caller's context to host functions, through a store that must be `'static`.
#![allow(unsafe_code)]

use std::ptr::NonNull;

pub(crate) struct Loan<C>(Option<NonNull<C>>);

// SAFETY: the pointer is followed only in `get`, and the caller of `lend` answers for the thread.
unsafe impl<C> Send for Loan<C> {}

impl<C> Loan<C> {
    pub(crate) const NONE: Self = Self(None);

    /// # Safety
    ///
    /// Until the next `lend`, `get` may be called, and its result used, only where `context`
    /// itself could be: while it is borrowed, and on another thread only if `C` is `Sync`.
    #[inline]
    pub(crate) unsafe fn lend(&mut self, context: &C) {
        self.0 = Some(context.into());
    }

    #[inline]
    pub(crate) fn get(&self) -> &C {
        let context = self.0.expect("guest code runs only inside a call");
        // SAFETY: by the contract of `lend`.
        unsafe { context.as_ref() }
    }
}
