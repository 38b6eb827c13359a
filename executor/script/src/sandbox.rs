//! Loading programs.

use std::fmt;
use std::sync::Arc;

use wasmtime::{Config, Engine, Module, WasmFeatures};

use crate::error::Error;
use crate::host::{Api, Imports};
use crate::instance::{Budget, Code, Instance, Mode};
use crate::limits::Limits;
use crate::program::{Loaded, Program};
use crate::rewrite::{START_EXPORT, rewrite};
use crate::snapshot::Image;
use crate::state::TIMER_EXPORT;
use crate::timers::{Quota, Timers};

/// On a script's own stack, host functions have at least this much beyond the guest's limit.
const HOST_STACK: usize = 2 << 20;
const START_INSTRUCTIONS_PER_HOST_CALL: u64 = 100;

/// Loads programs that share an [`Api`] and [`Limits`]. Clones are cheap.
///
/// ```
/// use framebeat_script::{Api, Error, Limits, Sandbox};
///
/// let sandbox = Sandbox::new(&Api::new("game"), Limits::default())?;
/// let error = sandbox.load(r#"(module (import "game" "cheat" (func)))"#, &()).unwrap_err();
/// assert_eq!(error.to_string(), "the program imports `game.cheat`, which the host does not offer");
/// # Ok::<(), Error>(())
/// ```
pub struct Sandbox<C: 'static = ()> {
    engine: Engine,
    imports: Arc<Imports<C>>,
    limits: Limits,
}

impl<C> Sandbox<C> {
    /// Prepares the compiler. One sandbox serves any number of programs and executors.
    ///
    /// # Errors
    ///
    /// [`Error::InvalidLimit`], or [`Error::System`] if there is no compiler for this machine.
    pub fn new(api: &Api<C>, limits: Limits) -> Result<Self, Error> {
        limits.check()?;
        let engine = Engine::new(&config(&limits)).map_err(Error::system)?;
        Ok(Self { imports: Arc::new(api.imports(&engine)), engine, limits })
    }

    /// Compiles a WebAssembly module, resolves its imports, and initialises it once: its start
    /// function runs, then its export `_initialize`, if it has them. Their host calls get `context`.
    ///
    /// It blocks while it compiles, so during play call it in
    /// [`spawn_blocking`](framebeat::spawn_blocking). With the feature `wat` it also takes text.
    ///
    /// # Errors
    ///
    /// If the module is too large or invalid, if an import is missing or has the wrong type, or if
    /// it traps.
    pub fn load(&self, module: impl AsRef<[u8]>, context: &C) -> Result<Program<C>, Error> {
        self.load_bytes(module.as_ref(), context)
    }

    fn load_bytes(&self, wasm: &[u8], context: &C) -> Result<Program<C>, Error> {
        let Self { engine, limits, imports } = self;
        Error::check_size("the program, in bytes,", wasm.len() as u64, limits.program_size)?;
        #[cfg(feature = "wat")]
        let wasm = &*wat::parse_bytes(wasm).map_err(Error::invalid)?;
        Module::validate(engine, wasm).map_err(Error::invalid)?;
        let parts = rewrite(wasm, limits)?;
        let module = Module::from_binary(engine, &parts.code).map_err(Error::invalid)?;
        let (imports, limits) = (imports.clone(), limits.clone());
        let code = Code { module, imports, limits, globals: parts.globals };

        let timers = Arc::new(Timers::new(Arc::new(Quota::new(&code.limits)), 0));
        let data = Image::copied(parts.data, parts.declared);
        let mut first = Instance::new(&code, &data, timers.clone(), Mode::Plain)?;
        let sets_timers = code.module.imports().any(|import| {
            matches!((import.module(), import.name()), ("framebeat", "timer_after" | "timer_every"))
        });
        let timer_export = sets_timers.then(|| code.export::<u32, ()>(TIMER_EXPORT)).transpose()?;
        initialise(&code, &mut first, context)?;
        let image = Image::shared(engine, first.snapshot(&code), parts.declared);
        Ok(Program::new(Loaded {
            code,
            image: image.map_err(Error::system)?,
            timer_export,
            last_initial_timer: timers.last_id(),
            #[cfg(feature = "durable")]
            fingerprint: crate::frozen::Fingerprint::of(wasm),
            timers,
            timers_runner: framebeat::sync::Mutex::new(()),
            per_thread: Default::default(),
        }))
    }
}

fn initialise<C>(code: &Code<C>, instance: &mut Instance<C>, context: &C) -> Result<(), Error> {
    let instructions = code.limits.start_instructions;
    let budget =
        Budget { instructions, host_calls: instructions / START_INSTRUCTIONS_PER_HOST_CALL };
    for name in [START_EXPORT, "_initialize"] {
        if code.module.get_export(name).is_some() {
            let outcome = instance.call(&code.export::<(), ()>(name)?, budget, context, ());
            let () = outcome.map_err(|error| Error::of_call(name, error))?;
        }
    }
    Ok(())
}

fn config(limits: &Limits) -> Config {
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
        .async_stack_size(limits.stack + HOST_STACK)
        .memory_guaranteed_dense_image_size(limits.memory as u64)
        .wasm_backtrace_max_frames(None)
        .generate_address_map(false);
    config
}

impl<C> Clone for Sandbox<C> {
    fn clone(&self) -> Self {
        let Self { engine, imports, limits } = self;
        Self { engine: engine.clone(), imports: imports.clone(), limits: limits.clone() }
    }
}

impl<C> fmt::Debug for Sandbox<C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Sandbox").field("limits", &self.limits).finish_non_exhaustive()
    }
}
