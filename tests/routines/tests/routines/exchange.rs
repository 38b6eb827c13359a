//! A store that was saved on one platform plays the same on another.
//!
//! A release has saved these routines, and a save names its await by a hash of the routine's code.
//! So they must never change.

use std::fs;

use framebeat::durable::Save;
use framebeat::routine;
use framebeat::routine::{Control, every, join, race, tween, wait, within};
use framebeat_tests::{exchange, ms, watchdog};

use crate::support::{World, catalog};

#[routine]
async fn patrol(w: &mut World, control: &mut Control<World>, pace: u64) {
    let (mut alarms, mut beat) = (control.subscribe::<u8>(), every(ms(pace)));
    for post in 0..50_usize {
        control.start(shout(pace + post as u64));
        let walk = ms(3 * pace);
        join(race(alarms.recv(control), beat.tick()), tween(walk, |t| w.say(t))).await;
        let rested = within(ms(20), wait(ms(pace))).await;
        w.say(format_args!("{pace} at {post}: {rested:?}"));
    }
}

#[routine]
async fn shout(w: &mut World, control: &mut Control<World>, delay: u64) {
    wait(ms(delay)).await;
    w.say("halt");
    control.emit(delay as u8);
}

catalog!(patrol, shout; u8);

fn play(routines: &mut Store, frames: std::ops::Range<u32>) -> String {
    let mut world = World::default();
    for frame in frames {
        world.frame = frame;
        assert_eq!(routines.step(&mut world, ms(50) / (2 + frame % 5)).panics, []);
    }
    assert!(world.log.len() > 100);
    world.said()
}

/// Plays 40 frames, saves with `write`, and describes the next 60.
fn make(write: impl FnOnce(&Store)) -> String {
    let mut routines = Store::default();
    (7..40).step_by(4).for_each(|pace| _ = routines.start(patrol(pace)));
    play(&mut routines, 0..40);
    write(&routines);
    play(&mut routines, 40..100)
}

#[test]
fn a_store_in_a_save_plays_the_same_on_every_platform() {
    watchdog(|| {
        exchange(
            "routines-in-a-save",
            |path| make(|store| Save::from_value("game", 1, store).unwrap().write(path).unwrap()),
            |path| {
                let store =
                    Save::read(path).unwrap().to_value("game", 1, |old| Err(old.unsupported()));
                play(&mut store.unwrap(), 40..100)
            },
        );
    });
}

#[test]
fn a_store_in_another_format_plays_the_same_on_every_platform() {
    watchdog(|| {
        exchange(
            "routines-in-postcard",
            |path| make(|store| fs::write(path, postcard::to_allocvec(store).unwrap()).unwrap()),
            |path| play(&mut postcard::from_bytes(&fs::read(path).unwrap()).unwrap(), 40..100),
        );
    });
}
