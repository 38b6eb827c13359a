//! One live copy of a program, and the only two ways into its code.

use std::any::Any;
use std::sync::Arc;

use futures::FutureExt;
use wasmtime::{Extern, Global, Module, Store, TypedFunc, Val};

use crate::error::Error;
use crate::host::{Imports, describe, describe_type};
use crate::limits::Limits;
use crate::loan::Loan;
use crate::snapshot::{Image, Snapshot};
use crate::stack;
use crate::state::{MemoryLimit, State, TIMER_EXPORT};
use crate::suspend::{Mailbox, drive};
use crate::timers::Timers;
use crate::value::{Args, Output};

/// A script offers to be preempted after so many instructions: some microseconds' worth.
const INSTRUCTIONS_PER_CHECKPOINT: u64 = 20_000;

/// What all instances of a program share.
pub(crate) struct Code<C: 'static> {
    pub(crate) module: Module,
    pub(crate) imports: Arc<Imports<C>>,
    pub(crate) limits: Limits,
    /// The names under which the mutable globals are exported.
    pub(crate) globals: Vec<String>,
    pub(crate) has_destructors: bool,
}

/// An exported function whose type has been checked.
#[derive(Clone)]
pub(crate) struct Export {
    pub(crate) name: Arc<str>,
    index: usize,
}

impl<C> Code<C> {
    pub(crate) fn export<A: Args, R: Output>(&self, name: &str) -> Result<Export, Error> {
        let found = self.module.exports().enumerate().find(|(_, export)| export.name() == name);
        let (index, function) = found
            .and_then(|(index, export)| Some((index, export.ty().func()?.clone())))
            .ok_or_else(|| Error::MissingExport { name: name.to_owned() })?;
        let params = A::NAMES.iter().map(|names| names.wasm);
        let host = describe(params, R::NAMES.map(|names| names.wasm).into_iter());
        let program = describe_type(&function);
        if host != program {
            return Err(Error::WrongType { name: name.to_owned(), host, program });
        }
        Ok(Export { name: name.into(), index })
    }
}

/// What a plain call may use.
#[derive(Clone, Copy)]
pub(crate) struct Budget {
    pub(crate) instructions: u64,
    pub(crate) host_calls: u64,
    pub(crate) stack: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Mode {
    Plain,
    Suspending,
}

pub(crate) struct Instance<C: 'static> {
    store: Store<State<C>>,
    instance: wasmtime::Instance,
    /// The `TypedFunc` of each export that has been called, by its index.
    functions: Vec<Option<Box<dyn Any + Send>>>,
}

type Function<A, R> =
    TypedFunc<<A as crate::value::sealed::Args>::Wasm, <R as crate::value::sealed::Output>::Wasm>;

#[cold]
#[inline(never)]
fn call_on_own_stack<C, A: Args, R: Output>(
    function: &Function<A, R>,
    store: &mut Store<State<C>>,
    args: A,
) -> wasmtime::Result<R::Wasm> {
    let _running = stack::enter_own()?;
    function.call_async(store, args.lower()).now_or_never().expect("a plain call never suspends")
}

impl<C> Instance<C> {
    /// Runs none of the guest's code.
    pub(crate) fn new(
        code: &Code<C>,
        image: &Image,
        timers: Arc<Timers>,
        mode: Mode,
    ) -> Result<Box<Self>, Error> {
        let state = State {
            context: Loan::NONE,
            host_calls_left: u64::MAX,
            memory: None,
            memory_limit: MemoryLimit(code.limits.memory),
            timers,
            timer_export: None,
            captures: None,
            arguments: Vec::new(),
            mailbox: (mode == Mode::Suspending).then(Arc::<Mailbox>::default),
        };
        let mut store = Store::new(code.module.engine(), state);
        store.limiter(|state| &mut state.memory_limit);
        store.set_fuel(u64::MAX).map_err(Error::system)?;
        let memory = image.new_memory(&mut store).map_err(Error::system)?;
        let imports = (code.module.imports())
            .map(|import| match import.ty().memory() {
                Some(_) => Ok(Extern::Memory(memory)),
                None => code.imports.resolve(&mut store, &import),
            })
            .collect::<Result<Vec<_>, _>>()?;
        let instance = match mode {
            Mode::Plain => wasmtime::Instance::new(&mut store, &code.module, &imports),
            Mode::Suspending => wasmtime::Instance::new_async(&mut store, &code.module, &imports)
                .now_or_never()
                .expect("nothing suspends a module that has no start function"),
        };
        let instance = instance.map_err(|error| match error.is::<wasmtime::Trap>() {
            true => Error::invalid(error),
            false => Error::system(error),
        })?;
        if mode == Mode::Suspending {
            store
                .fuel_async_yield_interval(Some(INSTRUCTIONS_PER_CHECKPOINT))
                .map_err(Error::system)?;
        }
        store.data_mut().memory = Some(memory);
        store.data_mut().timer_export = instance.get_typed_func(&mut store, TIMER_EXPORT).ok();

        let mut this = Box::new(Self { store, instance, functions: Vec::new() });
        for (name, &bits) in code.globals.iter().zip(&image.snapshot.globals) {
            this.set_global(name, bits);
        }
        Ok(this)
    }

