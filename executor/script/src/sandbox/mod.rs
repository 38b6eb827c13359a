//! Loading programs.

mod precompiled;

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use wasmtime::{Engine, Module};

use crate::error::Error;
use crate::host::{Api, Imports};
use crate::instance::{Code, Instance, Mode};
use crate::limits::Limits;
use crate::options::Options;
use crate::program::{Loaded, Program};
use crate::rewrite::{Rewritten, rewrite};
use crate::snapshot::Image;
use crate::startup::Images;
use crate::state::TIMER_EXPORT;
use crate::timers::{Quota, Timers};
use crate::{source, stack};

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
    options: Options,
}

impl<C> Sandbox<C> {
    /// Prepares the compiler. One sandbox serves any number of programs and executors.
    ///
    /// # Errors
    ///
    /// [`Error::InvalidLimit`], or [`Error::System`] if there is no compiler for this machine.
    pub fn new(api: &Api<C>, limits: Limits) -> Result<Self, Error> {
        Self::with_options(api, limits, Options::default())
    }

    /// As [`new`](Self::new), with a choice of how programs are compiled and run.
    ///
    /// # Errors
    ///
    /// As `new`.
    pub fn with_options(api: &Api<C>, limits: Limits, options: Options) -> Result<Self, Error> {
        limits.check()?;
        let engine = options.engine(&limits)?;
        Ok(Self { imports: Arc::new(api.imports(&engine)), engine, limits, options })
    }

    /// Compiles a WebAssembly module, resolves its imports, and initialises it once: its start
    /// function runs, then its exports `_initialize` and `framebeat_init`, if it has them. Their
    /// host calls get `context`.
    ///
    /// A module that was built as an executable has `_start` instead of those exports. If you look
    /// that up as a callback, running it is up to you. Otherwise every instance begins as `_start`
    /// leaves it, provided that it returns without calling the host. If it does not, calls are
    /// refused with an error that says how to build the module.
    ///
    /// It blocks while it compiles, so during play call it in
    /// [`spawn_blocking`](framebeat::spawn_blocking). With the feature `wat` it also takes text.
    ///
    /// # Errors
    ///
    /// If the module is too large or invalid, if an import is missing or has the wrong type, or if
    /// it traps.
    pub fn load(&self, module: impl AsRef<[u8]>, context: &C) -> Result<Program<C>, Error> {
        stack::for_compiler(|| self.load_bytes(module.as_ref(), context))
    }

    fn load_bytes(&self, file: &[u8], context: &C) -> Result<Program<C>, Error> {
        let (wasm, parts) = self.read(file)?;
        let module = Module::from_binary(&self.engine, &parts.code).map_err(Error::invalid)?;
        self.start(&wasm, parts, module, context)
    }

    fn check_program_size(&self, file: &[u8]) -> Result<(), Error> {
        Error::check_size("the program, in bytes,", file.len() as u64, self.limits.program_size)
    }

    /// The valid binary module in `file`, and its parts.
    fn read<'a>(&self, file: &'a [u8]) -> Result<(Cow<'a, [u8]>, Rewritten), Error> {
        self.check_program_size(file)?;
        let wasm = source::to_binary(file)?;
        Module::validate(&self.engine, &wasm).map_err(Error::invalid)?;
        let parts = rewrite(&wasm, &self.limits)?;
        Ok((wasm, parts))
    }

    /// Initialises `module`, which is the compiled form of `parts` of `wasm`.
    fn start(
        &self,
        #[cfg_attr(not(feature = "durable"), expect(unused_variables))] wasm: &[u8],
        parts: Rewritten,
        module: Module,
        context: &C,
    ) -> Result<Program<C>, Error> {
        let (imports, limits) = (self.imports.clone(), self.limits.clone());
        let Rewritten { data, declared, globals, has_destructors, .. } = parts;
        let code = Code { module, imports, limits, globals, has_destructors };

        let timers = Arc::new(Timers::new(Arc::new(Quota::new(&code.limits)), 0));
        let data = Image::copied(data, declared);
        let mut first = Instance::new(&code, &data, timers.clone(), Mode::Plain)?;
        let sets_timers = code.module.imports().any(|import| {
            matches!((import.module(), import.name()), ("framebeat", "timer_after" | "timer_every"))
        });
        let timer_export = sets_timers.then(|| code.export::<u32, ()>(TIMER_EXPORT)).transpose()?;
        let images = Images::new(&code, &mut first, declared, context)?;
        Ok(Program::new(Loaded {
            code,
            images,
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

impl<C> Clone for Sandbox<C> {
    fn clone(&self) -> Self {
        Self {
            engine: self.engine.clone(),
            imports: self.imports.clone(),
            limits: self.limits.clone(),
            options: self.options.clone(),
        }
    }
}

impl<C> fmt::Debug for Sandbox<C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Sandbox")
            .field("limits", &self.limits)
            .field("options", &self.options)
            .finish_non_exhaustive()
    }
}
