//! Opens `pages/checks.html` in headless Chromium. It needs `chromium` on the `PATH`, and Rust's
//! `wasm32-unknown-unknown` target: `cargo test -p framebeat-browser --test chromium -- --ignored`.
#![cfg(unix)]

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use framebeat_tests::chromium::{Running, run_checks};

#[test]
#[ignore = "needs Chromium and the wasm32-unknown-unknown target"]
fn every_check_passes_in_the_browser() {
    let server =
        Command::new(env!("CARGO_BIN_EXE_framebeat-browser")).stdout(Stdio::piped()).spawn();
    let mut server = Running::new(server.unwrap());
    let address = BufReader::new(server.take_stdout()).lines().next();
    let passed =
        run_checks(&address.expect("the server starts").unwrap().replace("fireworks", "checks"));
    let exports = include_str!("../examples/checks.rs").matches("#[wasm_bindgen]").count();
    assert_eq!(passed, exports + 1, "each export ran, and the fireworks");
}
