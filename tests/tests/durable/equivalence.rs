//! A game that is frozen and thawed takes the same steps as one that never stops.

use framebeat::Executor;
use framebeat::durable::SaveError;
use framebeat::replay::{Difference, Recording};
use framebeat_tests::{DT, WORKER_COUNTS, at_each_worker_count, in_case};

use crate::theatre::{Line, Theatre};
use crate::wire::{bytes_of, read};

const FRAMES: u64 = 48;

/// Stops after every `stride` frames, and goes on in a new executor with another worker count.
fn play_in_parts(mut theatre: Theatre, stride: u64) -> (Theatre, Vec<Line>) {
    let mut extras = Vec::new();
    for (part, start) in (0..FRAMES).step_by(stride as usize).enumerate() {
        theatre.play(start..FRAMES.min(start + stride));
        let save = read(&bytes_of(&theatre.save())).unwrap();
        extras.append(&mut theatre.extras.lock().unwrap());
        theatre = Theatre::thawed(WORKER_COUNTS[part % 3], &save).unwrap();
    }
    (theatre, extras)
}

#[track_caller]
fn assert_same(found: &[Line], expected: &[Line]) {
    let first = found.iter().zip(expected).position(|(found, expected)| found != expected);
    let around = |lines: &[Line], at: usize| Vec::from_iter(lines.iter().copied().skip(at).take(4));
    if let Some(at) = first {
        panic!("step {at} differs:\n{:?}\n{:?}", around(found, at), around(expected, at));
    }
    assert_eq!(found.len(), expected.len());
}

#[test]
fn local_jobs_take_the_same_steps_in_the_same_order() {
    compare_local_jobs(Theatre::with_actors, 40);
}

#[test]
fn local_jobs_keep_their_remainders_and_fixed_clocks_under_exact_time() {
    compare_local_jobs(Theatre::with_exact_actors, 16);
}

#[test]
fn a_save_and_a_recording_carry_exact_time() {
    let save = read(&bytes_of(&Theatre::with_exact_actors(0, 1, 5).save())).unwrap();
    let mut old = Theatre::empty(0);
    assert!(matches!(old.exec.thaw(&old.jobs, &save), Err(SaveError::NeedsExactTime)));
    assert!(save.exact_time() && !old.save().exact_time());

    let build = |exact| Executor::builder().deterministic(1).exact_time(exact).build().unwrap();
    let mut recording = Recording::new(1);
    recording.push((), &build(true).tick(&mut (), DT), 0);
    let save = read(&bytes_of(&recording.to_save().unwrap())).unwrap();
    let recording = Recording::<()>::from_save(&save).unwrap();
    let replay = |exact| recording.replay(&mut build(exact), &mut (), |(), ()| {}, |()| 0);
    assert_eq!(replay(recording.exact_time()), Ok(()));
    assert_eq!(replay(false).unwrap_err().difference, Difference::ExactTime);
}

fn compare_local_jobs(start: fn(usize, u64, usize) -> Theatre, seeds: u64) {
    at_each_worker_count(move |workers| {
        let mut steps = 0;
        for seed in (0..seeds).map(|seed| 100 * workers as u64 + seed) {
            in_case(seed, || {
                let mut unbroken = start(workers, seed, 20);
                unbroken.play(0..FRAMES);
                let broken = start(workers, seed, 20);
                let (broken, _) = play_in_parts(broken, [1, 5, 13, 24][seed as usize % 4]);
                assert_same(&broken.stage.lines, &unbroken.stage.lines);
                steps += unbroken.stage.lines.len();
            });
        }
        assert!(steps as u64 > 250 * seeds, "only {steps} steps were compared");
    });
}

#[test]
fn send_jobs_take_the_same_steps_in_the_same_frames() {
    // Between ticks a worker may be ahead or behind, so the game starts and ends on a tick.
    let finish = |mut theatre: Theatre, mut lines: Vec<Line>| {
        theatre.play(FRAMES..FRAMES + 1);
        lines.append(&mut theatre.extras.lock().unwrap());
        lines.sort_unstable();
        lines
    };
    at_each_worker_count(move |workers| {
        for seed in (0..10).map(|seed| 100 * workers as u64 + seed) {
            in_case(seed, || {
                let mut unbroken = Theatre::with_extras(0, seed, 20);
                unbroken.play(0..FRAMES);
                let expected = finish(unbroken, Vec::new());
                let (broken, lines) = play_in_parts(Theatre::with_extras(workers, seed, 20), 9);
                assert!(expected.len() > 100);
                assert_same(&finish(broken, lines), &expected);
            });
        }
    });
}

#[test]
fn freezing_before_every_frame_changes_nothing() {
    at_each_worker_count(|workers| {
        let [mut calm, mut saved] = [(); 2].map(|()| Theatre::with_actors(workers, 7, 20));
        calm.play(0..FRAMES);
        for frame in 0..FRAMES {
            assert_eq!(saved.save().frame_index(), frame);
            saved.play(frame..frame + 1);
        }
        assert_same(&saved.stage.lines, &calm.stage.lines);
    });
}
