//! What a program may use.

use std::time::Duration;

use crate::error::Error;

const KIB: usize = 1 << 10;
const MIB: usize = 1 << 20;

/// What each program of a [`Sandbox`](crate::Sandbox) may use.
///
/// ```
/// use framebeat_script::Limits;
///
/// let limits = Limits::default().memory(4 << 20).instructions(50_000);
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Limits {
    pub(crate) program_size: usize,
    pub(crate) memory: usize,
    pub(crate) stack: usize,
    pub(crate) instructions: u64,
    pub(crate) start_instructions: u64,
    pub(crate) host_calls: u64,
    pub(crate) timers: usize,
    pub(crate) min_period: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            program_size: 4 * MIB,
            memory: 16 * MIB,
            stack: 256 * KIB,
            instructions: 1_000_000,
            start_instructions: 100_000_000,
            host_calls: 10_000,
            timers: 1024,
            min_period: Duration::from_millis(10),
        }
    }
}

impl Limits {
    /// The bytes of a program's file. The default is 4 MiB.
    pub fn program_size(self, bytes: usize) -> Self {
        Self { program_size: bytes, ..self }
    }

    /// The bytes of one instance's memory: up to 1 GiB. The default is 16 MiB.
    pub fn memory(self, bytes: usize) -> Self {
        Self { memory: bytes, ..self }
    }

    /// The bytes of native stack for one call: 16 KiB to 1 MiB. The default is 256 KiB.
    ///
    /// A plain call uses the stack of the calling thread, which must have this much to spare.
    pub fn stack(self, bytes: usize) -> Self {
        Self { stack: bytes, ..self }
    }

    /// The instructions of one plain call: above zero. The default is 1,000,000. An instruction
    /// that fills or copies memory counts once for each byte.
    ///
    /// A [`Script`](crate::Script) has no such limit, because it is preempted.
    pub fn instructions(self, count: u64) -> Self {
        Self { instructions: count, ..self }
    }

    /// The instructions that a program may take to initialise itself, and as many host calls as
    /// a hundredth of that: above zero. The default is 100,000,000.
    pub fn start_instructions(self, count: u64) -> Self {
        Self { start_instructions: count, ..self }
    }

    /// The host calls of one plain call, whose time no count of instructions would show. Each whole
    /// KiB of a string or slice counts as one more. The default is 10,000.
    pub fn host_calls(self, count: u64) -> Self {
        Self { host_calls: count, ..self }
    }

    /// The pending timers of one program and all of its scripts. The default is 1,024.
    pub fn timers(self, count: usize) -> Self {
        Self { timers: count, ..self }
    }

    /// The shortest period of a repeating timer: above zero. The default is 10 ms.
    pub fn min_period(self, period: Duration) -> Self {
        Self { min_period: period, ..self }
    }

    pub(crate) fn check(&self) -> Result<(), Error> {
        let ranges = [
            ("memory", "at most 1 GiB", self.memory <= 1024 * MIB),
            ("stack", "from 16 KiB to 1 MiB", (16 * KIB..=MIB).contains(&self.stack)),
            ("instructions", "above zero", self.instructions > 0),
            ("start_instructions", "above zero", self.start_instructions > 0),
            ("min_period", "above zero", !self.min_period.is_zero()),
        ];
        match ranges.into_iter().find(|(.., holds)| !holds) {
            Some((name, expected, _)) => {
                Err(Error::InvalidLimit { name, expected: expected.into() })
            }
            None => Ok(()),
        }
    }
}
