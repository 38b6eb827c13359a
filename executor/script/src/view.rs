//! The parameters of host functions, and the checks that turn a guest's numbers into references.
//!
//! A string or slice crosses as one `i64`: its address in the low half, and its number of elements
//! in the high half.

use std::ops::Range;

use bytemuck::Pod;

use crate::value::Value;
use crate::value::sealed::Value as Number;

use sealed::{Kind, Problem};

const _: () = assert!(cfg!(target_endian = "little"), "slices are in WebAssembly's byte order");

/// A parameter of a host function: a [`Value`], `&str`, or `&[T]` or `&mut [T]` of any value but
/// `bool`.
///
/// A reference points into the guest's memory, with no copy. The call traps if it is out of
/// bounds, misaligned, not UTF-8, or overlaps the `&mut` one, of which a function has at most one.
pub trait Param: sealed::Param {}

pub(crate) mod sealed {
    use std::ops::Range;

    use crate::value::sealed::Names;

    /// Completes "it passed the function ...".
    pub(crate) type Problem = &'static str;

    #[derive(Clone, Copy, Debug)]
    pub(crate) enum Kind {
        Value(Names),
        Str,
        Slice(Names),
        SliceMut(Names),
    }

    /// A guest's memory, cut around the one range that a host function may write.
    #[derive(Debug)]
    pub(crate) struct Views<'a> {
        pub(super) before: &'a [u8],
        pub(super) writable: &'a mut [u8],
        pub(super) after: &'a [u8],
        pub(super) after_start: u64,
    }

    pub(crate) trait Param: 'static {
        type Wasm: wasmtime::WasmTy + Copy + 'static;
        type View<'a>;
        const KIND: Kind;

        /// The bytes that it refers to.
        fn range(wasm: Self::Wasm) -> Range<u64>;

        fn view<'a>(wasm: Self::Wasm, views: &mut Views<'a>) -> Result<Self::View<'a>, Problem>;
    }
}

pub(crate) use sealed::Views;

const OUT_OF_BOUNDS: Problem = "a string or slice that is outside its memory";
const MISALIGNED: Problem = "a misaligned slice";

impl Kind {
    pub(crate) const fn is_view(self) -> bool {
        !matches!(self, Self::Value(_))
    }

    pub(crate) const fn is_writable(self) -> bool {
        matches!(self, Self::SliceMut(_))
    }
}

impl<'a> Views<'a> {
    #[inline]
    pub(crate) fn new(memory: &'a mut [u8], writable: Range<u64>) -> Result<Self, Problem> {
        if writable.end > memory.len() as u64 {
            return Err(OUT_OF_BOUNDS);
        }
        let (front, after) = memory.split_at_mut(writable.end as usize);
        let (before, middle) = front.split_at_mut(writable.start as usize);
        Ok(Self { before, writable: middle, after, after_start: writable.end })
    }

    #[inline]
    pub(crate) fn read(&self, Range { start, end }: Range<u64>) -> Result<&'a [u8], Problem> {
        if end <= self.before.len() as u64 {
            Ok(&self.before[start as usize..end as usize])
        } else if end > self.after_start + self.after.len() as u64 {
            Err(OUT_OF_BOUNDS)
        } else if start < self.after_start {
            Err("a string or slice that overlaps the one to be written")
        } else {
            Ok(&self.after[(start - self.after_start) as usize..(end - self.after_start) as usize])
        }
    }
}

/// Languages give an empty slice any address, so that is ignored.
#[inline]
pub(crate) fn range_of<T>(packed: u64) -> Range<u64> {
    match (packed & 0xffff_ffff, (packed >> 32) * size_of::<T>() as u64) {
        (_, 0) => 0..0,
        (start, bytes) => start..start + bytes,
    }
}

impl<T: Value> Param for T {}

impl<T: Value> sealed::Param for T {
    type Wasm = <T as Number>::Wasm;
    type View<'a> = T;
    const KIND: Kind = Kind::Value(T::NAMES);

    fn range(_: Self::Wasm) -> Range<u64> {
        0..0
    }

    fn view(wasm: Self::Wasm, _: &mut Views<'_>) -> Result<T, Problem> {
        Ok(T::lift(wasm))
    }
}

impl Param for &'static str {}

impl sealed::Param for &'static str {
    type Wasm = u64;
    type View<'a> = &'a str;
    const KIND: Kind = Kind::Str;

    #[inline]
    fn range(wasm: u64) -> Range<u64> {
        range_of::<u8>(wasm)
    }

    #[inline]
    fn view<'a>(wasm: u64, views: &mut Views<'a>) -> Result<&'a str, Problem> {
        str::from_utf8(views.read(Self::range(wasm))?).or(Err("a string that is not UTF-8"))
    }
}

impl<T: Value + Pod> Param for &'static [T] {}

impl<T: Value + Pod> sealed::Param for &'static [T] {
    type Wasm = u64;
    type View<'a> = &'a [T];
    const KIND: Kind = Kind::Slice(T::NAMES);

    fn range(wasm: u64) -> Range<u64> {
        range_of::<T>(wasm)
    }

    fn view<'a>(wasm: u64, views: &mut Views<'a>) -> Result<&'a [T], Problem> {
        match views.read(Self::range(wasm))? {
            [] => Ok(&[]),
            bytes => bytemuck::try_cast_slice(bytes).or(Err(MISALIGNED)),
        }
    }
}

impl<T: Value + Pod> Param for &'static mut [T] {}

impl<T: Value + Pod> sealed::Param for &'static mut [T] {
    type Wasm = u64;
    type View<'a> = &'a mut [T];
    const KIND: Kind = Kind::SliceMut(T::NAMES);

    fn range(wasm: u64) -> Range<u64> {
        range_of::<T>(wasm)
    }

    fn view<'a>(_: u64, views: &mut Views<'a>) -> Result<&'a mut [T], Problem> {
        match std::mem::take(&mut views.writable) {
            [] => Ok(&mut []),
            bytes => bytemuck::try_cast_slice_mut(bytes).or(Err(MISALIGNED)),
        }
    }
}
