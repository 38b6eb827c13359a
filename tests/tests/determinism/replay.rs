//! A replay repeats a recording, or names the first frame in which it does not.

use std::path::Path;

use framebeat::durable::{Jobs, Save, SaveError};
use framebeat::prelude::*;
use framebeat::replay::{Difference, Recording};
use framebeat_tests::{DT, exchange, executor, ms, panic_message, watchdog};

#[derive(Default)]
struct Game {
    reinforcements: u8,
    trail: u64,
}

/// Each recruit is a `Send` task, and the trail depends on the order in which they report.
fn start(seed: u64) -> Executor<Game> {
    let exec = Executor::<Game>::builder().deterministic(seed).build().unwrap();
    let world = exec.world();
    exec.spawn_local(async move {
        loop {
            let dt = next_frame().await.dt().as_nanos() as u64;
            for id in 0..world.with(|game| game.reinforcements) {
                let mark = move |game: &mut Game| {
                    game.trail = game.trail.rotate_left(7) ^ dt ^ u64::from(id)
                };
                let game = world.remote();
                spawn(async move {
                    wait(ms(id.into())).await;
                    game.call(mark);
                });
            }
        }
    });
    exec
}

fn record() -> (Recording<u8>, u64) {
    let (mut exec, mut game, mut recording) = (start(9), Game::default(), Recording::new(9));
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..40 {
        game.reinforcements = random.u8(2..9);
        let report = exec.tick(&mut game, ms(random.u64(1..400)));
        recording.push(game.reinforcements, &report, game.trail);
    }
    (recording, game.trail)
}

/// Replays with `meddle` called before each frame, with that frame's number.
fn replay(mut exec: Executor<Game>, meddle: fn(&mut Game, u64)) -> Result<u64, (u64, Difference)> {
    let (mut game, mut frame) = (Game::default(), 0);
    let put_in = |game: &mut Game, input: &u8| {
        (game.reinforcements, frame) = (*input, frame + 1);
        meddle(game, frame);
    };
    let outcome = record().0.replay(&mut exec, &mut game, put_in, |game| game.trail);
    outcome.map(|()| game.trail).map_err(|found| (found.frame, found.difference))
}

#[test]
fn a_replay_ends_with_the_recorded_world() {
    watchdog(|| assert_eq!(replay(start(9), |_, _| {}), Ok(record().1)));
}

#[test]
fn a_changed_world_is_found_in_its_frame() {
    let meddle = |game: &mut Game, frame| game.trail ^= u64::from(frame == 17);
    watchdog(move || assert_eq!(replay(start(9), meddle), Err((17, Difference::Checksum))));
}

#[test]
fn an_extra_task_is_found_before_it_changes_the_world() {
    let meddle = |game: &mut Game, frame| game.reinforcements += u8::from(frame == 23);
    watchdog(move || assert_eq!(replay(start(9), meddle), Err((23, Difference::PollOrder))));
}

#[test]
fn another_seed_or_an_ordinary_executor_diverges_at_once() {
    watchdog(|| {
        assert_eq!(replay(start(10), |_, _| {}), Err((1, Difference::PollOrder)));
        let ordinary = Executor::builder().build().unwrap();
        assert_eq!(replay(ordinary, |_, _| {}), Err((1, Difference::PollOrder)));
    });
}

#[test]
fn an_executor_that_has_played_already_diverges_by_its_frame_number() {
    watchdog(|| {
        let mut exec = start(9);
        exec.tick(&mut Game::default(), DT);
        assert_eq!(replay(exec, |_, _| {}), Err((1, Difference::Frame)));
    });
}

#[test]
fn an_ordinary_executor_cannot_be_recorded() {
    watchdog(|| {
        let report = executor(0).tick(&mut (), DT);
        let message = panic_message(|| Recording::new(0).push((), &report, 0));
        assert!(message.contains("deterministic(seed)"), "{message}");
    });
}

/// The first release wrote this file. It must always open, and replay.
#[test]
fn a_recording_of_version_1_opens_and_replays() {
    watchdog(|| {
        let save = Save::read("tests/determinism/version-1.recording").unwrap();
        assert_eq!(Recording::from_save(&save).unwrap(), record().0);
    });
}

#[test]
fn a_recording_plays_the_same_on_every_platform() {
    let make = |path: &Path| {
        let (recording, trail) = record();
        recording.to_save().unwrap().write(path).unwrap();
        trail.to_string()
    };
    let play = |path: &Path| {
        let recording = Recording::<u8>::from_save(&Save::read(path).unwrap()).unwrap();
        let (mut game, put_in) =
            (Game::default(), |game: &mut Game, n: &u8| game.reinforcements = *n);
        recording.replay(&mut start(9), &mut game, put_in, |game| game.trail).unwrap();
        game.trail.to_string()
    };
    watchdog(move || exchange("recording", make, play));
}

#[test]
fn a_recording_is_not_read_as_another_kind_of_file_or_input() {
    watchdog(|| {
        let recording = record().0.to_save().unwrap();
        let error = Recording::<String>::from_save(&recording).unwrap_err();
        assert!(matches!(error, SaveError::BadState { .. }), "{error}");

        let mut exec = executor(0);
        let jobs = Jobs::builder(&exec).build();
        assert!(matches!(exec.thaw(&jobs, &recording), Err(SaveError::OtherWorld { .. })));
        let game = exec.freeze(&mut (), &jobs, DT).unwrap().save;
        assert!(matches!(Recording::<u8>::from_save(&game), Err(SaveError::OtherWorld { .. })));
    });
}
