//! Mods that call each other through the host get a trap, and never overflow a native stack.

use std::hint::black_box;
use std::pin::pin;
use std::sync::LazyLock;
use std::task::{Context, Poll, Waker};
use std::thread;

use framebeat::{parallel, spawn_blocking};
use framebeat_script::{Api, Callback, Error, Limits, Options, Sandbox, Script, Trap};
use framebeat_tests::{Drive, PLANNED, in_case, on_each_executor, panic_message, watchdog};

use crate::support::*;

/// `event` takes the mod's place in the chain, and passes the event on from deep in its stack.
const MOD: &str = r#"(module
    (import "game" "pass" (func $pass (param i32)))
    (func $event (export "event") (param $place i32) (param $depth i32)
      (if (local.get $depth)
        (then (call $event (local.get $place) (i32.sub (local.get $depth) (i32.const 1))))
        (else (call $pass (i32.add (local.get $place) (i32.const 1)))))))"#;

/// At their limits, this many need more than the 8 MiB of a main thread on Linux.
const MODS: u32 = 40;

struct Mods {
    sandbox: Sandbox<Chain>,
    events: Vec<Callback<Chain, (u32, u32)>>,
    /// The most depth that one mod's limit allows.
    deepest: u32,
}

static COMPILED: LazyLock<Mods> = LazyLock::new(|| Mods::new(Options::default()));
static INTERPRETED: LazyLock<Mods> =
    LazyLock::new(|| Mods::new(Options::default().interpret(true)));

impl Mods {
    fn new(options: Options) -> Self {
        let api = Api::new("game").function("pass", ["to"], Chain::pass);
        let sandbox = Sandbox::with_options(&api, Limits::default(), options).unwrap();
        let file = sandbox.precompile(MOD).unwrap();
        let load =
            |_| load_trusted(&sandbox, &file, &Chain::END).unwrap().callback("event").unwrap();
        let events: Vec<Callback<_, _>> = (0..MODS).map(load).collect();
        let fits = |depth: &u32| events[0].call(&Chain::END, (0, *depth)).is_ok();
        let depths = Vec::from_iter((0..40_000).step_by(200));
        let deepest = depths[depths.partition_point(fits) - 1];
        Self { sandbox, events, deepest }
    }
}

#[derive(Clone, Copy, Debug)]
enum Link {
    Plain,
    Script,
    /// The initialisation of a program that the host function loads.
    Load,
    Panic,
}

#[derive(Clone, Copy)]
struct Chain {
    mods: &'static LazyLock<Mods>,
    /// The kind of call at each place.
    link: fn(u32) -> Link,
    length: u32,
    is_deep: bool,
}

impl Chain {
    const END: Self = Self::of(0, |_| Link::Plain);

    const fn of(length: u32, link: fn(u32) -> Link) -> Self {
        Self { mods: &COMPILED, link, length, is_deep: true }
    }

    fn pass(&self, place: u32) -> Result<(), Error> {
        // A host function may use most of what is kept for it, and hold some during the next call.
        below::<{ 200 << 10 }, _>(|| ());
        below::<{ 8 << 10 }, _>(|| self.call(place))
    }

    fn call(&self, place: u32) -> Result<(), Error> {
        if place >= self.length {
            return Ok(());
        }
        let event = &self.mods.events[(place % MODS) as usize];
        let args = (place, if self.is_deep { self.mods.deepest } else { 0 });
        match (self.link)(place) {
            Link::Plain => event.call(self, args),
            Link::Script => poll_to_end(Script::new().call(event, self, args)),
            Link::Load => {
                let start = format!(
                    "(start $s) (func $s (call $event (i32.const {place}) (i32.const {})))",
                    args.1
                );
                let module = format!("{} {start})", MOD.strip_suffix(')').unwrap());
                self.mods.sandbox.load(module, self).map(drop)
            }
            Link::Panic => panic!("{PLANNED}"),
        }
    }

    /// The error of the innermost call.
    fn root_error(&self) -> Error {
        let mut error = self.call(0).unwrap_err();
        while let Error::Trap { cause: Trap::Host { error: inner, .. }, .. } = error {
            error = *inner.downcast().unwrap();
        }
        error
    }

    #[track_caller]
    fn assert_too_deep(&self) {
        let error = self.root_error();
        assert!(matches!(error, Error::Trap { cause: Trap::TooDeep, .. }), "{error}");
    }
}

/// These guests never wait, so a pending call has only offered to be preempted.
fn poll_to_end<T>(call: impl Future<Output = T>) -> T {
    let mut call = pin!(call);
    loop {
        if let Poll::Ready(output) = call.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
            return output;
        }
    }
}

