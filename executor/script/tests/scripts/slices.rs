//! Strings and bytes as the arguments of a callback.

use std::sync::{LazyLock, Mutex};

use framebeat_script::{Api, Callback, Limits, Program, Sandbox, Script, Trap};
use framebeat_tests::on_each_executor;

use crate::support::*;

type Heard = Mutex<Vec<Vec<u8>>>;

const ECHO: &str = r#"(module
    (import "game" "hear" (func $hear (param i64)))
    (import "framebeat" "read_argument" (func $read (param i64 i64) (result i32)))
    (import "framebeat" "next_frame" (func $next_frame (result i64)))
    (memory 1)
    (global $last (mut i64) (i64.const 0))
    (export "read" (func $read))
    ;; Hands the host the first `$room` bytes of an argument.
    (func $echo (export "echo") (param $argument i64) (param $room i32)
      (global.set $last (local.get $argument))
      (call $hear (call $view (call $read (local.get $argument) (call $view (local.get $room))))))
    (func $view (param i32) (result i64) (i64.shl (i64.extend_i32_u (local.get 0)) (i64.const 32)))
    (func $both (export "both") (param i64 f32 i64) (result f32)
      (call $echo (local.get 2) (i32.const 100)) (call $echo (local.get 0) (i32.const 100))
      (local.get 1))
    (func (export "later") (param i64) (drop (call $next_frame)) (call $echo (local.get 0) (i32.const 100)))
    (func (export "again") (call $echo (global.get $last) (i32.const 100))))"#;

static PROGRAM: LazyLock<Program<Heard>> = LazyLock::new(|| {
    let api = Api::new("game").function("hear", ["bytes"], |heard: &Heard, bytes: &[u8]| {
        heard.lock().unwrap().push(bytes.to_vec());
    });
    let limits = Limits::default().memory(1 << 16).host_calls(10);
    Sandbox::new(&api, limits).unwrap().load(ECHO, &Heard::default()).unwrap()
});

fn take(heard: &Heard) -> Vec<Vec<u8>> {
    heard.lock().unwrap().split_off(0)
}

#[test]
fn a_stored_callback_takes_borrowed_strings_and_bytes_among_numbers() {
    struct Hooks {
        both: Callback<Heard, (&'static str, f32, &'static [u8]), f32>,
    }
    let (hooks, heard) =
        (Hooks { both: PROGRAM.callback_with_slices("both").unwrap() }, Heard::default());
    for (text, bytes) in [("naïve ⛏", vec![0, 255]), ("", vec![1]), ("a", vec![]), ("", vec![])]
    {
        let text = text.to_owned();
        assert_eq!(hooks.both.call_with_slices(&heard, (&text, 1.5, &bytes)).unwrap(), 1.5);
        assert_eq!(take(&heard), [bytes, text.into_bytes()]);
    }
    assert_eq!(
        message(PROGRAM.callback_with_slices::<&str, ()>("echo")),
        "`echo` is `(i64) -> ()` to the host, but `(i64, i32) -> ()` in the program"
    );
}

#[test]
fn a_script_reads_its_argument_after_a_wait_but_not_after_the_call() {
    on_each_executor(|exec| {
        let task = exec.spawn(async {
            let (heard, mut script, text) = (Heard::default(), Script::new(), "hello".to_owned());
            let later = PROGRAM.callback_with_slices::<&str, ()>("later").unwrap();
            script.call_with_slices(&later, &heard, &text).await.unwrap();
            assert_eq!(take(&heard), [b"hello"]);
            script.call(&PROGRAM.callback::<(), ()>("again").unwrap(), &heard, ()).await
        });
        assert!(matches!(trap(finish(exec, task)), Trap::BadArgument { .. }));
    });
}

#[test]
fn a_guest_reads_only_its_arguments_and_only_into_its_memory() {
    let heard = Heard::default();
    let echo = PROGRAM.callback_with_slices::<(&str, u32), ()>("echo").unwrap();
    echo.call_with_slices(&heard, ("hello", 2)).unwrap();
    assert_eq!(take(&heard), [b"he"]);
    let again = PROGRAM.callback::<(), ()>("again").unwrap();
    assert!(message(again.call(&heard, ())).contains("not an argument of this call"));
    assert!(message(echo.call_with_slices(&heard, ("a", 65_537))).contains("outside its memory"));
    let read = PROGRAM.callback::<(u64, u64), u32>("read").unwrap();
    assert!(matches!(trap(read.call(&heard, (u64::MAX, 1 << 32))), Trap::BadArgument { .. }));
}

#[test]
fn arguments_are_held_to_the_limits_of_memory_and_host_calls() {
    let (heard, bytes) = (Heard::default(), vec![7; 65_537]);
    let echo = PROGRAM.callback_with_slices::<(&[u8], u32), ()>("echo").unwrap();
    echo.call_with_slices(&heard, (&bytes[1..], 1)).unwrap();
    assert_eq!(
        message(echo.call_with_slices(&heard, (&bytes, 1))),
        "the size of the arguments, in bytes, is 65537, over the limit of 65536"
    );
    let read = PROGRAM.callback_with_slices::<(&[u8], u64), u32>("read").unwrap();
    let read = |count: u64| read.call_with_slices(&heard, (&bytes[1..], count << 32));
    assert_eq!(read(10_239).unwrap(), 10_239);
    assert!(matches!(trap(read(10_240)), Trap::HostCalls));
}
