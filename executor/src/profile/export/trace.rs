//! Chrome's trace-event format.

use std::io::{self, Write};
use std::ops::Range;

use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use crate::profile::Profile;
use crate::profile::summary::suffix;
use crate::profile::timeline::stages;
use crate::runtime::observe::{FrameRecord, Span};

const PROCESS: usize = 1;
/// Frames and phases have a row of their own, before those of the threads.
const FRAME_ROW: usize = 1;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Trace<'a> {
    display_time_unit: &'static str,
    #[serde(serialize_with = "stream_events")]
    trace_events: &'a Profile,
}

pub(super) fn write(profile: &Profile, writer: &mut dyn Write) -> io::Result<()> {
    Ok(serde_json::to_writer(writer, &Trace { display_time_unit: "ns", trace_events: profile })?)
}

fn stream_events<S: Serializer>(profile: &Profile, serializer: S) -> Result<S::Ok, S::Error> {
    let timeline = &profile.timeline;
    let names = std::iter::once("frames").chain(timeline.rows.iter().map(|row| &*row.name));
    let names = (FRAME_ROW..).zip(names).flat_map(|(row, name)| {
        [
            metadata("thread_name", row, json!({ "name": name })),
            metadata("thread_sort_index", row, json!({ "sort_index": row })),
        ]
    });
    let frames = timeline.frames.iter().flat_map(|frame| frame_events(profile, frame));
    let polls = (FRAME_ROW + 1..).zip(&timeline.rows).flat_map(|(number, row)| {
        row.spans.iter().map(move |(span, kind)| poll_event(profile, number, span, *kind))
    });
    let process = metadata("process_name", FRAME_ROW, json!({ "name": "framebeat" }));
    serializer.collect_seq(std::iter::once(process).chain(names).chain(frames).chain(polls))
}

fn metadata(name: &str, row: usize, args: Value) -> Value {
    json!({ "ph": "M", "name": name, "pid": PROCESS, "tid": row, "args": args })
}

fn frame_events(profile: &Profile, frame: &FrameRecord) -> impl Iterator<Item = Value> {
    let whole = frame.start..frame.start + frame.stages.iter().sum::<u64>();
    let args = json!({ "index": frame.index, "lateness_us": micros(frame.lateness) });
    let phases = stages(frame).filter(|(_, range)| !range.is_empty()).map(|(stage, range)| {
        event(profile, FRAME_ROW, (&stage.to_string(), "phase"), range, json!({}))
    });
    std::iter::once(event(profile, FRAME_ROW, ("Frame", "frame"), whole, args)).chain(phases)
}

fn poll_event(profile: &Profile, row: usize, span: &Span, kind: usize) -> Value {
    let name = format!("{}{}", profile.kinds[kind].label, suffix(span.subject.activity));
    let args = json!({
        "site": span.subject.site.map(ToString::to_string),
        "ring": format!("{:?}", span.subject.ring),
        "group": span.group.as_deref(),
        "polls": span.polls.count,
        "worst_us": micros(span.polls.worst),
        "worst_wait_us": (span.waits.count > 0).then(|| micros(span.waits.worst)),
    });
    event(profile, row, (&name, "task"), span.start..span.end(), args)
}

fn event(
    profile: &Profile,
    row: usize,
    (name, category): (&str, &str),
    range: Range<u64>,
    args: Value,
) -> Value {
    let origin = profile.timeline.window.start;
    let start = range.start.max(origin);
    json!({
        "ph": "X", "name": name, "cat": category, "pid": PROCESS, "tid": row,
        "ts": micros(start - origin), "dur": micros(range.end - start), "args": args,
    })
}

fn micros(nanos: u64) -> f64 {
    nanos as f64 / 1e3
}
