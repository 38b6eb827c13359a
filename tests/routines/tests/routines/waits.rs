//! Game time, races and joins.

use std::time::Duration;

use framebeat::routine;
use framebeat::routine::{
    Routines, every, join, join_all, next_frame, race, race_all, tween, until, until_some, wait,
    wait_frames, wait_until, within,
};
use framebeat_tests::ms;

use crate::support::{Game, World, catalog, played};

#[routine]
async fn after(w: &mut World, millis: u64) -> u64 {
    #[cleanup]
    {
        w.say(format_args!("end{millis}"));
    }
    wait(ms(millis)).await;
    millis
}

/// Steps until the store is empty, and returns the game time that took.
fn length_at(rate: f64, mut routines: Routines<World>) -> f64 {
    let mut steps = 0.0;
    while !routines.is_empty() {
        routines.step(&mut World::default(), Duration::from_secs_f64(1.0 / rate));
        steps += 1.0;
    }
    steps / rate
}

#[test]
fn waits_in_a_row_end_when_their_lengths_add_up() {
    #[routine]
    async fn sequence() {
        for _ in 0..20 {
            wait(ms(40)).await;
            tween(ms(40), |_| {}).await;
            within(ms(40), until(|| false)).await;
            join(wait(ms(40)), wait(ms(3))).await;
            race(wait_frames(1000), wait(ms(40))).await;
        }
    }
    for rate in [20.0, 30.0, 60.0, 60.05, 144.0, 240.0] {
        let mut routines = Routines::new();
        routines.start(sequence());
        let late = length_at(rate, routines) - 4.0;
        assert!((-1e-6..1.001 / rate).contains(&late), "{late} s late at {rate} Hz");
    }
}

#[test]
fn a_wait_for_a_moment_ends_there_or_at_once_if_that_has_passed() {
    #[routine]
    async fn timetable(w: &mut World) {
        wait_until(ms(25)).await;
        w.say("due");
        wait_until(ms(5)).await;
        w.say("past");
        wait(ms(15)).await;
        w.say("later");
    }
    assert_eq!(played!(timetable(), 5), "3:due 3:past 4:later");
}

#[test]
fn a_loop_of_short_waits_keeps_its_rate() {
    #[routine]
    async fn fire(w: &mut World) {
        loop {
            wait(ms(4)).await;
            w.say("");
        }
    }
    assert_eq!(played!(fire(), 2), "1: 1: 2: 2: 2:");
}

#[test]
fn a_loop_of_waits_cannot_hold_a_huge_step_for_ever() {
    #[routine]
    async fn spin(count: &mut u64) {
        loop {
            wait(Duration::from_nanos(1)).await;
            *count += 1;
        }
    }
    let (mut routines, mut count) = (Routines::new(), 0);
    routines.start(spin());
    routines.step(&mut count, Duration::MAX);
    assert_eq!(count, 100_000);
}

#[test]
fn without_exact_time_a_wait_drops_its_remainder_and_a_tween_starts_late() {
    #[routine]
    async fn show(w: &mut World) {
        wait(ms(15)).await;
        tween(ms(20), |t| w.say(t)).await;
    }
    catalog!(show);
    for (exact, said) in [(true, "2:0.25 3:0.75 4:1"), (false, "3:0.5 4:1")] {
        let mut game = Game::<Listed>::new();
        game.with(|routines| routines.set_exact_time(exact));
        game.with(|routines| routines.start(show()));
        assert_eq!(game.play(5, 10), said);
    }
}

#[test]
fn a_tween_shows_its_first_value_at_once() {
    #[routine]
    async fn show(w: &mut World) {
        next_frame().await;
        tween(Duration::ZERO, |t| w.say(t)).await;
        let mut sum = 0.0;
        tween(ms(20), |t| sum += t.sqrt().powi(2) + 1.0).await;
        w.say(sum.round());
        tween(ms(20), |t| w.say(t)).await;
    }
    assert_eq!(played!(show(), 6), "1:1 3:5 3:0 4:0.5 5:1");
}

#[test]
fn frames_are_counted_and_described() {
    #[routine]
    async fn count(w: &mut World) {
        wait_frames(0).await;
        wait(Duration::ZERO).await;
        wait_frames(2).await;
        let frame = next_frame().await;
        w.say(format!("{} {:?} {:?}", frame.index(), frame.dt(), frame.elapsed()));
        wait(Duration::MAX).await;
        w.say("never");
    }
    assert_eq!(played!(count(), 6), "4:4 10ms 40ms");
}

#[test]
fn a_condition_is_checked_at_once_and_then_once_a_step() {
    #[routine]
    async fn check(w: &mut World) {
        let found = until_some(|| {
            w.number += 1;
            (w.frame == 3).then(|| w.number.to_string())
        })
        .await;
        w.say(found);
    }
    assert_eq!(played!(check(), 4), "3:4");
}

#[test]
fn a_tick_that_loses_a_race_is_not_lost() {
    #[routine]
    async fn beat(w: &mut World) {
        let mut timer = every(ms(25));
        loop {
            if within(ms(10), timer.tick()).await.is_some() {
                w.say("tick");
            }
        }
    }
    assert_eq!(played!(beat(), 10), "3:tick 5:tick 8:tick 10:tick");
}

#[test]
fn any_number_may_race_and_the_losers_are_cancelled() {
    #[routine]
    async fn races(w: &mut World) {
        let tuple = race_all((after(30), async { after(20).await + 1 }, after(19))).await;
        let list = race_all(Vec::from_iter([50, 10].map(after))).await;
        w.say(format!("{tuple:?} {list:?}"));
    }
    let said = "2:end20 2:end30 2:end19 3:end10 3:end50 3:(1, 21) (1, 10)";
    assert_eq!(played!(races(), 4), said);
}

#[test]
fn any_number_may_be_joined() {
    #[routine]
    async fn joins(w: &mut World) {
        let tuple =
            join_all((after(20), within(ms(50), wait(ms(1))), until(|| w.frame == 3))).await;
        let list = join_all([after(20), after(10)]).await;
        let none = join_all(Vec::from_iter([].map(after))).await;
        w.say(format!("{tuple:?} {list:?} {none:?}"));
    }
    let said = "2:end20 4:end10 5:end20 5:(20, Some(()), ()) [20, 10] []";
    assert_eq!(played!(joins(), 6), said);
}

#[test]
fn without_exact_time_timers_go_first_by_deadline() {
    #[routine]
    async fn watch(w: &mut World) {
        tween(ms(1), |_| w.say("tween")).await;
    }
    catalog!(watch, after);
    let mut game = Game::<Listed>::new();
    game.with(|routines| routines.set_exact_time(false));
    game.with(|routines| (routines.start(watch()), [8, 3].map(|it| routines.start(after(it)))));
    assert_eq!(game.play(1, 10), "1:end3 1:end8 1:tween");
}
