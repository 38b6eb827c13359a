//! Guests that real compilers build against the generated bindings. They need those compilers, so
//! they run only with `--include-ignored`. CI lacks the compilers of those whose names begin with
//! `optional`.

use std::path::Path;
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::{env, fs};

use framebeat_script::{Api, Limits, Program, Sandbox, Script, Trap};
use framebeat_tests::Drive;

use crate::support::*;

const SCRATCH: &str = env!("CARGO_TARGET_TMPDIR");
const GUESTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/guests");

type Said = Mutex<Vec<String>>;

fn api() -> Api<Said> {
    Api::new("game")
        .function("say", ["text"], |said: &Said, text: &str| said.lock().unwrap().push(text.into()))
        .function(
            "scale",
            ["from", "by", "to"],
            |_: &Said, from: &[f32], by: i8, to: &mut [f64]| {
                to.iter_mut()
                    .zip(from)
                    .map(|(to, from)| *to = f64::from(from * f32::from(by)))
                    .count() as u16
            },
        )
        // Keywords of one language or the other, and a parameter with its function's name.
        .function("delete", ["type", "new", "delete"], |_: &Said, a: u64, b: bool, c: u8| {
            a == u64::MAX && b && c == 200
        })
        .function("move", [], |_: &Said| ())
        .on_print(|said, bytes| said.lock().unwrap().push(String::from_utf8_lossy(bytes).into()))
}

fn build(mut compiler: Command, source: &Path, output: &Path) -> Vec<u8> {
    compiler.arg(source).arg("-o").arg(output);
    let status = compiler.status().unwrap_or_else(|error| panic!("{compiler:?}: {error}"));
    assert!(status.success(), "{compiler:?}: {status}");
    fs::read(output).unwrap()
}

fn build_in_place(compiler: Command, source: &str) -> Vec<u8> {
    let output = Path::new(SCRATCH).join(source).with_added_extension("wasm");
    build(compiler, &Path::new(GUESTS).join(source), &output)
}

#[test]
#[ignore = "needs clang++-19 with wasi-libc and libc++ for wasm32"]
fn a_cpp_guest_with_the_standard_library() {
    fs::write(Path::new(SCRATCH).join("game.hpp"), api().cpp_header()).unwrap();
    let mut clang = Command::new("clang++-19");
    clang.args(["--target=wasm32-wasi", "-std=c++20", "-O2", "-fno-exceptions", "-s"]);
    clang.args(["-mexec-model=reactor", "-Wall", "-Wextra", "-Werror", "-I", SCRATCH]);
    let (program, said) = (exercise(build_in_place(clang, "guest.cpp")), Said::default());
    assert!(!program.callback::<(), bool>("can_open_a_file").unwrap().call(&said, ()).unwrap());
    program.callback::<i32, ()>("print").unwrap().call(&said, 7).unwrap();
    assert_eq!(said.lock().unwrap().concat(), "printed 7\n");
}

#[test]
#[ignore = "needs the target wasm32-unknown-unknown, for rustc or for the compiler in GUEST_RUSTC"]
fn a_rust_guest_with_the_standard_library() {
    exercise(build_rust("guest.rs", "wasm32-unknown-unknown"));
}

#[test]
#[ignore = "needs the target wasm32-wasip1, for rustc or for the compiler in GUEST_RUSTC"]
fn optional_a_rust_guest_for_wasi_prints_hashes_and_reports_its_panics() {
    let (program, said) = (exercise(build_rust("guest.rs", "wasm32-wasip1")), Said::default());
    let print = program.callback::<i32, ()>("print").unwrap();
    print.call(&said, 7).unwrap();
    assert_eq!(said.lock().unwrap().split_off(0).concat(), "printed 7\n");
    assert!(message(print.call(&said, 8)).contains("\n    in print"));
    assert!(said.lock().unwrap().concat().contains("no such word"));
}

#[test]
#[ignore = "needs the target wasm32-wasip1, for rustc or for the compiler in GUEST_RUSTC"]
fn optional_the_rust_guest_of_the_book() {
    let (wasm, said) = (build_rust("chat.rs", "wasm32-wasip1"), Said::default());
    let program = Sandbox::new(&api(), Limits::default()).unwrap().load(wasm, &said).unwrap();
    let allow_chat = program.callback_with_slices::<(u32, &str), bool>("allow_chat").unwrap();
    let allows = |line| allow_chat.call_with_slices(&said, (7, line)).unwrap();
    assert_eq!(["hello", "/kick"].map(allows), [true, false]);
    assert_eq!(said.lock().unwrap().concat(), "the mod has loaded\nplayer 7 tried a command");
}

