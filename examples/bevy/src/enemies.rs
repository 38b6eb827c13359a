//! The boss and its shots, as routines that can be saved in the middle of anything.

use std::f32::consts::TAU;

use bevy::prelude::*;
use framebeat_bevy::prelude::*;

use crate::{HeroAt, Saved, square};

pub const OPEN: Color = Color::srgb(0.9, 0.2, 0.25);
const SHIELDED: Color = Color::srgb(0.6, 0.4, 1.0);
const SHOTS_IN_A_RING: u8 = 24;

#[derive(TypePath)]
pub struct Enemy;

impl Role for Enemy {
    type Lent = fn(&mut Transform, &mut Sprite, &HeroAt, &mut RoutineCommands);

    fn list(kinds: &mut RoleKinds<Self>) {
        kinds.routine(boss).routine(shot);
    }
}

pub fn plugin(app: &mut App) {
    app.add_role::<Enemy>(FixedUpdate).register_type::<Brain<Enemy>>();
}

#[routine]
pub async fn boss(
    body: &mut Transform,
    _: &mut Sprite,
    hero: &HeroAt,
    commands: &mut RoutineCommands,
    lives: u8,
) {
    for lives_left in (0..lives).rev() {
        loop {
            barrage().await;
            let touch = routine::within(
                Duration::from_secs(2),
                routine::until(|| body.translation.truncate().distance(hero.0) < 50.0),
            )
            .await;
            if touch.is_some() {
                break;
            }
        }
        info!("The boss has {lives_left} lives left.");
        body.scale *= 0.75;
    }
    routine::tween(Duration::from_secs(1), |t| body.scale = Vec3::splat(0.4 * (1.0 - t))).await;
    commands.write_message(AppExit::Success);
}

#[routine]
async fn barrage(
    body: &mut Transform,
    look: &mut Sprite,
    _: &HeroAt,
    commands: &mut RoutineCommands,
) {
    look.color = SHIELDED;
    #[cleanup]
    {
        look.color = OPEN;
    }
    for ring in 0..6_u8 {
        for index in 0..SHOTS_IN_A_RING {
            let turns = (f32::from(index) + f32::from(ring) / 3.0) / f32::from(SHOTS_IN_A_RING);
            let sprite = square(Color::srgb(1.0, 0.8, 0.3), 9.0, body.translation.with_z(0.0));
            commands.spawn((Saved, sprite, Brain::<Enemy>::new(shot(turns * TAU))));
        }
        routine::wait(Duration::from_millis(400)).await;
    }
}

#[routine]
async fn shot(
    body: &mut Transform,
    look: &mut Sprite,
    _: &HeroAt,
    commands: &mut RoutineCommands,
    angle: f32,
) {
    for _ in 0..200 {
        let dt = routine::next_frame().await.dt().as_secs_f32();
        body.translation += Vec2::from_angle(angle).extend(0.0) * 110.0 * dt;
    }
    routine::tween(Duration::from_millis(400), |t| look.color.set_alpha(1.0 - t)).await;
    commands.despawn(commands.entity());
}
