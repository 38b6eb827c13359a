//! 10,000 entities that each move once a frame, and wait. The figure is a whole `App::update`.
//!
//! In `bevy/move` each waits for the next frame. In `bevy/patrol` each takes 20 to 39 steps, and
//! then rests for half a second. Every contender must have walked as far as the plain system.

use std::time::{Duration, Instant};

use bevy::prelude::*;
use bevy::time::TimeUpdateStrategy;
use bevy_defer::{AsyncExtension, AsyncPlugin, AsyncWorld};
use bevy_flurx::prelude::{FlurxPlugin, Reactor, Then, delay, wait as flurx_wait};
use framebeat_bevy::prelude::*;

use crate::harness::stats::Summary;
use crate::harness::{Rival, Row, Target};

const WALKERS: u32 = 10_000;
const DT: Duration = Duration::from_micros(15_625);
const REST: Duration = Duration::from_millis(500);
const REST_FRAMES: u32 = 32;
const FRAMES: usize = 300;

#[derive(Component)]
struct Position(f32);

/// How many steps a walker takes between two rests.
type Legs = fn(u32) -> u32;

pub fn rows() -> Vec<Row> {
    let works: [(_, Legs); 2] = [("move", |_| u32::MAX), ("patrol", |index| 20 + index % 20)];
    let rows = works.map(|(name, legs)| {
        let sample = |set_up| move |length| sample(set_up, legs, length);
        let beats = |peer| Target::Beats(Rival::Peer(peer), 2.0);
        let tasks = Row::new(format!("bevy/{name}/tasks"))
            .metric("µs/frame", [beats("bevy_defer"), beats("bevy_flurx")])
            .subject("framebeat", sample(tasks as SetUp))
            .peer("bevy_defer", sample(defer))
            .peer("bevy_flurx", sample(flurx));
        let routines = Row::new(format!("bevy/{name}/routines"))
            .metric("µs/frame", [Target::Within(Rival::Peer("system"), 1.2)])
            .subject("framebeat", sample(routines))
            .peer("system", sample(system))
            .peer("parallel-system", sample(parallel_system))
            .peer("system-and-plugin", sample(system_and_plugin));
        [tasks, routines]
    });
    rows.into_iter().flatten().collect()
}

/// Is given each walker with the length of its legs.
type SetUp = fn(&mut App, Vec<(Entity, u32)>);

fn sample(set_up: SetUp, legs: Legs, length: usize) -> [f64; 1] {
    let mut app = crate::app();
    app.insert_resource(TimeUpdateStrategy::ManualDuration(DT));
    let spawn = |index| (app.world_mut().spawn(Position(0.0)).id(), legs(index));
    let walkers = Vec::from_iter((0..WALKERS).map(spawn));
    set_up(&mut app, walkers.clone());

    let frames = FRAMES * length;
    let times = Vec::from_iter((0..frames).map(|_| {
        let start = Instant::now();
        app.update();
        start.elapsed().as_secs_f64() * 1e6
    }));

    for (walker, leg) in walkers {
        let (leg, walked) = (f64::from(leg), app.world().get::<Position>(walker).unwrap().0);
        let expected = frames as f64 * leg / (leg + f64::from(REST_FRAMES));
        // The last leg may be cut short, and the peers' waits end a frame sooner or later.
        let slack = 0.05 * expected + leg.min(40.0) / 2.0;
        assert!((f64::from(walked) - expected).abs() < slack, "{walked}, and not {expected}");
    }
    // The median of the means of 60 frames, since a patrol's frames are not all alike.
    let means = times[60..].chunks(60).map(|times| times.iter().sum::<f64>() / times.len() as f64);
    [Summary::of(means).median]
}

fn tasks(app: &mut App, walkers: Vec<(Entity, u32)>) {
    app.add_plugins(FramebeatPlugin::default());
    for (walker, leg) in walkers {
        app.world_mut().entity_mut(walker).spawn_task(async move |me| {
            loop {
                for _ in 0..leg {
                    me.get_mut(|position: &mut Position| position.0 += 1.0)?;
                    next_frame().await;
                }
                wait(REST).await;
            }
        });
    }
}

