//! The life of a bug. None of these returns: death drops the bug's group, and the task with it.

use super::millis;
use crate::game::Agent;
use crate::sim::{Body, Stance};
use framebeat::prelude::*;

pub async fn drone(mut me: Agent) {
    me.keep(Body::follow_orders).await;
}

pub async fn charger(mut me: Agent) {
    loop {
        me.prowl_to_within(8.0).await;

        let line = me.aim();
        me.stand(Stance::WindingUp);
        wait(millis(450)).await;

        me.lunge(line * 22.0);
        within(millis(400), me.keep(Body::coast)).await;

        me.stand(Stance::Recovering);
        wait(millis(600)).await;
    }
}

pub async fn spitter(mut me: Agent) {
    loop {
        me.prowl_to_within(13.0).await;

        me.stand(Stance::WindingUp);
        wait(millis(600)).await;
        me.spit(me.aim());

        me.stand(Stance::Recovering);
        within(millis(1200), me.keep(Body::back_away)).await;
    }
}
