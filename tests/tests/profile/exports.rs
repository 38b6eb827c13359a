//! The trace and the page.

use std::io::{self, Write};

use framebeat::prelude::*;
use framebeat::profile::{Activity, Profile};
use framebeat_tests::*;
use scraper::{Html, Selector};
use serde_json::Value;

use crate::support::*;

const HOSTILE: [&str; 7] = [
    "</script><script>document.title = 'broken'</script>",
    "</ScRiPt ><img src=x onerror=\"document.title = 'broken'\">",
    "<!--<script>",
    "\"},{\"ph\":\"X\\",
    "line\nbreak\0\u{2028}\u{202e}\u{1f980}",
    "&lt;b&gt; \\u003c ${1} {data}",
    "",
];

fn hostile_profile(exec: &mut Executor) -> Profile {
    for name in HOSTILE {
        exec.new_task().name(name).spawn(steps_of(Duration::from_micros(20)));
    }
    exec.handle().module(HOSTILE[0], || ()).unwrap().call(|()| ());
    await_kind(exec, Activity::Call);
    exec.steps(3);
    exec.handle().profile()
}

fn written(write: impl FnOnce(&mut Vec<u8>) -> io::Result<()>) -> String {
    let mut bytes = Vec::new();
    write(&mut bytes).unwrap();
    String::from_utf8(bytes).unwrap()
}

#[test]
fn the_trace_has_every_frame_and_poll_under_its_exact_name() {
    on_each_profiled(|exec| {
        let profile = hostile_profile(exec);
        let trace: Value = serde_json::from_str(&written(|w| profile.write_trace(w))).unwrap();
        let events = trace["traceEvents"].as_array().unwrap();
        let named = |name: &'static str| events.iter().filter(move |event| event["name"] == name);

        assert!(named("Frame").map(|frame| frame["args"]["index"].as_u64().unwrap()).eq(1..=3));
        assert_eq!(named("Update").count(), 3);
        for name in HOSTILE {
            assert_eq!(named(name).map(|e| e["args"]["polls"].as_u64().unwrap()).sum::<u64>(), 4);
            let micros: f64 = named(name).map(|event| event["dur"].as_f64().unwrap()).sum();
            let total = profile.kind(name).unwrap().polls.total;
            assert!((micros - total.as_secs_f64() * 1e6).abs() < 0.01);
        }
        let threads = named("thread_name").map(|event| event["args"]["name"].as_str().unwrap());
        assert!(threads.skip(1).eq(profile.threads().iter().map(|thread| &thread.name)));

        // Viewers drop events that overlap on one thread.
        let polls = Vec::from_iter(events.iter().filter(|event| event["cat"] == "task"));
        let number = |event: &Value, key| event[key].as_f64().unwrap();
        for pair in polls.windows(2).filter(|pair| pair[0]["tid"] == pair[1]["tid"]) {
            assert!(number(pair[0], "ts") + number(pair[0], "dur") < number(pair[1], "ts") + 1e-4);
        }
    });
}

/// The tags of the page as a browser would parse it, and its data.
fn parse_page(profile: &Profile) -> (Vec<String>, Value) {
    let page = Html::parse_document(&written(|w| profile.write_html(w)));
    let select = |selector| Vec::from_iter(page.select(&Selector::parse(selector).unwrap()));
    assert!(select("[src], [href]").is_empty(), "the page must load nothing");
    let tags = select("*").iter().map(|element| element.value().name().to_owned()).collect();
    (tags, serde_json::from_str(&String::from_iter(select("#data")[0].text())).unwrap())
}

#[test]
fn names_add_no_markup_to_the_page_and_arrive_unchanged() {
    on_each_profiled(|exec| {
        let (plain_tags, _) = parse_page(&executor(0).handle().profile());
        let profile = hostile_profile(exec);
        let (tags, data) = parse_page(&profile);
        assert_eq!(tags, plain_tags);

        let kinds = data["summary"]["kinds"].as_array().unwrap();
        assert!(HOSTILE.iter().all(|name| kinds.iter().any(|kind| kind["label"] == *name)));
        let threads = data["summary"]["threads"].as_array().unwrap();
        assert_eq!(threads.last().unwrap()["name"], HOSTILE[0]);
    });
}

#[test]
fn the_pages_scripts_never_turn_text_into_markup() {
    let page = written(|w| executor(0).handle().profile().write_html(w));
    for sink in ["innerHTML", "outerHTML", "AdjacentHTML", "document.write", "eval(", "Function("] {
        assert!(!page.contains(sink), "the page uses {sink}");
    }
}

#[test]
fn a_writers_error_is_returned() {
    struct Full;
    impl Write for Full {
        fn write(&mut self, _: &[u8]) -> io::Result<usize> {
            Err(io::ErrorKind::StorageFull.into())
        }
        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }

    let profile = executor(0).handle().profile();
    for result in [profile.write_trace(Full), profile.write_html(Full)] {
        assert_eq!(result.unwrap_err().kind(), io::ErrorKind::StorageFull);
    }
}
