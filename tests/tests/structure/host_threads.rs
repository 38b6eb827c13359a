//! Workers on threads that the host provides.

use std::rc::Rc;
use std::sync::mpsc;
use std::thread;

use framebeat::__private::Shift;
use framebeat::Worker;
use framebeat::prelude::*;
use framebeat_tests::{at_each_worker_count, watchdog};

fn with_one_worker() -> (Executor, Worker) {
    let (exec, mut workers) = Executor::<()>::builder().workers(1).build_without_threads().unwrap();
    (exec, workers.remove(0))
}

#[test]
fn lent_threads_run_frames_and_end_at_shutdown() {
    at_each_worker_count(|count| {
        let (mut exec, workers) =
            Executor::<()>::builder().workers(count).build_without_threads().unwrap();
        assert!(workers.iter().map(Worker::index).eq(0..count));
        let threads =
            Vec::from_iter(workers.into_iter().map(|worker| thread::spawn(|| worker.run())));
        let tasks = Vec::from_iter((0..1000).map(|_| exec.spawn(wait_frames(3))));
        (0..3).for_each(|_| drop(exec.tick(&mut (), Duration::from_millis(1))));
        assert!(tasks.iter().all(JoinHandle::is_finished));
        assert!(exec.shutdown(&mut (), Duration::ZERO).stuck.is_empty());
        threads.into_iter().for_each(|thread| thread.join().unwrap());
    });
}

#[test]
fn a_worker_keeps_its_tasks_from_thread_to_thread() {
    watchdog(|| {
        let (exec, worker) = with_one_worker();
        let (handle, (report, reports)) = (exec.handle(), mpsc::channel());
        let task = async move {
            report.send(thread::current().id()).unwrap();
            yield_now().await;
            report.send(thread::current().id()).unwrap();
        };
        thread::spawn(move || drop(handle.spawn(task))).join().unwrap();
        assert_eq!(exec.handle().incoming_tasks(), 1);

        let one_turn = |worker: Worker| {
            let thread = thread::spawn(|| {
                let shift = worker.start_shift();
                assert!(shift.has_work() && shift.run_next());
                shift.release().unwrap()
            });
            assert_eq!(reports.recv(), Ok(thread.thread().id()));
            thread.join().unwrap()
        };
        assert!(!one_turn(one_turn(worker)).start_shift().run_next());
        assert_eq!(exec.handle().incoming_tasks(), 0);
    });
}

#[test]
fn the_waker_ends_a_wait_whether_it_comes_before_or_during() {
    watchdog(|| {
        let (_exec, worker) = with_one_worker();
        let (waker, shift) = (worker.waker(), worker.start_shift());
        let mut wakings = 0;
        waker.wake_by_ref();
        shift.wait(|| wakings += 1);
        assert!(!shift.run_next());
        thread::spawn(|| waker.wake());
        shift.wait(|| wakings += 1);
        assert_eq!(wakings, 2);
    });
}

#[test]
fn a_task_that_releases_its_worker_may_block_on_the_others() {
    thread_local!(static SHIFT: std::cell::OnceCell<Rc<Shift>> = const { std::cell::OnceCell::new() });
    watchdog(|| {
        let (mut exec, worker) = with_one_worker();
        let shift = Rc::new(worker.start_shift());
        SHIFT.with(|slot| slot.set(shift.clone())).unwrap();
        let task = exec.spawn(async {
            let (answer, answered) = mpsc::channel();
            spawn(async move { answer.send(42) });
            let worker = SHIFT.with(|slot| slot.get().unwrap().release()).unwrap();
            thread::spawn(|| worker.run());
            answered.recv()
        });
        while !shift.is_over() {
            shift.wait(|| {});
        }
        assert!(!shift.run_next() && shift.release().is_none());
        assert_eq!(exec.block_on(task).unwrap(), Ok(42));
        assert!(exec.shutdown(&mut (), Duration::ZERO).stuck.is_empty());
    });
}

#[test]
fn bad_settings_are_refused_by_name() {
    let pinned = Executor::<()>::builder().pin_workers(true).build_without_threads();
    assert!(pinned.unwrap_err().to_string().contains("pin_workers"));
    let mut exec = Executor::new();
    assert!(exec.set_frame_rate(f64::NAN).unwrap_err().to_string().contains("frame_rate"));
}

#[test]
fn a_new_frame_rate_applies_to_the_next_call() {
    let mut exec = Executor::new();
    exec.set_frame_rate(100.0).unwrap();
    let dt = exec.spawn_local(async { next_frame().await.dt() });
    exec.advance(&mut (), Duration::from_millis(50));
    assert_eq!(exec.block_on(dt).unwrap(), Duration::from_millis(10));
}

#[test]
fn a_shift_between_turns_holds_up_no_frame() {
    watchdog(|| {
        let (mut exec, worker) = with_one_worker();
        let (task, shift) = (exec.spawn(next_frame()), worker.start_shift());
        assert!(shift.run_next());
        exec.tick(&mut (), Duration::from_millis(1));
        assert!(task.is_finished());
    });
}

#[test]
fn a_shift_between_turns_keeps_no_task_to_itself() {
    watchdog(|| {
        let (mut exec, worker) = with_one_worker();
        let (handle, shift) = (exec.handle(), worker.start_shift());
        let task = thread::spawn(move || handle.spawn(yield_now())).join().unwrap();
        assert!(shift.run_next());
        exec.block_on(task).unwrap();
    });
}
