//! The systems that take the executor through bevy's frame.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

use bevy_app::AppExit;
use bevy_ecs::prelude::*;
use bevy_time::{Fixed, Real, Time, Virtual};
use framebeat::{Executor, LifecycleState, Phase};

use crate::cores::GapsOnly;
use crate::resource::Framebeat;
use crate::{diagnostics, task};

const IN_ORDER: &str = "the driver keeps the calls in order";

pub(crate) struct Driver {
    executor: Executor<World>,
    gaps_only: Option<GapsOnly>,
    shutdown_grace: Duration,
    progress: Progress,
    /// What the executor was last told. Only changes are passed on, so that a pause made through
    /// its `Handle` lasts.
    is_paused: bool,
    fixed_step: Duration,
}

#[derive(Clone, Copy, PartialEq)]
enum Progress {
    BetweenFrames,
    /// With the phase that ran last.
    InFrame(Option<Phase>),
    ShutDown,
}

impl Driver {
    pub(crate) fn install(
        world: &mut World,
        executor: Executor<World>,
        gaps_only: Option<GapsOnly>,
        shutdown_grace: Duration,
    ) {
        world.insert_resource(Framebeat::new(executor.handle()));
        world.insert_non_send(Rc::new(RefCell::new(Self {
            executor,
            gaps_only,
            shutdown_grace,
            progress: Progress::BetweenFrames,
            is_paused: false,
            fixed_step: Duration::ZERO,
        })));
    }

    fn begin_frame(&mut self, world: &mut World) {
        self.finish_frame(world);
        if self.progress == Progress::ShutDown {
            return;
        }
        let game: &Time<Virtual> = world.get_resource().expect(
            "framebeat follows bevy's clocks; add `DefaultPlugins`, `MinimalPlugins` or `TimePlugin`",
        );
        let (game_dt, real_dt) = (game.delta(), world.resource::<Time<Real>>().delta());
        // A pause that was made after the clocks advanced holds from the next frame, as in bevy.
        let is_paused = game.is_paused() && game_dt.is_zero();
        self.follow_clocks(is_paused, world.resource::<Time<Fixed>>().timestep());
        self.gaps_only.iter().for_each(GapsOnly::begin_frame);

        self.hand_over_news(world);
        self.executor.begin_frame(world, game_dt, real_dt).expect(IN_ORDER);
        self.progress = Progress::InFrame(None);
    }

    fn follow_clocks(&mut self, is_paused: bool, fixed_step: Duration) {
        let handle = self.executor.handle();
        match (std::mem::replace(&mut self.is_paused, is_paused), is_paused) {
            (false, true) => handle.pause(),
            (true, false) => handle.resume(),
            _ => {}
        }
        if std::mem::replace(&mut self.fixed_step, fixed_step) != fixed_step {
            handle.set_fixed_step(fixed_step).expect("bevy refuses a step of zero");
        }
    }

    /// Runs `phase`, after any that should have come before it. An app can skip a schedule or run
    /// one out of turn, as rollback does with `FixedUpdate`; a phase whose turn is over is left out.
    fn run_up_to(&mut self, world: &mut World, phase: Phase) {
        let Progress::InFrame(latest) = self.progress else { return };
        for next in [Phase::Input, Phase::Fixed, Phase::Update, Phase::Late, Phase::Render] {
            let is_due = match next {
                Phase::Fixed => phase == next && latest <= Some(next),
                _ => phase >= next && latest < Some(next),
            };
            if is_due {
                self.hand_over_news(world);
                self.executor.run_phase(world, next).expect(IN_ORDER);
                self.progress = Progress::InFrame(Some(next));
            }
        }
    }

    fn hand_over_news(&self, world: &mut World) {
        task::despawn_unwanted_observers(world);
        task::deliver_messages(world);
        task::start_queued(world, self.executor.world());
    }

    fn finish_frame(&mut self, world: &mut World) {
        if !matches!(self.progress, Progress::InFrame(_)) {
            return;
        }
        self.run_up_to(world, Phase::Render);
        // This comes first, or `end_frame` would give the workers' tasks to this thread.
        self.gaps_only.iter_mut().for_each(GapsOnly::begin_gap);
        let report = self.executor.end_frame(world).expect(IN_ORDER);
        self.progress = Progress::BetweenFrames;
        diagnostics::note_frame(world, &report);
        world.resource_mut::<Framebeat>().set_report(report);
    }

    fn end_frame(&mut self, world: &mut World) {
        use LifecycleState::{Failed, Stopped, Stopping};

        self.finish_frame(world);
        let app_exits = !world.resource::<Messages<AppExit>>().is_empty();
        let is_ending = matches!(self.executor.handle().state(), Stopping | Stopped | Failed);
        if self.progress != Progress::ShutDown && (app_exits || is_ending) {
            self.hand_over_news(world);
            let report = self.executor.shutdown(world, self.shutdown_grace);
            self.progress = Progress::ShutDown;
            diagnostics::note_shutdown(&report);
            if report.failure.is_some() {
                world.write_message(AppExit::error());
            } else if !app_exits {
                world.write_message(AppExit::Success);
            }
        }
        if self.progress == Progress::ShutDown {
            task::refuse_queued(world);
        }
    }
}

/// Does nothing if a task has run the schedule, since the executor is then in a phase already.
fn drive(world: &mut World, call: impl FnOnce(&mut Driver, &mut World)) {
    let driver = world.non_send::<Rc<RefCell<Driver>>>().clone();
    if let Ok(mut driver) = driver.try_borrow_mut() {
        call(&mut driver, world);
    }
}

pub(crate) fn begin_frame(world: &mut World) {
    drive(world, Driver::begin_frame);
}

pub(crate) fn run_phase(phase: Phase) -> impl Fn(&mut World) {
    move |world| drive(world, |driver, world| driver.run_up_to(world, phase))
}

pub(crate) fn end_frame(world: &mut World) {
    drive(world, Driver::end_frame);
}
