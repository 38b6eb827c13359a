//! What each task does: a few operations, picked at random.

use std::sync::{Arc, mpsc};

use fastrand::Rng;
use framebeat::prelude::*;
use framebeat_tests::{DT, planned_panic};
use futures::FutureExt;
use futures::channel::oneshot;
use futures::future::{BoxFuture, join_all};

use crate::ledger::{Ledger, Witness};
use crate::neighbour::Neighbour;
use crate::rooms;
use crate::routines::{self, Tally};

/// How many generations of tasks a task of the host's may have below it.
pub const DEPTH: u8 = 2;
const RINGS: [Priority; 5] =
    [Priority::Critical, Priority::High, Priority::Normal, Priority::Low, Priority::Idle];
const PHASES: [Phase; 5] = [Phase::Input, Phase::Fixed, Phase::Update, Phase::Late, Phase::Render];

pub type Errand = Box<dyn FnOnce() + Send>;

/// What all tasks share.
pub struct Stage {
    ledger: Arc<Ledger>,
    errands: mpsc::Sender<Errand>,
    modules: [Module<Tally>; 2],
    neighbour: Neighbour,
    ordered: OrderedQueue,
    lock: sync::Mutex<()>,
    horn: Signal<()>,
}

impl Stage {
    pub fn new(
        exec: &Executor<Tally>,
        ledger: Arc<Ledger>,
        errands: mpsc::Sender<Errand>,
        neighbour: Neighbour,
    ) -> Arc<Self> {
        let _entered = exec.handle().enter();
        let modules =
            [exec.world().remote(), exec.handle().module("stress", Tally::default).unwrap()];
        let (ordered, lock, horn) = (OrderedQueue::new(), sync::Mutex::new(()), Signal::new());
        Arc::new(Self { ledger, errands, modules, neighbour, ordered, lock, horn })
    }

    /// Errands are done in order, on a thread that is not the executor's. Each counts as live.
    pub fn outsider_does(&self, errand: impl FnOnce() + Send + 'static) {
        let witness = Witness::new(&self.ledger, false);
        self.errands.send(Box::new(move || drop((errand(), witness)))).unwrap();
    }

    /// Has each module check its routines' cleanups. No task may be playing one.
    pub fn check_cleanups(&self) {
        for module in &self.modules {
            let witness = Witness::new(&self.ledger, false);
            drop(module.call(move |tally| {
                tally.assert_settled();
                drop(witness);
            }));
        }
    }

    fn foreign_wake(&self) -> impl Future<Output = ()> + use<> {
        let (wake, woken) = oneshot::channel::<()>();
        self.outsider_does(move || drop(wake));
        woken.map(drop)
    }
}

pub fn spawn_somewhere(
    stage: &Arc<Stage>,
    random: &mut Rng,
    depth: u8,
    may_be_local: bool,
) -> JoinHandle<()> {
    let (ring, own, forked) = (RINGS[random.usize(..5)], stage.clone(), random.fork());
    let witness = |is_bound| Witness::new(&stage.ledger, is_bound);
    let task = new_task().priority(ring);
    match random.u8(..10) {
        0 | 1 if may_be_local => {
            task.spawn_local(witness(true).watch(act(own, forked, depth, true)))
        }
        2 => {
            let on_its_way = witness(false);
            stage.modules[random.usize(..2)].priority(ring).spawn(move |_| {
                let at_home = Witness::new(&own.ledger, true);
                drop(on_its_way);
                at_home.watch(act(own, forked, depth, true))
            })
        }
        // An item that waited for a later one would wait for ever, so it spawns nothing.
        3 => stage.ordered.spawn(witness(false).watch(act_once(own, forked))),
        4 => task
            .deadline(time::now() + DT)
            .spawn(witness(false).watch(act(own, forked, depth, false))),
        _ => task.spawn(witness(false).watch(act(own, forked, depth, false))),
    }
}

async fn act_once(stage: Arc<Stage>, mut random: Rng) {
    match random.u8(..8) {
        0 => wait_somehow(&stage, &mut random).await,
        _ => work_somehow(&stage, &mut random).await,
    }
}

