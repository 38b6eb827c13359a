//! The Markdown tables.

use super::Row;
use super::sampling::Outcome;

pub const FIGURES_HEADER: &str = "\
| Row                   | Unit            | Contender        |   Median |             Range |   Ratio |
|-----------------------|-----------------|------------------|---------:|------------------:|--------:|
";

pub const VERDICTS_HEADER: &str = "\
| Row                   | Subject          | Target                                       | Measured               | Holds   |
|-----------------------|------------------|----------------------------------------------|------------------------|---------|
";

pub fn listing(rows: &[Row]) -> String {
    let line = |row: &Row| {
        let names: Vec<_> = row.contenders.iter().map(|contender| contender.name).collect();
        format!("{:22} {}\n", row.name, names.join(", "))
    };
    rows.iter().map(line).collect()
}

/// A line for each metric and contender. The ratio is to the first contender's median.
pub fn figures(row: &Row, outcomes: &[Outcome]) -> String {
    let mut lines = String::new();
    for (index, metric) in row.metrics.iter().enumerate() {
        let base = median(&outcomes[0], index).filter(|&base| base > 0.0);
        let mut heading = Some((row.name.as_str(), metric.unit));
        for outcome in outcomes {
            let [median, range, ratio] = match outcome.summaries.as_ref().map(|all| all[index]) {
                Some(summary) => [
                    number(summary.median),
                    format!("{}–{}", number(summary.min), number(summary.max)),
                    base.map(|base| format!("{:.2}×", summary.median / base)).unwrap_or_default(),
                ],
                None => ["FAILED".into(), String::new(), String::new()],
            };
            let (name, unit) = heading.take().unwrap_or_default();
            let who = outcome.contender.name;
            lines += &format!(
                "| {name:21} | {unit:15} | {who:16} | {median:>8} | {range:>17} | {ratio:>7} |\n"
            );
        }
    }
    lines
}

/// A line for each target and subject.
pub fn verdicts(row: &Row, outcomes: &[Outcome]) -> String {
    let mut lines = String::new();
    for (index, metric) in row.metrics.iter().enumerate() {
        let peers: Vec<_> = (outcomes.iter().filter(|outcome| !outcome.contender.is_subject))
            .filter_map(|peer| Some((peer.contender.name, median(peer, index)?)))
            .collect();
        for subject in outcomes.iter().filter(|outcome| outcome.contender.is_subject) {
            for target in &metric.targets {
                let verdict = median(subject, index)
                    .and_then(|median| target.judge(median, &peers, peers.len() == row.peer_count));
                let measured = verdict.as_ref().map(|verdict| match verdict.rival {
                    Some(rival) => format!("{:.2}× ({rival})", verdict.measured),
                    None => number(verdict.measured),
                });
                let holds = verdict.map_or("unknown", |it| if it.holds { "yes" } else { "NO" });
                lines += &format!(
                    "| {:21} | {:16} | {:44} | {:22} | {holds:7} |\n",
                    row.name,
                    subject.contender.name,
                    format!("{}: {target}", metric.unit),
                    measured.unwrap_or_default(),
                );
            }
        }
    }
    lines
}

fn median(outcome: &Outcome, metric: usize) -> Option<f64> {
    outcome.summaries.as_ref().map(|summaries| summaries[metric].median)
}

/// About three significant digits.
pub(super) fn number(value: f64) -> String {
    let decimals = match value {
        0.0 | 100.0.. => 0,
        10.0.. => 1,
        _ => 2,
    };
    format!("{value:.decimals$}")
}
