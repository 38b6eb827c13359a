//! Opens `pages/checks.html` in headless Chromium. It needs `chromium` on the `PATH`, and Rust's
//! `wasm32-unknown-unknown` target: `cargo test -p framebeat-browser --test chromium -- --ignored`.
#![cfg(unix)]

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;
use std::{fs, thread};

/// The longest that the page may be silent.
const PATIENCE: Duration = Duration::from_secs(120);

struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

fn open(address: &str) -> Running {
    let profile = concat!(env!("CARGO_TARGET_TMPDIR"), "/chromium");
    let _ = fs::remove_dir_all(profile);
    let chromium = Command::new("chromium")
        .args(["--headless", "--disable-gpu", "--no-first-run", "--enable-logging=stderr"])
        // Nothing leaves this machine.
        .args(["--disable-background-networking", "--disable-component-update", "--disable-sync"])
        .args(["--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"])
        .args(rustix::process::geteuid().is_root().then_some("--no-sandbox"))
        .args([&format!("--user-data-dir={profile}"), address])
        .stderr(Stdio::piped())
        .spawn();
    Running(chromium.expect("`chromium` starts"))
}

#[test]
#[ignore = "needs Chromium and the wasm32-unknown-unknown target"]
fn every_check_passes_in_the_browser() {
    let server =
        Command::new(env!("CARGO_BIN_EXE_framebeat-browser")).stdout(Stdio::piped()).spawn();
    let mut server = Running(server.unwrap());
    let address = BufReader::new(server.0.stdout.take().unwrap()).lines().next();
    let mut browser =
        open(&address.expect("the server starts").unwrap().replace("fireworks", "checks"));

    let (log, (tell, told)) = (BufReader::new(browser.0.stderr.take().unwrap()), mpsc::channel());
    thread::spawn(move || {
        for line in log.lines().map_while(Result::ok).filter(|line| line.contains(":CONSOLE")) {
            println!("{line}");
            if let Some((_, verdict)) = line.split_once("\"checks: ") {
                let _ = tell.send(verdict.to_owned());
            }
        }
    });
    let verdicts =
        std::iter::repeat_with(|| told.recv_timeout(PATIENCE).expect("the page goes on"));
    let (passed, failed): (Vec<_>, Vec<_>) = verdicts
        .take_while(|line| !line.starts_with("end"))
        .partition(|line| line.starts_with("ok "));
    assert!(failed.is_empty(), "{failed:#?}");
    let exports = include_str!("../examples/checks.rs").matches("#[wasm_bindgen]").count();
    assert_eq!(passed.len(), exports + 1, "each export ran, and the fireworks");
}
