//! The life of a bug. None of these returns: a bug's routine is forgotten when it dies.

use super::millis;
use crate::sim::{Body, Bolt, Scene, Stance};
use framebeat::routine;
use framebeat::routine::{Crowd, Outbox, next_frame, wait, within};

/// A routine for each living bug, by bug number.
pub type Swarm = Crowd<Body, Scene, Bolt>;

#[routine]
pub async fn drone(me: &mut Body, scene: &Scene) {
    loop {
        me.follow_orders(scene, next_frame().await.dt().as_secs_f32());
    }
}

#[routine]
pub async fn charger(me: &mut Body, scene: &Scene) {
    loop {
        prowl_to_within(8.0).await;

        let line = me.aim(scene);
        me.stand(Stance::WindingUp);
        wait(millis(450)).await;

        me.lunge(line * 22.0);
        within(millis(400), coast()).await;

        me.stand(Stance::Recovering);
        wait(millis(600)).await;
    }
}

#[routine]
pub async fn spitter(me: &mut Body, scene: &Scene, bolts: &mut Outbox<Bolt>) {
    loop {
        prowl_to_within(13.0).await;

        me.stand(Stance::WindingUp);
        wait(millis(600)).await;
        bolts.emit(Bolt::new(me.position, me.aim(scene)));

        me.stand(Stance::Recovering);
        within(millis(1200), back_away()).await;
    }
}

/// Goes with the pack until the player is no further away than `range`.
#[routine]
async fn prowl_to_within(me: &mut Body, scene: &Scene, range: f32) {
    me.stance = Stance::Prowling;
    loop {
        me.follow_orders(scene, next_frame().await.dt().as_secs_f32());
        if me.to_player(scene).length() <= range {
            return;
        }
    }
}

#[routine]
async fn coast(me: &mut Body, scene: &Scene) {
    loop {
        me.coast(scene, next_frame().await.dt().as_secs_f32());
    }
}

#[routine]
async fn back_away(me: &mut Body, scene: &Scene) {
    loop {
        me.back_away(scene, next_frame().await.dt().as_secs_f32());
    }
}
