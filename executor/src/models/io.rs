//! An event comes as workers enter the I/O driver, leave it, or pass it to one another.

use std::cell::RefCell;
use std::future::ready;
use std::rc::Rc;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};

use loom::sync::atomic::{AtomicBool, Ordering::Relaxed};
use loom::sync::{Condvar, Mutex};

use crate::executor::Shift;
use crate::platform::Thread;
use crate::runtime::{IoDriver, outside};
use crate::{Executor, Worker, yield_now};

use super::tools::{Latch, Tally, builder, check, finish, settled, shut_down, thread};

/// An event is a latch, which opens only when a worker polls for it.
#[derive(Clone, Default)]
struct Poller(Arc<Kernel>);

#[derive(Default)]
struct Kernel {
    news: Mutex<News>,
    changed: Condvar,
    is_polled: AtomicBool,
}

#[derive(Default)]
struct News {
    events: Vec<Latch>,
    is_interrupted: bool,
}

impl Poller {
    fn send(&self, event: &Latch) {
        self.0.news.lock().unwrap().events.push(event.clone());
        self.0.changed.notify_one();
    }

    fn deliver(&self, may_block: bool) {
        assert!(!self.0.is_polled.swap(true, Relaxed), "two workers are in the driver");
        let mut news = self.0.news.lock().unwrap();
        while may_block && news.events.is_empty() && !news.is_interrupted {
            news = self.0.changed.wait(news).unwrap();
        }
        let events = std::mem::take(&mut *news).events;
        drop(news);
        events.iter().for_each(Latch::open);
        self.0.is_polled.store(false, Relaxed);
    }
}

impl Wake for Kernel {
    fn wake(self: Arc<Self>) {
        self.news.lock().unwrap().is_interrupted = true;
        self.changed.notify_one();
    }
}

