//! Tasks that each take a trivial step and await the next frame.

use crate::frames::{Scene, Spawning, on_framebeat, on_peer};
use crate::harness::{Rival, Row, Target};
use crate::runtimes::*;

const UNIT: &str = "ns/step";

pub fn rows() -> Vec<Row> {
    let targets =
        [Target::Beats(Rival::BestPeer, 2.0), Target::Beats(Rival::Peer(Tokio::NAME), 4.0)];
    let (small, plain) = (Scene::hot(10_000), Scene::hot(100_000));
    let aged = Scene { is_aged: true, ..plain };
    vec![
        beside_all("frame-step/10k", small, &targets),
        beside_all("frame-step/100k", plain, &targets),
        beside_all("frame-step/1m", Scene::hot(1_000_000), &targets).slow(),
        beside_all("frame-step/10k-60hz", Scene::paced(10_000), &targets).slow(),
        beside_all("frame-step/100k-60hz", Scene::paced(100_000), &targets).slow(),
        beside_all("frame-step/1m-60hz", Scene::paced(1_000_000), &targets).slow(),
        Row::new("frame-step/0-workers")
            .metric(UNIT, [Target::Beats(Rival::Peer(LocalPool::NAME), 1.3)])
            .subject(Framebeat::NAME, ours(plain, 0, Spawning::Send))
            .subject("framebeat-local", ours(plain, 0, Spawning::Local))
            .peer(LocalPool::NAME, theirs::<LocalPool>(plain)),
        Row::new("frame-step/groups")
            .metric(UNIT, [Target::Within(Rival::Peer(Framebeat::NAME), 1.5)])
            .subject("framebeat-groups", ours(plain, Framebeat::WORKERS, Spawning::GroupEach))
            .peer(Framebeat::NAME, ours(plain, Framebeat::WORKERS, Spawning::Send)),
        Row::new("frame-step/deadlines")
            .metric(UNIT, [Target::Within(Rival::Peer(Framebeat::NAME), 2.0)])
            .subject("with-deadlines", ours(small, Framebeat::WORKERS, Spawning::DistantDeadline))
            .peer(Framebeat::NAME, ours(small, Framebeat::WORKERS, Spawning::Send)),
        beside_all("frame-step-aged", aged, &[Target::Beats(Rival::BestPeer, 3.0)]).slow(),
    ]
}

fn beside_all(name: &str, scene: Scene, targets: &[Target]) -> Row {
    Row::new(name)
        .metric(UNIT, targets)
        .subject(Framebeat::NAME, ours(scene, Framebeat::WORKERS, Spawning::Send))
        .peer(Tokio::NAME, theirs::<Tokio>(scene))
        .peer(TokioOneThread::NAME, theirs::<TokioOneThread>(scene))
        .peer(AsyncExecutor::NAME, theirs::<AsyncExecutor>(scene))
        .peer(BevyTasks::NAME, theirs::<BevyTasks>(scene))
        .peer(Forte::NAME, theirs::<Forte>(scene))
        .peer(LocalPool::NAME, theirs::<LocalPool>(scene))
}

fn ours(scene: Scene, workers: usize, spawning: Spawning) -> impl Fn(usize) -> [f64; 1] {
    move |length| [on_framebeat(scene.times(length), workers, spawning).nanos_per_step()]
}

fn theirs<R: Runtime>(scene: Scene) -> impl Fn(usize) -> [f64; 1] {
    move |length| [on_peer::<R>(scene.times(length)).nanos_per_step()]
}
