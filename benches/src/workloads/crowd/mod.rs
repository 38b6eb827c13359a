//! Enemies that chase, steer round up to 8 neighbours, wind up, lunge and rest: as routines in a
//! crowd, as an enum in a hecs loop and, on one thread, as tasks. Only their step is timed, and not
//! the building of the grid.
//!
//! In `crowd/50k-asleep`, 19 of 20 sleep throughout. In `crowd/bare` they only count up and down.

mod bare;
mod rules;
mod tasks;

use std::time::{Duration, Instant};

use framebeat::routine;
use framebeat::routine::{Crowd, next_frame, wait, within};
use rayon::prelude::*;

use crate::harness::{Rival, Row, Target};
use crate::runtimes::{Framebeat, THREADS};
use rules::{Body, DT, LUNGE, NAP, REST, Scene, WIND_UP, checksum};

const UNIT: &str = "ns/enemy";
const SERIAL: Rival = Rival::Peer("enum");
const WARM_UP: usize = 60;

#[derive(Clone, Copy)]
struct Size {
    count: usize,
    /// One in this many is awake.
    awake_one_in: usize,
}

pub fn rows() -> Vec<Row> {
    let sizes = [("2k", 2_000, 1), ("50k", 50_000, 1), ("50k-asleep", 50_000, 20)];
    let [small, large, asleep] =
        sizes.map(|(name, count, awake_one_in)| (name, Size { count, awake_one_in }));
    let level_with_rayon = Target::Beats(Rival::Peer("enum-rayon"), 1.0);
    vec![
        row(small, 0, &[Target::Within(SERIAL, 1.2)]),
        row(large, 0, &[Target::Within(SERIAL, 1.2)]),
        row(small, Framebeat::WORKERS, &[level_with_rayon]),
        row(large, Framebeat::WORKERS, &[level_with_rayon, Target::Beats(SERIAL, 1.5)]),
        row(asleep, Framebeat::WORKERS, &[Target::Beats(SERIAL, 5.0)]),
        bare::row(),
    ]
}

fn row((name, size): (&str, Size), workers: usize, targets: &[Target]) -> Row {
    let row = Row::new(format!("crowd/{name}{}", if workers == 0 { "-1t" } else { "" }))
        .metric(UNIT, targets)
        .subject("routines", move |length| {
            checked(size, length, as_routines(size, length, workers))
        })
        .peer("enum", move |length| [as_enums(size, length, step_serially).0]);
    if workers == 0 {
        let tasks = move |length| checked(size, length, tasks::as_tasks(size, length));
        return row.peer("tasks", tasks);
    }
    row.peer("enum-rayon", move |length| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(THREADS).build();
        let outcome = pool.expect("rayon starts").install(|| as_enums(size, length, step_on_rayon));
        checked(size, length, outcome)
    })
}

/// The nanoseconds for each enemy and frame, and the checksum at the end.
type Outcome = (f64, u64);

fn checked(size: Size, length: usize, (nanos, sum): Outcome) -> [f64; 1] {
    assert_eq!(sum, as_enums(size, length, step_serially).1, "it differs from the serial enum");
    [nanos]
}

/// `frame` plays one, and returns how long its step took.
fn time_frames(size: Size, length: usize, mut frame: impl FnMut() -> Duration) -> f64 {
    let frames = (length * 2_000_000 / size.count).max(length * 120);
    (0..WARM_UP).for_each(|_| _ = frame());
    let total: Duration = (0..frames).map(|_| frame()).sum();
    total.as_nanos() as f64 / (frames * size.count) as f64
}

#[routine]
async fn enemy(me: &mut Body, scene: &Scene, naps: bool) {
    if naps {
        wait(NAP).await;
    }
    loop {
        while !me.chase(scene, next_frame().await.dt().as_secs_f32()) {}

        let lunge = me.aim(scene);
        me.set_velocity([0.0; 2]);
        wait(WIND_UP).await;

        me.set_velocity(lunge);
        within(LUNGE, coast()).await;

        me.set_velocity([0.0; 2]);
        wait(REST).await;
    }
}

