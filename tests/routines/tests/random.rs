//! Seeded random programs do the same as routines and as rustc's own `async`, frame by frame, with a
//! round trip through a save or a snapshot at every step, and when they are cancelled.

use std::cell::{Cell, RefCell};
use std::pin::Pin;
use std::task::{Context, Waker};

use framebeat::routine::{Catalog, Kinds, Solo};
use framebeat_tests::{DT, in_case};

type Subject = Solo<fn(&mut World)>;

thread_local!(static FRAME: Cell<u64> = const { Cell::new(0) });

pub struct World {
    luck: RefCell<fastrand::Rng>,
    log: RefCell<Vec<(u64, String)>>,
}

impl World {
    fn new(seed: u64) -> Self {
        FRAME.set(0);
        Self { luck: fastrand::Rng::with_seed(seed).into(), log: RefCell::default() }
    }

    fn roll(&self) -> u32 {
        self.luck.borrow_mut().u32(..1000)
    }

    fn log(&self, number: u32) {
        self.say(number.to_string());
    }

    fn say(&self, text: String) {
        self.log.borrow_mut().push((FRAME.get(), text));
    }
}

fn mix(a: u32, b: u32) -> u32 {
    a.wrapping_mul(31).wrapping_add(b)
}

fn keep_odd(number: u32) -> Option<u32> {
    (number % 2 == 1).then_some(number)
}

/// Routines and tasks each have an `Either` of their own.
macro_rules! either {
    () => {
        fn either(winner: Either<u32, u32>) -> u32 {
            match winner {
                Either::Left(left) => left,
                Either::Right(right) => !right,
            }
        }
    };
}

fn both((a, b): (u32, u32)) -> u32 {
    mix(a, b)
}

#[allow(warnings, clippy::all)]
mod routines {
    use super::*;
    use framebeat::routine::{Either, Routine, join, next_frame, race, until, wait_frames};

    either!();

    #[framebeat::routine]
    async fn later(w: &mut World, a: u32) -> Option<u32> {
        next_frame().await;
        keep_odd(a ^ w.roll())
    }

    #[framebeat::routine]
    pub async fn logged<R>(w: &mut World, program: R)
    where
        R: Routine<Lent = fn(&mut World), Output = Option<u32>>,
    {
        let output = program.await;
        w.say(format!("{output:?}"));
    }

    include!(concat!(env!("OUT_DIR"), "/routines.rs"));
}

#[allow(warnings, clippy::all)]
mod native {
    use super::*;
    use framebeat::{Either, race};
    use futures::future::{join, poll_fn};
    use std::task::Poll;

    either!();

    struct Guard<F: FnMut()>(F);

    impl<F: FnMut()> Drop for Guard<F> {
        fn drop(&mut self) {
            self.0();
        }
    }

    async fn wait_frames(count: u64) {
        let end = FRAME.get() + count;
        poll_fn(|_| if FRAME.get() < end { Poll::Pending } else { Poll::Ready(()) }).await;
    }

    async fn next_frame() {
        wait_frames(1).await;
    }

    async fn until(mut condition: impl FnMut() -> bool) {
        while !condition() {
            next_frame().await;
        }
    }

    async fn later(w: &World, a: u32) -> Option<u32> {
        next_frame().await;
        keep_odd(a ^ w.roll())
    }

    include!(concat!(env!("OUT_DIR"), "/native.rs"));
}

type Native = for<'a> fn(&'a World, u32) -> Pin<Box<dyn Future<Output = Option<u32>> + 'a>>;

/// A store's first step is two polls, at frames 0 and 1, and the world cannot tell them apart.
fn play_native(program: Native, seed: u64, steps: u64) -> Vec<(u64, String)> {
    let world = World::new(seed);
    let mut future = program(&world, seed as u32);
    for frame in 0..=steps {
        FRAME.set(frame);
        if let std::task::Poll::Ready(output) =
            future.as_mut().poll(&mut Context::from_waker(Waker::noop()))
        {
            world.say(format!("{output:?}"));
            break;
        }
    }
    drop(future);
    world.log.take().into_iter().map(|(frame, text)| (frame.max(1), text)).collect()
}

fn play_routine(mut subject: Subject, seed: u64, steps: u64) -> Vec<(u64, String)> {
    let (mut world, mut snapshot) = (World::new(seed), Subject::default());
    for frame in 1..=steps {
        FRAME.set(frame);
        match (seed + frame) % 3 {
            0 => subject = postcard::from_bytes(&postcard::to_allocvec(&subject).unwrap()).unwrap(),
            _ => subject = serde_json::from_str(&serde_json::to_string(&subject).unwrap()).unwrap(),
        }
        snapshot.clone_from(&subject);
        std::mem::swap(&mut snapshot, &mut subject);
        assert_eq!(subject.step(&mut world, DT).panics, []);
    }
    assert_eq!(subject.cancel(&mut world).panics, []);
    world.log.take()
}

macro_rules! compare {
    ($($program:ident)*) => {
        impl Catalog<Subject> for World {
            fn list(kinds: &mut Kinds<Subject>) {
                $(kinds.routine(|| routines::logged(routines::$program(0)));)*
            }
        }

        const PROGRAMS: &[(&str, fn(u32) -> Subject, Native)] = &[$((
            stringify!($program),
            |a| Solo::new(routines::logged(routines::$program(a))),
            |world, a| Box::pin(native::$program(world, a)),
        )),*];
    };
}

include!(concat!(env!("OUT_DIR"), "/list.rs"));

#[test]
fn random_programs_mean_what_they_do_in_plain_async() {
    let mut lines = 0;
    for (name, routine, native) in PROGRAMS {
        for seed in 0..24 {
            // The short runs are cancelled on the way.
            let steps = if seed % 2 == 0 { 40 } else { 1 + seed / 4 };
            in_case((name, seed), || {
                let expected = play_native(*native, seed, steps);
                assert_eq!(play_routine(routine(seed as u32), seed, steps), expected);
                lines += expected.len();
            });
        }
    }
    assert!(lines > 100 * PROGRAMS.len(), "the programs did too little: {lines} lines");
}
