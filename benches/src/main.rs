//! Runs framebeat beside its peers and prints the figures as Markdown.

mod frames;
mod harness;
mod runtimes;
mod workloads;

fn main() -> anyhow::Result<()> {
    harness::cli::run(workloads::all())
}
