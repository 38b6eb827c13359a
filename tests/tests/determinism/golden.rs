//! The order of polls for a seed is released, because recordings depend on it.
//!
//! `golden/version-1.digests` holds what the first release made of each of these random scenes.
//! Neither that file nor the scenes may change: test new features in scenes of their own.
//!
//! To find a difference, print one scene on both sides of the change, and compare:
//!
//! ```sh
//! GOLDEN_SEED=17 cargo test --test determinism golden::groups -- --nocapture
//! ```

mod actor;
mod dice;
mod family;
mod host;
mod stage;

use framebeat_tests::{Log, in_case, watchdog};

use family::Family;

const RELEASED: &str = include_str!("golden/version-1.digests");

/// The second digest leaves out `FrameReport::poll_order`, so that a failure tells whether tasks
/// could see the change, or only a replay.
fn summary(trace: &[String]) -> String {
    let (mut all, mut events) = (crc32fast::Hasher::new(), crc32fast::Hasher::new());
    for line in trace {
        all.update(line.as_bytes());
        if !line.starts_with(host::POLL_ORDER) {
            events.update(line.as_bytes());
        }
    }
    format!("{} lines, all {:08x}, events {:08x}", trace.len(), all.finalize(), events.finalize())
}

fn play(family: &Family, seed: u64) -> Vec<String> {
    let (topics, trace) = (family.topics(seed), Log::new());
    let played = trace.clone();
    in_case((family.name, seed), || watchdog(move || played.push(host::play(seed, topics))));
    trace.take().concat()
}

fn assert_plays_as_released(family: Family) {
    let chosen = std::env::var("GOLDEN_SEED").ok();
    let chosen = chosen.map(|seed| seed.parse::<u64>().expect("GOLDEN_SEED is a number"));
    let mut changed = Vec::new();
    for seed in chosen.map_or(0..family.seeds, |seed| seed..seed + 1) {
        let trace = play(&family, seed);
        if chosen.is_some() {
            println!("{}", trace.join("\n"));
        }
        let (scene, now) = (format!("{} {seed}: ", family.name), summary(&trace));
        let released = RELEASED.lines().find_map(|line| line.strip_prefix(&scene));
        if released != Some(&now) {
            let (released, topics) = (released.unwrap_or("never played"), family.topics(seed));
            changed.push(format!("{scene}{now}\n    was {released}\n    with {topics:?}"));
        }
    }
    assert!(changed.is_empty(), "{} scenes changed:\n{}", changed.len(), changed.join("\n"));
}

#[test]
fn plain_tasks_keep_their_order() {
    assert_plays_as_released(Family::PLAIN);
}

#[test]
fn groups_keep_their_order() {
    assert_plays_as_released(Family::GROUPS);
}

#[test]
fn deadlines_keep_their_order() {
    assert_plays_as_released(Family::DEADLINES);
}

#[test]
fn ordered_queues_keep_their_order() {
    assert_plays_as_released(Family::ORDERED);
}

#[test]
fn unordered_queues_keep_their_order() {
    assert_plays_as_released(Family::UNORDERED);
}

#[test]
fn modules_keep_their_order() {
    assert_plays_as_released(Family::MODULES);
}

#[test]
fn crowds_keep_their_order() {
    assert_plays_as_released(Family::CROWDS);
}

#[test]
fn mixed_scenes_keep_their_order() {
    assert_plays_as_released(Family::MIXED);
}
