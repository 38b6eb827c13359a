//! A bar chart of a row's first metric, as SVG.

use super::Row;
use super::report::number;
use super::sampling::Outcome;

/// About the width of the book's page on a phone, so that the text need not shrink there.
const WIDTH: f64 = 360.0;
/// How much larger the chart is shown where there is room.
const ZOOM: f64 = 1.25;
const MARGIN: f64 = 12.0;
/// The length of the largest sample.
const SPAN: f64 = WIDTH - 2.0 * MARGIN;
const TOP: f64 = 50.0;
/// The height of one contender: a line with its name and figure, and the bar below that.
const LINE: f64 = 36.0;

/// A bar for each contender's median, shortest first, and a line over its range.
pub fn draw(row: &Row, outcomes: &[Outcome]) -> String {
    let mut bars: Vec<_> = (outcomes.iter())
        .filter_map(|outcome| Some((outcome.contender, outcome.summaries.as_ref()?[0])))
        .collect();
    bars.sort_by(|(_, a), (_, b)| a.median.total_cmp(&b.median));
    let scale = SPAN / bars.iter().map(|(_, bar)| bar.max).fold(f64::MIN_POSITIVE, f64::max);
    let (height, name, unit) =
        (TOP + LINE * bars.len() as f64 + 6.0, &row.name, row.metrics[0].unit);
    let (shown_width, shown_height) = (WIDTH * ZOOM, height * ZOOM);
    let mut svg = format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" width="{shown_width}" height="{shown_height}" viewBox="0 0 {WIDTH} {height}" font-family="sans-serif" font-size="13" fill="#1d2733">
<rect width="{WIDTH}" height="{height}" rx="8" fill="#fff"/>
<text x="{MARGIN}" y="22" font-weight="bold">{name}</text>
<text x="{MARGIN}" y="39" fill="#566270">{unit}; shorter is better</text>
"##
    );
    for (index, (contender, bar)) in bars.iter().enumerate() {
        let (y, who, label) = (TOP + LINE * index as f64, contender.name, number(bar.median));
        let colour = if contender.is_subject { "#4d8fdb" } else { "#c3cad3" };
        let [min, median, max] = [bar.min, bar.median, bar.max].map(|figure| figure * scale);
        svg += &format!(
            r##"<g transform="translate({MARGIN} {y})"><text y="13">{who}: <tspan font-weight="bold">{label}</tspan></text><rect y="18" width="{median:.1}" height="12" fill="{colour}"/><path d="M{min:.1} 24H{max:.1}" stroke="#1d2733"/></g>
"##
        );
    }
    svg + "</svg>\n"
}
