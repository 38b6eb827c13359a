//! Runs a page of checks in headless Chromium, which must be on the `PATH` as `chromium`.

use std::io::{BufRead, BufReader};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

/// The longest that the page may be silent.
const PATIENCE: Duration = Duration::from_secs(120);

/// A process that is killed when this is dropped.
pub struct Running(Child);

impl Running {
    pub fn new(child: Child) -> Self {
        Self(child)
    }

    pub fn take_stdout(&mut self) -> ChildStdout {
        self.0.stdout.take().expect("its output is piped")
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

fn open(address: &str, user_data: &Path) -> Running {
    // This process made the folder, so its owner is the user. Chromium has no sandbox for root.
    let is_root = user_data.metadata().unwrap().uid() == 0;
    let chromium = Command::new("chromium")
        .args(["--headless", "--disable-gpu", "--no-first-run", "--enable-logging=stderr"])
        // Nothing leaves this machine.
        .args(["--disable-background-networking", "--disable-component-update", "--disable-sync"])
        .args(["--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"])
        .args(is_root.then_some("--no-sandbox"))
        .args([&format!("--user-data-dir={}", user_data.display()), address])
        .stderr(Stdio::piped())
        .spawn();
    Running(chromium.expect("`chromium` starts"))
}

/// Opens `address`, and returns how many checks it ran. Panics if any of them fails.
///
/// The page logs `checks: ok NAME` or `checks: FAILED WHY` for each, and then `checks: end`.
pub fn run_checks(address: &str) -> usize {
    let user_data = tempfile::tempdir().unwrap();
    let mut browser = open(address, user_data.path());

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
    passed.len()
}
