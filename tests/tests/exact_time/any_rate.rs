//! A random script on the fixed clock leaves the same trace at any frame rate.

use fastrand::Rng;
use framebeat::prelude::*;
use framebeat::{Tween, wait_until};
use framebeat_tests::*;
use futures::FutureExt;
use futures::future::LocalBoxFuture;

use crate::support::period;

const STEPS: u64 = 240;

/// The executor's step, the actor, its clock and what it did.
type Entry = (u64, u64, Duration, u64);

#[derive(Default)]
struct World {
    /// What the actors change and wait for.
    tally: u64,

    trace: Vec<Entry>,
    step: u64,
}

#[derive(Clone)]
struct Actor {
    world: Local<World>,
    groups: [GroupHandle; 3],
    bell: Signal<()>,
    id: u64,
}

impl Actor {
    fn note(&self, what: u64) {
        self.world.with(|world| {
            world.tally = world.tally.wrapping_mul(31).wrapping_add(what ^ self.id);
            world.trace.push((world.step, self.id, game_time(), what));
        });
    }

    fn act(self, mut rng: Rng, deeds: u32) -> LocalBoxFuture<'static, ()> {
        async move {
            for _ in 0..deeds {
                let what = self.deed(&mut rng).await;
                self.note(what);
            }
        }
        .boxed_local()
    }

    async fn deed(&self, rng: &mut Rng) -> u64 {
        let (kind, span) = (rng.u64(..13), Duration::from_micros(rng.u64(1..120_000)));
        let (world, group) = (self.world, &self.groups[rng.usize(1..3)]);
        let show = |value: f32| self.note(value.to_bits().into());
        match kind {
            0 => wait(span).await,
            1 => wait(Duration::ZERO).await,
            2 => wait_until(game_time().saturating_sub(ms(20)) + span).await,
            3 => tween(span, show).await,
            4 => Tween::new(span / 4).easing(|t| t * t).yoyo().repeat(2).play(show).await,
            5 => {
                let mut ticker = every(span / 3 + ms(1));
                for _ in 0..3 {
                    ticker.tick().await;
                    self.note(kind);
                }
            }
            6 => return within(span, world.until(|w| w.tally % 5 == 0)).await.map_or(20, |()| 21),
            7 => return within(span, self.bell.next()).await.map_or(22, |_| 23),
            8 => self.bell.emit(()),
            9 => return next_phase(Phase::Fixed).await.elapsed().as_nanos() as u64,
            10 => group.set_time_scale([0.3, 0.5, 1.0, 1.7, 3.0][rng.usize(..5)]),
            11 => {
                let child = Self { id: rng.u64(..), ..self.clone() };
                group.spawn_local(child.act(rng.fork(), 2));
            }
            _ => {
                let group = group.clone();
                self.groups[0].spawn_local(async move {
                    group.pause();
                    wait(span).await;
                    group.resume();
                });
            }
        }
        kind
    }
}

fn trace(seed: u64, workers: usize, mut next_dt: impl FnMut() -> Duration) -> Vec<Entry> {
    let mut exec = Executor::<World>::builder().workers(workers).exact_time(true).build().unwrap();
    let (world, _entered) = (exec.world(), exec.handle().enter());
    let level = Group::new();
    level.use_fixed_clock();
    let squad = level.child();
    let boss = squad.child();
    exec.new_task().priority(Priority::Critical).spawn_local(async move {
        loop {
            let step = next_phase(Phase::Fixed).await.fixed_index();
            world.with(|world| world.step = step);
        }
    });
    let (groups, bell) = ([&level, &squad, &boss].map(Group::handle), Signal::new());
    let mut rng = Rng::with_seed(seed);
    for id in 0..6 {
        let actor = Actor { world, groups: groups.clone(), bell: bell.clone(), id };
        groups[id as usize % 3].spawn_local(actor.act(rng.fork(), 60));
    }
    let mut state = World::default();
    while state.step <= STEPS {
        exec.tick(&mut state, next_dt());
    }
    state.trace.retain(|&(step, ..)| step <= STEPS);
    state.trace
}

#[test]
fn a_random_script_does_the_same_from_20_to_240_hz_with_jitter_and_hitches() {
    at_each_worker_count(|workers| {
        for seed in (0..8).map(|round| 100 * workers as u64 + round) {
            let expected = trace(seed, 0, || period(60.0));
            assert!(expected.len() > 300, "the script has hardly run");
            let mut rng = Rng::with_seed(seed);
            for hz in [20.0, 60.0, 240.0, 20.0 + 220.0 * rng.f64()] {
                let jitter = [0.02, 0.5][rng.usize(..2)];
                let played = trace(seed, workers, || match rng.u8(..50) {
                    0 => ms(rng.u64(50..400)),
                    _ => period(hz).mul_f64(1.0 + jitter * (2.0 * rng.f64() - 1.0)),
                });
                let difference = expected.iter().zip(&played).find(|(ours, theirs)| ours != theirs);
                assert_eq!(
                    (difference, played.len()),
                    (None, expected.len()),
                    "seed {seed}, {hz} Hz"
                );
            }
        }
    });
}
