//! Tells `wasm32-wasip1-threads` from `wasm32-wasip1`. On stable Rust, no `cfg` does.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-check-cfg=cfg(wasi_threads)");
    if std::env::var("TARGET").is_ok_and(|target| target == "wasm32-wasip1-threads") {
        println!("cargo::rustc-cfg=wasi_threads");
    }
}
