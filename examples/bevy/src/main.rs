//! A boss fight on full bevy. The story and the menu are tasks, and the enemies are routines.
//!
//! The arrow keys move, and Space skips the cutscene. Escape opens and closes the pause menu, in
//! which S saves and L loads. Touch the boss while it is red to hurt it.

mod enemies;
mod menu;
mod story;

use bevy::prelude::*;
use framebeat_bevy::prelude::*;

#[derive(States, Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
enum Act {
    #[default]
    Intro,
    Fight,
}

/// Marks what a save holds.
#[derive(Component, Reflect, Default)]
#[reflect(Component)]
struct Saved;

#[derive(Component, Reflect)]
#[reflect(Component)]
#[require(Saved)]
struct Hero;

/// Where the hero is, for the routines, which are lent no other entity's components.
#[derive(Resource, Default)]
pub struct HeroAt(Vec2);

fn square(colour: Color, size: f32, at: Vec3) -> impl Bundle {
    (Sprite::from_color(colour, Vec2::splat(size)), Transform::from_translation(at))
}

fn steer(
    keys: Res<ButtonInput<KeyCode>>,
    time: Res<Time>,
    mut hero: Single<&mut Transform, With<Hero>>,
    mut hero_at: ResMut<HeroAt>,
) {
    let axis = |more, less| f32::from(keys.pressed(more)) - f32::from(keys.pressed(less));
    let x = axis(KeyCode::ArrowRight, KeyCode::ArrowLeft);
    let y = axis(KeyCode::ArrowUp, KeyCode::ArrowDown);
    hero.translation += Vec3::new(x, y, 0.0) * 260.0 * time.delta_secs();
    hero_at.0 = hero.translation.truncate();
}

fn main() -> AppExit {
    let window = Window {
        title: "framebeat on bevy: arrows, Space, Escape".into(),
        resolution: (800, 500).into(),
        ..default()
    };
    App::new()
        .add_plugins(DefaultPlugins.set(WindowPlugin { primary_window: Some(window), ..default() }))
        .add_plugins((FramebeatPlugin::default(), enemies::plugin, menu::plugin, story::plugin))
        .insert_resource(ClearColor(Color::srgb(0.07, 0.08, 0.12)))
        .init_resource::<HeroAt>()
        .init_state::<Act>()
        .add_systems(Startup, |mut commands: Commands| _ = commands.spawn((Camera2d, Msaa::Off)))
        .add_systems(
            FixedUpdate,
            steer.before(FramebeatSystems::Routines).run_if(in_state(Act::Fight)),
        )
        .run()
}
