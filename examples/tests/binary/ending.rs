//! Runs that would go on for years, cut short from outside.

use crate::process::Arena;
use std::io::{self, BufRead, BufReader};

const ENDLESS: &str = "--agents 200 --frames 9999999999";

#[cfg(unix)]
#[test]
fn ctrl_c_shuts_down_and_reports() {
    for pace in ["", "--unpaced"] {
        for workers in [0, 1, 2, 8] {
            let mut arena = Arena::start(&format!("{ENDLESS} {pace} --workers {workers}"));
            arena.interrupt_on("landing");
            let run = arena.finish().expect_success();
            assert_eq!(run.field("interrupted"), "shut down cleanly");
            assert!(run.field("audio").contains("stereo samples"), "{run:#?}");
            assert_eq!(run.field("checksum").len(), 16);
        }
    }
}

#[cfg(unix)]
#[test]
fn ctrl_c_leaves_the_world_at_the_end_of_a_frame() {
    let mut arena = Arena::start(&format!("{ENDLESS} --unpaced"));
    arena.interrupt_on("wave 1");
    let cut = arena.finish().expect_success();
    let args = format!("--agents 200 --unpaced --frames {}", cut.field("frames"));
    assert_eq!(cut.field("checksum"), crate::process::play(&args).field("checksum"));
}

#[test]
fn a_pipe_that_was_never_read_ends_the_game_quietly() {
    let (reader, writer) = io::pipe().unwrap();
    drop(reader);
    Arena::start_with_stdout(ENDLESS, writer).finish().expect_success();
}

#[test]
fn a_pipe_that_closes_during_play_ends_the_game_quietly() {
    for pace in ["", "--unpaced"] {
        let (reader, writer) = io::pipe().unwrap();
        let arena = Arena::start_with_stdout(&format!("{ENDLESS} {pace}"), writer);
        let head = std::thread::spawn(|| BufReader::new(reader).lines().take(2).count());
        arena.finish().expect_success();
        assert_eq!(head.join().unwrap(), 2);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_an_error() {
    let full = std::fs::File::options().write(true).open("/dev/full").unwrap();
    let run = Arena::start_with_stdout(ENDLESS, full).finish();
    assert_eq!(run.code, Some(1));
    assert!(run.stderr.starts_with("error: cannot write the output"), "{run:#?}");
}
