//! What other systems need: the interpreter, precompiled programs, less address space, equal NaNs.

use std::sync::LazyLock;

use framebeat_script::{Api, Error, Limits, Options, Sandbox, Script, Trap};
use framebeat_tests::{at_each_worker_count, in_case};

use crate::support::*;

fn sandbox(limits: Limits, options: Options) -> Sandbox<Notes> {
    Sandbox::with_options(&api(), limits, options).unwrap()
}

fn interpreter() -> Options {
    Options::default().interpret(true)
}

#[test]
fn the_interpreter_calls_traps_waits_and_preempts_as_compiled_code_does() {
    let limits = Limits::default().instructions(10_000).stack(16 << 10).memory(1 << 17);
    let program = sandbox(limits, interpreter()).load(GUEST, &Notes::default()).unwrap();
    let guest = Guest { program, notes: Notes::default() };
    assert_eq!(guest.call::<i32>("double", 21).unwrap(), 42);
    assert!(matches!(trap(guest.call::<()>("spin", 10_000)), Trap::Instructions));
    assert!(matches!(trap(guest.call::<i32>("grow", 2)), Trap::Memory));
    assert!(message(guest.call::<i32>("peek", 1 << 16)).contains("out of bounds"));
    at_each_worker_count(move |workers| {
        let (mut exec, inner, mut script) = (unhurried(workers), guest.clone(), Script::new());
        let task = exec.spawn(async move {
            inner.run::<()>(&mut script, "spin", 10_000).await?;
            inner.run::<u64>(&mut script, "after", (MS, then::NOTHING, 7i64)).await?;
            inner.run::<()>(&mut script, "note_frames", 1).await?;
            inner.run::<()>(&mut script, "recurse", 100_000).await
        });
        assert!(matches!(trap(finish(&mut exec, task)), Trap::Stack));
        assert_eq!(guest.notes.take(), [7, 10 * MS]);
    });
}

const COUNTER: &str = r#"(module
    (import "test" "note" (func $note (param i64)))
    (memory 1) (data (i32.const 0) "\28")
    (func (export "_initialize") (call $note (i64.const 1)))
    (func (export "count") (result i32)
      (i32.store (i32.const 0) (i32.add (i32.load (i32.const 0)) (i32.const 1)))
      (i32.load (i32.const 0))))"#;

static FILE: LazyLock<Vec<u8>> =
    LazyLock::new(|| sandbox(Limits::default(), Options::default()).precompile(COUNTER).unwrap());

#[test]
fn a_precompiled_program_initialises_and_runs_in_another_sandbox() {
    for options in [Options::default(), interpreter()] {
        in_case(options.clone(), || {
            let file = sandbox(Limits::default(), options.clone()).precompile(COUNTER).unwrap();
            let (other, notes) =
                (sandbox(Limits::default().stack(1 << 16), options), Notes::default());
            let program = load_trusted(&other, &file, &notes).unwrap();
            assert_eq!(notes.take(), [1]);
            assert_eq!(program.callback::<(), i32>("count").unwrap().call(&notes, ()).unwrap(), 41);
        });
    }
}

#[test]
#[cfg(feature = "durable")]
fn a_save_passes_from_compiled_code_to_the_interpreters_precompiled_code() {
    let (mut exec, notes, mut script) = (unhurried::<()>(0), Notes::default(), Script::new());
    let count = load(COUNTER).unwrap().callback::<(), i32>("count").unwrap();
    assert_eq!(exec.block_on(script.call(&count, &notes, ())).unwrap(), 41);
    script = rmp_serde::from_slice(&rmp_serde::to_vec(&script).unwrap()).unwrap();

    let port = sandbox(Limits::default().address_space(16 << 20), interpreter());
    let program = load_trusted(&port, &port.precompile(COUNTER).unwrap(), &notes).unwrap();
    let count = program.callback::<(), i32>("count").unwrap();
    assert_eq!(exec.block_on(script.call(&count, &notes, ())).unwrap(), 42);
}

#[test]
fn a_precompiled_file_of_other_settings_or_another_version_is_refused_by_name() {
    let refusal = |limits, options, file: &[u8]| {
        message(load_trusted(&sandbox(limits, options), file, &Notes::default()))
    };
    let (limits, options) = (Limits::default, Options::default);
    let mut older = FILE.clone();
    let version = older.windows(8).position(|bytes| bytes == b"version ").unwrap() + 8;
    older.insert(version, b'9');
    for (message, expected) in [
        (refusal(limits(), interpreter(), &FILE), "interpret(true)"),
        (refusal(limits(), options().canonical_nans(true), &FILE), "canonical_nans(true)"),
        (refusal(limits().address_space(1 << 24), options(), &FILE), "address_space(16777216)"),
        (refusal(limits(), options(), &older), "it was made with `version 9"),
        (refusal(limits(), options(), COUNTER.as_bytes()), "`precompile` did not make it"),
        (refusal(limits().memory(0), options(), &FILE), "the initial memory"),
        (refusal(limits().program_size(9), options(), &FILE), "the program, in bytes"),
        (message(load(&*FILE)), "only `load_precompiled` takes that"),
    ] {
        assert!(message.contains(expected), "{message:?} lacks {expected:?}");
    }
}

