//! The host's side of the contract with its scripts.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use wasmtime::Engine;

use crate::value::sealed::{Names, Output};
use crate::view::sealed::Kind;

use super::{HostFn, Imports, arguments, assemblyscript, timing, wasi};

pub(crate) struct Signature {
    pub(crate) name: String,
    pub(crate) params: Vec<(String, Kind)>,
    pub(crate) returns: Option<Names>,
}

type Definition<C> = Box<dyn Fn(&mut Imports<C>, &str, &str) + Send + Sync>;

/// The functions that the host offers to scripts, and the source of the guests' bindings.
///
/// Each function first takes the *context*: the `&C` that the host passed to the call that is
/// running. That is how it reaches the world, on any number of threads at once and with no lock.
///
/// ```
/// use framebeat_script::Api;
///
/// struct World { heights: Vec<f32> }
///
/// let api = Api::<World>::new("game")
///     .function("log", ["text"], |_: &World, text: &str| println!("{text}"))
///     .function("height", ["x"], |world: &World, x: u32| {
///         world.heights.get(x as usize).copied().ok_or("no such column")
///     });
/// assert!(api.cpp_header().contains("inline float height(std::uint32_t x)"));
/// assert!(api.rust_module().contains("pub fn log(text: &str)"));
/// ```
#[must_use]
pub struct Api<C: 'static = ()> {
    pub(crate) name: String,
    pub(crate) signatures: Vec<Signature>,
    /// By module and name.
    definitions: BTreeMap<(String, String), Definition<C>>,
    print: wasi::Print<C>,
}

impl<C> Api<C> {
    /// An API with no functions yet. `name` is the module that guests import from, and the
    /// namespace in the C++ header.
    ///
    /// # Panics
    ///
    /// If `name` is not an [identifier](Self::function), or is `std` or `wasi_snapshot_preview1`.
    #[track_caller]
    pub fn new(name: &str) -> Self {
        check_identifier(name);
        assert!(![wasi::MODULE, "std"].contains(&name), "the name `{name}` is reserved");
        let (signatures, definitions) = Default::default();
        Self { name: name.to_owned(), signatures, definitions, print: Arc::new(|_, _| ()) }
    }

    /// Adds a function. `params` names its parameters, after the context, for the bindings.
    ///
    /// It cannot be preempted, so it should be short whatever its arguments are. If it panics, the
    /// panic goes to the caller of the script, and the instance is replaced.
    ///
    /// # Panics
    ///
    /// If a name is used twice, or is not an identifier: an ASCII letter, then letters, digits and
    /// underscores, and not `framebeat`. The bindings add `_` to one that is a keyword there.
    ///
    /// A function cannot keep a view of the guest's memory:
    ///
    /// ```compile_fail
    /// # use framebeat_script::Api;
    /// static KEPT: std::sync::Mutex<&str> = std::sync::Mutex::new("");
    /// Api::new("game").function("keep", ["text"], |_: &(), text: &'static str| {
    ///     *KEPT.lock().unwrap() = text;
    /// });
    /// ```
    #[track_caller]
    pub fn function<Shape, F: HostFn<C, Shape, N>, const N: usize>(
        mut self,
        name: &str,
        params: [&str; N],
        body: F,
    ) -> Self {
        self.declare(Signature {
            name: name.to_owned(),
            params: params.into_iter().map(str::to_owned).zip(F::PARAMS).collect(),
            returns: <F::Returns as Output>::NAMES,
        });
        let module = self.name.clone();
        self.function_in(&module, name, body)
    }

    /// Adds a function under any module and name, for guests whose imports you did not choose, such
    /// as those of a language's runtime. It is left out of the bindings, and is otherwise like one
    /// from [`function`](Self::function).
    ///
    /// It replaces the sandbox's own function of that name, if WASI or `env` has one.
    ///
    /// ```
    /// use framebeat_script::{Api, Limits, Sandbox};
    ///
    /// struct World { millis: f64 }
    ///
    /// let api = Api::new("game").function_in("env", "Date.now", |world: &World| world.millis);
    /// let module = r#"(module (import "env" "Date.now" (func (result f64))))"#;
    /// Sandbox::new(&api, Limits::default())?.load(module, &World { millis: 0.0 })?;
    /// # Ok::<(), framebeat_script::Error>(())
    /// ```
    ///
    /// # Panics
    ///
    /// If the API has this function already, or if `module` is `framebeat`.
    #[track_caller]
    pub fn function_in<Shape, F: HostFn<C, Shape, N>, const N: usize>(
        mut self,
        module: &str,
        name: &str,
        body: F,
    ) -> Self {
        assert!(module != timing::MODULE, "the name `{module}` is reserved");
        let body = Arc::new(body);
        let define: Definition<C> =
            Box::new(move |imports, module, name| body.clone().define(imports, module, name));
        let earlier = self.definitions.insert((module.to_owned(), name.to_owned()), define);
        assert!(earlier.is_none(), "`{name}` is defined twice");
        self
    }

    #[track_caller]
    fn declare(&mut self, signature: Signature) {
        let Signature { name, params, .. } = &signature;
        check_identifier(name);
        for (index, (param, _)) in params.iter().enumerate() {
            check_identifier(param);
            let is_new = params[..index].iter().all(|(other, _)| other != param);
            assert!(is_new, "`{name}` has two parameters named `{param}`");
        }
        self.signatures.push(signature);
    }

    /// Receives what guests write to standard output and error, in pieces of up to 4 KiB. That
    /// includes the message of a Rust guest's panic, and AssemblyScript's `console.log`. Without
    /// this, all of it is discarded.
    pub fn on_print(self, print: impl Fn(&C, &[u8]) + Send + Sync + 'static) -> Self {
        Self { print: Arc::new(print), ..self }
    }

    pub(crate) fn imports(&self, engine: &Engine) -> Imports<C> {
        let mut imports = Imports::new(engine);
        timing::define(&mut imports);
        arguments::define(&mut imports);
        wasi::define(&mut imports, self.print.clone());
        assemblyscript::define(&mut imports, self.print.clone());
        for ((module, name), define) in &self.definitions {
            define(&mut imports, module, name);
        }
        imports
    }
}

#[track_caller]
fn check_identifier(name: &str) {
    let is_identifier = name.starts_with(|first: char| first.is_ascii_alphabetic())
        && name.chars().all(|each| each.is_ascii_alphanumeric() || each == '_');
    assert!(is_identifier, "{name:?} is not an identifier: use ASCII letters, digits and `_`");
    assert!(name != timing::MODULE, "the name `{name}` is reserved");
}

impl<C> fmt::Debug for Api<C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let functions: Vec<_> = self.signatures.iter().map(|each| &each.name).collect();
        f.debug_struct("Api").field("name", &self.name).field("functions", &functions).finish()
    }
}
