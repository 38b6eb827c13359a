//! The table of imports, in one form for plain calls and another for scripts.

use wasmtime::{Caller, Engine, Extern, FuncType, ImportType, Linker, Store, WasmRet, WasmTy};

use crate::error::{Error, Trap};
use crate::state::State;
use crate::suspend::suspend;
use crate::value::for_each_arity;

use super::wasi;

pub(crate) struct Imports<C: 'static> {
    pub(super) plain: Linker<State<C>>,
    pub(super) suspending: Linker<State<C>>,
}

pub(super) const SHADOWS: &str = "a later definition replaces an earlier one";

impl<C> Imports<C> {
    pub(super) fn new(engine: &Engine) -> Self {
        let mut linker = Linker::new(engine);
        // The host's own functions are defined last, and replace those that are built in.
        linker.allow_shadowing(true);
        Self { plain: linker.clone(), suspending: linker }
    }

    /// A script offers to be preempted after each host call, however few instructions it has run.
    pub(super) fn define<P: Tuple, R: WasmRet + Send + 'static>(
        &mut self,
        module: &str,
        name: &str,
        body: impl Fn(&mut Caller<'_, State<C>>, P) -> Result<R, Trap> + Clone + Send + Sync + 'static,
    ) {
        P::define(&mut self.plain, module, name, body.clone());
        self.suspending
            .func_wrap_async(module, name, move |mut caller, params| {
                let result = body(&mut caller, params);
                Box::new(async move {
                    let output = result?;
                    suspend().await;
                    wasmtime::Result::Ok(output)
                })
            })
            .expect(SHADOWS);
    }

    pub(crate) fn resolve(
        &self,
        store: &mut Store<State<C>>,
        import: &ImportType<'_>,
    ) -> Result<Extern, Error> {
        let name = || format!("{}.{}", import.module(), import.name());
        let wanted = import.ty().unwrap_func().clone();
        let linker = if store.data().mailbox.is_some() { &self.suspending } else { &self.plain };
        let found = match linker.get_by_import(&mut *store, import) {
            Some(found) => found,
            None => wasi::denied(store, import.module(), &wanted)
                .ok_or_else(|| Error::MissingImport { name: name() })?,
        };
        let offered = found.ty(&*store).unwrap_func().clone();
        if !offered.matches(&wanted) {
            let (host, program) = (describe_type(&offered), describe_type(&wanted));
            return Err(Error::WrongType { name: name(), host, program });
        }
        Ok(found)
    }
}

pub(crate) fn describe_type(function: &FuncType) -> String {
    describe(function.params(), function.results())
}

/// As `(i32, f32) -> (i64)`.
pub(crate) fn describe<T: ToString>(
    params: impl Iterator<Item = T>,
    results: impl Iterator<Item = T>,
) -> String {
    let params: Vec<_> = params.map(|each| each.to_string()).collect();
    let results: Vec<_> = results.map(|each| each.to_string()).collect();
    format!("({}) -> ({})", params.join(", "), results.join(", "))
}

/// wasmtime takes the parameters of an async import as a tuple, and those of others one by one.
pub(super) trait Tuple: wasmtime::WasmTyList + Sized {
    fn define<T: 'static, R: WasmRet>(
        linker: &mut Linker<T>,
        module: &str,
        name: &str,
        body: impl Fn(&mut Caller<'_, T>, Self) -> Result<R, Trap> + Send + Sync + 'static,
    );
}

macro_rules! tuple {
    ($count:literal $(, $A:ident $a:ident)*) => {
        impl<$($A: WasmTy),*> Tuple for ($($A,)*) {
            fn define<T: 'static, R: WasmRet>(
                linker: &mut Linker<T>,
                module: &str,
                name: &str,
                body: impl Fn(&mut Caller<'_, T>, Self) -> Result<R, Trap> + Send + Sync + 'static,
            ) {
                let spread = move |mut caller: Caller<'_, T>, $($a: $A),*| {
                    wasmtime::Result::Ok(body(&mut caller, ($($a,)*))?)
                };
                linker.func_wrap(module, name, spread).expect(SHADOWS);
            }
        }
    };
}

for_each_arity!(tuple);

/// The caller's memory and state, at once.
#[inline]
pub(super) fn parts<'a, C>(
    caller: &'a mut Caller<'_, State<C>>,
) -> (&'a mut [u8], &'a mut State<C>) {
    let memory = caller.data().memory.expect("an instance has a memory before it runs");
    memory.data_and_store_mut(caller)
}

#[cold]
pub(super) fn bad_argument(function: &str, problem: &'static str) -> Trap {
    Trap::BadArgument { function: function.to_owned(), problem: problem.into() }
}
