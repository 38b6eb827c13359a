//! A row of the table, and how the command line picks among rows.

use anyhow::{Result, ensure};

use super::Target;

/// One job, the contenders that do it and what is measured of them.
pub struct Row {
    pub name: String,
    pub metrics: Vec<Metric>,
    pub contenders: Vec<Contender>,
    pub samples: usize,
    /// Counts the peers that were filtered out too, since one of those might be the best.
    pub peer_count: usize,
}

/// One figure of a sample. Lower is always better.
pub struct Metric {
    pub unit: &'static str,
    pub targets: Vec<Target>,
}

pub struct Contender {
    pub name: &'static str,
    /// Subjects are held to the row's targets. The rest are peers.
    pub is_subject: bool,
    /// Does the job, `length` times as long as usual, and returns one figure for each metric.
    ///
    /// It panics if the work was not done. It has a process to itself, so it may use statics.
    pub sample: Box<dyn Fn(usize) -> Vec<f64>>,
}

impl Row {
    pub fn new(name: impl Into<String>) -> Self {
        let name = name.into();
        Self { name, metrics: Vec::new(), contenders: Vec::new(), samples: 5, peer_count: 0 }
    }

    /// Takes fewer samples by default.
    pub fn slow(self) -> Self {
        Self { samples: 3, ..self }
    }

    pub fn metric(mut self, unit: &'static str, targets: impl Into<Vec<Target>>) -> Self {
        self.metrics.push(Metric { unit, targets: targets.into() });
        self
    }

    pub fn subject<const N: usize>(
        self,
        name: &'static str,
        sample: impl Fn(usize) -> [f64; N] + 'static,
    ) -> Self {
        self.contender(name, true, sample)
    }

    pub fn peer<const N: usize>(
        mut self,
        name: &'static str,
        sample: impl Fn(usize) -> [f64; N] + 'static,
    ) -> Self {
        self.peer_count += 1;
        self.contender(name, false, sample)
    }

    fn contender<const N: usize>(
        mut self,
        name: &'static str,
        is_subject: bool,
        sample: impl Fn(usize) -> [f64; N] + 'static,
    ) -> Self {
        assert_eq!(N, self.metrics.len(), "{name} must give each metric of {} a figure", self.name);
        let sample = Box::new(move |length| sample(length).to_vec());
        self.contenders.push(Contender { name, is_subject, sample });
        self
    }
}

/// Keeps the rows and contenders asked for. An empty list asks for all.
pub fn select(mut rows: Vec<Row>, filters: &[String], contenders: &[String]) -> Result<Vec<Row>> {
    let names: Vec<String> = rows.iter().map(|row| row.name.clone()).collect();
    let picks = |filter: &String, name: &String| {
        if names.contains(filter) { name == filter } else { name.contains(filter) }
    };
    for filter in filters {
        let is_used = names.iter().any(|name| picks(filter, name));
        ensure!(is_used, "no row matches `{filter}`; see --list");
    }
    rows.retain(|row| filters.is_empty() || filters.iter().any(|filter| picks(filter, &row.name)));

    for name in contenders {
        let is_used = rows.iter().flat_map(|row| &row.contenders).any(|each| each.name == name);
        ensure!(is_used, "no selected row has a contender named `{name}`; see --list");
    }
    if !contenders.is_empty() {
        for row in &mut rows {
            row.contenders.retain(|each| contenders.iter().any(|name| name == each.name));
        }
        rows.retain(|row| !row.contenders.is_empty());
    }
    Ok(rows)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn selected(filters: &[&str], contenders: &[&str]) -> Result<Vec<String>> {
        let rows = vec![
            Row::new("step").subject("ours", |_| []).peer("a", |_| []),
            Row::new("step-aged").subject("ours", |_| []).peer("b", |_| []),
        ];
        let owned = |words: &[&str]| words.iter().map(ToString::to_string).collect::<Vec<_>>();
        let rows = select(rows, &owned(filters), &owned(contenders))?;
        Ok(rows.iter().map(|row| format!("{}:{}", row.name, row.contenders.len())).collect())
    }

    #[test]
    fn a_whole_name_picks_one_row_and_a_part_picks_all_that_contain_it() {
        assert_eq!(selected(&["step"], &[]).unwrap(), ["step:2"]);
        assert_eq!(selected(&["ste"], &[]).unwrap(), ["step:2", "step-aged:2"]);
    }

    #[test]
    fn a_row_with_no_contender_left_is_dropped() {
        assert_eq!(selected(&[], &["b"]).unwrap(), ["step-aged:1"]);
    }

    #[test]
    fn a_name_that_picks_nothing_is_an_error() {
        assert!(selected(&["step", "typo"], &[]).unwrap_err().to_string().contains("`typo`"));
        assert!(selected(&["step"], &["b"]).unwrap_err().to_string().contains("`b`"));
    }
}
