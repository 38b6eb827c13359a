//! Calls into a sandbox, and what its programs weigh.
//!
//! `script/call` adds two numbers in a guest, on a worker, with the lookup of that thread's instance
//! and a limit on instructions. `script/two-threads` is the time of such calls in a parallel loop on
//! two threads, as a share of that on one; the closure shows what the machine allows.
//! `script/memory` loads a thousand programs and calls each on two threads.

use std::hint::black_box;
use std::sync::mpsc::channel;
use std::time::Instant;

use framebeat::parallel;
use framebeat_script::{Api, Callback, Limits, Program, Sandbox, Script};

use crate::harness::{Rival, Row, Target};
use crate::runtimes::{Framebeat, Runtime};

const CALLS: usize = 3_000_000;
const HOST_CALLS_PER_CALL: u32 = 1000;
const PROGRAMS: usize = 1000;

pub fn rows() -> Vec<Row> {
    let call = Row::new("script/call")
        .metric("ns/call", [Target::Beats(Rival::Peer("libriscv"), 1.0)])
        .subject(Framebeat::NAME, |length| on_worker(length, sandboxed_add))
        .peer("closure", |length| on_worker(length, native_add));
    #[cfg(feature = "libriscv")]
    let call = call.peer("libriscv", |length| on_worker(length, riscv::add));
    let two_threads = Row::new("script/two-threads")
        .metric("× one thread", [Target::AtMost(0.555)])
        .subject(Framebeat::NAME, |length| scaling(length, sandboxed_add()))
        .peer("closure", |length| scaling(length * 10, native_add()));
    let others = Row::new("script/other-calls")
        .metric("ns/host call", [])
        .metric("ns/preemptible call", [])
        .metric("ns/preemptible host call", [])
        .subject(Framebeat::NAME, other_calls);
    let weigh = |name: &str, data_bytes| {
        (Row::new(name).slow())
            .metric("KiB/program", [])
            .metric("KiB/instance", [])
            .metric("µs/load", [])
            .metric("µs/instance", [])
            .subject(Framebeat::NAME, move |_| memory(data_bytes))
    };
    let (small, large) =
        (weigh("script/memory/4k", 4 << 10), weigh("script/memory/256k", 256 << 10));
    vec![call, two_threads, others, small, large]
}

fn sandbox() -> Sandbox {
    let api = Api::new("host").function("next", ["number"], |_: &(), number: u32| number + 1);
    Sandbox::new(&api, Limits::default()).expect("the limits are valid")
}

/// Its initialisation fills so many bytes of memory.
fn load(sandbox: &Sandbox, data_bytes: usize) -> Program {
    let module = format!(
        r#"(module (import "host" "next" (func $next (param i32) (result i32))) (memory 8)
        (func (export "_initialize") (memory.fill (i32.const 0) (i32.const 1) (i32.const {data_bytes})))
        (func (export "add") (param i32 i32) (result i32) (i32.add (local.get 0) (local.get 1)))
        (func (export "touch") (result i32) (i32.store (i32.const 4) (i32.const 0)) (i32.load8_u (i32.const 0)))
        (func (export "count_to") (param i32) (result i32) (local i32)
          (loop (br_if 0 (i32.lt_u (local.tee 1 (call $next (local.get 1))) (local.get 0))))
          (local.get 1)))"#
    );
    sandbox.load(module, &()).expect("the module is valid")
}

fn add_callback() -> Callback<(), (u32, u32), u32> {
    load(&sandbox(), 0).callback("add").expect("it is exported")
}

fn sandboxed_add() -> impl Fn(u32, u32) -> u32 + Sync {
    let add = add_callback();
    move |a, b| add.call(&(), (a, b)).expect("it does not trap")
}

fn native_add() -> impl Fn(u32, u32) -> u32 + Sync {
    black_box::<Box<dyn Fn(u32, u32) -> u32 + Sync>>(Box::new(|a, b| a + b))
}

fn count(calls: usize, mut add: impl FnMut(u32, u32) -> u32) {
    assert_eq!((0..calls).fold(0, |sum, _| add(sum, 1)) as usize, calls);
}

fn nanos_each(times: usize, work: impl FnOnce()) -> f64 {
    let start = Instant::now();
    work();
    start.elapsed().as_secs_f64() * 1e9 / times as f64
}

fn on_worker<F: FnMut(u32, u32) -> u32 + 'static>(length: usize, new_add: fn() -> F) -> [f64; 1] {
    let (sender, figure) = channel();
    Framebeat::executor(1).spawn(async move {
        let mut add = new_add();
        count(CALLS / 10, &mut add);
        sender.send(nanos_each(CALLS * length, || count(CALLS * length, add)))
    });
    [figure.recv().expect("the task completes")]
}

