//! The cutscene, which has the same effects if it is skipped.

use bevy::input::common_conditions::input_just_pressed;
use bevy::prelude::*;
use framebeat_bevy::prelude::*;

use crate::enemies::{self, Enemy};
use crate::{Act, Hero, Saved, square};

#[derive(Component)]
struct Cutscene;

pub fn plugin(app: &mut App) {
    app.add_systems(OnEnter(Act::Intro), begin)
        .add_systems(Update, skip.run_if(input_just_pressed(KeyCode::Space)));
}

fn begin(mut commands: Commands) {
    commands.spawn((Cutscene, DespawnOnExit(Act::Intro))).spawn_task(cutscene);
}

fn skip(cutscene: Single<&Tasks, With<Cutscene>>) {
    cutscene.fast_forward();
}

async fn cutscene(scene: TaskEntity) -> Result {
    let world = scene.world();
    let hero = world.spawn((Hero, square(Color::srgb(0.3, 0.8, 1.0), 24.0, Vec3::ZERO)));
    glide(hero, Vec3::new(-420.0, -150.0, 2.0), Vec3::new(-220.0, -150.0, 2.0), 3).await?;
    wait(Duration::from_secs(1)).await;

    let boss = world.spawn((Saved, square(enemies::OPEN, 70.0, Vec3::ZERO)));
    glide(boss, Vec3::new(120.0, 320.0, 1.0), Vec3::new(120.0, 60.0, 1.0), 4).await?;
    boss.insert(Brain::<Enemy>::new(enemies::boss(3)))?;
    info!("The fight begins.");
    Ok(world.set_state(Act::Fight)?)
}

async fn glide(entity: TaskEntity, from: Vec3, to: Vec3, seconds: u64) -> Result {
    let place = |body: &mut Transform, t| body.translation = from.lerp(to, t);
    Ok(entity.tween(Duration::from_secs(seconds), place).await?)
}