#[test]
fn a_precompiled_file_that_is_damaged_or_cut_short_is_refused() {
    let sandbox = sandbox(Limits::default(), Options::default());
    for at in (0..150).chain((150..FILE.len()).step_by(499)) {
        let mut damaged = FILE.clone();
        damaged[at] ^= 1;
        for file in [&damaged, &FILE[..at]] {
            let result = load_trusted(&sandbox, file, &Notes::default());
            assert!(matches!(result, Err(Error::InvalidPrecompiled { .. })), "at {at}: {result:?}");
        }
    }
}

const GROWER: &str = r#"(module (memory 1)
    (func (export "grow") (param i32) (result i32) (memory.grow (local.get 0)))
    (func (export "peek") (param i32) (result i32) (i32.load (local.get 0))))"#;

#[test]
fn a_small_address_space_holds_the_whole_memory_and_no_more() {
    let limits = Limits::default().memory(1 << 20);
    assert!(
        message(load_with(limits.clone().address_space(1 << 19), GROWER))
            .contains("`address_space`")
    );
    let program = load_with(limits.address_space(1 << 20), GROWER).unwrap();
    let guest = Guest { program, notes: Notes::default() };
    for outside in [(1 << 20) - 3, 1 << 21, u32::MAX] {
        guest.call::<i32>("grow", 15).unwrap();
        guest.call::<i32>("peek", (1 << 20) - 4).unwrap();
        assert!(message(guest.call::<i32>("peek", outside)).contains("out of bounds"));
    }
    assert!(matches!(trap(guest.call::<i32>("grow", 16)), Trap::Memory));
}

#[test]
#[cfg(target_pointer_width = "64")]
fn instances_lie_closer_together_than_4_gib_only_if_they_reserve_less() {
    let module = r#"(module (import "game" "locate" (func $locate (param i64) (result i64)))
        (memory 1) (func (export "ask") (result i64) (call $locate (i64.const 0x1_00000000))))"#;
    let api = Api::new("game")
        .function("locate", ["memory"], |_: &(), memory: &[u8]| memory.as_ptr().addr() as u64);
    let least_distance = |limits| {
        let program = Sandbox::new(&api, limits).unwrap().load(module, &()).unwrap();
        let (ask, mut exec) = (program.callback::<(), u64>("ask").unwrap(), unhurried::<()>(0));
        let mut scripts = [const { Script::new() }; 32];
        let mut addresses =
            scripts.each_mut().map(|script| exec.block_on(script.call(&ask, &(), ())).unwrap());
        addresses.sort();
        addresses.windows(2).map(|pair| pair[1] - pair[0]).min().unwrap()
    };
    assert!(least_distance(Limits::default()) >= 4 << 30);
    let distance = least_distance(Limits::default().address_space(16 << 20));
    assert!((16 << 20..32 << 20).contains(&distance), "{distance}");
}

#[test]
fn canonical_nans_have_the_same_bits_compiled_and_interpreted() {
    let module = r#"(module
        (func (export "single") (param f32 f32) (result f32) (f32.div (local.get 0) (local.get 1)))
        (func (export "double") (param f64) (result f64) (f64.sqrt (local.get 0)))
        (func (export "lanes") (param f32) (result f32)
          (f32x4.extract_lane 2 (f32x4.sqrt (f32x4.splat (local.get 0))))))"#;
    for options in [Options::default(), interpreter()] {
        let sandbox = sandbox(Limits::default(), options.canonical_nans(true));
        let program = sandbox.load(module, &Notes::default()).unwrap();
        let guest = Guest { program, notes: Notes::default() };
        // Left alone, x86 sets the sign of the first, and every processor keeps the second's bits.
        for args in [(0f32, 0f32), (f32::from_bits(0xffc1_2345), 1.0)] {
            assert_eq!(guest.call::<f32>("single", args).unwrap().to_bits(), 0x7fc0_0000);
        }
        assert_eq!(guest.call::<f64>("double", -1f64).unwrap().to_bits(), 0x7ff8 << 48);
        assert_eq!(guest.call::<f32>("lanes", -1f32).unwrap().to_bits(), 0x7fc0_0000);
    }
}
