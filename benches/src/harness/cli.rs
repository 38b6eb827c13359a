//! The command line, which picks rows, measures them and prints the tables.

use std::fs;
use std::num::NonZero;
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use clap::Parser;

use super::{Row, allocator, chart, report, row::select, sampling};

/// Runs framebeat beside its peers, interleaved, with a fresh process for each sample.
#[derive(Parser)]
struct Args {
    /// Rows to run: a whole name picks that row, anything else the rows that contain it
    filters: Vec<String>,
    /// Contenders to run, by name, separated by commas
    #[arg(short, long, value_delimiter = ',')]
    contenders: Vec<String>,
    /// Samples of each contender [default: 5, or 3 in the slow rows]
    #[arg(short = 'n', long)]
    samples: Option<NonZero<usize>>,
    /// Makes the measured part of each sample this many times as long
    #[arg(long, default_value = "1", value_parser = clap::value_parser!(u16).range(1..))]
    length: u16,
    /// Takes one sample of one contender in this process, for a profiler, and prints its figures
    #[arg(long, conflicts_with_all = ["samples", "list"])]
    once: bool,
    /// Also draws each row as an SVG file in this folder
    #[arg(long, value_name = "FOLDER")]
    charts: Option<PathBuf>,
    /// Lists the rows and their contenders
    #[arg(long)]
    list: bool,
}

pub fn run(rows: Vec<Row>) -> Result<()> {
    let args = Args::parse();
    let rows = select(rows, &args.filters, &args.contenders)?;
    if args.list {
        print!("{}", report::listing(&rows));
        Ok(())
    } else if args.once {
        sample_once(&rows, args.length.into())
    } else {
        compare(&rows, &args)
    }
}

fn sample_once(rows: &[Row], length: usize) -> Result<()> {
    let selected: Vec<_> = rows.iter().flat_map(|row| &row.contenders).collect();
    let [contender] = selected[..] else {
        bail!("--once needs one row and one contender, but got:\n{}", report::listing(rows));
    };
    for figure in (contender.sample)(length) {
        println!("{figure}");
    }
    Ok(())
}

fn compare(rows: &[Row], args: &Args) -> Result<()> {
    if let Some(folder) = &args.charts {
        fs::create_dir_all(folder).with_context(|| format!("cannot make {}", folder.display()))?;
    }
    if cfg!(debug_assertions) {
        eprintln!("warning: this is a debug build; pass --release for figures that mean something");
    }
    println!("Allocator: {}. Lower is better in every row.\n", allocator::NAME);
    print!("{}", report::FIGURES_HEADER);
    let mut verdicts = String::new();
    let mut failures = 0;
    for row in rows {
        let samples = args.samples.map_or(row.samples, NonZero::get);
        let outcomes = sampling::measure(row, samples, args.length.into());
        if let Some(folder) = &args.charts {
            let file = folder.join(row.name.replace('/', "-") + ".svg");
            fs::write(file, chart::draw(row, &outcomes)).context("cannot write a chart")?;
        }
        print!("{}", report::figures(row, &outcomes));
        verdicts += &report::verdicts(row, &outcomes);
        failures += outcomes.iter().filter(|outcome| outcome.summaries.is_none()).count();
    }
    print!("\n{}{verdicts}", report::VERDICTS_HEADER);
    ensure!(failures == 0, "{failures} contender(s) failed to produce a sample");
    Ok(())
}
