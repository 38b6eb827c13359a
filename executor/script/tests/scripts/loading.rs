//! Bad modules, imports and exports, and the initialised state.

use framebeat_script::{Error, Limits, Sandbox, Script, Trap};
use framebeat_tests::{executor, in_case};

use crate::support::*;

#[test]
fn a_bad_module_is_an_error_that_names_the_cause() {
    let cases: [(&[u8], &str); 18] = [
        (b"", "invalid program"),
        (b"\x7fELF\xff", "invalid program"),
        (b"\0asm\x01\0\0\0\x01\x7f", "unexpected end"),
        (b"(module (func (result i32)))", "type mismatch"),
        (b"(module (memory 1) (memory 1))", "multiple memories"),
        (b"(module (memory i64 1))", "memory64"),
        (b"(module (memory 1 1 shared))", "threads"),
        (b"(module (memory 257))", "the initial memory, in bytes, is 16842752, over the limit"),
        (b"(module (table 60000 funcref) (table 60000 funcref))", "table entries is 120000"),
        (b"(module (memory 1) (data (i32.const -1) \"ab\"))", "outside the memory"),
        (b"(module (table 1 funcref) (func) (elem (i32.const 1) 0))", "invalid program"),
        (b"(module (global (mut funcref) (ref.null func)))", "reference in a mutable global"),
        (
            b"(module (table 1 funcref) (func (table.set (i32.const 0) (ref.null func))))",
            "changes a table",
        ),
        (br#"(module (import "test" "notes" (func)))"#, "imports `test.notes`, which the host"),
        (br#"(module (import "env" "memory" (memory 1)))"#, "imports `env.memory`"),
        (
            br#"(module (import "test" "note" (func (param f32) (result i32))))"#,
            "`test.note` is `(i64) -> ()` to the host, but `(f32) -> (i32)` in the program",
        ),
        (
            br#"(module (import "framebeat" "timer_after" (func (param i64 i32 i64) (result i64))))"#,
            "exports no function `framebeat_timer`",
        ),
        (br#"(module (func (export "_initialize") unreachable))"#, "`_initialize` trapped"),
    ];
    for (module, expected) in cases {
        let message = message(load(module));
        assert!(message.contains(expected), "{message:?} lacks {expected:?}");
    }
}

#[test]
fn a_module_that_would_be_slow_to_instantiate_is_refused() {
    for (part, count, expected) in [
        (r#"(import "test" "note" (func (param i64)))"#, 4097, "imports is 4097"),
        ("(global i32 (i32.const 0))", 1025, "globals is 1025"),
        (&format!("(func) (elem func {})", "0 ".repeat(50_001)), 2, "table entries is 100002"),
    ] {
        assert!(message(load(format!("(module {})", part.repeat(count)))).contains(expected));
    }
}

#[test]
fn a_missing_or_mistyped_export_is_named() {
    let program = Guest::shared().program;
    assert_eq!(
        message(program.callback::<(), ()>("triple")),
        "the program exports no function `triple`"
    );
    assert_eq!(
        message(program.callback::<(u8, f64), u64>("double")),
        "`double` is `(i32, f64) -> (i64)` to the host, but `(i32) -> (i32)` in the program"
    );
    assert!(matches!(program.callback::<(), ()>("global 0"), Err(Error::MissingExport { .. })));
}

#[test]
fn damaged_modules_load_or_fail_but_never_panic() {
    let whole = wat::parse_str(INITIALISED.replace("FILLED", "1")).unwrap();
    let sandbox = Sandbox::new(&api(), Limits::default().start_instructions(100_000)).unwrap();
    let (mut random, notes, mut loaded) = (fastrand::Rng::with_seed(8), Notes::default(), 0);
    for _ in 0..100 {
        let mut module = whole.clone();
        for _ in 0..random.usize(1..3) {
            module[random.usize(..whole.len())] = random.u8(..);
        }
        if let Ok(program) = sandbox.load(&module, &notes) {
            loaded += 1;
            _ = program.callback::<(), ()>("check").map(|check| check.call(&notes, ()));
        }
    }
    assert!((1..100).contains(&loaded), "{loaded} loaded");
}

/// It changes every kind of state while it starts. `check` traps unless it finds all of that, and
/// then spoils it.
const INITIALISED: &str = r#"(module
    (import "test" "note" (func $note (param i64)))
    (memory 1 8)
    (data (i32.const 0) "\01\02") (data $spare "\07") (data (i32.const 1) "\03")
    (global i32 (i32.const 9))
    (global $a (mut i32) (i32.const 0)) (global $b (mut f32) (f32.const 0))
    (global $c (mut f64) (f64.const 0)) (global $d (mut v128) (v128.const i64x2 0 0))
    (table funcref (elem $expect))
    (start $start)
    (func $start (call $note (i64.const 1)) (global.set $a (i32.const -5)))
    (func (export "_initialize")
      (call $note (i64.const 2))
      (drop (memory.grow (i32.const 3)))
      (i32.store8 (i32.const 0) (i32.const 0))
      (memory.fill (i32.const 70000) (i32.const 6) (i32.const FILLED))
      (global.set $b (f32.const 1.5)) (global.set $c (f64.const -2.5))
      (global.set $d (v128.const i64x2 3 4)))
    (func $expect (param i32) (if (i32.eqz (local.get 0)) (then unreachable)))
    (func (export "check")
      (memory.init $spare (i32.const 2) (i32.const 0) (i32.const 1))
      (call_indirect (param i32) (i32.eq (i32.load (i32.const 0)) (i32.const 0x070300)) (i32.const 0))
      (call $expect (i32.eq (memory.size) (i32.const 4)))
      (call $expect (i32.eq (i32.load offset=FILLED (i32.const 69999)) (i32.const 6)))
      (call $expect (i32.eq (global.get $a) (i32.const -5)))
      (call $expect (f32.eq (global.get $b) (f32.const 1.5)))
      (call $expect (f64.eq (global.get $c) (f64.const -2.5)))
      (call $expect (i64x2.all_true (i64x2.eq (global.get $d) (v128.const i64x2 3 4))))
      (i32.store offset=FILLED (i32.const 69999) (i32.const 0))))"#;

#[test]
fn a_program_initialises_once_and_every_instance_starts_from_that() {
    // The first image is copied, and the second mapped.
    for filled in ["1", "150000"] {
        in_case(filled, || {
            let (sandbox, notes) = (Sandbox::new(&api(), Limits::default()), Notes::default());
            let program = sandbox.unwrap().load(INITIALISED.replace("FILLED", filled), &notes);
            let check = program.unwrap().callback::<(), ()>("check").unwrap();
            for _ in 0..2 {
                check.call(&notes, ()).unwrap();
                executor(0).block_on(Script::new().call(&check, &notes, ())).unwrap();
                assert!(matches!(trap(check.call(&notes, ())), Trap::Fault(_)));
            }
            assert_eq!(notes.take(), [1, 2]);
        });
    }
}

#[test]
fn a_dropped_segment_stays_readable_as_it_would_after_a_thaw() {
    let module = r#"(module (memory 1) (data $seven "\07")
        (func (export "copy") (result i32)
          (data.drop $seven)
          (memory.init $seven (i32.const 0) (i32.const 0) (i32.const 1))
          (i32.load8_u (i32.const 0))))"#;
    let copy = load(module).unwrap().callback::<(), i32>("copy").unwrap();
    assert_eq!(copy.call(&Notes::default(), ()).unwrap(), 7);
}
