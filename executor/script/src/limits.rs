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
    pub(crate) address_space: Option<usize>,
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
            address_space: None,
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

    /// The bytes of address space that one instance reserves for its memory: from
    /// [`memory`](Self::memory) up to 4 GiB.
    ///
    /// On a 64-bit system the default is 4 GiB, which is all that a guest can address, so that its
    /// reads and writes need no checks. With less, each is checked, which is slower. Lower it where
    /// address space is scarce, as it is on phones and consoles.
    pub fn address_space(self, bytes: usize) -> Self {
        Self { address_space: Some(bytes), ..self }
    }

    /// The bytes of native stack for one call: 16 KiB to 1 MiB. The default is 256 KiB.
    ///
    /// A plain call uses the stack of the calling thread if that has this much to spare, and 256
    /// KiB more for host functions. If not, it runs on a stack of its own, which is slower, or, if
    /// a host function made the call, it fails with [`Trap::TooDeep`](crate::Trap::TooDeep).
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
        let holds_memory = |bytes: usize| bytes >= self.memory && bytes as u64 <= 1 << 32;
        let ranges = [
            ("memory", "at most 1 GiB", self.memory <= 1024 * MIB),
            (
                "address_space",
                "from `memory` to 4 GiB",
                self.address_space.is_none_or(holds_memory),
            ),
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
