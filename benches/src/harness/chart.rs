//! A bar chart of a row's first metric, as SVG.

use super::Row;
use super::report::number;
use super::sampling::Outcome;

const WIDTH: f64 = 720.0;
const LEFT: f64 = 140.0;
/// The length of the largest sample. What is left of the width is for its label.
const SPAN: f64 = 510.0;
const TOP: f64 = 38.0;
const LINE: f64 = 24.0;

/// A bar for each contender's median, shortest first, and a line over its range.
pub fn draw(row: &Row, outcomes: &[Outcome]) -> String {
    let mut bars: Vec<_> = (outcomes.iter())
        .filter_map(|outcome| Some((outcome.contender, outcome.summaries.as_ref()?[0])))
        .collect();
    bars.sort_by(|(_, a), (_, b)| a.median.total_cmp(&b.median));
    let scale = SPAN / bars.iter().map(|(_, bar)| bar.max).fold(f64::MIN_POSITIVE, f64::max);
    let (height, name, unit) =
        (TOP + LINE * bars.len() as f64 + 10.0, &row.name, row.metrics[0].unit);
    let mut svg = format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" viewBox="0 0 {WIDTH} {height}" font-family="sans-serif" font-size="13" fill="#1d2733">
<rect width="{WIDTH}" height="{height}" rx="8" fill="#fff"/>
<text x="{LEFT}" y="24"><tspan font-weight="bold">{name}</tspan>: {unit}; shorter is better</text>
"##
    );
    for (index, (contender, bar)) in bars.iter().enumerate() {
        let (y, who, label) = (TOP + LINE * index as f64, contender.name, number(bar.median));
        let colour = if contender.is_subject { "#4d8fdb" } else { "#c3cad3" };
        let [min, median, max] = [bar.min, bar.median, bar.max].map(|figure| figure * scale);
        svg += &format!(
            r##"<g transform="translate({LEFT} {y})"><text x="-8" y="14" text-anchor="end">{who}</text><rect width="{median:.1}" height="18" fill="{colour}"/><path d="M{min:.1} 9H{max:.1}" stroke="#1d2733"/><text x="{max:.1}" dx="6" y="14">{label}</text></g>
"##
        );
    }
    svg + "</svg>\n"
}
