//! Saves that cross from one process to another. The children are this program, run again.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::time::Instant;

use framebeat::durable::Save;
use framebeat::prelude::*;
use framebeat_tests::{Rerun, at_each_worker_count, eventually, exchange, watchdog};

use crate::theatre::Theatre;
use crate::wire::bytes_of;

const PATH: &str = "FRAMEBEAT_TEST_SAVE";
const WORKERS: &str = "FRAMEBEAT_TEST_WORKERS";

/// Set only in a child.
fn given_path() -> Option<PathBuf> {
    std::env::var_os(PATH).map(PathBuf::from)
}

fn rerun(test: &str, path: &Path, workers: usize) -> Rerun {
    let variables = [(PATH, path.to_str().unwrap()), (WORKERS, &workers.to_string())];
    Rerun::start(&format!("processes::{test}"), &variables)
}

#[test]
fn a_game_of_jobs_plays_the_same_on_every_platform() {
    fn go_on(mut theatre: Theatre) -> String {
        let before = theatre.stage.lines.len();
        theatre.play(20..60);
        assert!(theatre.stage.lines.len() > before + 100);
        format!("{:?}", theatre.stage)
    }
    watchdog(|| {
        let games = [
            ("jobs", Theatre::with_actors(2, 11, 40)),
            ("jobs-in-exact-time", Theatre::with_exact_actors(2, 11, 40)),
        ];
        for (name, mut theatre) in games {
            let make = |path: &Path| {
                theatre.play(0..20);
                theatre.save().write(path).unwrap();
                go_on(theatre)
            };
            exchange(name, make, |path| {
                go_on(Theatre::thawed(1, &Save::read(path).unwrap()).unwrap())
            });
        }
    });
}

#[test]
fn another_process_with_other_workers_goes_on_as_if_never_stopped() {
    if let Some(path) = given_path() {
        let workers = std::env::var(WORKERS).unwrap().parse().unwrap();
        let mut theatre = Theatre::thawed(workers, &Save::read(&path).unwrap()).unwrap();
        theatre.play(20..60);
        return theatre.save().write(path).unwrap();
    }
    at_each_worker_count(|workers| {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("save");
        let mut theatre = Theatre::with_actors(workers, 11, 40);
        theatre.play(0..20);
        theatre.save().write(&path).unwrap();
        let before = theatre.stage.lines.len();
        theatre.play(20..60);
        assert!(theatre.stage.lines.len() > before + 100);

        let test = "another_process_with_other_workers_goes_on_as_if_never_stopped";
        assert!(rerun(test, &path, 8 - workers).wait().unwrap().success());
        assert!(Theatre::thawed(0, &Save::read(path).unwrap()).unwrap().stage == theatre.stage);
    });
}

/// Two saves of some 300 kB that differ throughout. They decode at once, so a write is mostly I/O.
fn large_saves() -> [Save; 2] {
    [("a", 300_000), ("b", 310_000)]
        .map(|(fill, length)| Save::from_value("text", 1, &fill.repeat(length)).unwrap())
}

#[test]
fn a_process_that_is_killed_while_it_saves_leaves_the_old_save_or_the_new_one() {
    if let Some(path) = given_path() {
        for save in large_saves().iter().cycle() {
            println!("saving");
            save.write(&path).unwrap();
        }
    }
    watchdog(|| {
        let saves = large_saves();
        let whole = saves.each_ref().map(bytes_of);
        let (mut dice, mut kills, mut interrupted) = (fastrand::Rng::with_seed(1), 0, 0);
        eventually(|| {
            let folder = tempfile::tempdir().unwrap();
            let path = folder.path().join("save");
            let start = Instant::now();
            saves[1].write(&path).unwrap();
            // Under an emulator, a write takes far longer than the usual few milliseconds.
            let spread = start.elapsed().max(Duration::from_millis(10));
            let test = "a_process_that_is_killed_while_it_saves_leaves_the_old_save_or_the_new_one";
            let mut child = rerun(test, &path, 0);
            let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
            let mut saving =
                lines.by_ref().filter(|line| line.as_ref().unwrap().ends_with("saving"));
            saving.nth(dice.usize(..3)).expect("the child saves").unwrap();
            // It orders nothing: it spreads the kills over the stages of a write.
            std::thread::sleep(spread.mul_f64(dice.f64()));
            drop(child);

            assert!(whole.contains(&std::fs::read(&path).unwrap()), "the save is torn");
            kills += 1;
            // A temporary file shows that the kill fell inside a write.
            interrupted += std::fs::read_dir(folder.path()).unwrap().count() - 1;
            saves[0].write(folder.path().join("another")).unwrap();
            assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 2);
            kills >= 15 && interrupted >= 5
        });
    });
}