#[routine]
async fn coast(me: &mut Body) {
    loop {
        me.coast(next_frame().await.dt().as_secs_f32());
    }
}

fn as_routines(size: Size, length: usize, workers: usize) -> Outcome {
    let exec = Framebeat::executor(workers);
    let _entered = exec.handle().enter();
    let (mut bodies, mut scene) = (Body::scatter(size.count), Scene::default());
    let mut crowd = Crowd::<Body, Scene>::new();
    (0..size.count).for_each(|index| crowd.start(index, enemy(index % size.awake_one_in != 0)));
    let nanos = time_frames(size, length, || {
        scene.rebuild(&bodies);
        let start = Instant::now();
        crowd.step(&mut bodies, &scene, DT);
        start.elapsed()
    });
    (nanos, checksum(bodies.iter()))
}

/// Moments are in nanoseconds of game time.
enum Brain {
    Chasing,
    WindingUp { until: u64, lunge: [f32; 2] },
    Lunging { until: u64 },
    Resting { until: u64 },
}

impl Brain {
    #[inline]
    fn step(&mut self, me: &mut Body, scene: &Scene, now: u64, dt: f32) {
        let after = |moment: u64, length: Duration| moment + length.as_nanos() as u64;
        match *self {
            Self::Chasing => {
                if me.chase(scene, dt) {
                    *self = Self::WindingUp { until: after(now, WIND_UP), lunge: me.aim(scene) };
                    me.set_velocity([0.0; 2]);
                }
            }
            Self::WindingUp { until, lunge } if now >= until => {
                me.set_velocity(lunge);
                *self = Self::Lunging { until: after(until, LUNGE) };
            }
            Self::Lunging { until } => {
                me.coast(dt);
                if now >= until {
                    me.set_velocity([0.0; 2]);
                    *self = Self::Resting { until: after(until, REST) };
                }
            }
            Self::Resting { until } if now >= until => *self = Self::Chasing,
            Self::WindingUp { .. } | Self::Resting { .. } => {}
        }
    }
}

fn step_serially(world: &mut hecs::World, scene: &Scene, now: u64, dt: f32) {
    let query = world.query_mut::<(&mut Body, &mut Brain)>();
    query.into_iter().for_each(|(body, brain)| brain.step(body, scene, now, dt));
}

fn step_on_rayon(world: &mut hecs::World, scene: &Scene, now: u64, dt: f32) {
    for archetype in world.archetypes() {
        if let (Some(mut bodies), Some(mut brains)) =
            (archetype.get::<&mut Body>(), archetype.get::<&mut Brain>())
        {
            let enemies = bodies.par_iter_mut().zip(brains.par_iter_mut()).with_min_len(256);
            enemies.for_each(|(body, brain)| brain.step(body, scene, now, dt));
        }
    }
}

fn as_enums(size: Size, length: usize, step: fn(&mut hecs::World, &Scene, u64, f32)) -> Outcome {
    fn bodies(world: &hecs::World) -> hecs::ArchetypeColumn<'_, Body> {
        world.archetypes().find_map(|it| it.get::<&Body>()).expect("the enemies are alike")
    }

    let brain = |index| match index % size.awake_one_in {
        0 => Brain::Chasing,
        _ => Brain::Resting { until: NAP.as_nanos() as u64 },
    };
    let (mut world, mut scene, mut now) = (hecs::World::new(), Scene::default(), 0);
    world.extend(Body::scatter(size.count).into_iter().zip((0..).map(brain)));
    let nanos = time_frames(size, length, || {
        scene.rebuild(&bodies(&world));
        now += DT.as_nanos() as u64;
        let start = Instant::now();
        step(&mut world, &scene, now, std::hint::black_box(DT).as_secs_f32());
        start.elapsed()
    });
    (nanos, checksum(bodies(&world).iter()))
}
