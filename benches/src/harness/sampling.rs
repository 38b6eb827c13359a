//! Takes a row's samples, each in a fresh process.

use std::process::{Command, Stdio};
use std::time::Duration;
use std::{env, io};

use anyhow::{Context, Result, bail, ensure};
use wait_timeout::ChildExt;

use super::stats::Summary;
use super::{Contender, Row};

/// A sample of the usual length that takes longer than this has hung.
const PATIENCE: Duration = Duration::from_secs(30);

pub struct Outcome<'row> {
    pub contender: &'row Contender,
    /// One for each metric, or `None` if any sample failed.
    pub summaries: Option<Vec<Summary>>,
}

/// Contenders take turns, so that a change in the machine's speed reaches them all alike.
pub fn measure(row: &Row, samples: usize, length: usize) -> Vec<Outcome<'_>> {
    let count = row.contenders.len();
    let mut taken = vec![Some(Vec::new()); count];
    for round in 0..samples {
        for index in (0..count).map(|turn| (round + turn) % count) {
            let Some(so_far) = &mut taken[index] else { continue };
            let contender = &row.contenders[index];
            match sample_in_child(row, contender, length) {
                Ok(figures) => so_far.push(figures),
                Err(error) => {
                    eprintln!("{} failed in {}: {error:#}", contender.name, row.name);
                    taken[index] = None;
                }
            }
        }
    }
    let summarise = |samples: Vec<Vec<f64>>| {
        let summary = |metric| Summary::of(samples.iter().map(|figures| figures[metric]));
        (0..row.metrics.len()).map(summary).collect()
    };
    (row.contenders.iter().zip(taken))
        .map(|(contender, samples)| Outcome { contender, summaries: samples.map(summarise) })
        .collect()
}

fn sample_in_child(row: &Row, contender: &Contender, length: usize) -> Result<Vec<f64>> {
    let mut child = Command::new(env::current_exe()?)
        .args([&row.name, "--once", "-c", contender.name, "--length", &length.to_string()])
        .stdout(Stdio::piped())
        .spawn()
        .context("cannot start a process for the sample")?;
    let patience = PATIENCE.mul_f64(length as f64);
    let Some(status) = child.wait_timeout(patience)? else {
        child.kill()?;
        child.wait()?;
        bail!("no result after {patience:?}");
    };
    ensure!(status.success(), "{status}");
    let output = io::read_to_string(child.stdout.take().expect("stdout is piped"))?;
    let figures: Vec<f64> = output.lines().map(str::parse).collect::<Result<_, _>>()?;
    ensure!(figures.len() == row.metrics.len(), "unexpected output {output:?}");
    Ok(figures)
}
