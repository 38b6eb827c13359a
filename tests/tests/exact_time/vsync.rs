//! Noise in a host's `dt` moves no fixed step.

use fastrand::Rng;
use framebeat::prelude::*;
use framebeat_tests::*;

use crate::support::period;

/// The fixed steps of each frame at `hz`, and by how many steps they ever strayed from the game's time.
fn steps_at(hz: f64, frames: usize, seed: u64, workers: usize) -> (Vec<u32>, f64) {
    let mut exec = Executor::builder().workers(workers).exact_time(true).build().unwrap();
    let (mut rng, mut behind, mut worst) = (Rng::with_seed(seed), 0.0, 0.0_f64);
    let steps = (0..frames).map(|_| {
        let dt =
            period(hz) + Duration::from_nanos(rng.u64(..=400_000)) - Duration::from_micros(200);
        let steps = exec.tick(&mut (), dt).fixed_steps;
        behind += dt.as_secs_f64() * 60.0 - f64::from(steps);
        worst = worst.max(behind.abs());
        steps
    });
    (steps.collect(), worst)
}

#[test]
fn every_frame_of_a_noisy_display_has_the_same_number_of_steps() {
    at_each_worker_count(|workers| {
        for (hz, usual) in [(60.0, 1), (59.94, 1), (30.0, 2)] {
            assert_eq!(steps_at(hz, 600, workers as u64, workers).0, [usual; 600], "at {hz} Hz");
        }
    });
}

#[test]
fn a_display_that_is_a_little_off_makes_up_for_it_once_and_does_not_drift() {
    watchdog(|| {
        for (hz, odd, unwanted) in [(59.94, 2, 0), (60.06, 0, 2)] {
            let (steps, worst) = steps_at(hz, 10_000, 1, 0);
            let count = |wanted| steps.iter().filter(|&&steps| steps == wanted).count();
            assert!((8..=12).contains(&count(odd)) && count(unwanted) == 0, "at {hz} Hz");
            assert!(worst <= 1.5);
        }
    });
}

#[test]
fn a_display_at_another_rate_gets_its_steps_as_they_fall_due() {
    watchdog(|| {
        for hz in [50.0, 75.0, 144.0] {
            assert!(steps_at(hz, 600, 1, 0).1 < 1.0, "at {hz} Hz");
        }
    });
}
