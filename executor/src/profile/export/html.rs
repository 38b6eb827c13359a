//! The page: fixed markup, style and scripts, with the profile as one block of JSON.
//!
//! Names reach the page only through that block, and its scripts show them only as text.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::time::Duration;

use serde::Serialize;
use serde_json::{Value, json};

use crate::platform::nanos;
use crate::profile::summary::suffix;
use crate::profile::timeline::Row;
use crate::profile::{Cause, FrameProfile, KindProfile, Profile, Tally, Usage};
use crate::runtime::observe::{FrameRecord, Span};

const MARKUP: &str = include_str!("page/page.html");
const STYLE: &str = include_str!("page/page.css");
const SCRIPT: &str = concat!(
    include_str!("page/model.js"),
    include_str!("page/view.js"),
    include_str!("page/display.js"),
    include_str!("page/chart.js"),
    include_str!("page/timeline.js"),
    include_str!("page/kind.js"),
    include_str!("page/tables.js"),
);

/// What the page's scripts call the numbers that [`pack`] returns.
const SPAN_FIELDS: [&str; 9] =
    ["start", "time", "kind", "ring", "polls", "worst", "waits", "waited", "worstWait"];

/// Spans are most of the page, so each is only numbers. One that began before the window has a
/// negative start.
type PackedSpan = [i64; SPAN_FIELDS.len()];

/// Times are in nanoseconds, and moments count from the start of the window.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Data<'a> {
    summary: Value,
    span_fields: &'static [&'static str],
    /// By thread.
    spans: Vec<Vec<PackedSpan>>,
    /// By thread, and by the index of the span: the paths of the groups of those that have one.
    groups: Vec<BTreeMap<usize, &'a str>>,
}

pub(super) fn write(profile: &Profile, writer: &mut dyn Write) -> io::Result<()> {
    let origin = profile.timeline.window.start;
    let spans =
        |row: &Row| row.spans.iter().map(|(span, kind)| pack(span, *kind, origin)).collect();
    let data = Data {
        summary: summary(profile),
        span_fields: &SPAN_FIELDS,
        spans: profile.timeline.rows.iter().map(spans).collect(),
        groups: profile.timeline.rows.iter().map(groups).collect(),
    };
    // Only a `<` can end a script element or start a comment in it, and JSON has none outside strings.
    let data = serde_json::to_string(&data)?.replace('<', "\\u003c");
    write!(
        writer,
        "{MARKUP}<style>\n{STYLE}</style>\n\
         <script id=\"data\" type=\"application/json\">{data}</script>\n\
         <script type=\"module\">\n{SCRIPT}</script>\n"
    )
}

fn groups(row: &Row) -> BTreeMap<usize, &str> {
    let paths = row.spans.iter().map(|(span, _)| span.group.as_deref());
    paths.enumerate().filter_map(|(index, path)| Some((index, path?))).collect()
}

fn pack(span: &Span, kind: usize, origin: u64) -> PackedSpan {
    let Span { polls, waits, .. } = span;
    let (start, ring) = (span.start.wrapping_sub(origin), span.subject.ring.rank() as u64);
    [
        start,
        polls.total,
        kind as u64,
        ring,
        polls.count,
        polls.worst,
        waits.count,
        waits.total,
        waits.worst,
    ]
    .map(u64::cast_signed)
}

fn summary(profile: &Profile) -> Value {
    let threads = profile.threads.iter().map(|row| usage(&row.name, row.usage, None));
    let rings = profile.rings.iter();
    let rings = rings.map(|row| usage(&format!("{:?}", row.ring), row.usage, Some(row.waits)));
    let phases = profile.phases.iter();
    let phases = phases.map(|row| usage(&row.stage.to_string(), row.usage, Some(row.time)));
    json!({
        "duration": nanos(profile.duration()),
        "budget": profile.timeline.budget,
        "overBudget": profile.frames_over_budget(),
        "efficiency": profile.efficiency(),
        "kinds": Value::from_iter(profile.kinds.iter().map(kind)),
        "frames": Value::from_iter(profile.frames.iter().zip(&profile.timeline.frames).map(frame)),
        "threads": Value::from_iter(threads),
        "rings": Value::from_iter(rings),
        "phases": Value::from_iter(phases),
    })
}

fn kind(kind: &KindProfile) -> Value {
    json!({
        "label": kind.label,
        "suffix": suffix(kind.activity),
        "site": kind.site.map(ToString::to_string),
        "ring": kind.ring.rank(),
    })
}

fn frame((frame, record): (&FrameProfile, &FrameRecord)) -> Value {
    json!({
        "index": frame.index,
        "start": nanos(frame.start),
        "lateness": record.lateness,
        "stages": record.stages,
        "causes": Value::from_iter(frame.causes.iter().map(cause)),
        "inOtherTasks": nanos(frame.in_other_tasks),
        "outsideTasks": nanos(frame.outside_tasks),
    })
}

fn cause(cause: &Cause) -> Value {
    json!({
        "kind": cause.kind,
        "effect": format!("{:?}", cause.effect),
        "time": nanos(cause.time),
        "wallTime": nanos(cause.wall_time),
        "polls": cause.polls,
        "threads": cause.threads,
    })
}

fn usage(name: &str, usage: Usage, tally: Option<Tally>) -> Value {
    let time = |of: fn(&Tally) -> Duration| tally.filter(|t| t.count > 0).map(|t| nanos(of(&t)));
    json!({
        "name": name,
        "active": nanos(usage.active),
        "idle": nanos(usage.idle),
        "efficiency": usage.efficiency(),
        "mean": time(Tally::mean),
        "worst": time(|tally| tally.worst),
    })
}
