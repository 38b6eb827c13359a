//! Writes seeded random programs twice: as routines, and as plain `async fn`s for rustc to compile.
//!
//! `ROUTINE_SEED` and `ROUTINE_PROGRAMS` ask for other programs, or for more.

mod program;

use std::fmt::Write;
use std::{env, fs, path::Path};

/// The first programs are small, and the others call them.
const CALLED: u64 = 4;

fn setting(name: &str, default: u64) -> u64 {
    println!("cargo::rerun-if-env-changed={name}");
    env::var(name).map_or(default, |text| text.parse().expect("the setting is a number"))
}

fn main() {
    println!("cargo::rerun-if-changed=generator");
    let (seed, count) = (setting("ROUTINE_SEED", 1), setting("ROUTINE_PROGRAMS", 32));
    let (mut routines, mut native, mut list) = (String::new(), String::new(), String::new());
    for index in 0..count {
        let (callees, size) = if index < CALLED { (index, 6) } else { (CALLED, 22) };
        let body = program::generate(seed << 32 | index, callees, size);
        let text = body.replace("@w", "").replace("@cleanup", "#[cleanup]").replace("@end", "");
        let head = format!("pub async fn p{index}(w: &mut World, a: u32) -> Option<u32>");
        writeln!(routines, "#[framebeat::routine]\n{head} {text}").unwrap();
        let text = body.replace("@w", "w, ").replace("@cleanup", "let _guard = Guard(move ||");
        let head = head.replace("&mut ", "&");
        writeln!(native, "{head} {}", text.replace("@end", ");")).unwrap();
        write!(list, "p{index} ").unwrap();
    }
    let folder = env::var("OUT_DIR").unwrap();
    let list = format!("compare!({list});");
    for (name, text) in [("routines.rs", routines), ("native.rs", native), ("list.rs", list)] {
        fs::write(Path::new(&folder).join(name), text).unwrap();
    }
}
