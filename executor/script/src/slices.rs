//! Strings and byte slices as the arguments of a callback.
//!
//! The host never allocates in a guest. It keeps the bytes of a call's arguments end to end, and
//! passes for each an `i64` with its offset there in the low half and its length in the high half.
//! The guest copies what it wants, to where it wants, with the import `framebeat.read_argument`.

use crate::error::Error;
use crate::limits::Limits;
use crate::value::{Args, Value, for_each_arity};

/// The arguments of a callback that takes strings or bytes: one [`Value`], `&str` or `&[u8]`, or a
/// tuple of up to 8 of them.
///
/// See [`Program::callback_with_slices`](crate::Program::callback_with_slices).
pub trait SliceArgs: Pack {}

pub(crate) trait Pack: Send {
    /// What the guest's function takes.
    type Numbers: Args;
    fn byte_count(&self) -> u64;
    fn pack(self, bytes: &mut Vec<u8>) -> Self::Numbers;
}

pub(crate) trait Argument: Send {
    type Number: Value;
    fn bytes(&self) -> &[u8];
    fn to_number(&self, offset: usize) -> Self::Number;
}

/// No guest could hold more than its memory, which also keeps offsets within 32 bits.
pub(crate) fn pack<A: SliceArgs>(args: A, limits: &Limits) -> Result<(A::Numbers, Vec<u8>), Error> {
    let count = args.byte_count();
    Error::check_size("the size of the arguments, in bytes,", count, limits.memory)?;
    let mut bytes = Vec::with_capacity(count as usize);
    Ok((args.pack(&mut bytes), bytes))
}

impl<T: Value> Argument for T {
    type Number = T;

    fn bytes(&self) -> &[u8] {
        &[]
    }

    fn to_number(&self, _: usize) -> T {
        *self
    }
}

impl Argument for &[u8] {
    type Number = u64;

    fn bytes(&self) -> &[u8] {
        self
    }

    fn to_number(&self, offset: usize) -> u64 {
        (self.len() as u64) << 32 | offset as u64
    }
}

impl Argument for &str {
    type Number = u64;

    fn bytes(&self) -> &[u8] {
        self.as_bytes()
    }

    fn to_number(&self, offset: usize) -> u64 {
        self.as_bytes().to_number(offset)
    }
}

fn append<T: Argument>(argument: T, bytes: &mut Vec<u8>) -> T::Number {
    let number = argument.to_number(bytes.len());
    bytes.extend_from_slice(argument.bytes());
    number
}

impl<T: Argument> SliceArgs for T {}

impl<T: Argument> Pack for T {
    type Numbers = T::Number;

    fn byte_count(&self) -> u64 {
        self.bytes().len() as u64
    }

    fn pack(self, bytes: &mut Vec<u8>) -> T::Number {
        append(self, bytes)
    }
}

macro_rules! tuple_args {
    ($count:literal $(, $A:ident $a:ident)*) => {
        impl<$($A: Argument),*> SliceArgs for ($($A,)*) {}

        impl<$($A: Argument),*> Pack for ($($A,)*) {
            type Numbers = ($($A::Number,)*);

            fn byte_count(&self) -> u64 {
                let ($($a,)*) = self;
                0 $(+ $a.bytes().len() as u64)*
            }

            #[allow(clippy::unused_unit, unused_variables, reason = "the empty tuple")]
            fn pack(self, bytes: &mut Vec<u8>) -> Self::Numbers {
                let ($($a,)*) = self;
                ($(append($a, bytes),)*)
            }
        }
    };
}

for_each_arity!(tuple_args);
