use crate::process::{Arena, FOLDER, play};
use arena::tape::Tape;
use std::path::{Path, PathBuf};

const MATCH: &str = "--unpaced --agents 200 --seed 7";

fn file(name: &str) -> PathBuf {
    Path::new(FOLDER).join(name)
}

#[track_caller]
fn assert_refused(args: &str, cause: &str) {
    let run = Arena::start(args).finish();
    assert_eq!((run.code, run.stderr.lines().count()), (Some(1), 1), "{run:#?}");
    assert!(run.stderr.starts_with("error: ") && run.stderr.contains(cause), "{run:#?}");
}

fn edit(from: &str, to: &str, change: impl FnOnce(&mut Tape)) {
    let mut tape = Tape::read(&file(from)).unwrap();
    change(&mut tape);
    tape.write(&file(to)).unwrap().join().unwrap().unwrap();
}

#[test]
fn a_match_that_is_thawed_in_the_boss_fight_ends_as_an_unbroken_one() {
    let unbroken = play(&format!("{MATCH} --workers 1"));
    let boss = unbroken.commentary().into_iter().find(|line| line.contains("boss 2:")).unwrap();
    let seconds: f32 = boss.split_whitespace().next().unwrap().parse().unwrap();
    let frame = (seconds * 60.0) as u64 + 20;

    play(&format!("{MATCH} --workers 0 --frames {frame} --freeze-at {frame} --save boss.save"));
    let thawed = play("--unpaced --workers 2 --thaw boss.save");
    for field in ["frames", "kills", "checksum"] {
        assert_eq!(thawed.field(field), unbroken.field(field));
    }
    let says = |text| thawed.commentary().iter().any(|line| line.contains(text));
    assert!(says("200 agents, seed 7") && says("boss 3") && !says("wave 1"), "{thawed:#?}");
}

#[test]
fn a_thaw_plays_no_frame_and_refuses_a_state_that_does_not_fit() {
    let unbroken = play(&format!("{MATCH} --frames 50 --freeze-at 40 --save state.save"));
    // A thaw that played these inputs would diverge.
    edit("state.save", "unplayed.save", |tape| tape.frames[5].0.walk.x += 0.5);
    let thawed = play("--unpaced --frames 50 --thaw unplayed.save");
    assert_eq!(thawed.field("checksum"), unbroken.field("checksum"));
    assert_refused("--unpaced --replay unplayed.save", "diverges from its file at frame 6");

    edit("state.save", "richer.save", |tape| tape.state.as_mut().unwrap().world.kills += 1);
    assert_refused("--thaw richer.save", "diverges from its file at frame 40");
    edit("state.save", "packless.save", |tape| tape.state.as_mut().unwrap().world.packs.clear());
    assert_refused("--thaw packless.save", "its state is not one of its match");
}

#[test]
fn frames_count_from_the_start_through_any_chain_of_saves() {
    let unbroken = play(&format!("{MATCH} --frames 70"));
    for args in [
        &format!("{MATCH} --freeze-at 0 --save chain.save"),
        "--unpaced --thaw chain.save --freeze-at 40 --save chain.save",
        "--unpaced --thaw chain.save --freeze-at 65 --save chain.save --workers 8",
        "--thaw chain.save",
    ] {
        assert_eq!(
            play(&format!("{args} --frames 70")).field("checksum"),
            unbroken.field("checksum")
        );
    }
    assert_refused("--thaw chain.save --frames 64", "the save is at frame 65");
    assert_refused("--thaw chain.save --freeze-at 9 --save never.save", "before the save");
}

#[test]
fn a_replay_repeats_a_paced_recording_and_names_the_first_frame_that_differs() {
    let recorded = play("--agents 200 --frames 40 --workers 0 --record paced.tape");
    let replayed = play("--unpaced --workers 2 --replay paced.tape");
    assert_eq!(replayed.field("frames"), "40");
    assert_eq!(replayed.field("checksum"), recorded.field("checksum"));

    edit("paced.tape", "edited.tape", |tape| tape.frames[24].0.walk.x += 0.5);
    assert_refused("--unpaced --replay edited.tape", "diverges from its file at frame 25");
    assert_refused("--unpaced --thaw edited.tape", "diverges from its file at frame 25");
    assert_refused("--replay paced.tape --frames 41", "the recording ends at frame 40");
}

#[test]
fn a_bad_file_is_one_line_and_a_failure() {
    play(&format!("{MATCH} --frames 5 --record good.tape"));
    let good = std::fs::read(file("good.tape")).unwrap();
    let mut flipped = good.clone();
    flipped[good.len() / 2] ^= 1;
    std::fs::write(file("flipped.tape"), flipped).unwrap();
    std::fs::write(file("short.tape"), &good[..good.len() - 1]).unwrap();
    std::fs::write(file("text.tape"), "dear diary").unwrap();
    edit("good.tape", "crowded.tape", |tape| tape.agents = usize::MAX);
    edit("good.tape", "wild.tape", |tape| tape.frames[0].0.aim.x = f32::NAN);

    for flag in ["--thaw", "--replay"] {
        for (name, cause) in [
            ("missing", "cannot load \"missing.tape\""),
            ("flipped", "damaged"),
            ("short", "truncated"),
            ("text", "not a framebeat save"),
            ("crowded", "more than 1000000 agents"),
            ("wild", "an input is out of range"),
        ] {
            assert_refused(&format!("{flag} {name}.tape"), cause);
        }
    }
}

#[test]
fn a_save_that_cannot_be_made_is_a_failure() {
    assert_refused(&format!("{MATCH} --frames 2 --freeze-at 1 --save no/folder"), "cannot write");
    assert_refused(&format!("{MATCH} --frames 2 --record no/folder"), "cannot write");
    assert_refused("--frames 2 --freeze-at 3 --save never.save", "after the last frame");
    for args in ["--freeze-at 1", "--save never.save", "--thaw a --replay b"] {
        assert_eq!(Arena::start(args).finish().code, Some(2), "{args}");
    }
}

/// Releases wrote the files in `tests/fixtures`. They must always play, and must never be
/// written again. Each is played from a copy, since an argument here cannot hold a space.
fn copy_of_fixture(name: &str) -> &str {
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures");
    std::fs::copy(fixtures.join(name), file(name)).unwrap();
    name
}

/// Each is [`MATCH`] after frame 720, in the boss fight.
#[test]
fn a_released_save_goes_on_to_the_same_victory() {
    // They differ, because only the second was played with exact time.
    for (save, expected) in [
        ("version-1.save", ["1233", "165", "4923f3375061d190"]),
        ("version-2.save", ["1176", "108", "2b4a0b30af2aed0f"]),
    ] {
        let thawed = play(&format!("--unpaced --workers 2 --thaw {}", copy_of_fixture(save)));
        let ending = ["frames", "kills", "checksum"].map(|field| thawed.field(field));
        assert_eq!(ending, expected, "{save}");
        assert!(!thawed.commentary().iter().any(|line| line.contains("wave 1")), "{thawed:#?}");
    }
}

/// Each is a paced match of 200 agents, with seed 3.
#[test]
fn a_released_recording_replays() {
    for recording in ["version-1.recording", "version-2.recording"].map(copy_of_fixture) {
        for workers in [0, 2] {
            let replayed = play(&format!("--unpaced --workers {workers} --replay {recording}"));
            let ending = ["frames", "kills", "checksum"].map(|field| replayed.field(field));
            assert_eq!(ending, ["200", "11", "5042bedeedcad8db"], "{recording}");
        }
    }
}
