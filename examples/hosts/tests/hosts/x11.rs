//! Typing into the examples' windows.

use std::process::Command;
use std::sync::{Mutex, MutexGuard, PoisonError};

use framebeat_tests::eventually;

/// Keys go to the one window that has the focus, so the tests take turns.
pub fn take_screen() -> MutexGuard<'static, ()> {
    static SCREEN: Mutex<()> = Mutex::new(());
    SCREEN.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn xdotool(args: &[&str]) -> String {
    let output = Command::new("xdotool").args(args).output().expect("xdotool runs");
    String::from_utf8(output.stdout).unwrap().trim().to_owned()
}

/// Waits for the window with this title, gives it the focus, and returns its id.
#[track_caller]
pub fn focus(title: &str) -> String {
    let mut window = String::new();
    eventually(|| {
        window = xdotool(&["search", "--onlyvisible", "--name", &format!("^{title}$")]);
        !window.is_empty()
    });
    xdotool(&["windowfocus", "--sync", &window]);
    window
}
