//! Modules as editors save them, and as other languages' compilers build them.

use std::sync::Mutex;

use framebeat_script::{Api, Error, Limits, Program, Sandbox, Script, Trap};
use framebeat_tests::{Drive, executor};

use crate::support::*;

#[test]
fn text_loads_with_a_byte_order_mark_in_each_encoding() {
    let text = "\u{feff};; café\r\n(module (memory 1) (data (i32.const 0) \"é\")\r\n\
        (func (export \"first\") (result i32) (i32.load (i32.const 0))))\r\n";
    let utf16 = |bytes: fn(u16) -> [u8; 2]| Vec::from_iter(text.encode_utf16().flat_map(bytes));
    for file in [text.into(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)] {
        let first = load(file).unwrap().callback::<(), u32>("first").unwrap();
        assert_eq!(first.call(&Notes::default(), ()).unwrap(), 0xa9c3);
    }
    assert!(message(load(b"(module)\n;; caf\xe9")).contains("line 2 is not UTF-8"));
}

/// Its `_start` adds 1 to what `value` returns, and then does `then`.
fn executable(then: &str) -> String {
    format!(
        r#"(module
             (import "test" "note" (func $note (param i64)))
             (import "framebeat" "wait" (func $wait (param i64)))
             (import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))
             (global $value (mut i32) (i32.const 0))
             (func (export "value") (result i32) (global.get $value))
             (func (export "_start")
               (global.set $value (i32.add (global.get $value) (i32.const 1))) {then}))"#
    )
}

fn guest(module: &str) -> Guest {
    let notes = Notes::default();
    let program = Sandbox::new(&api(), Limits::default()).unwrap().load(module, &notes).unwrap();
    Guest { program, notes }
}

#[test]
fn a_module_that_initialises_in_start_is_initialised_once() {
    for ending in ["", "(call $exit (i32.const 0))"] {
        let guest = guest(&executable(ending));
        assert_eq!(guest.call::<i32>("value", ()).unwrap(), 1);
        let value = executor(0).block_on(guest.run::<i32>(&mut Script::new(), "value", ()));
        assert_eq!(value.unwrap(), 1);
    }
}

#[test]
fn an_executable_that_load_cannot_initialise_is_refused_with_the_fix() {
    let with_destructors = executable("").replace("(global $", "(func $__cxa_atexit) (global $");
    for (module, cause) in [
        (executable("(call $exit (i32.const 2))"), "status 2"),
        (executable("unreachable"), "unreachable"),
        (executable("(call $note (i64.const 1))"), "it calls the host"),
        (executable("(call $wait (i64.const 1))"), "it waits"),
        (with_destructors, "static objects are destroyed"),
    ] {
        let guest = guest(&module);
        let in_script = executor(0).block_on(guest.run::<i32>(&mut Script::new(), "value", ()));
        for message in [message(guest.call::<i32>("value", ())), message(in_script)] {
            assert!(message.contains(cause) && message.contains("as a library"), "{message}");
        }
        assert_eq!(guest.notes.len(), 0);
    }
}

#[test]
fn a_host_that_calls_start_itself_has_it_run_only_then() {
    let note = "(call $note (i64.const 1))";
    for ending in [String::new(), note.into(), format!("{note} (call $wait (i64.const 1))")] {
        let (mut exec, guest) = (executor(0), guest(&executable(&ending)));
        let (own, start) = (guest.clone(), guest.program.callback::<(), ()>("_start").unwrap());
        let task = exec.spawn(async move {
            let mut script = Script::new();
            let before = own.run::<i32>(&mut script, "value", ()).await.unwrap();
            script.call(&start, &own.notes, ()).await.unwrap();
            [before, own.run::<i32>(&mut script, "value", ()).await.unwrap()]
        });
        assert_eq!(exec.finish(task).unwrap(), [0, 1]);
        assert_eq!(guest.notes.len(), usize::from(!ending.is_empty()));
    }
}

#[test]
fn a_library_that_also_has_start_does_not_run_it() {
    let library = executable("").replace("(global $", r#"(func (export "_initialize")) (global $"#);
    assert_eq!(guest(&library).call::<i32>("value", ()).unwrap(), 0);
}

#[test]
fn a_mods_own_initialisation_follows_its_toolchains() {
    let guest = guest(
        r#"(module (import "test" "note" (func $note (param i64)))
             (func (export "framebeat_init") (call $note (i64.const 2)))
             (func (export "_initialize") (call $note (i64.const 1))))"#,
    );
    assert_eq!(guest.notes.take(), [1, 2]);
}

