//! Strings, slices and errors in host calls, and the rules for names.

use std::ops::Range;

use framebeat_script::{Api, Error, Limits, Program, Sandbox, Trap};
use framebeat_tests::{panic_message, watchdog};

use crate::support::*;

const MEMORY: u64 = 1 << 16;

fn program(limits: Limits) -> Program {
    let api = Api::new("host")
        .function("chars", ["text"], |_: &(), text: &str| text.chars().count() as u32)
        .function("gap", ["a", "b"], |_: &(), a: &[u8], b: &[u8]| {
            (b.as_ptr().addr() - a.as_ptr().addr()) as u32
        })
        .function("copy", ["from", "to"], |_: &(), from: &[u16], to: &mut [u16]| {
            to.iter_mut().zip(from).map(|(to, from)| *to = *from).count() as u32
        })
        .function("parse", ["text"], |_: &(), text: &str| text.parse::<u32>());
    let module = r#"(module
        (import "host" "chars" (func $chars (param i64) (result i32)))
        (import "host" "gap" (func $gap (param i64 i64) (result i32)))
        (import "host" "copy" (func $copy (param i64 i64) (result i32)))
        (import "host" "parse" (func $parse (param i64) (result i32)))
        (memory 1) (data (i32.const 0) "42n\c3\a9\ff")
        (func (export "chars") (param i64) (result i32) (call $chars (local.get 0)))
        (func (export "parse") (param i64) (result i32) (call $parse (local.get 0)))
        (func (export "gap") (param i64 i64) (result i32) (call $gap (local.get 0) (local.get 1)))
        (func (export "copy") (param i64 i64) (result i32) (call $copy (local.get 0) (local.get 1))))"#;
    Sandbox::new(&api, limits).unwrap().load(module, &()).unwrap()
}

fn call(program: &Program, name: &str, args: impl framebeat_script::Args) -> Result<u32, Error> {
    program.callback(name).unwrap().call(&(), args)
}

fn view(address: u64, count: u64) -> u64 {
    count << 32 | address
}

#[test]
fn views_point_into_the_guests_memory() {
    let program = program(Limits::default());
    assert_eq!(call(&program, "chars", view(0, 5)).unwrap(), 4);
    assert_eq!(call(&program, "gap", (view(3, 50), view(40, 9))).unwrap(), 37);
    assert_eq!(call(&program, "copy", (view(0, 1), view(100, 1))).unwrap(), 1);
    assert_eq!(call(&program, "parse", view(100, 2)).unwrap(), 42);
}

#[test]
fn a_bad_string_traps_with_the_function_and_the_problem() {
    let program = program(Limits::default());
    let problem = |packed| message(call(&program, "chars", packed));
    assert_eq!(
        problem(view(0, 6)),
        "`chars` trapped: it passed `chars` a string that is not UTF-8"
    );
    assert_eq!(call(&program, "chars", view(MEMORY - 1, 1)).unwrap(), 1);
    for packed in [view(MEMORY - 1, 2), view(MEMORY, 1), u64::MAX] {
        assert!(problem(packed).ends_with("outside its memory"), "{packed:x}");
    }
}

#[test]
fn two_slices_are_accepted_exactly_when_they_are_sound() {
    let program = program(Limits::default());
    let copy = program.callback::<(u64, u64), u32>("copy").unwrap();
    let addresses = [0, 1, 2, 4, MEMORY - 4, MEMORY - 2, MEMORY, u32::MAX.into()];
    let slices = addresses.iter().flat_map(|&at| [0, 1, 2, u32::MAX.into()].map(|n| (at, n)));
    let is_valid = |bytes: &Range<u64>| {
        bytes.is_empty() || (bytes.start.is_multiple_of(2) && bytes.end <= MEMORY)
    };
    for from in slices.clone() {
        for to in slices.clone() {
            let [a, b] = [from, to].map(|(at, count)| at..at + 2 * count);
            let overlap = a.start.max(b.start) < a.end.min(b.end);
            match copy.call(&(), (view(from.0, from.1), view(to.0, to.1))) {
                Ok(count) => {
                    assert!(is_valid(&a) && is_valid(&b) && !overlap, "{a:?} {b:?}");
                    assert_eq!(u64::from(count), from.1.min(to.1));
                }
                error => {
                    assert!(!is_valid(&a) || !is_valid(&b) || overlap, "{a:?} {b:?}");
                    assert!(matches!(trap(error), Trap::BadArgument { .. }));
                }
            }
        }
    }
}

#[test]
fn long_views_count_as_more_host_calls() {
    let program = program(Limits::default().host_calls(3));
    assert_eq!(call(&program, "chars", view(8, 3071)).unwrap(), 3071);
    assert!(matches!(trap(call(&program, "chars", view(8, 3072))), Trap::HostCalls));
}

#[test]
fn a_host_functions_error_comes_back_whole() {
    let result = call(&program(Limits::default()), "parse", view(0, 3));
    let Trap::Host { function, error, .. } = trap(result) else { panic!("another trap") };
    assert_eq!(function, "parse");
    assert!(error.is::<std::num::ParseIntError>());
}

#[test]
fn a_name_that_would_break_the_bindings_is_refused() {
    watchdog(|| {
        let define =
            |name, params| Api::new("game").function(name, params, |_: &(), _: u8, _: u8| ());
        for name in ["", "1st", "a-b", "a\"); evil(\"", "é", "_hidden"] {
            assert!(panic_message(|| define(name, ["a", "b"])).contains("not an identifier"));
            assert!(panic_message(|| define("f", [name, "b"])).contains("not an identifier"));
            assert!(panic_message(|| Api::<()>::new(name)).contains("not an identifier"));
        }
        assert!(panic_message(|| Api::<()>::new("framebeat")).contains("reserved"));
        assert!(panic_message(|| define("f", ["a", "a"])).contains("two parameters named `a`"));
        let twice = || define("f", ["a", "b"]).function("f", [], |_: &()| ());
        assert!(panic_message(twice).contains("`f` is defined twice"));
    });
}
