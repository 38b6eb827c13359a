//! The profile page in headless Chromium: `cargo test -p framebeat-tests --test chromium -- --ignored`.
//!
//! `checks.js` works the page as a reader does. Exact values come from the made-up profile in
//! `scene.js`. The pages of real recordings must agree with their [`Profile`].
#![cfg(unix)]

use std::fs;
use std::thread::sleep;

use framebeat::prelude::*;
use framebeat::profile::Profile;
use framebeat_tests::chromium::run_checks;
use framebeat_tests::*;
use serde_json::{Value, json};

const CHECKS: &str = include_str!("checks.js");
const SCRIPTS: [&str; 3] = [include_str!("reader.js"), include_str!("scene.js"), CHECKS];

const MARKUP_AS_NAME: &str = "</script><img src=x onerror=\"document.title = 'broken'\">";

/// A crowd of brief polls, and one long one that makes the next frame late.
fn record(workers: usize) -> Profile {
    let builder = Executor::builder().workers(workers).frame_rate(200.0);
    let mut exec = builder.profile(true).profile_window(8).build().unwrap();
    for name in ["ant"; 50].into_iter().chain([MARKUP_AS_NAME]) {
        exec.new_task().name(name).spawn(wait_frames(6));
        exec.new_task().name(name).spawn(async {
            loop {
                next_frame().await;
            }
        });
    }
    let group = exec.new_group().named(MARKUP_AS_NAME);
    exec.new_task().group(&group).name("autosave").spawn(async {
        wait_frames(7).await;
        sleep(ms(30));
    });
    exec.run(&mut (), wait_frames(10));
    exec.handle().profile()
}

fn page_of(profile: &Profile) -> String {
    let mut page = Vec::new();
    profile.write_html(&mut page).unwrap();
    String::from_utf8(page).unwrap()
}

/// The page, and what it should show. Times are in nanoseconds.
fn page_and_figures(profile: &Profile) -> Value {
    let kinds = profile.kinds().iter().map(|kind| {
        let (polls, waits) = (kind.polls, kind.waits);
        let times = [polls.total, polls.mean(), polls.worst, waits.mean(), waits.worst];
        json!({ "label": kind.label, "polls": polls.count, "worstIn": kind.worst_group, "times": times.map(|t| t.as_nanos()) })
    });
    let frames = profile.worst_frames().into_iter().map(|frame| {
        let causes = frame.causes.iter().map(|cause| {
            let threads = cause.threads.iter().map(|&thread| &*profile.threads()[thread].name);
            let label = &profile.kinds()[cause.kind].label;
            json!({ "label": label, "time": cause.wall_time.as_nanos(), "threads": Value::from_iter(threads) })
        });
        json!({
            "index": frame.index,
            "time": (frame.lateness + frame.phase_time).as_nanos(),
            "causes": Value::from_iter(causes),
            "inOtherTasks": frame.in_other_tasks.as_nanos(),
            "outsideTasks": frame.outside_tasks.as_nanos(),
        })
    });
    json!({
        "page": page_of(profile),
        "kinds": Value::from_iter(kinds),
        "worstFrames": Value::from_iter(frames),
    })
}

#[test]
#[ignore = "needs Chromium"]
fn every_check_of_the_profile_page_passes() {
    let recordings = Log::new();
    let log = recordings.clone();
    at_each_worker_count(move |workers| log.push(page_and_figures(&record(workers))));
    let given = json!({
        "emptyPage": page_of(&executor(0).handle().profile()),
        "recordings": recordings.take(),
    });

    let given = given.to_string().replace('<', "\\u003c");
    let script = format!("const given = {given};\n{}\nawait runChecks();", SCRIPTS.concat());
    let file = tempfile::Builder::new().suffix(".html").tempfile().unwrap();
    let page = format!("<!doctype html><meta charset=utf-8><script type=module>{script}</script>");
    fs::write(&file, page).unwrap();

    let passed = run_checks(&format!("file://{}", file.path().display()));
    assert_eq!(passed, CHECKS.matches("\ncheck(").count());
}
