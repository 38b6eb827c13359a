//! Builds the executor, drives it until the match is over, and shuts it down.

use crate::controls::Controls;
use crate::front_end::FrontEnd;
use crate::game::{Game, Snapshot};
use crate::options::Options;
use crate::present::console::{self, Summary};
use crate::present::{audio::Audio, frame_times::FrameTimes};
use crate::profile_page::ProfilePage;
use crate::sim::World;
use crate::tape::Deck;
use anyhow::{Context, Result, bail};
use framebeat::prelude::*;
use std::{cell::RefCell, rc::Rc, thread, time::Instant};

const FRAME_RATE: u32 = 60;
/// Rounded up, so that 60 frames reach a whole second.
const UNPACED_DT: Duration = Duration::from_nanos(1_000_000_000u64.div_ceil(FRAME_RATE as u64));
/// After a longer frame the game slows down, rather than let bullets jump over bugs.
const MAX_DT: Duration = Duration::from_millis(40);
const SHUTDOWN_GRACE: Duration = Duration::from_secs(5);

/// Plays a match, reporting on standard output. It takes over Ctrl-C, so call it only once.
pub fn play(options: &Options) -> Result<()> {
    let page = options.profile.as_deref().map(ProfilePage::reserve).transpose()?;
    let times = Rc::new(RefCell::new(FrameTimes::default()));
    let mut deck = Deck::load(options)?;
    let (seed, agents) = (deck.tape.seed, deck.tape.agents);
    let mut exec = build_executor(options, times.clone())?;
    let handle = exec.handle();
    ctrlc::set_handler(move || handle.request_shutdown()).context("cannot catch Ctrl-C")?;

    let Snapshot { mut world, minds } = deck.take_start();
    let controls = exec.main_module("controls", Controls::default());
    let game = {
        let (_executor, cue) = (exec.handle().enter(), deck.cue.clone());
        let input = move |world: &_| cue.get().unwrap_or_else(|| controls.with(|c| c.input(world)));
        Game::start(exec.world(), minds, input)
    };
    // A thaw of a file with no state winds to its frame before there is anything to see or hear.
    let first_frame = deck.first_frame();
    deck.note(&world, &game)?;
    run_taped(&mut exec, &mut world, &game, &mut deck, false, |world| world.frame >= first_frame)?;
    times.take();

    let (audio, front_end) = {
        let handle = exec.handle();
        let _executor = handle.enter();
        console::start_commentary(exec.world(), &game.news);
        let audio = Audio::start(&handle, &game.news)?;
        let front_end = FrontEnd::start(&exec, &world, &game, controls, times.clone(), options)?;
        (audio, front_end)
    };
    console::print_opening(options, agents, seed).context("cannot write the output")?;

    let last_frame = options.frames.or(deck.end_of_replay());
    let is_over = |world: &World| match last_frame {
        Some(frames) => world.frame >= frames,
        None if options.freeze_at.is_some_and(|frame| world.frame < frame) => false,
        // A person plays on until they quit.
        None => !world.outcomes.is_empty() && controls.try_with(|c| !c.is_manual).unwrap_or(true),
    };
    if deck.is_in_use() {
        run_taped(&mut exec, &mut world, &game, &mut deck, !options.unpaced, is_over)?;
        drop(game);
    } else if options.unpaced {
        run_unpaced(&mut exec, &mut world, game, is_over);
    } else {
        run_paced(&mut exec, &mut world, game, is_over);
    }

    let (interrupted, paced) = (!is_over(&world), !options.unpaced && !deck.is_in_use());
    let times = times.borrow().clone();
    // The shutdown is no part of the game.
    exec.handle().set_profiling(false);
    let report = exec.shutdown(&mut world, SHUTDOWN_GRACE);
    // A match that failed is the one most worth its recording.
    let written = deck.finish(&world);
    let saved = page.map_or(Ok(()), |page| page.save(&exec.handle().profile()));
    if let Some(failure) = report.failure {
        bail!("the game failed: {failure}");
    }
    if !report.stuck.is_empty() {
        bail!("still running after the shutdown: {}", report.stuck.join(", "));
    }
    written?;
    front_end.finish().and(saved)?;
    let summary = Summary { world: &world, interrupted, paced, times, audio: audio.meter() };
    summary.print().context("cannot write the output")
}

fn build_executor(options: &Options, times: Rc<RefCell<FrameTimes>>) -> Result<Executor<World>> {
    let mut builder = Executor::builder()
        .frame_rate(FRAME_RATE.into())
        .max_delta(MAX_DT)
        .shutdown_grace(SHUTDOWN_GRACE)
        .profile(options.profile.is_some())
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
        tick_in_lockstep(exec, world, &game);
    }
}

/// Plays the frames that an unpaced run would, at any pace, so that a tape can repeat them.
fn run_taped(
    exec: &mut Executor<World>,
    world: &mut World,
    game: &Game,
    deck: &mut Deck,
    paced: bool,
    is_over: impl Fn(&World) -> bool,
) -> Result<()> {
    let (handle, mut due) = (exec.handle(), Instant::now());
    while is_live(&handle) && !is_over(world) {
        if paced {
            let now = Instant::now();
            thread::sleep(due.saturating_duration_since(now));
            due = due.max(now) + UNPACED_DT;
        }
        let frame = world.frame;
        tick_in_lockstep(exec, world, game);
        // No frame is played behind the pause menu.
        if world.frame > frame {
            deck.note(world, game)?;
        }
    }
    Ok(())
}

fn tick_in_lockstep(exec: &mut Executor<World>, world: &mut World, game: &Game) {
    // A paused job would never catch up.
    while game.lockstep.is_behind() && !game.tasks.is_paused() {
        exec.pump(world);
        thread::yield_now();
    }
    exec.tick(world, UNPACED_DT);
}

fn is_live(handle: &Handle) -> bool {
    use LifecycleState::{Created, Paused, Running};
    matches!(handle.state(), Created | Running | Paused)
}
