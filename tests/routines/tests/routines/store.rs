//! The order of steps, handles, events and owners.

use std::time::Duration;

use framebeat::routine;
use framebeat::routine::{
    Control, Owner, Routines, next_frame, tween, until, wait, wait_frames, within,
};
use framebeat_tests::{DT, ms, panic_message};

use crate::support::{Game, World, catalog};

#[routine]
async fn ticker(w: &mut World, name: char, millis: u64) {
    #[cleanup]
    {
        w.say(format_args!("{name}-end"));
    }
    loop {
        wait(ms(millis)).await;
        w.say(name);
    }
}

#[routine]
async fn loot(frames: u64) -> String {
    wait_frames(frames).await;
    format!("loot{frames}")
}

#[routine]
async fn raid(w: &mut World, control: &mut Control<World>) {
    let [quick, slow, doomed] = [1, 3, 9].map(|frames| control.start(loot(frames)));
    let (early, lost) = (control.claim(quick), control.claim(doomed));
    slow.await;
    control.cancel(doomed);
    let found = (early.await, lost.await, control.claim(slow).await);
    w.say(format_args!("{found:?}"));
}

#[routine]
async fn listener(w: &mut World, control: &mut Control<World>, name: char) {
    let mut numbers = control.subscribe::<u32>();
    loop {
        match within(ms(1000), numbers.recv(control)).await {
            Some(number) => w.say(format_args!("{name}{number}/{}", numbers.missed())),
            None => w.say("silence"),
        }
    }
}

#[routine]
async fn speaker(_: &mut World, control: &mut Control<World>) {
    wait_frames(2).await;
    control.emit(1_u32);
    control.emit(2_u32);
}

#[routine]
async fn cutscene(w: &mut World, control: &mut Control<World>, owner: Owner) {
    control.start_in(owner, aside());
    for line in 0..3 {
        wait(ms(500)).await;
        w.say(line);
    }
    tween(ms(100), |t| w.number = (t * 10.0) as u32).await;
}

#[routine]
async fn aside(w: &mut World) {
    wait(ms(700)).await;
    w.say("aside");
}

catalog!(ticker, loot, raid, listener, speaker, cutscene, aside; u32);

#[test]
fn routines_step_in_the_order_in_which_they_were_started() {
    let mut game = Game::<Listed>::new();
    let first = game.with(|routines| routines.start(ticker('a', 20)));
    game.with(|routines| routines.start(ticker('b', 10)));
    assert_eq!(game.play(2, 10), "1:b 2:a 2:b");
    game.with(|routines| routines.cancel(first));
    game.with(|routines| routines.start(ticker('c', 10)));
    assert_eq!(game.play(1, 10), "3:a-end 3:b 3:c");
}

#[test]
fn the_order_and_the_alarms_outlast_many_ends() {
    let mut game = Game::<Listed>::new();
    game.with(|routines| {
        for (name, millis) in [('a', 50), ('b', 30), ('c', 50)] {
            (0..100).for_each(|frames| _ = routines.start(loot(frames % 3)));
            routines.start(ticker(name, millis));
        }
        routines.start(listener('d'))
    });
    assert_eq!(game.play(6, 10), "3:b 5:a 5:c 6:b");
    game.with(|routines| routines.emit(7_u32));
    assert_eq!((game.play(1, 10), game.routines.len()), ("7:d7/0".to_owned(), 4));
}

#[test]
fn a_handle_waits_for_the_end_and_a_claim_gives_the_output() {
    let mut game = Game::<Listed>::new();
    game.with(|routines| routines.start(raid()));
    assert_eq!(game.play(4, 10), "3:(Some(\"loot1\"), None, None)");

    let handle = game.with(|routines| routines.start(loot(2)));
    let claim = game.with(|routines| routines.claim(handle));
    assert_eq!(claim.take(&mut game.routines), None);
    game.play(3, 10);
    assert_eq!(claim.take(&mut game.routines).as_deref(), Some("loot2"));
    assert_eq!(claim.take(&mut game.routines), None);
}

#[test]
fn an_event_reaches_every_reader_in_the_step_in_which_it_is_emitted() {
    let mut game = Game::<Listed>::new();
    game.with(|routines| routines.emit(0_u32));
    game.with(|routines| routines.start(listener('a')));
    game.with(|routines| routines.start(speaker()));
    game.with(|routines| routines.start(listener('b')));
    assert_eq!(game.play(3, 10), "2:b1/0 2:b2/0 2:a1/0 2:a2/0");
}

#[test]
fn a_paused_reader_gets_the_newest_events_and_learns_how_many_it_missed() {
    let mut game = Game::<Listed>::new();
    let owner = game.with(|routines| routines.new_owner());
    game.with(|routines| routines.start_in(owner, listener('a')));
    game.play(1, 10);
    game.with(|routines| routines.pause(owner));
    game.with(|routines| (0..1030_u32).for_each(|number| routines.emit(number)));
    assert_eq!(game.play(2, 10), "");
    game.with(|routines| routines.resume(owner));
    let said = game.play(1, 10);
    assert!(said.starts_with("4:a6/6 4:a7/6") && said.ends_with("4:a1029/6"), "{said}");
}

