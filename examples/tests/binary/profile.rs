//! `--profile`.

use crate::process::{Arena, FOLDER, play};
use std::fs;

#[test]
fn the_page_has_every_frame_and_leaves_the_checksum_alone() {
    let (args, path) = ("--unpaced --agents 200 --frames 12", format!("{FOLDER}/game.html"));
    fs::write(&path, "an older page").unwrap();
    let profiled = play(&format!("{args} --profile game.html"));
    assert_eq!(profiled.field("checksum"), play(args).field("checksum"));

    let page = fs::read_to_string(path).unwrap();
    assert!(page.starts_with("<!doctype html>"));
    assert_eq!(page.matches(r#""stages":["#).count(), 12);
}

#[test]
fn an_unwritable_page_is_an_error_before_the_match() {
    let run = Arena::start("--agents 0 --profile no/such/folder.html").finish();
    assert!(run.stderr.starts_with("error: cannot write the profile \"no/such/"), "{run:#?}");
    assert_eq!((run.code, run.stdout.len()), (Some(1), 0), "{run:#?}");
}
