//! One instance for each thread.

use std::sync::{Barrier, OnceLock};
use std::thread;

use framebeat::{parallel, spawn};
use framebeat_script::{Api, Callback, Error, Limits, Program, Sandbox, Script, Trap};
use framebeat_tests::{PLANNED, on_each_executor, panic_message, planned_panic, watchdog};

use crate::support::*;

#[test]
fn handles_cross_threads_whatever_the_context_is() {
    fn check<T: Send + Sync>() {}
    type Unshared = std::rc::Rc<()>;
    check::<(Sandbox<Unshared>, Program<Unshared>, Callback<Unshared, i32, bool>, Error)>();
    check::<Script<Unshared>>();
}

#[test]
fn a_callback_works_in_tasks_and_in_parallel_calls() {
    let guest = Guest::new();
    on_each_executor(move |exec| {
        let (double, notes) = (guest.callback::<u32, u32>("double"), guest.notes.clone());
        let mut numbers = Vec::from_iter(0..2000);
        let numbers = exec.block_on(async move {
            let task = spawn(async move {
                parallel::for_each_mut(&mut numbers, |_, n| *n = double.call(&notes, *n).unwrap());
                numbers
            });
            task.await.unwrap()
        });
        assert_eq!(numbers, Vec::from_iter((0..4000).step_by(2)));
    });
}

#[test]
fn threads_share_no_state_and_a_trap_replaces_only_its_own_instance() {
    watchdog(|| {
        let (guest, all_started) = (Guest::new(), Barrier::new(4));
        thread::scope(|scope| {
            for crashes in [false, true, false, true] {
                let (guest, all_started) = (&guest, &all_started);
                scope.spawn(move || {
                    let counts = [(); 2].map(|()| guest.call::<i64>("count", ()).ok());
                    let crashed = crashes && guest.call::<()>("crash", ()).is_err();
                    all_started.wait();
                    assert_eq!((counts, crashed), ([Some(1), Some(2)], crashes));
                    assert_eq!(
                        guest.call::<i64>("count", ()).unwrap(),
                        if crashes { 1 } else { 3 }
                    );
                });
            }
        });
    });
}

#[test]
fn every_kind_of_value_crosses_both_ways() {
    let api = Api::new("host").function(
        "sum",
        ["a", "b", "c", "d", "e", "f", "g", "h"],
        |_: &(), a: i8, b: u16, c: u32, d: i64, e: u64, f: f32, g: f64, h: bool| {
            assert_eq!((a, b, c, d, e, h), (-3, u16::MAX, u32::MAX, i64::MIN, u64::MAX, true));
            f64::from(f) + g
        },
    );
    let module = r#"(module (type $t (func (param i32 i32 i32 i64 i64 f32 f64 i32) (result f64)))
        (import "host" "sum" (func $sum (type $t)))
        (func (export "sum") (type $t) (call $sum (local.get 0) (local.get 1) (local.get 2)
          (local.get 3) (local.get 4) (local.get 5) (local.get 6) (local.get 7))))"#;
    let program = Sandbox::new(&api, Limits::default()).unwrap().load(module, &()).unwrap();
    let args = (-3i8, u16::MAX, u32::MAX, i64::MIN, u64::MAX, 0.5f32, 0.25f64, true);
    assert_eq!(program.callback::<_, f64>("sum").unwrap().call(&(), args).unwrap(), 0.75);
}

#[test]
fn one_export_can_be_looked_up_with_several_types() {
    let guest = Guest::new();
    assert_eq!(guest.call::<i32>("double", -4).unwrap(), -8);
    assert_eq!(guest.call::<u8>("double", (200u32,)).unwrap(), 144);
    assert!(guest.call::<bool>("double", true).unwrap());
}

#[test]
fn a_plain_call_cannot_wait() {
    let guest = Guest::new();
    assert!(matches!(trap(guest.call::<()>("wait", MS)), Trap::CannotWait));
    assert!(matches!(trap(guest.call::<()>("note_frames", 1)), Trap::CannotWait));
}

const CALLS_OUT: &str = r#"(module (import "host" "out" (func $out (param i32)))
    (global $calls (mut i32) (i32.const 0))
    (func (export "in") (param i32) (result i32)
      (global.set $calls (i32.add (global.get $calls) (i32.const 1)))
      (call $out (local.get 0)) (global.get $calls)))"#;

#[test]
fn a_panic_in_a_host_function_reaches_the_caller_and_replaces_the_instance() {
    watchdog(|| {
        let api = Api::new("host").function("out", ["panics"], |_: &(), panics: bool| {
            if panics {
                planned_panic();
            }
        });
        let program = Sandbox::new(&api, Limits::default()).unwrap().load(CALLS_OUT, &()).unwrap();
        let callback = program.callback::<bool, u32>("in").unwrap();
        let mut script = Script::new();
        let mut in_script =
            |panics| framebeat_tests::executor(0).block_on(script.call(&callback, &(), panics));
        for call in [&mut in_script as &mut dyn FnMut(_) -> _, &mut |p| callback.call(&(), p)] {
            assert_eq!([false; 2].map(|panics| call(panics).unwrap()), [1, 2]);
            assert!(panic_message(|| call(true)).contains(PLANNED));
            assert_eq!(call(false).unwrap(), 1);
        }
    });
}

#[test]
fn a_host_function_may_call_another_program_but_not_its_own() {
    #[derive(Default)]
    struct Inner(OnceLock<Callback<Inner, bool, u32>>);

    let api = Api::new("host").function("out", ["nests"], |inner: &Inner, nests: bool| {
        if nests { inner.0.get().unwrap().call(inner, false).map(drop) } else { Ok(()) }
    });
    let (sandbox, inner) = (Sandbox::new(&api, Limits::default()).unwrap(), Inner::default());
    let [own, other] = [(); 2]
        .map(|()| sandbox.load(CALLS_OUT, &inner).unwrap().callback::<bool, u32>("in").unwrap());
    inner.0.set(own.clone()).unwrap();
    assert_eq!(other.call(&inner, true).unwrap(), 1);
    assert_eq!(
        message(own.call(&inner, true)),
        "`in` trapped: `out` failed: `in` was called while this thread was inside the same program"
    );
}

#[test]
fn dropping_the_last_handle_frees_the_instances_of_other_threads() {
    let held = std::sync::Arc::new(());
    let kept = held.clone();
    let api = Api::new("host").function("out", ["x"], move |_: &(), _: bool| drop(kept.clone()));
    let program = Sandbox::new(&api, Limits::default()).unwrap().load(CALLS_OUT, &()).unwrap();
    let callback = program.callback::<bool, u32>("in").unwrap();
    drop((api, program));
    thread::scope(|scope| _ = scope.spawn(|| callback.call(&(), false).unwrap()));
    assert_eq!(std::sync::Arc::strong_count(&held), 2);
    drop(callback);
    assert_eq!(std::sync::Arc::strong_count(&held), 1);
}
