//! The parts of the language that the random programs do not use.
#![forbid(unsafe_code)]

use std::fmt::Display;
use std::time::Duration;

use framebeat::routine;
use framebeat::routine::{Either, Saveable, Solo, next_frame, race, until, wait_frames};
use serde::{Deserialize, Serialize};

use crate::support::{World, played};

#[routine]
async fn later<T: Saveable>(value: T) -> T {
    next_frame().await;
    value
}

#[test]
fn a_routine_may_be_generic() {
    #[routine]
    async fn repeat<T: Saveable + Display, const N: usize>(w: &mut World, items: Vec<T>) {
        for item in items {
            for _ in 0..N {
                w.say(later(item.clone()).await);
            }
        }
    }
    assert_eq!(played!(repeat::<_, 2>(vec!['a', 'b']), 5), "1:a 2:a 3:b 4:b");
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Countdown {
    left: u32,
}

impl Countdown {
    #[routine]
    async fn run(mut self, w: &mut World) {
        while self.left > 0 {
            w.say(format!("{self:?}").len() as u32 + self.left);
            self.left -= 1;
            next_frame().await;
        }
    }
}

impl World {
    #[routine]
    async fn grow(&mut self, by: u32) -> u32 {
        next_frame().await;
        self.number += by;
        self.number
    }

    #[routine]
    async fn grow_twice(&mut self) {
        let sum = Self::grow(1).await + Self::grow(2).await;
        until(|| self.frame == 4).await;
        self.say(vec![self.number; 2].len() as u32 + sum);
    }
}

#[test]
fn a_method_is_lent_its_receiver_or_keeps_it() {
    assert_eq!(played!(World::grow_twice(), 5), "4:6");
    assert_eq!(played!(Countdown { left: 2 }.run(), 3), "1:23 1:22");
}

#[test]
fn the_question_mark_converts_errors() {
    #[routine]
    async fn parse(text: String) -> Result<u32, Box<dyn std::error::Error>> {
        Ok(later(text).await.parse::<u32>()? + 1)
    }
    #[routine]
    async fn both(w: &mut World) {
        let good = parse("4".to_owned()).await.is_ok_and(|number| number == 5);
        let bad = parse("x".to_owned()).await.unwrap_err();
        w.say(format!("{good}, {bad}"));
    }
    assert_eq!(played!(both(), 2), "2:true, invalid digit found in string");
}

#[test]
fn an_operand_before_an_await_has_the_value_that_it_had_then() {
    #[derive(Clone, Debug, Serialize, Deserialize)]
    struct Pair {
        before: u32,
        after: u32,
    }
    #[routine]
    async fn read(w: &mut World) {
        let sum = w.number + World::grow(10).await;
        let before = 1;
        let pair = Pair { before, after: later(w.number).await };
        w.number += World::grow(10).await;
        w.say(format!("{sum} {pair:?} {}", w.number));
    }
    assert_eq!(played!(read(), 3), "3:10 Pair { before: 1, after: 10 } 40");
}

#[test]
fn what_is_not_used_later_need_not_be_saveable() {
    #[routine]
    async fn tidy(w: &mut World, (a, b): (u32, u32)) {
        const STEP: u32 = 2;
        let number = &mut w.number;
        let add = |x: u32| x + a + b + STEP;
        [*number] = [*number].map(add);
        let names = vec![String::from("kept")];
        let moved = names;
        next_frame().await;
        let label = if w.number > 0 {
            later(()).await;
            "some"
        } else {
            "none"
        };
        let width = 5;
        w.say(format!("{label:>width$} {} {moved:?}", w.number));
    }
    assert_eq!(played!(tidy((1, 2)), 2), "2: some 5 [\"kept\"]");
}

#[test]
fn a_branch_that_never_ends_keeps_nothing_for_what_follows() {
    #[routine]
    async fn give(w: &mut World, gift: String) {
        if w.number == 0 {
            w.say(gift);
            next_frame().await;
            return;
        }
        next_frame().await;
        w.say(gift);
    }
    assert_eq!(played!(give("once".to_owned()), 2), "1:once");
}

#[test]
fn a_block_changes_the_locals_that_it_borrows_even_if_it_loses() {
    #[routine]
    async fn count(w: &mut World) {
        let mut counted = Countdown { left: 0 };
        let counting = race(
            async {
                loop {
                    race(
                        until(|| {
                            counted.left += 1;
                            false
                        }),
                        wait_frames(1),
                    )
                    .await;
                }
            },
            wait_frames(2),
        )
        .await;
        w.say(format!("{} {}", counted.left, matches!(counting, Either::Right(()))));
    }
    assert_eq!(played!(count(), 3), "2:5 true");
}

#[test]
fn a_move_closure_has_copies_that_last() {
    #[routine]
    async fn count(w: &mut World) {
        let mut calls = 0;
        until(move || {
            calls += 1;
            calls == 3
        })
        .await;
        w.say(calls);
    }
    assert_eq!(played!(count(), 4), "2:0");
}

#[test]
fn names_are_resolved_as_rust_does() {
    use framebeat::routine::until as when;

    #[routine]
    async fn wait(w: &mut World) {
        w.say("mine");
    }
    #[routine]
    async fn both(w: &mut World) {
        wait().await;
        when(|| w.frame == 2).await;
        w.say("done");
    }
    assert_eq!(played!(both(), 3), "1:mine 2:done");
}

#[test]
fn a_macro_may_write_a_routine() {
    macro_rules! counter {
        ($name:ident, $world:ty, $count:expr) => {
            #[routine]
            async fn $name(w: $world) {
                for index in 0..$count * 2 {
                    w.say(later(index).await);
                }
            }
        };
    }
    counter!(count, &mut World, 1 + 1);
    assert_eq!(played!(count(), 5), "1:0 2:1 3:2 4:3");
}

#[test]
fn several_references_are_lent_and_a_callee_may_take_the_first_of_them() {
    #[routine]
    async fn peek(position: &f32) -> f32 {
        *position
    }
    #[routine]
    async fn fall(position: &mut f32, speed: &mut f32, gravity: &f32, trail: &mut [f32]) {
        for index in 0..trail.len() {
            next_frame().await;
            *speed += gravity;
            *position += *speed;
            trail[index] = peek().await;
        }
    }
    type Falling = Solo<fn(&mut f32, &mut f32, &f32, &mut [f32])>;
    let (mut solo, mut position, mut speed, mut trail) = (Falling::new(fall()), 0.0, 0.0, [0.0; 3]);
    while solo.is_running() {
        solo.step((&mut position, &mut speed, &1.0, &mut trail), Duration::ZERO);
    }
    assert_eq!(trail, [1.0, 3.0, 6.0]);
}
