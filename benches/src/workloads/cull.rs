//! Tests spheres against the six planes of a frustum, and writes a flag for each.
//!
//! All contenders run the same inner loop on parts of the scene. `framebeat-each` leaves the choice
//! of parts to `for_each_mut`.

use std::hint::black_box;

use framebeat::parallel;

use crate::harness::{Rival, Row, Target};
use crate::runtimes::splitters::{Chili, Pace, Rayon, Serial, Splitter};
use crate::runtimes::{BevyTasks, Framebeat};

const GRAIN: usize = 512;

/// A centre and a radius.
type Sphere = [f32; 4];
/// Each plane is an inward normal and a distance.
type Frustum = [[f32; 4]; 6];

const FRUSTUM: Frustum = [
    [0.8, 0.0, 0.6, 0.0],
    [-0.8, 0.0, 0.6, 0.0],
    [0.0, 0.8, 0.6, 0.0],
    [0.0, -0.8, 0.6, 0.0],
    [0.0, 0.0, 1.0, -0.1],
    [0.0, 0.0, -1.0, 90.0],
];

pub fn rows() -> Vec<Row> {
    let serial = Rival::Peer(Serial::NAME);
    let (small, level) = (Target::Within(serial, 1.2), Target::LEVEL_WITH_BEST);
    vec![
        row("cull/1k", 1000, Pace::Hot, &[small]),
        row("cull/1k-paced", 1000, Pace::Framed, &[small]),
        row("cull/10k", 10_000, Pace::Hot, &[]),
        row("cull/10k-paced", 10_000, Pace::Framed, &[Target::Beats(serial, 1.4)]),
        row("cull/1M", 1_000_000, Pace::Hot, &[level]),
        row("cull/1M-paced", 1_000_000, Pace::Framed, &[level]),
    ]
}

fn row(name: &str, count: usize, pace: Pace, targets: &[Target]) -> Row {
    let job = Cull { count, pace };
    let row = Row::new(name)
        .metric("µs", targets)
        .subject(Framebeat::NAME, move |length| job.in_parts::<Framebeat>(length))
        .subject("framebeat-each", move |length| job.one_by_one(length))
        .peer(Serial::NAME, move |length| job.in_parts::<Serial>(length))
        .peer(Rayon::NAME, move |length| job.in_parts::<Rayon>(length))
        .peer(Chili::NAME, move |length| job.in_parts::<Chili>(length))
        .peer(BevyTasks::NAME, move |length| job.in_parts::<BevyTasks>(length));
    if matches!(pace, Pace::Framed) { row.slow() } else { row }
}

/// It has no branches, so that a small scene gains nothing from being learnt by the predictor.
#[inline]
fn is_visible(frustum: &Frustum, &[x, y, z, radius]: &Sphere) -> bool {
    frustum.iter().fold(true, |inside, [a, b, c, d]| inside & (a * x + b * y + c * z + d > -radius))
}

#[inline(never)]
fn cull(frustum: &Frustum, spheres: &[Sphere], flags: &mut [bool]) {
    flags.iter_mut().zip(spheres).for_each(|(flag, sphere)| *flag = is_visible(frustum, sphere));
}

#[derive(Clone, Copy)]
struct Cull {
    count: usize,
    pace: Pace,
}

impl Cull {
    fn in_parts<S: Splitter>(self, length: usize) -> [f64; 1] {
        self.time::<S>(length, |frustum, spheres, flags| {
            S::for_parts(flags, GRAIN, |offset, flags| cull(frustum, &spheres[offset..], flags));
        })
    }

    fn one_by_one(self, length: usize) -> [f64; 1] {
        self.time::<Framebeat>(length, |frustum, spheres, flags| {
            parallel::for_each_mut(flags, |index, flag| {
                *flag = is_visible(frustum, &spheres[index])
            });
        })
    }

    fn time<S: Splitter>(
        self,
        length: usize,
        job: impl Fn(&Frustum, &[Sphere], &mut [bool]) + Sync,
    ) -> [f64; 1] {
        let mut random = fastrand::Rng::with_seed(1);
        let mut sphere = || {
            let [x, y, z] = [(); 3].map(|()| 200.0 * random.f32() - 100.0);
            [x, y, z, 2.0 * random.f32()]
        };
        let spheres: Vec<Sphere> = (0..self.count).map(|_| sphere()).collect();
        let expected: Vec<bool> = spheres.iter().map(|each| is_visible(&FRUSTUM, each)).collect();
        let mut flags: Vec<bool> = expected.iter().map(|flag| !flag).collect();
        let rounds = match self.pace {
            Pace::Hot => (10_000_000 / self.count).max(15),
            Pace::Framed => 15,
        };
        let time = S::time(self.pace, rounds * length, || {
            job(black_box(&FRUSTUM), &spheres, black_box(&mut flags));
        });
        assert!(flags == expected, "a sphere was missed");
        time
    }
}