#[test]
fn wasis_random_bytes_are_the_same_in_every_call() {
    let guest = guest(
        r#"(module (import "wasi_snapshot_preview1" "random_get" (func $fill (param i32 i32) (result i32)))
             (memory 1) (export "fill" (func $fill))
             (func (export "peek") (param i32) (result i64) (i64.load (local.get 0))))"#,
    );
    for at in [0, 100] {
        assert_eq!(guest.call::<i32>("fill", (at, 7)).unwrap(), 0);
        let bytes = guest.call::<u64>("peek", at).unwrap().to_le_bytes();
        assert_eq!(bytes, [0x9e, 0x3c, 0xda, 0x78, 0x17, 0xb5, 0x53, 0]);
    }
    assert_eq!(guest.call::<i32>("fill", (65_535, 2)).unwrap(), 21);
    assert!(matches!(trap(guest.call::<i32>("fill", (0, -1))), Trap::HostCalls));
}

type Printed = Mutex<Vec<u8>>;

/// It exports its imports, and has the strings "né" at 4 and "a.ts" at 12.
fn like_assemblyscript(api: Api<Printed>) -> Program<Printed> {
    let module = r#"(module
        (func (export "abort") (import "env" "abort") (param i32 i32 i32 i32))
        (func (export "log") (import "env" "console.log") (param i32))
        (func (export "seed") (import "env" "seed") (result f64))
        (memory 1) (data (i32.const 0) "\04\00\00\00n\00\e9\00\08\00\00\00a\00.\00t\00s\00"))"#;
    let api = api.on_print(|to, bytes| to.lock().unwrap().extend(bytes));
    Sandbox::new(&api, Limits::default()).unwrap().load(module, &Printed::default()).unwrap()
}

#[test]
fn assemblyscripts_imports_are_built_in() {
    let (program, printed) = (like_assemblyscript(Api::new("game")), Printed::default());
    let abort = program.callback::<(u32, u32, u32, u32), ()>("abort").unwrap();
    assert_eq!(
        message(abort.call(&printed, (4, 12, 3, 9))),
        "`abort` trapped: it aborted at a.ts:3:9: né"
    );
    assert!(matches!(trap(abort.call(&printed, (0, 0, 0, 0))), Trap::Fault(_)));
    let log = program.callback::<u32, ()>("log").unwrap();
    log.call(&printed, 4).unwrap();
    assert_eq!(*printed.lock().unwrap(), "né\n".as_bytes());
    for address in [3, 8, 65_537, u32::MAX] {
        assert!(matches!(trap(log.call(&printed, address)), Trap::BadArgument { .. }));
    }
    assert_eq!(program.callback::<(), f64>("seed").unwrap().call(&printed, ()).unwrap(), 1.0);
}

#[test]
fn the_host_can_offer_functions_in_any_module_and_replace_those_built_in() {
    let seed = |_: &Printed| 7.0f64;
    let other_module = Api::new("game").function("seed", [], |_: &Printed| ());
    for api in
        [other_module.function_in("env", "seed", seed), Api::new("env").function("seed", [], seed)]
    {
        let seed = like_assemblyscript(api).callback::<(), f64>("seed").unwrap();
        assert_eq!(seed.call(&Printed::default(), ()).unwrap(), 7.0);
    }
}

#[test]
fn a_traps_message_has_the_guests_backtrace() {
    let guest = guest(
        r#"(module
             (func (@name "_ZN4mine5smelt17h0123456789abcdefE") unreachable)
             (func (call 0))
             (func $update (export "update") (call 1))
             (func $endless (export "endless") (call $endless)))"#,
    );
    let expected = "`update` trapped: wasm trap: wasm `unreachable` instruction executed
    in mine::smelt
    in function 1
    in update";
    assert_eq!(message(guest.call::<()>("update", ())), expected);
    assert_eq!(message(executor(0).block_on(guest.task("update", ()))), expected);
    let Err(Error::Trap { backtrace, .. }) = guest.call::<()>("endless", ()) else { panic!() };
    assert_eq!(backtrace, ["endless"; 32]);
}
