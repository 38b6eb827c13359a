//! Connects the game to a window, to a screenshot, to both or to neither.

use crate::controls::{Controls, pause_menu};
use crate::game::Game;
use crate::options::Options;
use crate::present::frame_times::FrameTimes;
use crate::render::{Pixel, Renderer};
use crate::rewind::TimeMachine;
use crate::screenshot::Screenshot;
use crate::sim::World;
use crate::view::View;
use crate::window::{self, Screen, Window};
use anyhow::{Context, Result};
use framebeat::prelude::*;
use futures::FutureExt;
use std::io::{self, Write};
use std::{cell::RefCell, rc::Rc};

pub struct FrontEnd {
    /// Ends during the shutdown, with the last picture.
    view: Option<JoinHandle<Result<Vec<Pixel>>>>,
    screenshot: Option<Screenshot>,
}

impl FrontEnd {
    pub fn start(
        exec: &Executor<World>,
        world: &World,
        game: &Game,
        controls: Local<Controls>,
        times: Rc<RefCell<FrameTimes>>,
        options: &Options,
    ) -> Result<Self> {
        let screenshot = options.screenshot.as_deref().map(Screenshot::reserve).transpose()?;
        let screen =
            if options.headless { None } else { open_window(exec, game, controls, options) };
        if screen.is_none() && screenshot.is_none() {
            return Ok(Self { view: None, screenshot });
        }

        let terrain = world.terrain.clone();
        let render = exec.handle().module("render", || Renderer::new(terrain))?;
        let view = View::new(exec.world(), controls, times, &game.news);
        let shutdown = exec.handle().shutdown_requested();
        let view = new_task().name("view").spawn_local(async move {
            let _shutdown_waits = shutdown;
            view.run(&render, screen).await?;
            Ok(render.call(|renderer| renderer.pixels().to_vec()).await?)
        });
        Ok(Self { view: Some(view), screenshot })
    }

    /// Saves the screenshot. Call it after the shutdown.
    pub fn finish(self) -> Result<()> {
        let Some(view) = self.view else { return Ok(()) };
        let ending = view.now_or_never().and_then(Result::ok);
        let pixels = ending.context("the last frame was not drawn in time")??;
        self.screenshot.map_or(Ok(()), |screenshot| screenshot.save(&pixels))
    }
}

fn open_window(
    exec: &Executor<World>,
    game: &Game,
    controls: Local<Controls>,
    options: &Options,
) -> Option<Screen> {
    let complain = |why: &_| _ = writeln!(io::stderr(), "arena: {why:#}; running headless");
    let (window, screen) = Window::open().inspect_err(complain).ok()?;
    let (window, presses) = (exec.main_module("window", window), Signal::new());

    let menu = pause_menu(controls, game.tasks.handle(), presses.subscribe());
    new_task().name("pause menu").spawn_local(menu);
    if !options.is_taping() {
        let machine = TimeMachine::new(game.state.clone());
        let keys = machine.run(exec.world(), game.tasks.handle(), presses.subscribe());
        new_task().name("time machine").spawn_local(keys);
    }
    // A higher ring steps first, so the game has this frame's keys in the same phase.
    let listen = window::listen(window, controls, presses);
    new_task().name("window events").priority(Priority::High).spawn_local(listen);
    Some(screen)
}
