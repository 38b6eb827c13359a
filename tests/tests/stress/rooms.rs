//! A room that is called, paused and ended in random ways, from its own tasks and from outside.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

use fastrand::Rng;
use framebeat::prelude::*;
use framebeat::room::{Room, RoomHandle};
use framebeat::routine::Routines;
use framebeat_tests::planned_panic;

use crate::ledger::{Ledger, Witness};
use crate::routines::{self, Tally};
use crate::script::Stage;

struct World {
    ticks: u32,
    calls: u32,
    routines: Routines<Tally>,
    tally: Tally,
    _witness: Witness,
}

/// Counts the calls that the room has accepted. Each is counted in the poll that learns of that.
type Accepted = Arc<AtomicU32>;

pub async fn host(stage: &Stage, ledger: &Arc<Ledger>, random: &mut Rng) {
    let (last_tick, must_fail) = (random.u32(1..6), random.u8(..8) == 0);
    let room = Room::builder("stress").rate(f64::from(random.u32(2000..=10_000)));
    // With a budget of a nanosecond it is always demoted.
    let room = room.budget(Duration::from_nanos([1, u64::MAX][random.usize(..2)]));
    let room = room.routines(|world: &mut World| (&mut world.routines, &mut world.tally));
    let (routines, _witness) = (routines::store(random), Witness::new(ledger, false));
    let world = World { ticks: 0, calls: 0, routines, tally: Tally::default(), _witness };
    let counted = ledger.clone();
    let room = room.max_waiting_calls(random.usize(1..5)).start(world, move |world, tick| {
        counted.count_operation();
        world.ticks += 1;
        match world.ticks == last_tick {
            true if must_fail => planned_panic(),
            true => tick.close(),
            false => assert!(world.ticks < last_tick, "a closed room has ticked"),
        }
    });
    let (room, accepted) = (room.unwrap(), Accepted::default());
    for _ in 0..random.u8(..4) {
        let client = client(room.handle(), ledger.clone(), accepted.clone(), random.fork());
        room.group().spawn(Witness::new(ledger, false).watch(client));
    }

    let (handle, group) = (room.handle(), room.group().clone());
    match random.u8(..6) {
        0 => return stage.outsider_does(move || drop(room)),
        1 => stage.outsider_does(move || handle.close()),
        2 => {
            room.pause();
            stage.outsider_does(move || handle.resume());
        }
        3 => {
            group.pause();
            stage.outsider_does(move || group.resume());
        }
        _ => {}
    }
    if random.u8(..4) > 0 {
        room.closed().await;
    }
    if let Ok(world) = room.drain(Duration::MAX).await {
        // A cancel from above may drop a client between a call and its count.
        let is_exact = !Group::current().is_some_and(|group| group.is_cancelled())
            && !Handle::current().state().is_ending();
        let accepted = accepted.load(SeqCst);
        assert!(
            world.calls == accepted || (world.calls > accepted && !is_exact),
            "a call was lost"
        );
    }
}

async fn client(room: RoomHandle<World>, ledger: Arc<Ledger>, accepted: Accepted, mut random: Rng) {
    for _ in 0..random.u8(..8) {
        ledger.count_operation();
        let witness = Witness::new(&ledger, false);
        let call = move |world: &mut World| {
            world.calls += 1;
            drop(witness);
        };
        let outcome = if random.bool() { room.call(call).await } else { room.try_send(call) };
        accepted.fetch_add(outcome.is_ok().into(), SeqCst);
    }
    if random.bool() {
        room.closed().await;
    }
}
