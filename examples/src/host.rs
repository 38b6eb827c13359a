//! Builds the executor, drives it until the match is over, and shuts it down.

use crate::controls::Controls;
use crate::front_end::FrontEnd;
use crate::game::Game;
use crate::options::Options;
use crate::present::console::{self, Summary};
use crate::present::{audio::Audio, frame_times::FrameTimes};
use crate::sim::World;
use anyhow::{Context, Result, bail};
use framebeat::prelude::*;
use std::{cell::RefCell, rc::Rc, thread};

const FRAME_RATE: u32 = 60;
/// Rounded up, so that 60 frames reach a whole second.
const UNPACED_DT: Duration = Duration::from_nanos(1_000_000_000u64.div_ceil(FRAME_RATE as u64));
/// After a longer frame the game slows down, rather than let bullets jump over bugs.
const MAX_DT: Duration = Duration::from_millis(40);
const SHUTDOWN_GRACE: Duration = Duration::from_secs(5);

/// Plays a match, reporting on standard output. It takes over Ctrl-C, so call it only once.
pub fn play(options: &Options) -> Result<()> {
    let times = Rc::new(RefCell::new(FrameTimes::default()));
    let mut exec = build_executor(options, times.clone())?;
    let handle = exec.handle();
    ctrlc::set_handler(move || handle.request_shutdown()).context("cannot catch Ctrl-C")?;

    let mut world = World::new(options.seed, options.agents);
    let controls = exec.main_module("controls", Controls::default());
    let (game, audio, front_end) = {
        let handle = exec.handle();
        let _executor = handle.enter();
        let game = Game::start(exec.world(), move |world| controls.with(|c| c.input(world)));
        console::start_commentary(exec.world(), &game.news);
        let audio = Audio::start(&handle, &game.news)?;
        let front_end = FrontEnd::start(&exec, &world, &game, controls, times.clone(), options)?;
        (game, audio, front_end)
    };
    console::print_opening(options).context("cannot write the output")?;

    let is_over = |world: &World| match options.frames {
        Some(frames) => world.frame >= frames,
        // A person plays on until they quit.
        None => !world.outcomes.is_empty() && controls.try_with(|c| !c.is_manual).unwrap_or(true),
    };
    if options.unpaced {
        run_unpaced(&mut exec, &mut world, game, is_over);
    } else {
        run_paced(&mut exec, &mut world, game, is_over);
    }

    let (interrupted, paced) = (!is_over(&world), !options.unpaced);
    let times = times.borrow().clone();
    let report = exec.shutdown(&mut world, SHUTDOWN_GRACE);
    if let Some(failure) = report.failure {
        bail!("the game failed: {failure}");
    }
    if !report.stuck.is_empty() {
        bail!("still running after the shutdown: {}", report.stuck.join(", "));
    }
    front_end.finish()?;
    let summary = Summary { world: &world, interrupted, paced, times, audio: audio.meter() };
    summary.print().context("cannot write the output")
}

fn build_executor(options: &Options, times: Rc<RefCell<FrameTimes>>) -> Result<Executor<World>> {
    let mut builder = Executor::builder()
        .frame_rate(FRAME_RATE.into())
        .max_delta(MAX_DT)
        // The whole swarm is spawned in one phase.
        .chain_limit(100_000 + options.agents)
        .shutdown_grace(SHUTDOWN_GRACE)
        .on_panic(PanicPolicy::Fail)
        .on_frame(move |report| times.borrow_mut().record(report));
    if let Some(workers) = options.workers {
        builder = builder.workers(workers);
    }
    Ok(builder.build()?)
}

fn run_paced(
    exec: &mut Executor<World>,
    world: &mut World,
    game: Game,
    is_over: impl Fn(&World) -> bool,
) {
    // `run` would play a frame even so.
    if is_over(world) {
        return;
    }
    let (local, handle) = (exec.world(), exec.handle());
    exec.run(world, async {
        let _shutdown_waits = handle.shutdown_requested();
        while !local.with(|w| is_over(w)) && is_live(&handle) {
            next_phase(Phase::Render).await;
        }
        drop(game);
    });
}

fn run_unpaced(
    exec: &mut Executor<World>,
    world: &mut World,
    game: Game,
    is_over: impl Fn(&World) -> bool,
) {
    let handle = exec.handle();
    while is_live(&handle) && !is_over(world) {
        // A paused job would never catch up.
        if game.lockstep.is_behind() && !game.tasks.is_paused() {
            exec.pump(world);
            thread::yield_now();
        } else {
            exec.tick(world, UNPACED_DT);
        }
    }
}

fn is_live(handle: &Handle) -> bool {
    use LifecycleState::{Created, Paused, Running};
    matches!(handle.state(), Created | Running | Paused)
}
