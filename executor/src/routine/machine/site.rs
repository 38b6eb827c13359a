//! What the macro says of a piece of code, and how that code is found again from its type.
#![allow(unsafe_code)]

/// A routine's body, or an `async` block, a closure or a cleanup inside it.
///
/// # Safety
///
/// Every closure type that is used together with the implementing type captures nothing. The macro
/// declares that type inside the routine, and has the compiler prove it of each closure, by
/// coercing the closure to a function pointer.
pub unsafe trait Site: 'static {
    const ROUTINE: &'static str;
    const FILE: &'static str;
    /// Where it can be suspended. The first is its start.
    const AWAITS: &'static [AwaitInfo];
    /// The keys of its cleanups, in the order of the source.
    const CLEANUPS: &'static [&'static str];
}

#[derive(Debug)]
pub struct AwaitInfo {
    /// The first is what saves call it. They may also have used one of the others.
    pub keys: &'static [&'static str],
    pub line: u32,
    /// The routine's name, the file and the line.
    pub label: &'static str,
    pub locals: &'static [LocalInfo],
    /// The cleanups that are in force here, as indices into [`Site::CLEANUPS`].
    pub cleanups: &'static [usize],
}

#[derive(Debug)]
pub struct LocalInfo {
    pub name: &'static str,
    pub was: Option<&'static str>,
    pub has_default: bool,
}

/// Makes a closure from its type alone, which is all that a loaded routine has.
///
/// It is private to the machine, whose types pair each `F` with the site that it came from.
#[inline(always)]
pub(super) fn code<S: Site, F: Copy>() -> F {
    const { assert!(size_of::<F>() == 0, "a routine's code must be a closure or a function's name") };
    let _ = S::ROUTINE;
    // SAFETY: by the contract of `Site`, `F` captures nothing. So it has exactly one value, which
    // takes no bytes and stands for no right.
    unsafe { std::mem::zeroed() }
}
