//! Why a program did not load, or a call did not finish.

use std::fmt;
use std::io::{Cursor, Write};

use wasmtime::{FrameInfo, WasmBacktrace};

/// A guest chooses the names of its functions, and so could fill a log with them.
const MAX_NAME: usize = 200;

/// What can go wrong with a script.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// One of the [`Limits`](crate::Limits) is outside its range.
    #[error("the limit `{name}` must be {expected}")]
    #[non_exhaustive]
    InvalidLimit {
        /// The method that set it.
        name: &'static str,
        /// Its range.
        expected: String,
    },
    /// The program, what it needs from the start, or the arguments of a call are past a limit.
    #[error("{what} is {size}, over the limit of {limit}")]
    #[non_exhaustive]
    TooLarge {
        /// What was counted.
        what: &'static str,
        /// The count.
        size: u64,
        /// The most that is allowed.
        limit: u64,
    },
    /// The bytes are not WebAssembly, or use a part of it that scripts may not.
    #[error("invalid program: {reason}")]
    #[non_exhaustive]
    InvalidProgram {
        /// What is wrong, and where.
        reason: String,
    },
    /// The program imports something that the host does not offer.
    #[error("the program imports `{name}`, which the host does not offer")]
    #[non_exhaustive]
    MissingImport {
        /// As `module.function`.
        name: String,
    },
    /// The program does not export a function of this name.
    #[error("the program exports no function `{name}`")]
    #[non_exhaustive]
    MissingExport {
        /// The name that was looked up.
        name: String,
    },
    /// The host and the program give an import or an export different types.
    #[error("`{name}` is `{host}` to the host, but `{program}` in the program")]
    #[non_exhaustive]
    WrongType {
        /// The export, or the import as `module.function`.
        name: String,
        /// The host's type for it, in WebAssembly's terms.
        host: String,
        /// The program's type for it.
        program: String,
    },
    /// A call was stopped, and its instance thrown away. The next call gets a new one.
    ///
    /// If the guest was inside a function that the export had called, the message goes on with a
    /// line for each function of the backtrace.
    #[error("`{function}` trapped: {cause}{}", Lines(backtrace))]
    #[non_exhaustive]
    Trap {
        /// The export that the host called.
        function: String,
        /// What stopped it.
        cause: Trap,
        /// The guest's functions that were running, from the innermost, and 32 at most. One that
        /// the module gives no name appears as `function 7`.
        backtrace: Vec<String>,
    },
    /// A host function made a plain call into the program whose plain call it was serving.
    #[error("`{function}` was called while this thread was inside the same program")]
    #[non_exhaustive]
    Reentered {
        /// The export of the inner call.
        function: String,
    },
    /// Frozen state is damaged, or comes from another program.
    #[cfg(feature = "durable")]
    #[error("cannot thaw: {reason}")]
    #[non_exhaustive]
    InvalidSave {
        /// What does not fit.
        reason: String,
    },
    /// The system refused memory, address space or a file descriptor, or cannot run scripts.
    #[error("the system cannot run the script: {reason}")]
    #[non_exhaustive]
    System {
        /// The system's own words.
        reason: String,
    },
    /// A precompiled program is damaged, or does not suit this sandbox or this machine.
    #[error("cannot load the precompiled program, so precompile it again: {reason}")]
    #[non_exhaustive]
    InvalidPrecompiled {
        /// What does not fit.
        reason: String,
    },
}

/// What stopped a call.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Trap {
    /// It went past [`Limits::instructions`](crate::Limits::instructions), or, while it was being
    /// loaded, past [`Limits::start_instructions`](crate::Limits::start_instructions).
    #[error("it ran past its limit of instructions")]
    Instructions,
    /// It went past [`Limits::host_calls`](crate::Limits::host_calls).
    #[error("it ran past its limit of host calls")]
    HostCalls,
    /// It went past [`Limits::memory`](crate::Limits::memory).
    #[error("it asked for more than its limit of memory")]
    Memory,
    /// It went past [`Limits::stack`](crate::Limits::stack).
    #[error("it overflowed its stack")]
    Stack,
    /// It went past [`Limits::timers`](crate::Limits::timers).
    #[error("it set more than its limit of timers")]
    Timers,
    /// It asked for a period below [`Limits::min_period`](crate::Limits::min_period).
    #[error("it set a timer with less than the minimum period")]
    Period,
    /// It gave a timer more than 64 bytes.
    #[error("it set a timer that captures more than 64 bytes")]
    Captures,
    /// It waited in a plain call, in a timer or while it was being loaded.
    #[error("it waited, which only a `Script` may do, and not in a timer")]
    CannotWait,
    /// It passed a bad string or slice to the host, whose function did not run.
    #[error("it passed `{function}` {problem}")]
    #[non_exhaustive]
    BadArgument {
        /// The host function.
        function: String,
        /// What was wrong with the argument.
        problem: String,
    },
    /// A host function returned an error.
    #[error("`{function}` failed: {error}")]
    #[non_exhaustive]
    Host {
        /// The host function.
        function: String,
        /// What it returned.
        error: Box<dyn std::error::Error + Send + Sync>,
    },
    /// It called `exit` with this status.
    #[error("it exited with status {0}")]
    Exit(i32),
    /// It aborted, panicked, divided by zero or reached outside its memory. The text says which.
    #[error("{0}")]
    Fault(String),
    /// A host function made this call, and the calls around it had left too little stack for it.
    #[error("it was nested too deeply in other calls")]
    TooDeep,
}

/// A backtrace, if it tells more than the name of the export does.
struct Lines<'a>(&'a [String]);

impl fmt::Display for Lines<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            [_] => Ok(()),
            names => names.iter().try_for_each(|name| write!(f, "\n    in {name}")),
        }
    }
}

fn name_of(frame: &FrameInfo) -> String {
    let Some(name) = frame.func_name() else { return format!("function {}", frame.func_index()) };
    // C++'s linker has demangled its names already.
    // A short symbol can stand for a megabyte of text, so the writing stops when the buffer is full.
    let mut buffer = Cursor::new([0; MAX_NAME]);
    let _ = write!(buffer, "{:#}", rustc_demangle::demangle(name));
    let name = String::from_utf8_lossy(&buffer.get_ref()[..buffer.position() as usize]);
    name.chars().filter(|each| !each.is_control()).collect()
}

// wasmtime's errors become text, so that none of its types can be reached through ours.
impl Error {
    pub(crate) fn invalid(reason: impl fmt::Display) -> Self {
        Self::InvalidProgram { reason: format!("{reason:#}") }
    }

    pub(crate) fn system(reason: wasmtime::Error) -> Self {
        Self::System { reason: format!("{reason:#}") }
    }

    #[cold]
    pub(crate) fn of_call(function: &str, error: wasmtime::Error) -> Self {
        let frames = error.downcast_ref().map(WasmBacktrace::frames).unwrap_or_default();
        let backtrace = frames.iter().map(name_of).collect();
        let cause = match error.downcast_ref() {
            Some(wasmtime::Trap::OutOfFuel) => Trap::Instructions,
            Some(wasmtime::Trap::StackOverflow) => Trap::Stack,
            Some(fault) => Trap::Fault(fault.to_string()),
            None => match error.downcast() {
                Ok(cause) => cause,
                Err(error) => return Self::system(error),
            },
        };
        Self::Trap { function: function.to_owned(), cause, backtrace }
    }

    pub(crate) fn check_size(what: &'static str, size: u64, limit: usize) -> Result<(), Self> {
        let limit = limit as u64;
        if size > limit { Err(Self::TooLarge { what, size, limit }) } else { Ok(()) }
    }
}