impl IoDriver for Poller {
    fn wait(&self, until: &mut dyn FnMut(&mut Context<'_>) -> Poll<()>) {
        let waker = Waker::from(self.0.clone());
        while until(&mut Context::from_waker(&waker)).is_pending() {
            self.deliver(true);
        }
    }

    fn look(&self) {
        self.deliver(false);
    }
}

loom::thread_local!(static SHIFT: RefCell<Option<Rc<Shift>>> = RefCell::new(None));

/// The loop that `framebeat-tokio` gives a worker.
fn work(worker: Worker) {
    let shift = Rc::new(worker.start_shift());
    SHIFT.with(|own| own.replace(Some(shift.clone())));
    while !shift.is_over() {
        if !shift.run_next() {
            shift.wait(|| ());
        }
    }
    SHIFT.with(RefCell::take);
}

fn start(workers: usize) -> (Executor, Poller, Vec<Thread>) {
    let poller = Poller::default();
    let builder = builder(workers).io_driver(Arc::new(poller.clone()));
    let (exec, workers) = builder.build_without_threads().unwrap();
    (exec, poller, workers.into_iter().map(|worker| thread(|| work(worker))).collect())
}

/// Starts the workers and what `spawn` spawns, and lets all of it come to rest.
fn at_rest(
    workers: usize,
    spawn: impl FnOnce(&Executor, &Poller),
) -> (Executor, Poller, Vec<Thread>) {
    settled(|| {
        let (exec, poller, threads) = start(workers);
        spawn(&exec, &poller);
        let_others_rest();
        (exec, poller, threads)
    })
}

fn let_others_rest() {
    // A deputy's sleep is a yield too, so one of ours is not enough.
    (0..8).for_each(|_| loom::thread::yield_now());
}

fn end(exec: Executor, threads: Vec<Thread>) {
    finish(exec, []);
    threads.into_iter().for_each(|thread| thread.join().unwrap());
}

#[test]
fn a_spawn_reaches_a_worker_that_is_entering_the_driver() {
    check(3, || {
        let ((exec, _, threads), done) = (start(1), Latch::default());
        exec.spawn(done.open_after(ready(())));
        done.block();
        end(exec, threads);
    });
}

#[test]
fn an_event_reaches_a_task_that_is_starting_to_wait() {
    check(2, || {
        let (exec, poller, threads) = at_rest(1, |_, _| {});
        let (event, done) = (Latch::default(), Latch::default());
        exec.spawn(done.open_after(event.opened()));
        poller.send(&event);
        done.block();
        end(exec, threads);
    });
}

#[test]
fn a_worker_that_is_never_idle_looks_for_events() {
    check(1, || {
        let (event, seen, done) = (Latch::default(), Tally::default(), Latch::default());
        let (exec, poller, threads) =
            at_rest(1, |exec, _| _ = exec.spawn(seen.add_after(event.opened())));
        exec.spawn(done.open_after(async move {
            poller.send(&event);
            while seen.get() == 0 {
                yield_now().await;
            }
        }));
        done.block();
        end(exec, threads);
    });
}

/// Each task but the last sends the next one's event, and then holds its worker until the end.
fn relay(workers: usize) {
    let (events, done) = (Vec::from_iter((0..workers).map(|_| Latch::default())), Latch::default());
    let (exec, poller, threads) = at_rest(workers, |exec, poller| {
        for pair in events.windows(2) {
            let (own, next) = (pair[0].opened(), pair[1].clone());
            let (poller, done) = (poller.clone(), done.clone());
            exec.spawn(async move {
                own.await;
                poller.send(&next);
                done.block();
            });
        }
        exec.spawn(done.open_after(events[workers - 1].opened()));
    });
    poller.send(&events[0]);
    done.block();
    end(exec, threads);
}

#[test]
fn a_deputy_takes_the_driver_from_a_worker_that_is_held_up() {
    check(2, || relay(2));
}

#[test]
fn a_deputy_that_is_held_up_too_has_left_another() {
    check(1, || relay(3));
}

/// The first task holds the worker that was in the driver, and the deputy may take the second.
#[test]
fn a_deputy_that_finds_work_leaves_another() {
    check(1, || {
        let [first, last, done] = std::array::from_fn(|_| Latch::default());
        let (exec, poller, threads) = at_rest(3, |exec, poller| {
            exec.spawn(done.open_after(last.opened()));
            let (second, poller, held) = (Latch::default(), poller.clone(), done.clone());
            let woken = second.opened();
            exec.spawn(async move {
                woken.await;
                poller.send(&last);
                held.block();
            });
            let (woken, held) = (first.opened(), done.clone());
            exec.spawn(async move {
                woken.await;
                // From outside the worker, it goes to the common queue, where any worker may take it.
                outside(|| second.open());
                held.block();
            });
        });
        poller.send(&first);
        done.block();
        end(exec, threads);
    });
}

/// Its looks last until the other threads have come to rest.
struct Slow(Poller);

impl IoDriver for Slow {
    fn wait(&self, until: &mut dyn FnMut(&mut Context<'_>) -> Poll<()>) {
        self.0.wait(until);
    }

    fn look(&self) {
        let_others_rest();
        self.0.look();
    }
}

/// The other worker goes to sleep while this one looks, and this one then takes a long poll.
#[test]
fn a_worker_that_ends_a_look_leaves_a_deputy() {
    check(1, || {
        let (poller, event, done) = (Poller::default(), Latch::default(), Latch::default());
        let builder = builder(2).io_driver(Arc::new(Slow(poller.clone())));
        let (exec, mut workers) = builder.build_without_threads().unwrap();
        let shift = workers.remove(0).start_shift();
        exec.spawn(done.open_after(event.opened()));
        assert!(shift.run_next());
        let threads = vec![thread(move || work(workers.remove(0)))];
        shift.poll_io();
        poller.send(&event);
        done.block();
        drop(shift);
        end(exec, threads);
    });
}

/// As `block_in_place` does: the worker goes to a new thread, unless the task ends its wait first
/// and takes it back. Returns that thread.
fn lend_worker(body: impl FnOnce()) -> Thread {
    let shift = SHIFT.with(|own| own.borrow().clone()).unwrap();
    let vacancy = Arc::new(Mutex::new(shift.release()));
    let take = move || vacancy.lock().unwrap().take();
    let take_back = take.clone();
    let stand_in = thread(move || take().into_iter().for_each(work));
    body();
    take_back().into_iter().for_each(|worker| shift.resume(worker));
    stand_in
}

/// Runs a task that an event wakes, and that lends its worker during `blocking`. That is given a
/// second event to send, and a latch that opens when the second event's task has run.
fn with_lent_worker(blocking: fn(&dyn Fn(), &Latch), then: fn(&mut Executor, &Latch)) {
    let [first, second, done, has_lent] = std::array::from_fn(|_| Latch::default());
    let stand_in = Arc::new(std::sync::Mutex::new(None));
    let (mut exec, poller, threads) = at_rest(1, |exec, poller| {
        exec.spawn(done.open_after(second.opened()));
        let (woken, poller, done) = (first.opened(), poller.clone(), done.clone());
        let (stand_in, has_lent) = (stand_in.clone(), has_lent.clone());
        exec.spawn(async move {
            woken.await;
            let thread = lend_worker(|| {
                has_lent.open();
                blocking(&|| poller.send(&second), &done);
            });
            *stand_in.lock().unwrap() = Some(thread);
        });
    });
    poller.send(&first);
    has_lent.block();
    then(&mut exec, &done);
    end(exec, threads);
    let stand_in = stand_in.lock().unwrap().take();
    stand_in.unwrap().join().unwrap();
    // An event that is left over holds a task, and so the executor that holds the driver.
    poller.deliver(false);
}

#[test]
fn a_stand_in_polls_while_a_task_blocks_in_place() {
    check(2, || {
        let blocking = |send: &dyn Fn(), done: &Latch| {
            send();
            done.block();
        };
        with_lent_worker(blocking, |_, done| done.block());
    });
}

#[test]
fn a_worker_polls_again_whichever_thread_has_it_after_a_block() {
    check(2, || with_lent_worker(|send, _| send(), |_, done| done.block()));
}

#[test]
fn a_shutdown_reaches_a_worker_that_is_changing_threads() {
    check(1, || with_lent_worker(|send, _| send(), |exec, _| shut_down(exec)));
}

#[test]
fn a_shutdown_reaches_workers_that_are_passing_the_driver_on() {
    check(1, || {
        let (event, dropped) = (Latch::default(), Tally::default());
        let (mut exec, poller, threads) =
            at_rest(2, |exec, _| _ = exec.spawn(dropped.add_on_drop(event.opened())));
        poller.send(&event);
        shut_down(&mut exec);
        end(exec, threads);
        assert_eq!(dropped.get(), 1);
    });
}

#[test]
fn a_worker_that_is_stood_down_polls_for_the_frame_thread() {
    check(2, || {
        let ((mut exec, poller, threads), event) = (at_rest(1, |_, _| {}), Latch::default());
        exec.handle().set_active_workers(0);
        let (sent, woken) = (event.clone(), event.opened());
        exec.block_on(futures::future::join(woken, async move { poller.send(&sent) }));
        end(exec, threads);
    });
}
