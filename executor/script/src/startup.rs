//! Running a program's initialisation once, and keeping the state that it leaves.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::error::{Error, Trap};
use crate::instance::{Budget, Code, Instance};
use crate::limits::Limits;
use crate::rewrite::START_EXPORT;
use crate::snapshot::{Declared, Image};
use crate::state::TIMER_EXPORT;

/// The export in which a module that was built as a library initialises itself.
const INITIALIZE: &str = "_initialize";
/// The same for a mod's own code, in a language whose toolchain may define [`INITIALIZE`] itself.
const OWN_INITIALIZE: &str = "framebeat_init";
/// The export in which a module that was built as an executable initialises itself, before
/// it runs its `main`.
const MAIN: &str = "_start";
const START_INSTRUCTIONS_PER_HOST_CALL: u64 = 100;

/// The states from which new instances start.
pub(crate) struct Images {
    pub(crate) initialised: Image,
    /// For an executable, the state after [`MAIN`], or why that could not be run at load.
    after_main: Option<Result<Image, String>>,
    /// A host that has looked up [`MAIN`] calls it when it sees fit, and it must not run twice.
    host_runs_main: AtomicBool,
}

impl Images {
    /// Initialises `first`, which is a new instance.
    pub(crate) fn new<C>(
        code: &Code<C>,
        first: &mut Instance<C>,
        declared: Declared,
        context: &C,
    ) -> Result<Self, Error> {
        let image = |snapshot| {
            Image::shared(code.module.engine(), snapshot, declared).map_err(Error::system)
        };
        let host_calls = code.limits.start_instructions / START_INSTRUCTIONS_PER_HOST_CALL;
        for name in [START_EXPORT, INITIALIZE, OWN_INITIALIZE] {
            if code.module.get_export(name).is_some() {
                run(code, first, name, host_calls, context)?;
            }
        }
        let initialised = image(first.snapshot(code))?;
        let after_main = match initialises_in_main(code).then(|| try_main(code, first, context)) {
            Some(Ok(())) => Some(Ok(image(first.snapshot(code))?)),
            Some(Err(obstacle)) => Some(Err(obstacle)),
            None => None,
        };
        Ok(Self { initialised, after_main, host_runs_main: AtomicBool::new(false) })
    }

    pub(crate) fn note_lookup(&self, name: &str) {
        // Whatever hands the callback to another thread also publishes this store.
        self.host_runs_main.fetch_or(name == MAIN, Relaxed);
    }

    /// It fails if the instance would run with no initialisation.
    pub(crate) fn for_new_instance(&self) -> Result<&Image, Error> {
        match self.after_main.as_ref().filter(|_| !self.host_runs_main.load(Relaxed)) {
            None => Ok(&self.initialised),
            Some(Ok(image)) => Ok(image),
            Some(Err(obstacle)) => Err(Error::invalid(format_args!(
                "it is an executable whose `{MAIN}` cannot run at load, because {obstacle}. Build it \
                 as a library, with `-mexec-model=reactor` or `--crate-type=cdylib`, or look up \
                 `{MAIN}` before the first call and run it yourself"
            ))),
        }
    }
}

/// If the host can call nothing else, [`MAIN`] is the whole program, and is left for the host.
fn initialises_in_main<C>(code: &Code<C>) -> bool {
    // Toolchains export helpers of their own, whose names begin with two underscores.
    let is_callback =
        |name: &str| ![MAIN, START_EXPORT, TIMER_EXPORT].contains(&name) && !name.starts_with("__");
    [INITIALIZE, OWN_INITIALIZE].iter().all(|name| code.module.get_export(name).is_none())
        && code.export::<(), ()>(MAIN).is_ok()
        && code.module.exports().any(|each| each.ty().func().is_some() && is_callback(each.name()))
}

/// It allows no host call, since the host may yet run [`MAIN`] itself, and would see each one twice.
fn try_main<C>(code: &Code<C>, first: &mut Instance<C>, context: &C) -> Result<(), String> {
    if code.has_destructors {
        return Err("its static objects are destroyed when `main` ends".into());
    }
    match run(code, first, MAIN, 0, context) {
        Ok(()) | Err(Error::Trap { cause: Trap::Exit(0), .. }) => Ok(()),
        Err(Error::Trap { cause: Trap::HostCalls, .. }) => Err("it calls the host".into()),
        Err(Error::Trap { cause: Trap::CannotWait, .. }) => Err("it waits".into()),
        Err(error) => Err(error.to_string()),
    }
}

fn run<C>(
    code: &Code<C>,
    first: &mut Instance<C>,
    name: &str,
    host_calls: u64,
    context: &C,
) -> Result<(), Error> {
    let Limits { start_instructions: instructions, stack, .. } = code.limits;
    let budget = Budget { instructions, host_calls, stack };
    let outcome = first.call(&code.export::<(), ()>(name)?, budget, context, ());
    outcome.map_err(|error| Error::of_call(name, error))
}
