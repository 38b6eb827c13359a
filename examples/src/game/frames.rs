//! The spine of a frame: control and planning in `Input`, consequences in `Late`. In between, in
//! `Update`, the scripts and the bugs have their turn.

use super::Minds;
use crate::sim::{Event, Input, Orders, PACKS, Pack, Scene, World};
use framebeat::prelude::*;
use futures::future::join;
use glam::Vec2;
use parking_lot::Mutex;
use std::{cell::RefCell, rc::Rc, sync::Arc};

/// What happened in one frame.
pub struct News {
    /// Game time at the end of the frame. A rewind does not put it back.
    pub time: Duration,
    /// Where the camera was.
    pub viewpoint: Vec2,
    pub events: Vec<Event>,
}

pub(super) async fn run(
    world: Local<World>,
    minds: Rc<RefCell<Minds>>,
    mut controls: impl FnMut(&World) -> Input,
    news: Signal<Arc<News>>,
) {
    let start = minds.borrow().time;
    let (player_queue, ai_queue) = (OrderedQueue::new(), UnorderedQueue::new());
    loop {
        let frame = next_phase(Phase::Input).await;
        let dt = frame.dt().as_secs_f32();
        let scene = world.with(|w| {
            w.input = controls(w);
            Arc::new(minds.borrow().scene(w))
        });
        join(control(world, &player_queue, dt), plan(world, &ai_queue, scene.clone())).await;

        next_phase(Phase::Update).await;
        world.with(|w| minds.borrow_mut().think(w, &scene, frame.dt()));

        next_phase(Phase::Late).await;
        let (viewpoint, events) = world.with(|w| {
            minds.borrow_mut().settle(w, dt);
            w.frame += 1;
            (w.camera.centre, std::mem::take(&mut w.events))
        });
        news.emit(Arc::new(News { time: start + frame.elapsed(), viewpoint, events }));
    }
}

/// The player walks, then shoots from the new spot, then the camera follows: order is everything.
async fn control(world: Local<World>, queue: &OrderedQueue, dt: f32) {
    let (input, terrain, mut camera) = world.with(|w| (w.input, w.terrain.clone(), w.camera));
    let player = Arc::new(Mutex::new(world.with(|w| w.player)));
    let [walker, shooter, subject] = [(); 3].map(|()| player.clone());

    queue.spawn(async move { walker.lock().walk(input, &terrain, dt) });
    let volley = queue.spawn(async move { shooter.lock().shoot(input, dt) });
    let camera = queue.spawn(async move {
        camera.follow(&subject.lock(), dt);
        camera
    });

    if let (Ok(camera), Ok(volley)) = (camera.await, volley.await) {
        world.with(|w| {
            (w.player, w.camera) = (*player.lock(), camera);
            w.fire(volley);
        });
    }
}

/// Each pack makes its plan from the same scene: order is nothing.
async fn plan(world: Local<World>, queue: &UnorderedQueue, scene: Arc<Scene>) {
    let plans: [JoinHandle<Orders>; PACKS] = std::array::from_fn(|pack| {
        let scene = scene.clone();
        queue.spawn(async move { Pack::plan(pack, &scene) })
    });
    queue.join().await;
    for (pack, plan) in plans.into_iter().enumerate() {
        if let Ok(orders) = plan.await {
            world.with(|w| w.packs[pack].orders = orders);
        }
    }
}