/// Runs `body` with `BYTES` more of the stack in use.
#[inline(never)]
fn below<const BYTES: usize, T>(body: impl FnOnce() -> T) -> T {
    let padding = [0u8; BYTES];
    black_box(&padding);
    let output = body();
    black_box(&padding);
    output
}

fn on_stack_of(kib: usize, body: impl FnOnce() + Send) {
    /// The system may hand out the larger stack of a thread that has ended.
    fn descend_to(bytes: usize, body: impl FnOnce()) {
        if stacker::remaining_stack().unwrap() > bytes {
            below::<4096, _>(|| descend_to(bytes, body));
        } else {
            body();
        }
    }

    let thread = thread::Builder::new().stack_size(kib << 10);
    in_case(format!("{kib} KiB"), || {
        thread::scope(|scope| {
            thread.spawn_scoped(scope, || descend_to(kib << 10, body)).unwrap().join().unwrap();
        });
    });
}

fn long_chains_trap_and_short_ones_run() {
    Chain::of(MODS, |_| Link::Plain).assert_too_deep();
    Chain::of(MODS, |place| if place == 0 { Link::Script } else { Link::Plain }).assert_too_deep();
    Chain::of(2, |_| Link::Plain).call(0).unwrap();
    Chain { is_deep: false, ..Chain::of(9, |_| Link::Plain) }.call(0).unwrap();
}

#[test]
fn nine_mods_at_their_limits_trap_on_a_thread_of_the_usual_size() {
    LazyLock::force(&COMPILED);
    on_stack_of(2048, || {
        Chain::of(9, |_| Link::Plain).assert_too_deep();
        Chain::of(6, |_| Link::Plain).call(0).unwrap();
    });
    on_stack_of(8192, || Chain::of(9, |_| Link::Plain).call(0).unwrap());
}

#[test]
fn a_chain_traps_whatever_the_size_of_the_threads_stack() {
    LazyLock::force(&COMPILED);
    // The first is smaller than one guest's limit. The last two are main threads' sizes.
    for kib in [128, 512, 1024, 8192] {
        on_stack_of(kib, long_chains_trap_and_short_ones_run);
    }
}

#[test]
fn a_chain_traps_on_each_kind_of_thread_that_an_executor_has() {
    on_each_executor(|exec| {
        let check = long_chains_trap_and_short_ones_run;
        let module = exec.handle().module("mods", || ()).unwrap();
        let tasks = [
            exec.spawn_local(async move { check() }),
            exec.spawn(async move { parallel::for_each(&[(); 2], |_, ()| check()) }),
            exec.spawn(async move { spawn_blocking(check).await.unwrap() }),
            exec.spawn(async move { module.call(move |()| check()).await.unwrap() }),
        ];
        tasks.into_iter().for_each(|task| exec.finish(task).unwrap());
    });
}

#[test]
fn a_cycle_ends_in_an_error_through_each_kind_of_call() {
    watchdog(|| {
        let endless = |link| Chain { is_deep: false, ..Chain::of(u32::MAX, link) };
        assert!(matches!(endless(|_| Link::Plain).root_error(), Error::Reentered { .. }));
        endless(|_| Link::Script).assert_too_deep();
        endless(|place| if place < MODS && place % 2 == 0 { Link::Plain } else { Link::Script })
            .assert_too_deep();
        Chain::of(u32::MAX, |_| Link::Load).assert_too_deep();
        Chain::of(u32::MAX, |place| if place == 0 { Link::Script } else { Link::Load })
            .assert_too_deep();
    });
}

#[test]
fn a_small_thread_can_load_a_program() {
    LazyLock::force(&COMPILED);
    on_stack_of(128, || Chain::of(2, |_| Link::Load).call(0).unwrap());
}

#[test]
fn interpreted_mods_are_held_to_the_stack_too() {
    LazyLock::force(&INTERPRETED);
    let chain =
        |length, link| Chain { mods: &INTERPRETED, is_deep: false, ..Chain::of(length, link) };
    // A guest's frames are on the heap there, so it takes a small thread to run out.
    on_stack_of(600, || chain(MODS, |_| Link::Plain).assert_too_deep());
    chain(u32::MAX, |_| Link::Script).assert_too_deep();
    chain(9, |_| Link::Plain).call(0).unwrap();
}

#[test]
fn a_panic_in_a_chain_leaves_the_thread_as_it_was() {
    watchdog(|| {
        LazyLock::force(&COMPILED);
        on_stack_of(256, || {
            let chain = Chain::of(4, |place| {
                [Link::Plain, Link::Script, Link::Plain, Link::Panic][place as usize]
            });
            assert_eq!(panic_message(|| chain.call(0)), PLANNED);
            long_chains_trap_and_short_ones_run();
        });
    });
}