fn act(stage: Arc<Stage>, mut random: Rng, depth: u8, is_bound: bool) -> BoxFuture<'static, ()> {
    Box::pin(async move {
        for _ in 0..random.u8(..12) {
            match random.u8(..10) {
                0 if random.u8(..4) == 0 => rooms::host(&stage, &stage.ledger, &mut random).await,
                0 if random.u8(..3) == 0 => use_routines(&stage, &mut random).await,
                0 | 1 if depth > 0 => manage(&stage, &mut random, depth - 1, is_bound).await,
                0..5 => work_somehow(&stage, &mut random).await,
                _ => wait_somehow(&stage, &mut random).await,
            }
        }
    })
}

async fn use_routines(stage: &Stage, random: &mut Rng) {
    match random.u8(..8) {
        0 => routines::step_crowd(&stage.ledger, random),
        1..4 => routines::roll_back(&stage.ledger, random).await,
        _ => routines::play(&stage.modules[random.usize(..2)], &stage.ledger, random).await,
    }
}

async fn wait_somehow(stage: &Stage, random: &mut Rng) {
    stage.ledger.count_operation();
    match random.u8(..11) {
        0 => wait(DT * random.u32(..3)).await,
        1 => time::sleep(Duration::from_micros(random.u64(..50))).await,
        2 => _ = next_phase(PHASES[random.usize(..5)]).await,
        3 => _ = race(next_frame(), stage.foreign_wake()).await,
        4 => drop(within(DT, stage.horn.next()).await),
        // Above 30 futures, `join_all` polls them with wakers of its own.
        5 if random.u8(..8) == 0 => drop(join_all((0..32).map(|_| next_frame())).await),
        5 | 6 => stage.foreign_wake().await,
        7 => stage.neighbour.trade(any_wait(stage, random), random).await,
        _ => _ = next_frame().await,
    }
}

fn any_wait(stage: &Stage, random: &mut Rng) -> BoxFuture<'static, ()> {
    match random.u8(..5) {
        0 => wait(DT * random.u32(..3)).boxed(),
        1 => wait_frames(random.u64(..4)).boxed(),
        2 => next_phase(PHASES[random.usize(..5)]).map(drop).boxed(),
        3 => time::sleep(Duration::from_micros(random.u64(..50))).boxed(),
        _ => within(DT, stage.horn.next()).map(drop).boxed(),
    }
}

async fn work_somehow(stage: &Stage, random: &mut Rng) {
    stage.ledger.count_operation();
    match random.u8(..100) {
        0 => planned_panic(),
        1 => drop(spawn_blocking(|| ()).await),
        2..6 => {
            let ones = vec![1; random.usize(1..3000)];
            let add = |part: &[usize]| parallel::map_reduce(part, |_, &one| one, |a, b| a + b);
            let (left, right) = ones.split_at(ones.len() / 2);
            let (left, right) = parallel::join(|| add(left), || add(right));
            assert_eq!(left.unwrap_or(0) + right.unwrap_or(0), ones.len());
        }
        6..20 => drop(stage.modules[random.usize(..2)].call(|_| ()).await),
        20..30 => {
            let _held = stage.lock.lock().await;
            yield_now().await;
        }
        30..45 => stage.horn.emit(()),
        45..60 => checkpoint().await,
        _ => yield_now().await,
    }
}

/// Spawns tasks, and then does to them one of the things that an owner can.
async fn manage(stage: &Arc<Stage>, random: &mut Rng, depth: u8, is_bound: bool) {
    stage.ledger.count_operation();
    if random.bool() {
        let child = spawn_somewhere(stage, random, depth, is_bound);
        match random.u8(..4) {
            0 => return,
            1 => child.abort(),
            2 => {
                let child = child.abort_handle();
                stage.outsider_does(move || child.abort());
            }
            _ => {}
        }
        return drop(child.await);
    }
    let (group, own, mut forked) = (Group::new(), stage.clone(), random.fork());
    let witness = Witness::new(&stage.ledger, false);
    group.spawn(witness.watch(async move {
        (0..3).for_each(|_| drop(spawn_somewhere(&own, &mut forked, depth, false)));
    }));
    wait_somehow(stage, random).await;
    match random.u8(..4) {
        0 => return,
        1 => return stage.outsider_does(move || drop(group)),
        2 => group.set_time_scale(0.5 + 2.0 * random.f64()),
        _ => {
            group.pause();
            wait_somehow(stage, random).await;
            group.resume();
        }
    }
    group.join().await;
}
