//! An app whose frames all take 10 ms, and ways to see what happened in it.

use std::sync::{Mutex, Once};

use bevy_app::TaskPoolOptions;
use bevy_diagnostic::{DiagnosticPath, DiagnosticsStore};
use bevy_state::app::StatesPlugin;
use bevy_time::{TimePlugin, TimeUpdateStrategy};
use framebeat_tests::at_each_worker_count;

// Every test takes its names from all of these at once, so a clash between them would not compile.
pub use bevy_app::prelude::*;
#[cfg(feature = "asset")]
pub use bevy_asset::prelude::*;
pub use bevy_ecs::prelude::*;
pub use bevy_state::prelude::*;
pub use bevy_time::prelude::*;
pub use framebeat_bevy::prelude::*;
pub use framebeat_tests::{ms, planned_panic};

/// What tasks and systems have said, in order.
#[derive(Resource, Default)]
pub struct Said(pub Vec<String>);

#[derive(Component, Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Health(pub u32);

#[derive(States, Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Screen {
    #[default]
    Title,
    Level,
}

pub fn say(world: TaskWorld, words: impl ToString) {
    world.with(says(&words.to_string()));
}

/// A system, a command or a cleanup.
pub fn says(words: &str) -> impl Fn(&mut World) + use<> {
    let words = words.to_owned();
    move |world| world.resource_mut::<Said>().0.push(words.clone())
}

/// Its first frame, in which bevy's clocks only start, is over.
pub fn app_with(plugin: FramebeatPlugin) -> App {
    static LOGGER: Once = Once::new();
    LOGGER.call_once(|| {
        log::set_logger(&Logger).unwrap();
        log::set_max_level(log::LevelFilter::Info);
    });
    let mut app = App::new();
    let task_pool_options = TaskPoolOptions::with_num_threads(6);
    app.add_plugins((TaskPoolPlugin { task_pool_options }, TimePlugin, StatesPlugin, plugin))
        .insert_resource(TimeUpdateStrategy::ManualDuration(ms(10)))
        .insert_resource(Time::<Fixed>::from_duration(ms(10)))
        .init_resource::<Said>()
        .init_state::<Screen>()
        .update();
    app
}

pub fn plugin(workers: usize) -> FramebeatPlugin {
    let plugin = FramebeatPlugin::default().shutdown_grace(Duration::from_secs(30));
    plugin.configure(move |executor| executor.workers(workers))
}

/// Runs `test` at each worker count.
#[track_caller]
pub fn on_each_app(test: fn(&mut App)) {
    at_each_worker_count(move |workers| test(&mut app_with(plugin(workers))));
}

pub trait Play {
    /// Runs frames, and returns what has been said since the last call.
    fn play(&mut self, frames: usize) -> Vec<String>;
    fn game_time(&mut self) -> Mut<'_, Time<Virtual>>;
    fn go_to(&mut self, screen: Screen);
    /// The sum of a diagnostic over the frames that bevy remembers.
    fn total(&self, path: DiagnosticPath) -> f64;
}

impl Play for App {
    fn play(&mut self, frames: usize) -> Vec<String> {
        (0..frames).for_each(|_| self.update());
        std::mem::take(&mut self.world_mut().resource_mut::<Said>().0)
    }

    fn game_time(&mut self) -> Mut<'_, Time<Virtual>> {
        self.world_mut().resource_mut()
    }

    fn go_to(&mut self, screen: Screen) {
        self.world_mut().resource_mut::<NextState<Screen>>().set(screen);
    }

    fn total(&self, path: DiagnosticPath) -> f64 {
        self.world().resource::<DiagnosticsStore>().get(&path).unwrap().values().sum()
    }
}

pub const NOTHING: [&str; 0] = [];

static LOGGED: Mutex<Vec<String>> = Mutex::new(Vec::new());

struct Logger;

impl log::Log for Logger {
    fn enabled(&self, _: &log::Metadata<'_>) -> bool {
        true
    }

    fn log(&self, record: &log::Record<'_>) {
        LOGGED.lock().unwrap().push(format!("{} {}", record.level(), record.args()));
    }

    fn flush(&self) {}
}

/// Takes the lines that hold `word`. All tests share the log, so each needs a word of its own.
pub fn logged(word: &str) -> Vec<String> {
    LOGGED.lock().unwrap().extract_if(.., |line| line.contains(word)).collect()
}