#[test]
fn owners_pause_scale_and_cancel_all_that_is_below_them() {
    let mut game = Game::<Listed>::new();
    let outer = game.with(|routines| routines.new_owner());
    let inner = game.with(|routines| routines.new_owner_in(outer));
    game.with(|routines| routines.start_in(outer, ticker('o', 40)));
    game.with(|routines| routines.start_in(inner, ticker('i', 40)));
    assert_eq!(game.play(2, 10), "");

    game.with(|routines| routines.pause(outer));
    assert!(game.routines.is_paused(inner) && game.routines.dump().routines[1].is_paused);
    assert_eq!(game.play(10, 10), "");
    game.with(|routines| routines.resume(outer));
    assert_eq!(game.play(2, 10), "14:o 14:i");

    game.with(|routines| routines.set_time_scale(outer, 2.0));
    game.with(|routines| routines.set_time_scale(inner, 0.25));
    assert_eq!(game.play(8, 10), "16:o 18:o 20:o 22:o 22:i");

    game.with(|routines| routines.pause(inner));
    game.with(|routines| routines.cancel_owner(outer));
    let late = game.with(|routines| routines.start_in(inner, ticker('x', 10)));
    assert!(game.routines.is_finished(late));
    assert_eq!(game.play(3, 10), "23:o-end 23:i-end");
}

#[test]
fn a_scale_changes_between_steps_and_the_dts_add_up_to_the_clock() {
    #[routine]
    async fn sum(w: &mut World, control: &mut Control<World>, owner: Owner) {
        let mut total = Duration::ZERO;
        loop {
            let frame = next_frame().await;
            total += frame.dt();
            assert_eq!(total, frame.elapsed());
            control.set_time_scale(owner, f64::from(w.frame % 4) / 3.0);
            w.number += 1;
        }
    }
    catalog!(sum);
    let mut game = Game::<Listed>::new();
    let owner = game.with(|routines| routines.new_owner());
    game.with(|routines| [(); 2].map(|()| routines.start_in(owner, sum(owner))));
    assert_eq!((game.play(50, 7), game.world.number), (String::new(), 100));
}

#[test]
fn a_scale_that_is_not_a_finite_number_is_refused() {
    let mut routines = Routines::<World>::new();
    let owner = routines.new_owner();
    for scale in [-1.0, f64::NAN, f64::INFINITY] {
        assert!(panic_message(|| routines.set_time_scale(owner, scale)).contains("time scale"));
    }
}

#[test]
fn a_fast_forward_plays_every_effect_in_order_within_one_step() {
    let mut game = Game::<Listed>::new();
    let owner = game.with(|routines| routines.new_owner());
    game.with(|routines| routines.start_in(owner, cutscene(owner)));
    game.with(|routines| routines.start(ticker('t', 30)));
    game.play(1, 10);
    game.with(|routines| routines.fast_forward(owner));
    assert_eq!((game.play(2, 10), game.world.number), ("2:0 2:aside 2:1 2:2 3:t".to_owned(), 10));
}

#[test]
fn what_has_no_end_is_cut_and_reported() {
    #[routine]
    async fn stuck() {
        until(|| false).await;
    }
    #[routine]
    async fn split(count: &mut u32, control: &mut Control<u32>) {
        *count += 1;
        control.start(split());
    }
    let (mut routines, mut count) = (Routines::new(), 0);
    let owner = routines.new_owner();
    routines.start_in(owner, stuck());
    routines.fast_forward(owner);
    assert!(routines.step(&mut count, DT).was_cut);
    assert!(!routines.step(&mut count, DT).was_cut);
    routines.start(split());
    assert!(routines.step(&mut count, DT).was_cut);
    assert_eq!((count, routines.len()), (2000, 2));
}

#[test]
fn a_store_that_is_used_at_random_does_what_its_loaded_twin_and_its_snapshot_do() {
    for seed in 0..20 {
        let (mut rng, mut game) = (fastrand::Rng::with_seed(seed), Game::<Listed>::new());
        let (mut owners, mut snapshot) = (vec![game.with(|it| it.new_owner())], Store::default());
        for _ in 0..60 {
            let (owner, number) = (*rng.choice(&owners).unwrap(), rng.u32(1..60));
            match rng.u32(..12) {
                0 | 1 => owners.push(game.with(|it| it.new_owner_in(owner))),
                2 | 3 => _ = game.with(|it| it.start_in(owner, ticker('t', number.into()))),
                4 => _ = game.with(|it| it.start_in(owner, listener('l'))),
                5 => _ = game.with(|it| (it.start_in(owner, raid()), it.start(speaker()))),
                6 => game.with(|it| it.pause(owner)),
                7 | 8 => game.with(|it| it.resume(owner)),
                9 => game.with(|it| it.set_time_scale(owner, f64::from(number - 1) / 17.0)),
                10 if owner != owners[0] => game.with(|it| it.cancel_owner(owner)),
                _ => game.with(|it| it.emit(number)),
            }
            snapshot.clone_from(&game.routines);
            let (mut world, millis) = (game.world.clone(), rng.u64(..30));
            world.frame += 1;
            snapshot.step(&mut world, ms(millis));
            assert_eq!(game.play(1, millis), world.said(), "with the seed {seed}");
        }
    }
}

#[test]
fn the_dump_shows_each_line_and_its_locals() {
    const LINE: u32 = line!();
    #[routine]
    async fn quest(reward: u32) -> u32 {
        #[at("looting")]
        let found = within(ms(100), loot(5)).await;
        found.map_or(0, |_| reward)
    }
    let mut routines = Routines::new();
    routines.start(quest(7));
    routines.step(&mut (), DT);
    let dump = routines.dump().to_string();
    let lines = Vec::from_iter(dump.lines());
    assert_eq!(lines[1], format!("  quest at looting ({}:{}), reward = 7", file!(), LINE + 4));
    assert!(lines[2].starts_with("  loot at wait_frames#1@") && lines[2].ends_with(", frames = 5"));
}
