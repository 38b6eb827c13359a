//! The plugin and its settings.

use std::fmt;
use std::time::Duration;

use bevy_app::prelude::*;
use bevy_app::{OnAppExitSystems, RunFixedMainLoopSystems::BeforeFixedMainLoop};
use bevy_ecs::message::MessageUpdateSystems;
use bevy_ecs::prelude::*;
use bevy_time::TimeSystems;
use framebeat::{Builder, Executor, Phase};

use crate::cores::{GapsOnly, default_workers};
use crate::driver::{Driver, begin_frame, end_frame, run_phase};
use crate::sets::FramebeatSystems as Set;
use crate::{brain, diagnostics};

type Configure = Box<dyn Fn(Builder<World>) -> Builder<World> + Send + Sync>;

/// Runs a framebeat executor in the app's schedules. It needs bevy's `TimePlugin`, which
/// `DefaultPlugins` and `MinimalPlugins` have.
///
/// Game time is `Time<Virtual>`, the fixed step is that of `Time<Fixed>`, and `while_paused` tasks
/// follow `Time<Real>`. [`FramebeatSystems`](crate::FramebeatSystems) says where each phase runs.
#[must_use = "a plugin does nothing until it is added to an app"]
pub struct FramebeatPlugin {
    configure: Vec<Configure>,
    workers_during_frames: bool,
    shutdown_grace: Duration,
}

impl Default for FramebeatPlugin {
    fn default() -> Self {
        Self {
            configure: Vec::new(),
            workers_during_frames: false,
            shutdown_grace: Duration::from_secs(1),
        }
    }
}

impl FramebeatPlugin {
    /// Changes the executor's settings: `.configure(|executor| executor.workers(2))`.
    ///
    /// They start with exact time, and with a worker for every four cores, from one to four, that
    /// does not spin. Adding the plugin panics if a setting is outside its range.
    pub fn configure(
        mut self,
        change: impl Fn(Builder<World>) -> Builder<World> + Send + Sync + 'static,
    ) -> Self {
        self.configure.push(Box::new(change));
        self
    }

    /// Whether the workers also take work while bevy's schedules run. The default is `false`: they
    /// work between frames, and leave the cores to bevy's systems during them. If frames leave no
    /// gap, one worker goes on all the time.
    ///
    /// Turn it on if the frame's own work is in `Send` tasks or in `framebeat::parallel`, which
    /// otherwise run on the main thread, or to call `Handle::set_active_workers` yourself.
    pub fn workers_during_frames(mut self, allow: bool) -> Self {
        self.workers_during_frames = allow;
        self
    }

    /// How long an `AppExit` waits for the tasks that
    /// [listen for it](framebeat::Handle::shutdown_requested), and for blocking closures. The
    /// default is 1 s.
    pub fn shutdown_grace(mut self, grace: Duration) -> Self {
        self.shutdown_grace = grace;
        self
    }

    fn build_executor(&self) -> Result<Executor<World>, framebeat::Error> {
        // A worker that spins would take a core from one of bevy's threads.
        let defaults = Executor::builder()
            .exact_time(true)
            .workers(default_workers())
            .keep_workers_ready(false)
            .idle_spin(Duration::ZERO);
        self.configure.iter().fold(defaults, |builder, change| change(builder)).build()
    }
}

impl Plugin for FramebeatPlugin {
    fn build(&self, app: &mut App) {
        let executor =
            self.build_executor().unwrap_or_else(|why| panic!("framebeat cannot start: {why}"));
        let gaps_only = (!self.workers_during_frames).then(|| GapsOnly::new(executor.handle()));
        Driver::install(app.world_mut(), executor, gaps_only, self.shutdown_grace);
        diagnostics::register(app);

        app.configure_sets(First, Set::Begin.after(TimeSystems).after(MessageUpdateSystems))
            .configure_sets(RunFixedMainLoop, Set::Input.in_set(BeforeFixedMainLoop))
            .configure_sets(FixedUpdate, (Set::Routines, Set::Fixed).chain())
            .configure_sets(Update, (Set::Routines, Set::Update).chain())
            .configure_sets(Last, (Set::Render, Set::End.in_set(OnAppExitSystems)).chain())
            .add_systems(First, begin_frame.in_set(Set::Begin))
            .add_systems(RunFixedMainLoop, run_phase(Phase::Input).in_set(Set::Input))
            .add_systems(FixedUpdate, run_phase(Phase::Fixed).in_set(Set::Fixed))
            .add_systems(Update, brain::step_roles_not_added.in_set(Set::Routines))
            .add_systems(Update, run_phase(Phase::Update).in_set(Set::Update))
            .add_systems(SpawnScene, run_phase(Phase::Late).in_set(Set::Late))
            .add_systems(Last, run_phase(Phase::Render).in_set(Set::Render))
            .add_systems(Last, end_frame.in_set(Set::End));
    }
}

impl fmt::Debug for FramebeatPlugin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("FramebeatPlugin")
            .field("workers_during_frames", &self.workers_during_frames)
            .field("shutdown_grace", &self.shutdown_grace)
            .finish_non_exhaustive()
    }
}
