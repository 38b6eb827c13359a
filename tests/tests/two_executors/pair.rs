//! Two executors whose threads can be told apart.

use std::cell::Cell;
use std::future::poll_fn;
use std::pin::pin;
use std::sync::mpsc;
use std::thread::{self, ThreadId};

use framebeat::prelude::*;
use framebeat_tests::*;
use futures::future::BoxFuture;
use futures::{FutureExt, poll};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Side {
    Home,
    Away,
}

thread_local! {
    static SIDE: Cell<Option<Side>> = const { Cell::new(None) };
}

/// The executor that this thread works for.
pub fn side() -> Option<Side> {
    SIDE.get()
}

/// Makes this thread the frame thread of a new executor.
fn start(side: Side, workers: usize) -> Executor {
    let builder = Executor::builder().workers(workers).fixed_step(DT);
    let (exec, workers) = builder.build_without_threads().unwrap();
    SIDE.set(Some(side));
    for worker in workers {
        thread::spawn(move || {
            SIDE.set(Some(side));
            worker.run();
        });
    }
    exec
}

type Order = Box<dyn FnOnce(&mut Executor) + Send>;

/// An executor on a thread of its own, whose frames the test drives.
pub struct Away {
    orders: mpsc::Sender<Order>,
    pub handle: Handle,
}

impl Away {
    fn start(workers: usize) -> Self {
        let (orders, inbox) = mpsc::channel::<Order>();
        let (report, started) = mpsc::channel();
        thread::spawn(move || {
            let mut exec = start(Side::Away, workers);
            report.send(exec.handle()).unwrap();
            inbox.into_iter().for_each(|order| order(&mut exec));
        });
        Self { orders, handle: started.recv().unwrap() }
    }

    /// Runs `body` on the frame thread, and waits for it.
    pub fn with<T: Send + 'static>(
        &self,
        body: impl FnOnce(&mut Executor) -> T + Send + 'static,
    ) -> T {
        let (reply, replied) = mpsc::channel();
        self.orders.send(Box::new(move |exec| reply.send(body(exec)).unwrap())).unwrap();
        replied.recv().expect("the other executor's frame thread has panicked")
    }

    pub fn steps(&self, count: usize) {
        self.with(move |exec| (0..count).for_each(|_| assert_eq!(exec.step().panics, [])));
    }

    pub fn shut_down(&self) {
        self.with(|exec| drop(exec.shutdown(&mut (), Duration::ZERO)));
    }

    /// Has a task poll `future` once and hand it back. No frame passes.
    pub fn begin<T: 'static>(
        &self,
        future: impl Future<Output = T> + Send + 'static,
    ) -> BoxFuture<'static, T> {
        self.with(|exec| {
            let task = exec.spawn_local(async {
                let mut future = future.boxed();
                assert!(poll!(&mut future).is_pending(), "there is nothing to wait for");
                [future]
            });
            let [begun] = exec.block_on(task).unwrap();
            begun
        })
    }
}

/// The kind of task that waits at home.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Send,
    Local,
    WithDeadline,
    Background,
    OnModule,
}

impl Kind {
    pub const ALL: &[Self] =
        &[Self::Send, Self::Local, Self::WithDeadline, Self::Background, Self::OnModule];
    /// Those that a phase waits for, so that their frames can be counted.
    pub const STEPPING: &[Self] = &[Self::Send, Self::Local, Self::WithDeadline];
}

pub struct Pair {
    pub home: Executor,
    pub away: Away,
    kind: Kind,
    module: Module<()>,
    /// The polls of home's tasks on threads that they do not allow.
    strays: Counter,
}

/// Runs `body` for each of `kinds` at each worker count, and checks that no task strayed.
#[track_caller]
pub fn on_each_pair(kinds: &'static [Kind], body: impl Fn(&mut Pair) + Send + Sync + 'static) {
    at_each_worker_count(move |workers| {
        for &kind in kinds {
            let home = start(Side::Home, workers);
            let module = home.handle().module("home", || SIDE.set(Some(Side::Home))).unwrap();
            let away = Away::start(workers);
            let mut pair = Pair { home, away, kind, module, strays: Counter::new() };
            in_case(kind, || {
                body(&mut pair);
                pair.assert_none_strayed();
            });
        }
    });
}

impl Pair {
    /// Spawns a task at home that awaits `future`, and returns after its first poll.
    pub fn await_at_home<T: Send + 'static>(
        &mut self,
        future: impl Future<Output = T> + Send + 'static,
    ) -> JoinHandle<T> {
        let (polls, strays) = (Counter::new(), self.strays.clone());
        let counted = count_polls(polls.clone(), future);
        let watched = move |thread| note_strays(strays, thread, counted);
        let this_thread = || Some(thread::current().id());
        let task = self.home.new_task();
        let task = match self.kind {
            Kind::Send => task.spawn(watched(None)),
            Kind::Local => task.spawn_local(watched(this_thread())),
            Kind::WithDeadline => task.deadline(time::now() + HOUR).spawn(watched(None)),
            Kind::Background => task.priority(Priority::Low).spawn(watched(None)),
            Kind::OnModule => self.module.spawn(move |_| watched(this_thread())),
        };
        self.pump_until(|| polls.get() > 0 || task.is_finished());
        task
    }

    /// Lets home's tasks run, with no frame, until `done` holds.
    #[track_caller]
    fn pump_until(&mut self, done: impl Fn() -> bool) {
        eventually(|| {
            self.assert_none_strayed();
            self.home.pump(&mut ());
            done()
        });
    }

    #[track_caller]
    pub fn finish_without_frames<T>(&mut self, task: JoinHandle<T>) -> T {
        self.pump_until(|| task.is_finished());
        outcome(task).unwrap()
    }

    /// Ticks both executors until `task` has ended.
    #[track_caller]
    pub fn finish<T>(&mut self, task: JoinHandle<T>) -> T {
        eventually(|| {
            self.away.steps(1);
            self.home.step();
            self.assert_none_strayed();
            task.is_finished()
        });
        outcome(task).unwrap()
    }

    #[track_caller]
    fn assert_none_strayed(&self) {
        assert_eq!(self.strays.get(), 0, "a task was polled on a thread that it does not allow");
    }
}

async fn note_strays<F: Future>(strays: Counter, bound: Option<ThreadId>, future: F) -> F::Output {
    let mut future = pin!(future);
    poll_fn(|cx| {
        if side() != Some(Side::Home) || bound.is_some_and(|id| id != thread::current().id()) {
            strays.bump();
        }
        future.as_mut().poll(cx)
    })
    .await
}