#[test]
#[ignore = "needs asc, from the npm package assemblyscript"]
fn optional_an_assemblyscript_guest_with_the_default_settings() {
    let (wasm, said) = (build_in_place(Command::new("asc"), "guest.ts"), Said::default());
    let program = Sandbox::new(&api(), Limits::default()).unwrap().load(wasm, &said).unwrap();
    check_greeting(&program);
    let hardness = program.callback::<u32, i32>("hardness").unwrap();
    assert_eq!(hardness.call(&said, 1).unwrap(), 9);
    assert!(message(hardness.call(&said, 2)).contains("Key does not exist"));
    let roll = program.callback::<(), f64>("roll").unwrap().call(&said, ()).unwrap();
    assert!((0.0..1.0).contains(&roll));
    assert_eq!(*said.lock().unwrap(), ["rolling\n"]);
}

/// A guest finds its bindings beside it, so it is built in a folder of its own.
fn build_rust(source: &str, target: &str) -> Vec<u8> {
    let folder = Path::new(SCRATCH).join(format!("{source}-{target}"));
    fs::create_dir_all(&folder).unwrap();
    fs::write(folder.join("game.rs"), api().rust_module()).unwrap();
    fs::copy(Path::new(GUESTS).join(source), folder.join(source)).unwrap();
    let mut rustc = Command::new(env::var_os("GUEST_RUSTC").unwrap_or("rustc".into()));
    rustc.args(["--target", target, "--edition=2024", "--crate-type=cdylib"]);
    rustc.args(["-Copt-level=s", "-Clto", "-Cstrip=debuginfo", "-Dwarnings"]);
    build(rustc, &folder.join(source), &folder.join("guest.wasm"))
}

fn check_greeting(program: &Program<Said>) {
    let greet = program.callback_with_slices::<&str, ()>("greet").unwrap();
    // The long name has characters that straddle the pieces in which a guest may read it.
    for name in [String::new(), "Zoë".to_owned(), "⛏".repeat(300)] {
        let said = Said::default();
        greet.call_with_slices(&said, &name).unwrap();
        assert_eq!(*said.lock().unwrap(), [format!("hello, {name}")]);
    }
}

/// The guests in C++ and Rust do the same things.
fn exercise(wasm: Vec<u8>) -> Program<Said> {
    let (sandbox, said) =
        (Sandbox::new(&api(), Limits::default()).unwrap(), Arc::<Said>::default());
    let take = || said.lock().unwrap().split_off(0);
    let program = sandbox.load(&wasm, &said).unwrap();
    assert_eq!(take(), ["3 ores"]);

    let hardness = program.callback::<u32, i32>("hardness").unwrap();
    assert_eq!([0, 1, 2].map(|ore| hardness.call(&said, ore).unwrap()), [3, 9, 5]);
    assert!(matches!(trap(hardness.call(&said, 3)), Trap::Fault(_)));
    assert_eq!(program.callback::<(), f64>("views").unwrap().call(&said, ()).unwrap(), -12.0);
    check_greeting(&program);
    let sum = program.callback_with_slices::<&[u8], u32>("sum").unwrap();
    assert_eq!(sum.call_with_slices(&said, &[1, 2, 255]).unwrap(), 258);
    let hoard = program.callback::<(), ()>("hoard").unwrap();
    assert!(matches!(trap(hoard.call(&said, ())), Trap::Memory));
    take();

    // The fuse is lit in one thread's instance, and goes off in another's.
    let mut exec = unhurried(0);
    let light = program.callback::<(i32, f64), ()>("light_fuse").unwrap();
    std::thread::scope(|scope| _ = scope.spawn(|| light.call(&said, (-4, 2.5)).unwrap()));
    let (runner, context) = (program.clone(), said.clone());
    exec.spawn(async move { runner.run_timers(&context, |error| panic!("{error}")).await });
    exec.steps(2);
    assert_eq!(take(), [""; 0]);
    exec.step();
    assert_eq!(take(), ["boom -4 25"]);

    let (story, context) = (program.callback::<(), u32>("story").unwrap(), said.clone());
    let task = exec.spawn(async move { Script::new().call(&story, &context, ()).await });
    assert_eq!(finish(&mut exec, task).unwrap(), 5);
    assert_eq!(take(), ["a frame of 10 ms"]);
    program
}
