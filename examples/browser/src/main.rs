//! Builds the pages' WebAssembly and serves them on loopback.
//!
//! It needs `rustup target add wasm32-unknown-unknown`.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, anyhow, ensure};
use tiny_http::{Header, Response, Server};
use wasm_bindgen_cli_support::Bindgen;

const PACKAGE: &str = env!("CARGO_MANIFEST_DIR");
const TARGET: &str = "wasm32-unknown-unknown";

/// Returns the folder of the modules and their JavaScript.
fn build() -> Result<PathBuf> {
    let program = env::current_exe()?;
    let target_dir = program.ancestors().nth(2).context("start this with `cargo run`")?;
    let status = Command::new("cargo")
        .args(["build", "--examples", "--target", TARGET, "--target-dir"])
        .arg(target_dir)
        .current_dir(PACKAGE)
        .status()?;
    ensure!(status.success(), "the pages did not build; they need `rustup target add {TARGET}`");

    let (built, site) = (target_dir.join(TARGET).join("debug/examples"), target_dir.join("site"));
    for module in ["fireworks.wasm", "checks.wasm"] {
        Bindgen::new().input_path(built.join(module)).web(true)?.generate(&site)?;
    }
    Ok(site)
}

/// The only files that are served, by their address.
fn routes(folders: &[&Path]) -> Result<HashMap<String, (PathBuf, &'static str)>> {
    let mut routes = HashMap::new();
    for folder in folders {
        for entry in fs::read_dir(folder)? {
            let entry = entry?;
            let media_type = match entry.path().extension().and_then(|ending| ending.to_str()) {
                Some("html") => "text/html",
                Some("js") => "text/javascript",
                Some("wasm") => "application/wasm",
                _ => continue,
            };
            routes.insert(format!("/{}", entry.file_name().display()), (entry.path(), media_type));
        }
    }
    Ok(routes)
}

fn main() -> Result<()> {
    let routes = routes(&[&build()?, &Path::new(PACKAGE).join("pages")])?;
    let server = Server::http("127.0.0.1:0").map_err(|error| anyhow!(error))?;
    println!("http://{}/fireworks.html", server.server_addr());
    for request in server.incoming_requests() {
        let response = match request.url().split('?').next().and_then(|path| routes.get(path)) {
            Some((file, media_type)) => {
                let header = Header::from_bytes("Content-Type", *media_type).expect("it is ASCII");
                Response::from_data(fs::read(file)?).with_header(header)
            }
            None => Response::from_string("not found").with_status_code(404),
        };
        // A browser may hang up at any time.
        let _ = request.respond(response);
    }
    Ok(())
}
