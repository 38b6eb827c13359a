//! Keeping serde's recursion within the stack.

use super::error::EncodingError;

/// How many levels a value may be nested in.
const MAX_LEVELS: usize = 512;
/// The stack that one level takes depends on the type and the build, so a count is not enough.
/// This much fits in the smallest usual stack, the 1 MiB of a main thread on Windows.
const MAX_STACK: usize = 768 << 10;
/// Format 1 allowed this many levels whatever stack they took, and its saves must go on opening.
const UNMEASURED_LEVELS: usize = 128;

/// How far an encoder or a decoder is inside a value.
pub(super) struct Depth {
    levels: usize,
    stack_start: usize,
}

impl Depth {
    #[inline]
    pub(super) fn new() -> Self {
        Self { levels: 0, stack_start: stack_position() }
    }

    #[inline]
    pub(super) fn descend(&mut self) -> Result<(), EncodingError> {
        if self.levels >= UNMEASURED_LEVELS {
            self.check_room()?;
        }
        self.levels += 1;
        Ok(())
    }

    #[inline]
    pub(super) fn ascend(&mut self) {
        self.levels -= 1;
    }

    #[cold]
    fn check_room(&self) -> Result<(), EncodingError> {
        if self.levels >= MAX_LEVELS {
            Err(EncodingError::new(format_args!("it is nested more than {MAX_LEVELS} deep")))
        } else if self.stack_start.abs_diff(stack_position()) > MAX_STACK {
            Err(EncodingError::new(format_args!(
                "it is nested too deep for its size: {} levels take more than {} KiB of stack",
                self.levels,
                MAX_STACK >> 10
            )))
        } else {
            Ok(())
        }
    }
}

#[inline]
fn stack_position() -> usize {
    let local = 0_u8;
    std::ptr::from_ref(std::hint::black_box(&local)).addr()
}