fn scaling(length: usize, add: impl Fn(u32, u32) -> u32 + Sync) -> [f64; 1] {
    const JOBS: usize = 1000;
    let round = || parallel::for_each(&[(); JOBS], |_, ()| count(CALLS * length / JOBS, &add));
    let mut executors = [0, 1].map(Framebeat::executor);
    // The machine's speed drifts, so the two take turns, and each keeps its best round.
    let mut best = [f64::INFINITY; 2];
    for _ in 0..4 {
        for (executor, best) in executors.iter_mut().zip(&mut best) {
            *best = best.min(executor.block_on(async { nanos_each(1, round) }));
        }
    }
    [best[1] / best[0]]
}

fn other_calls(length: usize) -> [f64; 3] {
    let (add, calls) = (add_callback(), CALLS * length / 3);
    let count_to = load(&sandbox(), 0).callback::<u32, u32>("count_to").expect("it is exported");
    let host = nanos_each(calls, || {
        for _ in 0..calls / HOST_CALLS_PER_CALL as usize {
            assert_eq!(count_to.call(&(), HOST_CALLS_PER_CALL).ok(), Some(HOST_CALLS_PER_CALL));
        }
    });
    let preemptible = nanos_each(calls, || {
        Framebeat::run(async move {
            let mut script = Script::new();
            for n in 0..calls as u32 {
                assert_eq!(script.call(&add, &(), (n, 1)).await.ok(), Some(n + 1));
            }
        });
    });
    let preemptible_host = nanos_each(calls, || {
        let counting = async move { Script::new().call(&count_to, &(), calls as u32).await };
        assert_eq!(Framebeat::run(counting).ok(), Some(calls as u32));
    });
    [host, preemptible, preemptible_host]
}

/// Counts resident pages. A mapped image is held by the kernel until it is read, and is not in them.
fn memory(data_bytes: usize) -> [f64; 4] {
    let resident = || memory_stats::memory_stats().expect("the OS reports memory").physical_mem;
    let (sandbox, mut callbacks) = (sandbox(), Vec::new());
    load(&sandbox, data_bytes);
    let empty = resident();
    let load_nanos = nanos_each(PROGRAMS, || {
        let touch = |_| load(&sandbox, data_bytes).callback::<(), u32>("touch");
        callbacks = (0..PROGRAMS).map(touch).collect::<Result<_, _>>().expect("it is exported");
    });
    let loaded = resident();
    let call_all =
        || callbacks.iter().for_each(|touch| assert_eq!(touch.call(&(), ()).ok(), Some(1)));
    let instance_nanos = nanos_each(PROGRAMS, call_all);
    std::thread::scope(|scope| _ = scope.spawn(call_all));
    let kib = |bytes: usize, count: usize| bytes as f64 / 1024.0 / count as f64;
    let (program, instance) =
        (kib(loaded - empty, PROGRAMS), kib(resident() - loaded, 2 * PROGRAMS));
    [program, instance, load_nanos / 1000.0, instance_nanos / 1000.0]
}

#[cfg(feature = "libriscv")]
mod riscv {
    use libriscv::{Machine, SyscallRegistry};

    const BASE: u64 = 0x1_0000;
    const HEADERS: u64 = 64 + 56;
    /// `addw a0, a0, a1` and `ret`.
    const CODE: [u32; 2] = [0x00b5_053b, 0x0000_8067];
    const A0: usize = 10;

    /// An ELF header, one executable segment and the code, so that no RISC-V compiler is needed.
    fn executable() -> Vec<u8> {
        let (entry, size) = (BASE + HEADERS, size_of_val(&CODE) as u64);
        let mut file = b"\x7fELF\x02\x01\x01\0\0\0\0\0\0\0\0\0".to_vec();
        // Each field is a value and its width in bytes.
        let header = [(2, 2), (243, 2), (1, 4), (entry, 8), (64, 8), (HEADERS + size, 8), (0, 4)];
        let table_sizes = [64, 56, 1, 64, 1, 0].map(|value| (value, 2));
        let segment =
            [(1, 4), (5, 4), (HEADERS, 8), (entry, 8), (entry, 8), (size, 8), (size, 8), (4, 8)];
        for (value, width) in header.into_iter().chain(table_sizes).chain(segment) {
            file.extend(&u64::to_le_bytes(value)[..width]);
        }
        file.extend(CODE.into_iter().flat_map(u32::to_le_bytes));
        // libriscv insists on a table of sections. The null one will do, if it does not end the file.
        file.extend([0; 128]);
        file
    }

    pub fn add() -> impl FnMut(u32, u32) -> u32 {
        let machine = Machine::with_defaults(executable(), &SyscallRegistry::empty());
        let mut machine = machine.expect("the executable is valid");
        move |a, b| {
            let mut call = || {
                machine.setup_vmcall(BASE + HEADERS)?;
                let mut registers = machine.registers()?;
                registers.set_x(A0, a.into())?;
                registers.set_x(A0 + 1, b.into())?;
                machine.run(1_000_000)
            };
            call().expect("it does not trap");
            machine.return_value() as u32
        }
    }
}
