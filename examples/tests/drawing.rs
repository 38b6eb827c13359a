//! Culling and drawing, in this process.

use arena::render::{Draw, DrawList, Layer, Renderer, SIZE, TILE};
use arena::sim::World;
use arena::view::swarm;
use framebeat::Executor;
use glam::IVec2;

const WORKERS: [usize; 4] = [0, 1, 2, 8];

fn on_workers<R>(workers: usize, body: impl FnOnce() -> R) -> R {
    let exec = Executor::<()>::builder().workers(workers).build().unwrap();
    let _executor = exec.handle().enter();
    body()
}

fn swarm_seen_from(origin: IVec2, world: &World) -> DrawList {
    let list = DrawList { origin, ..DrawList::default() };
    swarm::record(world, 0.0, &list);
    list
}

#[test]
fn the_parallel_cull_agrees_with_a_serial_one() {
    let world = World::new(3, 20_000);
    for origin in [IVec2::new(-6, -6), IVec2::new(1500, 1777), IVec2::new(3072, 3520)] {
        let in_view = |at: f32, side: f32| (-swarm::REACH..=side + swarm::REACH).contains(&at);
        let serial: Vec<_> = (world.bugs.iter().flatten())
            .map(|bug| (bug.body.species, bug.body.position * TILE - origin.as_vec2()))
            .filter(|(_, at)| in_view(at.x, SIZE.x) && in_view(at.y, SIZE.y))
            .collect();
        assert!((100..2000).contains(&serial.len()), "{} bugs in view", serial.len());

        for workers in WORKERS {
            let merged = on_workers(workers, || swarm_seen_from(origin, &world).commands.merge());
            let bugs = merged.into_iter().filter_map(|(_, draw)| match draw {
                Draw::Bug { species, pose } => Some((species, pose.at)),
                _ => None,
            });
            assert_eq!(bugs.collect::<Vec<_>>(), serial, "{workers} workers, from {origin}");
        }
    }
}

#[test]
fn the_picture_is_the_same_on_any_number_of_workers_and_after_any_scrolling() {
    let world = World::new(3, 20_000);
    let origin = IVec2::new(1500, 1777);
    let pictures = WORKERS.map(|workers| {
        on_workers(workers, || {
            let mut renderer = Renderer::new(world.terrain.clone());
            renderer.draw(&swarm_seen_from(origin - 13 * workers as i32, &world));
            let list = swarm_seen_from(origin, &world);
            list.light(SIZE / 2.0, 200.0, glam::Vec3::ONE);
            list.push(Layer::Illumination, Draw::Illuminate { ambient: glam::Vec3::splat(0.5) });
            renderer.draw(&list);
            renderer.pixels().to_vec()
        })
    });
    assert!(pictures[0].iter().any(|pixel| *pixel != pictures[0][0]));
    assert!(pictures.iter().all(|picture| *picture == pictures[0]));
}
