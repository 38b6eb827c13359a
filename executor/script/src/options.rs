//! How programs are compiled and run.

use std::num::NonZero;

use wasmtime::{Config, Engine, WasmFeatures};

use crate::error::Error;
use crate::limits::Limits;
use crate::stack;

/// Rust's panic takes about a dozen of these for itself.
const BACKTRACE_FRAMES: usize = 32;
/// wasmtime's own guards, of 32 MiB each, would be most of a small reservation.
const SMALL_GUARD: u64 = 64 << 10;

/// How a [`Sandbox`](crate::Sandbox) compiles and runs its programs.
///
/// ```
/// use framebeat_script::{Api, Limits, Options, Sandbox};
///
/// let options = Options::default().interpret(cfg!(target_os = "ios")).canonical_nans(true);
/// let sandbox = Sandbox::<()>::with_options(&Api::new("game"), Limits::default(), options)?;
/// # Ok::<(), framebeat_script::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct Options {
    pub(crate) interpret: bool,
    pub(crate) canonical_nans: bool,
}

impl Options {
    /// Runs programs in wasmtime's interpreter, Pulley, for systems that forbid a program to make
    /// machine code. It needs no executable memory and no signal handlers, and is many times
    /// slower. It is off by default.
    ///
    /// A processor for which wasmtime has no compiler, such as any of 32 bits, always interprets.
    pub fn interpret(self, on: bool) -> Self {
        Self { interpret: on, ..self }
    }

    /// Gives every NaN that arithmetic produces the same bits on every processor, so that a guest's
    /// results and saved memory are the same everywhere. It adds a check to each floating-point
    /// operation, and is off by default.
    pub fn canonical_nans(self, on: bool) -> Self {
        Self { canonical_nans: on, ..self }
    }

    pub(crate) fn engine(&self, limits: &Limits) -> Result<Engine, Error> {
        // The list is closed, so that a newer wasmtime brings no state that a snapshot would miss.
        let features = WasmFeatures::WASM2.difference(WasmFeatures::GC_TYPES)
            | WasmFeatures::TAIL_CALL
            | WasmFeatures::EXTENDED_CONST;
        let mut config = Config::new();
        config
            .wasm_features(WasmFeatures::all(), false)
            .wasm_features(features, true)
            .consume_fuel(true)
            .max_wasm_stack(limits.stack)
            .async_stack_size(stack::own_size(limits.stack))
            .memory_guaranteed_dense_image_size(limits.memory as u64)
            .cranelift_nan_canonicalization(self.canonical_nans)
            .wasm_backtrace_max_frames(NonZero::new(BACKTRACE_FRAMES))
            .generate_address_map(false);
        if let Some(bytes) = limits.address_space {
            config
                .memory_reservation(bytes as u64)
                .memory_guard_size(SMALL_GUARD)
                .memory_may_move(false);
        }
        if self.interpret {
            let target = if cfg!(target_pointer_width = "64") { "pulley64" } else { "pulley32" };
            config.target(target).map_err(Error::system)?;
        }
        Engine::new(&config).map_err(Error::system)
    }
}
