//! What the host keeps beside each instance.

use std::sync::Arc;

use wasmtime::{Memory, ResourceLimiter, TypedFunc};

use crate::error::Trap;
use crate::loan::Loan;
use crate::suspend::Mailbox;
use crate::timers::Timers;

/// The export through which timers come back to the guest.
pub(crate) const TIMER_EXPORT: &str = "framebeat_timer";

/// So many bytes of a string or slice count as one host call.
const BYTES_PER_CALL: u64 = 1024;

/// The bytes that a guest can ask for during a call.
pub(crate) enum Payload {
    None,
    /// Those of the timer that the call runs.
    Captures(Vec<u8>),
    Arguments(Vec<u8>),
}

pub(crate) struct State<C> {
    pub(crate) context: Loan<C>,
    pub(crate) host_calls_left: u64,
    /// `None` only while the instance is being made.
    pub(crate) memory: Option<Memory>,
    pub(crate) memory_limit: MemoryLimit,
    pub(crate) timers: Arc<Timers>,
    pub(crate) timer_export: Option<TypedFunc<u32, ()>>,
    /// Those of the timer that is running.
    pub(crate) captures: Option<Vec<u8>>,
    /// The strings and slices of the call that is running, end to end.
    pub(crate) arguments: Vec<u8>,
    /// Only a script's instance has one.
    pub(crate) mailbox: Option<Arc<Mailbox>>,
}

impl<C> State<C> {
    /// Replaces the payload of the last call.
    pub(crate) fn set_payload(&mut self, payload: Payload) {
        (self.captures, self.arguments) = match payload {
            Payload::None => (None, Vec::new()),
            Payload::Captures(bytes) => (Some(bytes), Vec::new()),
            Payload::Arguments(bytes) => (None, bytes),
        };
    }

    /// Returns the export to call. The caller clears `captures` after that.
    pub(crate) fn begin_timer(&mut self, captures: Vec<u8>) -> TypedFunc<u32, ()> {
        self.captures = Some(captures);
        self.timer_export.clone().expect("a program with timers was checked for their export")
    }

    #[inline]
    pub(crate) fn charge_host_call(&mut self, bytes: u64) -> Result<(), Trap> {
        self.charge(1 + bytes / BYTES_PER_CALL)
    }

    /// For a call that is charged apart from its bytes.
    pub(crate) fn charge_bytes(&mut self, bytes: u64) -> Result<(), Trap> {
        self.charge(bytes / BYTES_PER_CALL)
    }

    #[inline]
    fn charge(&mut self, calls: u64) -> Result<(), Trap> {
        match self.host_calls_left.checked_sub(calls) {
            Some(left) => self.host_calls_left = left,
            None => return Err(Trap::HostCalls),
        }
        Ok(())
    }
}

pub(crate) struct MemoryLimit(pub(crate) usize);

impl ResourceLimiter for MemoryLimit {
    fn memory_growing(&mut self, _: usize, to: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        if to > self.0 { Err(Trap::Memory.into()) } else { Ok(true) }
    }

    /// Tables are measured at load, and never grow.
    fn table_growing(&mut self, _: usize, _: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        Ok(true)
    }
}
