//! What is refused when a store is saved or loaded.

use framebeat::durable::Save;
use framebeat::routine;
use framebeat::routine::{Control, every, join, race, tween, wait, within};
use framebeat_tests::{ms, panic_message, watchdog};
use serde_json::Value;

use crate::support::{World, catalog};

#[routine]
async fn busy(w: &mut World, control: &mut Control<World>) {
    let (owner, mut news, mut beat) =
        (control.new_owner(), control.subscribe::<u8>(), every(ms(30)));
    let child = control.start_in(owner, idle(5));
    let claim = control.claim(child);
    control.emit(1_u8);
    #[cleanup]
    {
        control.cancel_owner(owner);
    }
    for turn in [1, 2, 3] {
        control.start_in(owner, idle(100));
        join(race(news.recv(control), beat.tick()), tween(ms(40), |_| w.number += turn)).await;
    }
    claim.await;
}

#[routine]
async fn idle(millis: u64) -> u64 {
    wait(ms(millis)).await;
    millis
}

catalog!(busy, idle; u8);

fn in_the_middle() -> Store {
    let mut routines = Store::default();
    routines.start(busy());
    (0..2).for_each(|_| _ = routines.step(&mut World::default(), ms(10)));
    routines
}

#[test]
fn what_could_not_be_loaded_is_refused_when_it_is_saved() {
    #[routine]
    async fn stranger() {}

    let mut routines = Store::default();
    routines.start(stranger());
    let error = serde_json::to_string(&routines).unwrap_err().to_string();
    assert!(error.contains("add `kinds.routine(stranger)`"), "{error}");

    let mut routines = Store::default();
    routines.emit('x');
    let error = serde_json::to_string(&routines).unwrap_err().to_string();
    assert!(error.contains("add `kinds.event::<char>"), "{error}");
}

#[test]
fn two_routines_may_not_share_a_name() {
    #[routine(name = "idle")]
    async fn other() {}

    catalog!(idle, other);
    let message = panic_message(|| _ = serde_json::to_string(&Store::default()));
    assert!(message.contains("two routines are called `idle`"), "{message}");
}

/// Where each value in a document is.
fn pointers(value: &Value, at: &str, all: &mut Vec<String>) {
    all.push(at.to_owned());
    match value {
        Value::Array(items) => {
            (0..).zip(items).for_each(|(i, it)| pointers(it, &format!("{at}/{i}"), all))
        }
        Value::Object(map) => {
            map.iter().for_each(|(key, it)| pointers(it, &format!("{at}/{key}"), all))
        }
        _ => {}
    }
}

#[test]
fn a_save_with_any_one_value_changed_is_refused_or_plays_without_a_panic() {
    watchdog(|| {
        let (save, mut places) = (serde_json::to_value(in_the_middle()).unwrap(), Vec::new());
        pointers(&save, "", &mut places);
        let values =
            ["null", "0", "7", "18446744073709551615", "-1e300", "1e300", "true", "[]", "\"\""];
        let mut outcomes = [0, 0];
        for (place, value) in places.iter().flat_map(|place| values.map(|value| (place, value))) {
            let mut damaged = save.clone();
            *damaged.pointer_mut(place).unwrap() = serde_json::from_str(value).unwrap();
            let loaded = serde_json::from_value::<Store>(damaged);
            outcomes[usize::from(loaded.is_ok())] += 1;
            let Ok(mut routines) = loaded else { continue };
            for _ in 0..12 {
                let panics = routines.step(&mut World::default(), ms(10)).panics;
                assert_eq!(panics, [], "with {value} at {place}");
            }
        }
        assert!(outcomes[0] > 500 && outcomes[1] > 100, "{outcomes:?}");
    });
}

#[test]
fn a_save_that_is_cut_short_is_refused() {
    let bytes = postcard::to_allocvec(&in_the_middle()).unwrap();
    assert!(postcard::from_bytes::<Store>(&bytes).is_ok());
    for length in 0..bytes.len() {
        assert!(postcard::from_bytes::<Store>(&bytes[..length]).is_err());
    }
}

#[test]
fn a_store_goes_into_a_save_with_all_of_serdes_data_model() {
    #[routine]
    async fn parry(w: &mut World) {
        let parried = within(ms(100), wait(ms(1))).await;
        wait(ms(20)).await;
        w.say(format_args!("{parried:?}"));
    }
    catalog!(parry, busy, idle; u8);
    let (mut routines, mut world) = (Store::default(), World::default());
    routines.start(parry());
    routines.start(busy());
    for _ in 0..3 {
        routines.step(&mut world, ms(10));
        let mut bytes = Vec::new();
        Save::from_value("game", 1, &routines).unwrap().write_to(&mut bytes).unwrap();
        let save = Save::read_from(&bytes[..], 1 << 20).unwrap();
        routines = save.to_value("game", 1, |old| Err(old.unsupported())).unwrap();
    }
    assert_eq!(world.said(), "0:Some(())");
}
