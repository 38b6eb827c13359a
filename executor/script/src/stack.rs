//! Keeping nested calls within the native stack.
//!
//! wasmtime limits the stack of each call from the point at which that call begins. A host function
//! may call another program, so the limits of a chain add up, and nothing in wasmtime compares the
//! sum with the size of the stack. Every way into a guest therefore comes through here first.
//!
//! A call runs either on the stack that its caller is on, or on an *own stack*, which wasmtime
//! allocates for it. A script always has one.

use std::cell::Cell;

use crate::error::{Error, Trap};

/// What a call leaves free beyond its guest's limit. It must hold one host function, and all that
/// this does until it reaches the next check or unwinds from a panic, in a debug build too.
const RESERVE: usize = 256 << 10;
/// What parsing and compiling may take. Only a debug build comes near it.
const COMPILER: usize = 512 << 10;
/// On an own stack, calls that are nested in a host function have this much.
const NESTED_CALLS: usize = 2 << 20;
/// Scripts that start one another never run out of stack, so their number is limited instead.
const MAX_OWN_STACKS: u32 = 64;

/// The stack of the innermost call that is running on a thread.
#[derive(Clone, Copy)]
enum Innermost {
    None,
    OnThread,
    OnOwn {
        /// How many own stacks are nested here, this one included.
        depth: u32,
        /// The lowest usable address. wasmtime does not tell it, so the first nested call works it
        /// out from how much must be left.
        floor: Option<usize>,
    },
}

thread_local! {
    static INNERMOST: Cell<Innermost> = const { Cell::new(Innermost::None) };
}

/// Marks a call as running until it is dropped. It must not be held across a suspension.
pub(crate) struct Running {
    outer: Innermost,
}

impl Drop for Running {
    #[inline]
    fn drop(&mut self) {
        INNERMOST.set(self.outer);
    }
}

/// The size of an own stack for a guest that may use `guest` bytes.
pub(crate) fn own_size(guest: usize) -> usize {
    guest + RESERVE + NESTED_CALLS
}

/// Begins a call that may use `bytes` of the current stack.
///
/// Without room for that, a nested call traps. An outermost call gets `None`, since no guest is to
/// blame for a small thread.
#[inline]
pub(crate) fn enter_current(bytes: usize) -> Result<Option<Running>, Trap> {
    let outer = INNERMOST.get();
    let (free, inner) = match outer {
        Innermost::None | Innermost::OnThread => {
            (stacker::remaining_stack().unwrap_or(0), Innermost::OnThread)
        }
        Innermost::OnOwn { depth, floor } => {
            let here = position();
            let floor = floor.unwrap_or(here.saturating_sub(NESTED_CALLS));
            (here.saturating_sub(floor), Innermost::OnOwn { depth, floor: Some(floor) })
        }
    };
    if free >= bytes + RESERVE {
        INNERMOST.set(inner);
        Ok(Some(Running { outer }))
    } else if let Innermost::None = outer {
        Ok(None)
    } else {
        Err(Trap::TooDeep)
    }
}

/// Runs `body`, which compiles or loads a program. A host function may do that, so it can be a link
/// in a chain of calls like any other.
pub(crate) fn for_compiler<T>(body: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
    match enter_current(COMPILER).map(|running| running.is_some()) {
        Ok(true) => body(),
        Ok(false) => stacker::grow(own_size(COMPILER), body),
        Err(trap) => Err(Error::of_call("load", trap.into())),
    }
}

/// Begins or resumes a call on an own stack.
pub(crate) fn enter_own() -> Result<Running, Trap> {
    let outer = INNERMOST.get();
    let depth = match outer {
        Innermost::None | Innermost::OnThread => 1,
        Innermost::OnOwn { depth: MAX_OWN_STACKS, .. } => return Err(Trap::TooDeep),
        Innermost::OnOwn { depth, .. } => depth + 1,
    };
    INNERMOST.set(Innermost::OnOwn { depth, floor: None });
    Ok(Running { outer })
}

fn position() -> usize {
    let marker = 0u8;
    std::ptr::from_ref(std::hint::black_box(&marker)).addr()
}
