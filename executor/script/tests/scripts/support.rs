//! A guest that does a little of everything, and a host that records what it says.

use std::sync::{Arc, LazyLock, Mutex};

use framebeat::{Executor, JoinHandle};
use framebeat_script::{
    Api, Args, Callback, Error, Limits, Output, Program, Sandbox, Script, Trap,
};

#[derive(Clone, Default)]
pub struct Notes(Arc<Mutex<Vec<i64>>>);

impl Notes {
    pub fn take(&self) -> Vec<i64> {
        std::mem::take(&mut self.0.lock().unwrap())
    }

    pub fn len(&self) -> usize {
        self.0.lock().unwrap().len()
    }
}

pub fn api() -> Api<Notes> {
    Api::new("test").function("note", ["number"], |notes: &Notes, number: i64| {
        notes.0.lock().unwrap().push(number);
    })
}

pub fn load_with(limits: Limits, module: impl AsRef<[u8]>) -> Result<Program<Notes>, Error> {
    Sandbox::new(&api(), limits)?.load(module, &Notes::default())
}

pub fn load(module: impl AsRef<[u8]>) -> Result<Program<Notes>, Error> {
    load_with(Limits::default(), module)
}

/// `file` is what `precompile` returned, or is spoilt in a way that loading must find.
pub fn load_trusted<C>(
    sandbox: &Sandbox<C>,
    file: &[u8],
    context: &C,
) -> Result<Program<C>, Error> {
    // SAFETY: no test forges a checksum, so wasmtime is given only bytes that it made.
    #[expect(unsafe_code)]
    unsafe {
        sandbox.load_precompiled(file, context)
    }
}

pub const GUEST: &str = include_str!("../guests/guest.wat");

/// What a timer of the guest does after it has noted its captured number.
pub mod then {
    pub const NOTHING: u32 = 0;
    pub const TRAP: u32 = 1;
    pub const WAIT: u32 = 2;
    pub const COUNT: u32 = 3;
    pub const SET_AGAIN: u32 = 4;
    pub const SPIN: u32 = 5;
}

pub const MS: i64 = 1_000_000;

/// A loaded [`GUEST`], and the context of its calls.
#[derive(Clone)]
pub struct Guest {
    pub program: Program<Notes>,
    pub notes: Notes,
}

impl Guest {
    pub fn new() -> Self {
        Self::with(Limits::default())
    }

    pub fn with(limits: Limits) -> Self {
        Self { program: load_with(limits, GUEST).unwrap(), notes: Notes::default() }
    }

    /// Compiling takes most of a test's time, so those that use only scripts share a program.
    pub fn shared() -> Self {
        static SHARED: LazyLock<Guest> = LazyLock::new(Guest::new);
        Self { program: SHARED.program.clone(), notes: Notes::default() }
    }

    pub fn callback<A: Args, R: Output>(&self, name: &str) -> Callback<Notes, A, R> {
        self.program.callback(name).unwrap()
    }

    pub fn call<R: Output>(&self, name: &str, args: impl Args) -> Result<R, Error> {
        self.callback(name).call(&self.notes, args)
    }

    pub async fn run<R: Output>(
        &self,
        script: &mut Script<Notes>,
        name: &str,
        args: impl Args,
    ) -> Result<R, Error> {
        script.call(&self.callback(name), &self.notes, args).await
    }

    /// A call in a new script.
    pub fn task<A: Args>(
        &self,
        name: &'static str,
        args: A,
    ) -> impl Future<Output = Result<(), Error>> + Send + use<A> {
        let guest = self.clone();
        async move { guest.run(&mut Script::new(), name, args).await }
    }

    /// Runs the program's timers, and notes -1 for each that fails.
    pub fn runner(&self) -> impl Future<Output = ()> + Send + use<> {
        let Self { program, notes } = self.clone();
        async move { program.run_timers(&notes, |_| notes.0.lock().unwrap().push(-1)).await }
    }
}

/// With a slice that no short call uses up, however loaded the machine is, frames are exact.
pub fn unhurried<W: 'static>(workers: usize) -> Executor<W> {
    let builder = Executor::builder().workers(workers).frame_rate(100.0);
    builder.slice(framebeat_tests::HOUR).build().unwrap()
}

#[track_caller]
pub fn trap<T: std::fmt::Debug>(result: Result<T, Error>) -> Trap {
    match result {
        Err(Error::Trap { cause, .. }) => cause,
        other => panic!("expected a trap, but got {other:?}"),
    }
}

#[track_caller]
pub fn message<T: std::fmt::Debug>(result: Result<T, Error>) -> String {
    result.unwrap_err().to_string()
}

#[track_caller]
pub fn finish<T>(exec: &mut Executor<()>, task: JoinHandle<T>) -> T {
    framebeat_tests::Drive::finish(exec, task).unwrap()
}
