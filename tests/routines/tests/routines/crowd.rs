//! Crowds, on any number of workers.

use framebeat::routine;
use framebeat::routine::{Catalog, Crowd, Kinds, Outbox, next_frame, wait, wait_frames};
use framebeat_tests::{DT, at_each_worker_count, executor, ms, panic_message, planned_panic};

use crate::support::round_trip;

#[derive(Clone, Debug, PartialEq)]
struct Ant(u64);

/// The sum of all ants after the last step.
struct Hill(u64);

type Colony = Crowd<Ant, Hill, u64>;

#[routine]
async fn worker(me: &mut Ant, hill: &Hill, out: &mut Outbox<u64>, id: u64) {
    #[cleanup]
    {
        out.emit(id + 1_000_000);
    }
    for _ in 0..3 + id % 20 {
        stir().await;
        wait(ms(me.0 % 70)).await;
        me.0 ^= hill.0 >> 7;
        out.emit(id);
    }
    if id % 1000 == 999 {
        planned_panic();
    }
}

#[routine]
async fn stir(me: &mut Ant) {
    // Enough work for the crowd to be worth sharing out.
    me.0 =
        (0..50).fold(me.0, |x, _| x.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1)) >> 9;
    next_frame().await;
}

#[routine]
async fn sleeper(me: &mut Ant, frames: u64) {
    wait_frames(frames).await;
    me.0 = frames;
}

impl Catalog<Colony> for Ant {
    fn list(kinds: &mut Kinds<Colony>) {
        kinds.routine(worker).routine(sleeper);
    }
}

/// The ants, what they emitted, and the numbers of those that panicked.
fn history(mut between: impl FnMut(u32, &mut Colony)) -> (Vec<Ant>, Vec<u64>, Vec<u64>) {
    let (mut ants, mut crowd) = (Vec::from_iter((0..3000).map(Ant)), Colony::new());
    for id in 0..3000 {
        match id % 7 {
            0 => crowd.start(id as usize, sleeper(id % 50)),
            _ => crowd.start(id as usize, worker(id)),
        }
    }
    let mut panics = Vec::new();
    for frame in 0..140 {
        between(frame, &mut crowd);
        let hill = Hill(ants.iter().fold(0, |sum, ant| sum.wrapping_add(ant.0)));
        panics.extend(crowd.step(&mut ants, &hill, DT).panics.iter().map(|panic| panic.number));
    }
    assert!(crowd.dump().routines.is_empty());
    (ants, crowd.drain_emitted().collect(), panics)
}

#[test]
fn a_crowd_does_the_same_on_any_number_of_workers_and_through_saves() {
    at_each_worker_count(|workers| {
        let expected = history(|_, _| {});
        let mut panics = expected.2.clone();
        panics.sort_unstable();
        assert_eq!(panics, [999, 1999, 2999]);

        let exec = executor(workers);
        let _entered = exec.handle().enter();
        let mut snapshot = Colony::new();
        let found = history(|frame, crowd| {
            snapshot.clone_from(crowd);
            *crowd = if frame % 50 == 7 { round_trip(crowd) } else { snapshot.clone() };
        });
        assert!(found == expected);
    });
}

#[test]
fn what_is_emitted_comes_in_the_order_of_the_items() {
    #[routine]
    async fn shout(me: &Ant, _: &Hill, out: &mut Outbox<u64>) {
        out.emit(me.0);
        next_frame().await;
        out.emit(me.0);
    }
    at_each_worker_count(|workers| {
        let exec = executor(workers);
        let _entered = exec.handle().enter();
        let (mut ants, mut crowd) = (Vec::from_iter((0..5000).map(Ant)), Colony::new());
        (0..5000).rev().for_each(|index| crowd.start(index, shout()));
        crowd.step(&mut ants, &Hill(0), DT);
        assert!(crowd.drain_emitted().eq((0..5000).flat_map(|id| [id, id])));
    });
}

#[test]
fn routines_follow_their_items() {
    let (mut ants, mut crowd) = (vec![Some(Ant(0)); 400], Colony::new());
    crowd.start(0, sleeper(2));
    crowd.start(1, sleeper(3));
    crowd.start(2, sleeper(2));
    crowd.start(900, sleeper(2));
    let step =
        |crowd: &mut Colony, ants: &mut [_]| crowd.step_with(ants, Option::as_mut, &Hill(0), DT);
    step(&mut crowd, &mut ants);
    assert!(!crowd.is_running(900));

    crowd.swap(1, 399);
    crowd.swap(0, 0);
    ants[2] = None;
    (0..2).for_each(|_| _ = step(&mut crowd, &mut ants));
    assert_eq!([&ants[0], &ants[1], &ants[399]], [&Some(Ant(2)), &Some(Ant(0)), &Some(Ant(3))]);
    assert!(crowd.dump().routines.is_empty());
}

#[test]
fn cancelling_runs_the_cleanups_and_forgetting_does_not() {
    let (mut ants, mut crowd) = ([Ant(1), Ant(2)], Colony::new());
    (0..2).for_each(|id| crowd.start(id, worker(id as u64)));
    assert!(panic_message(|| crowd.start(1, sleeper(1))).contains("already has a routine"));
    crowd.step(&mut ants, &Hill(0), ms(0));
    crowd.forget(0);
    crowd.cancel(1, &mut ants[1], &Hill(0));
    assert_eq!(Vec::from_iter(crowd.drain_emitted()), [1_000_001]);
    assert!(!crowd.is_running(0) && !crowd.is_running(1));
}

#[test]
fn a_panic_in_select_or_in_an_outputs_destructor_spares_the_neighbours() {
    #[derive(Clone, serde::Serialize, serde::Deserialize)]
    struct Bomb;

    impl Drop for Bomb {
        fn drop(&mut self) {
            planned_panic();
        }
    }

    #[routine]
    async fn count(me: &mut u32, ends: bool) -> Bomb {
        loop {
            *me += 1;
            if ends {
                return Bomb;
            }
            next_frame().await;
        }
    }
    at_each_worker_count(|workers| {
        let _entered = executor(workers).handle().enter();
        let (mut crowd, mut items) = (Crowd::<u32, (), ()>::new(), [(false, 0); 4]);
        items[1].0 = true;
        (0..4).for_each(|index| crowd.start(index, count(index == 2)));
        let select: fn(&mut (bool, u32)) -> Option<&mut u32> =
            |(is_bad, count)| if *is_bad { planned_panic() } else { Some(count) };
        let panics = [(); 2].map(|()| crowd.step_with(&mut items, select, &(), DT).panics.len());
        assert_eq!((panics, items.map(|(_, count)| count)), ([1, 0], [3, 0, 1, 3]));
    });
}
