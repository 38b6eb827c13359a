use std::collections::BTreeMap;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::Duration;

mod game;

use game::framebeat;

static ORES: LazyLock<BTreeMap<u32, i32>> = LazyLock::new(|| (0..).zip([3, 9, 5]).collect());

/// Runs once, at load. Every instance starts with a copy of what it builds.
#[unsafe(no_mangle)]
extern "C" fn framebeat_init() {
    game::say(&format!("{} ores", ORES.len()));
}

#[unsafe(no_mangle)]
extern "C" fn hardness(ore: u32) -> i32 {
    ORES[&ore]
}

#[unsafe(no_mangle)]
extern "C" fn views() -> f64 {
    let mut to = [0.0; 4];
    game::move_();
    assert!(game::scale(&[1.0, 2.0, 3.0], -2, &mut to) == 3 && game::delete(u64::MAX, true, 200));
    to.iter().sum()
}

#[unsafe(no_mangle)]
extern "C" fn hoard() {
    loop {
        std::mem::forget(std::hint::black_box(Vec::<u8>::with_capacity(1 << 20)));
    }
}

#[unsafe(no_mangle)]
extern "C" fn light_fuse(x: i32, power: f64) {
    framebeat::after(Duration::from_millis(10), || game::say("a dud")).cancel();
    framebeat::after(Duration::from_millis(30), move || {
        game::say(&format!("boom {x} {}", (power * 10.0) as i32));
    });
}

#[unsafe(no_mangle)]
extern "C" fn story() -> u32 {
    static BEATS: AtomicU32 = AtomicU32::new(0);
    game::say(&format!("a frame of {} ms", framebeat::next_frame().as_millis()));
    let heart = framebeat::every(Duration::from_millis(20), || _ = BEATS.fetch_add(1, Relaxed));
    framebeat::wait(Duration::from_millis(100));
    heart.cancel();
    framebeat::wait(Duration::from_millis(100));
    BEATS.load(Relaxed)
}

#[unsafe(no_mangle)]
extern "C" fn greet(name: framebeat::Text) {
    game::say(&format!("hello, {name}"));
}

#[unsafe(no_mangle)]
extern "C" fn sum(bytes: framebeat::Bytes) -> u32 {
    bytes.copy_to(&mut vec![0; bytes.len()]).iter().map(|&byte| u32::from(byte)).sum()
}

#[cfg(target_os = "wasi")]
#[unsafe(no_mangle)]
extern "C" fn print(number: i32) {
    let words = std::collections::HashMap::from([(7, "printed")]);
    println!("{} {number}", words.get(&number).expect("no such word"));
}
