//! The macroquad example in a real window. It needs `xdotool`, OpenGL and an X server:
//! `xvfb-run -a cargo test -p framebeat-hosts -- --ignored`.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::Duration;

use framebeat_tests::eventually;

use crate::x11::{focus, take_screen, xdotool};

struct Game {
    process: Child,
    lines: Receiver<String>,
}

impl Game {
    fn start(level: &str) -> Self {
        let mut command = Command::new(env!("CARGO_BIN_EXE_macroquad_game"));
        let mut process = command.arg(level).stdout(Stdio::piped()).spawn().unwrap();
        let output = BufReader::new(process.stdout.take().unwrap());
        let (tell, lines) = mpsc::channel();
        thread::spawn(move || output.lines().map_while(Result::ok).try_for_each(|l| tell.send(l)));
        Self { process, lines }
    }

    #[track_caller]
    fn next_line(&self) -> String {
        self.lines.recv_timeout(Duration::from_secs(30)).expect("the game says something")
    }

    #[track_caller]
    fn press(&self, key: &str) -> String {
        xdotool(&["key", key]);
        self.next_line()
    }

    #[track_caller]
    fn quit(mut self) {
        xdotool(&["key", "Escape"]);
        eventually(|| self.process.try_wait().unwrap().is_some());
        assert!(self.process.wait().unwrap().success());
    }
}

impl Drop for Game {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

#[test]
#[ignore = "needs an X server, OpenGL and xdotool"]
fn a_task_loads_the_level_and_it_is_played_to_the_end() {
    let _screen = take_screen();
    let game = Game::start("tests/hosts/short-level.txt");
    assert_eq!(game.next_line(), "5 apples. Space starts.");
    focus("orchard");
    assert_eq!(game.press("p"), "Paused");
    assert_eq!(game.press("p"), "Resumed");

    // Three of the apples fall in the lane to the left of the basket's first.
    xdotool(&["key", "Left"]);
    assert_eq!(game.press("space"), "Arrows move. P pauses.");
    assert_eq!(game.next_line(), "Caught 3 of 5. Space starts.");
    game.quit();
}

#[test]
#[ignore = "needs an X server, OpenGL and xdotool"]
fn a_level_that_is_missing_is_named() {
    let _screen = take_screen();
    let game = Game::start("no-such-level.txt");
    let message = game.next_line();
    assert!(message.starts_with("no-such-level.txt: "), "{message}");
    focus("orchard");
    game.quit();
}