/// Its tasks are detached, which is cheaper than having an entity own each.
fn defer(app: &mut App, walkers: Vec<(Entity, u32)>) {
    app.add_plugins(AsyncPlugin::default_settings());
    for (walker, leg) in walkers {
        AsyncExtension::spawn_task(app, async move {
            let position = AsyncWorld.entity(walker).component::<Position>();
            loop {
                for _ in 0..leg {
                    position.get_mut(|position| position.0 += 1.0)?;
                    AsyncWorld.yield_now().await;
                }
                AsyncWorld.sleep(REST).await;
            }
        });
    }
}

/// A whole leg is one action, so that no step needs a new system or a poll of the future.
fn flurx(app: &mut App, walkers: Vec<(Entity, u32)>) {
    app.add_plugins(FlurxPlugin).finish();
    for (walker, leg) in walkers {
        app.world_mut().entity_mut(walker).insert(Reactor::schedule(move |task| async move {
            loop {
                let walk = move |mut positions: Query<&mut Position>, mut steps: Local<u32>| {
                    positions.get_mut(walker).unwrap().0 += 1.0;
                    *steps += 1;
                    *steps == leg
                };
                task.will(Update, flurx_wait::until(walk).then(delay::time().with(REST))).await;
            }
        }));
    }
}

struct Walker;

impl Role for Walker {
    type Lent = fn(&mut Position);

    fn list(kinds: &mut RoleKinds<Self>) {
        kinds.routine(patrol);
    }
}

#[routine]
async fn patrol(position: &mut Position, leg: u32) {
    loop {
        for _ in 0..leg {
            position.0 += 1.0;
            routine::next_frame().await;
        }
        routine::wait(REST).await;
    }
}

fn routines(app: &mut App, walkers: Vec<(Entity, u32)>) {
    app.add_plugins(FramebeatPlugin::default()).add_role::<Walker>(Update);
    for (walker, leg) in walkers {
        app.world_mut().entity_mut(walker).insert(Brain::<Walker>::new(patrol(leg)));
    }
}

#[derive(Component)]
struct Patrol {
    leg: u32,
    stage: Stage,
}

enum Stage {
    Walking { steps: u32 },
    Resting { until: Duration },
}

impl Patrol {
    fn step(&mut self, mut position: Mut<Position>, now: Duration) {
        let steps = match self.stage {
            Stage::Walking { steps } => steps,
            Stage::Resting { until } if now >= until => 0,
            Stage::Resting { .. } => return,
        };
        self.stage = if steps == self.leg {
            Stage::Resting { until: now + REST }
        } else {
            position.0 += 1.0;
            Stage::Walking { steps: steps + 1 }
        };
    }
}

fn add_patrols(app: &mut App, walkers: Vec<(Entity, u32)>) -> &mut App {
    for (walker, leg) in walkers {
        app.world_mut()
            .entity_mut(walker)
            .insert(Patrol { leg, stage: Stage::Walking { steps: 0 } });
    }
    app
}

fn system(app: &mut App, walkers: Vec<(Entity, u32)>) {
    let step = |mut walkers: Query<(&mut Patrol, &mut Position)>, time: Res<Time>| {
        let now = time.elapsed();
        walkers.iter_mut().for_each(|(mut patrol, position)| patrol.step(position, now));
    };
    add_patrols(app, walkers).add_systems(Update, step);
}

fn parallel_system(app: &mut App, walkers: Vec<(Entity, u32)>) {
    let step = |mut walkers: Query<(&mut Patrol, &mut Position)>, time: Res<Time>| {
        let now = time.elapsed();
        walkers.par_iter_mut().for_each(|(mut patrol, position)| patrol.step(position, now));
    };
    add_patrols(app, walkers).add_systems(Update, step);
}

/// Shows what the plugin's own systems cost, apart from the routines.
fn system_and_plugin(app: &mut App, walkers: Vec<(Entity, u32)>) {
    system(app.add_plugins(FramebeatPlugin::default()), walkers);
}
