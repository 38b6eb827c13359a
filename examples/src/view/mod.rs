//! Describes each frame as draw commands, and hands them to the render module.
//!
//! ```text
//! frame thread and workers   | simulate N | record N | simulate N+1 | record N+1 |
//! render module and workers                          | draw N     |              | draw N+1   |
//! ```

mod actors;
mod effects;
mod hud;
mod menu;
mod minimap;
pub mod swarm;

use crate::controls::Controls;
use crate::game::News;
use crate::present::frame_times::FrameTimes;
use crate::render::{DrawList, Renderer, SIZE, TILE};
use crate::sim::World;
use crate::window::Screen;
use anyhow::Result;
use effects::Effects;
use framebeat::{Subscription, prelude::*};
use glam::Vec2;
use hud::Hud;
use std::{cell::RefCell, rc::Rc, sync::Arc, time::Instant};

/// What goes to the render module and back.
#[derive(Default)]
struct Picture {
    list: DrawList,
    /// How long it took to draw and show, the last time round.
    cost: Duration,
}

pub struct View {
    world: Local<World>,
    controls: Local<Controls>,
    times: Rc<RefCell<FrameTimes>>,
    news: Subscription<Arc<News>>,
    effects: Effects,
    hud: Hud,
}

impl View {
    pub fn new(
        world: Local<World>,
        controls: Local<Controls>,
        times: Rc<RefCell<FrameTimes>>,
        news: &Signal<Arc<News>>,
    ) -> Self {
        let (news, effects, hud) = (news.subscribe(), Effects::default(), Hud::default());
        Self { world, controls, times, news, effects, hud }
    }

    /// Draws every frame on `render`, and shows it on `screen`, until the shutdown begins. The last
    /// picture that it leaves in the renderer is of the world as the game left it.
    pub async fn run(
        mut self,
        render: &Module<Renderer>,
        mut screen: Option<Screen>,
    ) -> Result<()> {
        let pictures = [Picture::default(), Picture::default()];
        let mut pipeline = Pipeline::new(render, pictures, move |renderer, picture| {
            let start = Instant::now();
            renderer.draw(&picture.list);
            if let Some(Err(error)) = screen.as_mut().map(|screen| screen.show(renderer.pixels())) {
                Handle::current().fail(format!("cannot draw in the window: {error}"));
            }
            picture.cost = start.elapsed();
        });

        let handle = Handle::current();
        loop {
            next_phase(Phase::Render).await;
            self.follow_news();
            if handle.state() != LifecycleState::Running {
                break;
            }
            // A renderer that is two frames behind misses this one. The game never waits for it.
            if let Some(mut picture) = pipeline.try_acquire()? {
                self.hud.note_times(self.times.borrow().latest, picture.cost);
                self.record(&mut picture.list);
                picture.submit();
            }
        }

        let mut last = pipeline.acquire().await?;
        self.record(&mut last.list);
        last.submit();
        Ok(pipeline.flush().await?)
    }

    fn follow_news(&mut self) {
        while let Some(news) = self.news.try_recv() {
            self.effects.follow(&news);
            self.hud.follow(&news);
        }
    }

    fn record(&mut self, list: &mut DrawList) {
        let (effects, hud, time) = (&self.effects, &self.hud, self.effects.now());
        let (menu, is_manual) = self.controls.with(|controls| (controls.menu, controls.is_manual));

        self.world.with(|world| {
            let shake = Vec2::from_angle(time * 70.0) * world.camera.shake.powi(2) * 6.0;
            list.origin = (world.camera.centre * TILE - SIZE / 2.0 + shake).as_ivec2();

            // Each job borrows the world, and pushes into its own thread's buffer.
            let (world, list) = (&*world, &*list);
            parallel::scope(|jobs| {
                jobs.spawn(|_| swarm::record(world, time, list));
                jobs.spawn(|_| actors::record(world, time, list));
                jobs.spawn(|_| effects.record(list));
                jobs.spawn(|_| hud.record(world, is_manual, list));
                jobs.spawn(|_| minimap::record(world, list));
                jobs.spawn(|_| menu::record(&menu, list));
            });
        });
    }
}

/// Frustum culling, in two dimensions: whether anything within `reach` of `at` is in the picture.
fn is_visible(at: Vec2, reach: f32) -> bool {
    (at - SIZE / 2.0).abs().cmple(SIZE / 2.0 + reach).all()
}
