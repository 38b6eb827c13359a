//! The winit example in a real window. It needs `xdotool` and an X server:
//! `xvfb-run -a cargo test -p framebeat-hosts -- --ignored`.

use std::process::{Child, Command};
use std::{fs, thread};

use framebeat_tests::{eventually, ms};

use crate::x11::{focus, take_screen, xdotool};

struct Program(Child);

impl Program {
    /// Each thread's time on a processor and number of turns there.
    fn activity(&self) -> Vec<String> {
        let threads = fs::read_dir(format!("/proc/{}/task", self.0.id())).unwrap();
        threads
            .map(|one| fs::read_to_string(one.unwrap().path().join("schedstat")).unwrap())
            .collect()
    }

    fn falls_asleep(&self) {
        eventually(|| {
            let before = self.activity();
            thread::sleep(ms(500));
            self.activity() == before
        });
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        let _ = self.0.kill();
    }
}

#[test]
#[ignore = "needs an X server and xdotool"]
fn the_loop_sleeps_until_a_key_a_worker_or_a_timer_wakes_it() {
    let _screen = take_screen();
    let mut program = Program(Command::new(env!("CARGO_BIN_EXE_winit_loop")).spawn().unwrap());
    let window = focus("press space");
    program.falls_asleep();

    // Neither key event comes after the count has ended, so only `on_wake` can tell of that.
    xdotool(&["key", "--delay", "0", "space"]);
    eventually(|| xdotool(&["getwindowname", &window]) == "9592 primes; press space again");
    program.falls_asleep();

    xdotool(&["key", "Escape"]);
    eventually(|| program.0.try_wait().unwrap().is_some());
    assert!(program.0.wait().unwrap().success());
}
