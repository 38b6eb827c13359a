//! Runs servers on framebeat-tokio and on tokio, over loopback, and prints the figures as Markdown.

mod clients;
mod echo;
#[path = "../../src/harness/mod.rs"]
#[allow(dead_code, reason = "these rows use only part of it")]
mod harness;
mod http;
mod server;
mod udp;

fn main() -> anyhow::Result<()> {
    harness::cli::run([echo::rows(), udp::rows(), http::rows()].into_iter().flatten().collect())
}