    pub(crate) fn state(&mut self) -> &mut State<C> {
        self.store.data_mut()
    }

    pub(crate) fn timers(&self) -> &Arc<Timers> {
        &self.store.data().timers
    }

    /// After an error the instance must be dropped.
    #[inline]
    pub(crate) fn call<A: Args, R: Output>(
        &mut self,
        export: &Export,
        budget: Budget,
        context: &C,
        args: A,
    ) -> wasmtime::Result<R> {
        let (function, store) = self.function::<A, R>(export);
        store.set_fuel(budget.instructions)?;
        store.data_mut().host_calls_left = budget.host_calls;
        // SAFETY: only host functions read the loan, and only while guest code runs. That is on
        // this thread until this returns, and after that only in a call that lends again.
        #[expect(unsafe_code)]
        unsafe {
            store.data_mut().context.lend(context);
        }
        match stack::enter_current(budget.stack)? {
            Some(_running) => function.call(store, args.lower()),
            None => call_on_own_stack::<C, A, R>(function, store, args),
        }
        .map(R::lift)
    }

    /// After an error, or if the future is dropped, the instance must be dropped.
    pub(crate) async fn call_suspending<A: Args, R: Output>(
        &mut self,
        export: &Export,
        context: &C,
        args: A,
    ) -> wasmtime::Result<R> {
        let timers = self.timers().clone();
        let mailbox = self.state().mailbox.clone().expect("the instance is a script's");
        let (function, store) = self.function::<A, R>(export);
        // SAFETY: as in `call`, but guest code runs in polls of this future. That holds `context`,
        // so it is `Send` only if `C` is `Sync`. Dropping it unwinds the guest without running any
        // of its code, and a guest whose future is forgotten is never resumed.
        #[expect(unsafe_code)]
        unsafe {
            store.data_mut().context.lend(context);
        }
        drive(function.call_async(store, args.lower()), &mailbox, &timers).await.map(R::lift)
    }

    #[inline]
    fn function<A: Args, R: Output>(
        &mut self,
        export: &Export,
    ) -> (&Function<A, R>, &mut Store<State<C>>) {
        if !matches!(self.functions.get(export.index), Some(Some(_))) {
            self.look_up::<A, R>(export);
        }
        let function = self.functions[export.index].as_ref().and_then(|any| any.downcast_ref());
        (function.expect("an export has one type in WebAssembly's terms"), &mut self.store)
    }

    #[cold]
    fn look_up<A: Args, R: Output>(&mut self, export: &Export) {
        let function: Function<A, R> = (self.instance)
            .get_typed_func(&mut self.store, &export.name)
            .expect("the export's type was checked");
        self.functions.resize_with(self.functions.len().max(export.index + 1), || None);
        self.functions[export.index] = Some(Box::new(function));
    }

    pub(crate) fn snapshot(&mut self, code: &Code<C>) -> Snapshot {
        let globals = code.globals.iter().map(|name| self.get_global(name)).collect();
        let memory = self.store.data().memory.expect("a whole instance has a memory");
        Snapshot::new(memory.data(&self.store), globals)
    }

    fn global(&mut self, name: &str) -> Global {
        self.instance.get_global(&mut self.store, name).expect("mutable globals are exported")
    }

    fn get_global(&mut self, name: &str) -> [u64; 2] {
        match self.global(name).get(&mut self.store) {
            Val::I32(value) => [(value as u32).into(), 0],
            Val::I64(value) => [value as u64, 0],
            Val::F32(bits) => [bits.into(), 0],
            Val::F64(bits) => [bits, 0],
            Val::V128(value) => bytemuck::cast(value.as_u128()),
            _ => unreachable!("no mutable global holds a reference"),
        }
    }

    fn set_global(&mut self, name: &str, bits @ [low, _]: [u64; 2]) {
        let global = self.global(name);
        let value = match global.get(&mut self.store) {
            Val::I32(_) => Val::I32(low as i32),
            Val::I64(_) => Val::I64(low as i64),
            Val::F32(_) => Val::F32(low as u32),
            Val::F64(_) => Val::F64(low),
            _ => Val::V128(bytemuck::cast::<_, u128>(bits).into()),
        };
        global.set(&mut self.store, value).expect("the global is mutable, and of this type");
    }
}
