//! Each limit holds at its bound, and the sandbox is closed.

use std::sync::Mutex;
use std::time::Duration;

use framebeat_script::{Api, Limits, Sandbox, Script, Trap};
use framebeat_tests::{executor, watchdog};

use crate::support::*;

#[test]
fn a_limit_outside_its_range_is_named() {
    let limits = Limits::default;
    for (limits, name) in [
        (limits().memory(usize::MAX), "`memory`"),
        (limits().stack(0), "`stack`"),
        (limits().stack(usize::MAX), "`stack`"),
        (limits().instructions(0), "`instructions`"),
        (limits().start_instructions(0), "`start_instructions`"),
        (limits().min_period(Duration::ZERO), "`min_period`"),
    ] {
        assert!(message(Sandbox::new(&api(), limits)).contains(name), "{name}");
    }
    let widest = limits().instructions(u64::MAX).host_calls(u64::MAX).min_period(Duration::MAX);
    Guest::with(widest.memory(1 << 30)).call::<()>("chatter", 3).unwrap();
}

#[test]
fn a_file_past_the_limit_is_refused_unread() {
    let limits = Limits::default().program_size(8);
    load_with(limits.clone(), "(module)").unwrap();
    assert_eq!(
        message(load_with(limits, [0xff; 9])),
        "the program, in bytes, is 9, over the limit of 8"
    );
}

#[test]
fn each_plain_call_gets_its_own_instructions_and_traps_past_them() {
    watchdog(|| {
        let guest = Guest::with(Limits::default().instructions(10_000));
        (0..5).for_each(|_| guest.call("spin", 1000).unwrap());
        assert!(matches!(trap(guest.call::<()>("spin", 10_000)), Trap::Instructions));
        assert_eq!(
            message(guest.call::<()>("endless", ())),
            "`endless` trapped: it ran past its limit of instructions"
        );
        guest.call::<()>("spin", 1000).unwrap();
    });
}

#[test]
fn bulk_instructions_count_by_their_bytes() {
    let module = r#"(module (memory 32)
        (func (export "fill") (param i32) (memory.fill (i32.const 0) (i32.const 1) (local.get 0))))"#;
    let fill = load(module).unwrap().callback::<u32, ()>("fill").unwrap();
    fill.call(&Notes::default(), 900_000).unwrap();
    assert!(matches!(trap(fill.call(&Notes::default(), 1_100_000)), Trap::Instructions));
}

#[test]
fn an_endless_initialisation_fails_the_load() {
    watchdog(|| {
        let limits = Limits::default().start_instructions(1000);
        let result = load_with(limits, "(module (start 0) (func (loop (br 0))))");
        assert!(matches!(trap(result), Trap::Instructions));
    });
}

#[test]
fn host_calls_are_counted_in_plain_calls_only() {
    let guest = Guest::with(Limits::default().host_calls(10));
    (0..2).for_each(|_| guest.call("chatter", 10).unwrap());
    assert!(matches!(trap(guest.call::<()>("chatter", 11)), Trap::HostCalls));
    executor(0).block_on(guest.task("chatter", 100)).unwrap();
    assert_eq!(guest.notes.len(), 130);
}

#[test]
fn memory_and_stack_are_limited_in_both_kinds_of_call() {
    watchdog(|| {
        let guest = Guest::with(Limits::default().memory(3 << 16).stack(16 << 10));
        let mut script = Script::new();
        for is_plain in [true, false] {
            let mut call = |name, arg: i32| match (is_plain, name) {
                (true, "recurse") => guest.call::<()>(name, arg),
                (true, _) => guest.call::<i32>(name, arg).map(drop),
                (_, "recurse") => executor(0).block_on(guest.run(&mut script, name, arg)),
                _ => executor(0).block_on(guest.run::<i32>(&mut script, name, arg)).map(drop),
            };
            call("grow", 2).unwrap();
            call("peek", (3 << 16) - 4).unwrap();
            assert!(matches!(trap(call("grow", 1)), Trap::Memory));
            assert!(message(call("peek", 1 << 16)).contains("out of bounds"));
            call("recurse", 20).unwrap();
            assert!(matches!(trap(call("recurse", 2000)), Trap::Stack));
        }
        Guest::new().call::<()>("recurse", 2000).unwrap();
    });
}

#[test]
fn wasi_offers_printing_and_nothing_else() {
    let module = r#"(module
        (import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
        (import "wasi_snapshot_preview1" "clock_time_get" (func $clock (param i32 i64 i32) (result i32)))
        (import "wasi_snapshot_preview1" "path_open"
          (func $open (param i32 i32 i32 i32 i32 i64 i64 i32 i32) (result i32)))
        (import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))
        (export "write" (func $write)) (export "clock" (func $clock)) (export "exit" (func $exit))
        (memory 1)
        (data (i32.const 0) "\20\00\00\00\02\00\00\00" "\22\00\00\00\ff\ff\ff\ff")
        (data (i32.const 32) "hi"))"#;
    type Printed = Mutex<Vec<u8>>;
    let api = Api::new("host").on_print(|to: &Printed, bytes| to.lock().unwrap().extend(bytes));
    let printed = Printed::default();
    let program = Sandbox::new(&api, Limits::default()).unwrap().load(module, &printed).unwrap();
    let write = program.callback::<(i32, i32, i32, i32), i32>("write").unwrap();
    let write = |args| (write.call(&printed, args).unwrap(), printed.lock().unwrap().split_off(0));

    assert_eq!(write((1, 0, 1, 64)), (0, b"hi".to_vec()));
    assert_eq!(write((2, 0, -1, 64)).1.len(), 4096);
    assert_eq!(write((3, 0, 1, 64)), (8, vec![]));
    assert_eq!(write((1, -4, 1, 64)), (21, vec![]));
    let clock = program.callback::<(i32, i64, i32), i32>("clock").unwrap();
    assert_eq!(clock.call(&printed, (0, 0, 64)).unwrap(), 76);
    let exit = program.callback::<i32, ()>("exit").unwrap();
    assert!(matches!(trap(exit.call(&printed, 3)), Trap::Exit(3)));
}

#[test]
fn what_is_printed_counts_by_its_bytes() {
    let module = r#"(module
        (import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
        (memory 1)
        (func (export "print") (param i32) (result i32)
          (i32.store (i32.const 4) (local.get 0))
          (call $write (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 8))))"#;
    let program = load_with(Limits::default().host_calls(3), module).unwrap();
    let print = program.callback::<u32, i32>("print").unwrap();
    assert_eq!(print.call(&Notes::default(), 3071).unwrap(), 0);
    assert!(matches!(trap(print.call(&Notes::default(), 3072)), Trap::HostCalls));
}

#[test]
fn the_code_after_the_calls_of_a_deep_recursion_counts_too() {
    let work = "(global.set 0 (i32.add (global.get 0) (i32.const 1)))".repeat(200);
    let module = format!(
        r#"(module (global (mut i32) (i32.const 0))
             (func $down (export "down") (param i32)
               (if (local.get 0) (then (call $down (i32.sub (local.get 0) (i32.const 1)))))
               {work}))"#
    );
    let program = load_with(Limits::default().instructions(100_000), module).unwrap();
    let down = program.callback::<i32, ()>("down").unwrap();
    down.call(&Notes::default(), 100).unwrap();
    assert!(matches!(trap(down.call(&Notes::default(), 200)), Trap::Instructions));
}
