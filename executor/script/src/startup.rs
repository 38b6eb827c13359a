//! Running a program's initialisation once, and keeping the state that it leaves.

use std::sync::Arc;

use crate::error::{Error, Trap};
use crate::instance::{Budget, Code, Export, Instance};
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
    /// If [`MAIN`] ran at load, the state before that. A host may call it too, and a guest's C
    /// library refuses to run it twice.
    before_main: Option<Image>,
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
        for name in [START_EXPORT, INITIALIZE, OWN_INITIALIZE] {
            if code.module.get_export(name).is_some() {
                run(code, first, name, context)?;
            }
        }
        let initialised = image(first.snapshot(code))?;
        if !initialises_in_main(code) {
            return Ok(Self { initialised, before_main: None });
        }
        let timers = Arc::clone(first.timers());
        let last_timer = timers.last_id();
        match run(code, first, MAIN, context) {
            Ok(()) | Err(Error::Trap { cause: Trap::Exit(0), .. }) if code.has_destructors => {
                Err(Error::invalid(
                    "it is an executable, whose static objects are destroyed when `main` ends: \
                     build it with `-mexec-model=reactor`",
                ))
            }
            Ok(()) | Err(Error::Trap { cause: Trap::Exit(0), .. }) => Ok(Self {
                initialised: image(first.snapshot(code))?,
                before_main: Some(initialised),
            }),
            // One that waits is a main loop, which the host is to run in a script.
            Err(Error::Trap { cause: Trap::CannotWait, .. }) => {
                (last_timer + 1..=timers.last_id()).for_each(|id| _ = timers.cancel(id));
                Ok(Self { initialised, before_main: None })
            }
            Err(error @ Error::Trap { .. }) => Err(Error::invalid(format_args!(
                "`{MAIN}` must succeed at load, unless the module is built as a library that \
                 exports `{INITIALIZE}`: {error}"
            ))),
            Err(error) => Err(error),
        }
    }

    /// The state for a new instance whose first call is to `export`.
    pub(crate) fn for_first_call(&self, export: &Export) -> &Image {
        self.before_main.as_ref().filter(|_| &*export.name == MAIN).unwrap_or(&self.initialised)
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

fn run<C>(code: &Code<C>, first: &mut Instance<C>, name: &str, context: &C) -> Result<(), Error> {
    let instructions = code.limits.start_instructions;
    let host_calls = instructions / START_INSTRUCTIONS_PER_HOST_CALL;
    let budget = Budget { instructions, host_calls, stack: code.limits.stack };
    let outcome = first.call(&code.export::<(), ()>(name)?, budget, context, ());
    outcome.map_err(|error| Error::of_call(name, error))
}
