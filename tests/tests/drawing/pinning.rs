//! Pinned threads, checked against what the kernel says of them.

use framebeat::affinity::{self, PinError};
use framebeat::prelude::*;
use framebeat_tests::*;

fn pinned_executor(workers: usize) -> Executor<()> {
    Executor::builder().workers(workers).pin_workers(true).build().unwrap()
}

#[test]
fn every_worker_is_accounted_for_and_runs_whether_or_not_it_was_pinned() {
    at_each_worker_count(|workers| {
        let mut exec = pinned_executor(workers);
        assert_eq!(exec.worker_pins().len(), workers);
        assert_eq!(exec.block_on(async { spawn(async { 7 }).await }).unwrap(), 7);
        assert!(executor(workers).worker_pins().is_empty());
    });
}

#[test]
fn a_core_that_does_not_exist_is_refused() {
    match affinity::pin_to(usize::MAX).unwrap_err() {
        PinError::NotAllowed { core, allowed, .. } => {
            assert_eq!((core, allowed), (usize::MAX, affinity::allowed_cores().unwrap()));
        }
        PinError::Unsupported => assert!(affinity::allowed_cores().is_err()),
        other => panic!("{other}"),
    }
}

#[cfg(target_os = "linux")]
mod linux {
    use std::sync::{Arc, Barrier, mpsc};
    use std::task::{Context, Wake, Waker};

    use futures::FutureExt;

    use super::*;

    /// The calling thread's cores, such as `0-3,8`.
    fn own_cores() -> String {
        let status = std::fs::read_to_string("/proc/thread-self/status").unwrap();
        let list = status.lines().find_map(|line| line.strip_prefix("Cpus_allowed_list:"));
        list.unwrap().trim().to_owned()
    }

    #[test]
    fn each_worker_gets_a_core_of_its_own_until_they_run_out() {
        watchdog(|| {
            let (all, mut cores) = (own_cores(), affinity::allowed_cores().unwrap());
            let exec = pinned_executor(cores.len() + 1);
            let (surplus, pins) = exec.worker_pins().split_last().unwrap();
            assert!(matches!(surplus, Err(PinError::NoCoreLeft)), "{surplus:?}");
            cores.rotate_left(1);
            assert_eq!(Vec::from_iter(pins.iter().cloned().map(Result::unwrap)), cores);

            let (everyone, (report, reports)) =
                (Arc::new(Barrier::new(cores.len() + 1)), mpsc::channel());
            for _ in 0..=cores.len() {
                let (everyone, report) = (everyone.clone(), report.clone());
                exec.new_task().priority(Priority::Low).spawn(async move {
                    everyone.wait();
                    report.send(own_cores()).unwrap();
                });
            }
            let mut seen = Vec::from_iter(reports.iter().take(cores.len() + 1));
            let mut expected = Vec::from_iter(cores.iter().map(usize::to_string).chain([all]));
            seen.sort();
            expected.sort();
            assert_eq!(seen, expected);
        });
    }

    #[test]
    fn pinning_stays_within_a_set_that_was_narrowed_from_outside() {
        watchdog(|| {
            let cores = affinity::allowed_cores().unwrap();
            let last = *cores.last().unwrap();
            affinity::pin_to(last).unwrap();
            // A plain thread inherits the one core, as a process does under `taskset`.
            let narrowed = std::thread::spawn(move || {
                assert_eq!(affinity::allowed_cores().unwrap(), [last]);
                assert_eq!(affinity::pin_to(cores[0]).is_ok(), cores[0] == last);
                let exec = pinned_executor(2);
                let pins = exec.worker_pins();
                assert!(matches!(pins, [Ok(core), Err(_)] if *core == last), "{pins:?}");
            });
            narrowed.join().unwrap();
        });
    }

    #[test]
    fn a_module_can_be_moved_from_core_to_core() {
        watchdog(|| {
            let mut exec = executor(0);
            let module = exec.handle().module("audio", || ()).unwrap();
            for core in affinity::allowed_cores().unwrap() {
                let moved = module.call(move |()| affinity::pin_to(core).map(|()| own_cores()));
                assert_eq!(exec.block_on(moved).unwrap().unwrap(), core.to_string());
            }
        });
    }

    struct ReportCores(mpsc::Sender<String>);

    impl Wake for ReportCores {
        fn wake(self: Arc<Self>) {
            let _ = self.0.send(own_cores());
        }
    }

    #[test]
    fn the_threads_that_a_pinned_thread_starts_are_not_pinned() {
        watchdog(|| {
            let (all, core) = (own_cores(), affinity::allowed_cores().unwrap()[0]);
            let default_workers = Executor::new().handle().workers();
            affinity::pin_to(core).unwrap();
            assert_eq!(Executor::new().handle().workers(), default_workers);

            let mut exec = executor(0);
            let handle = exec.handle();
            let (report, reports) = mpsc::channel();
            // Nothing drives this executor yet, so its timer thread is the one to wake the sleeper.
            let entered = handle.enter();
            let waker = Waker::from(Arc::new(ReportCores(report)));
            let _sleep =
                std::iter::repeat_with(|| Box::pin(time::sleep(ms(5)))).find_map(|mut sleep| {
                    sleep.poll_unpin(&mut Context::from_waker(&waker)).is_pending().then_some(sleep)
                });
            assert_eq!(reports.recv().unwrap(), all, "the timer thread");
            drop(entered);

            let module = handle.module("child", own_cores).unwrap();
            assert_eq!(exec.block_on(module.call(|cores| cores.clone())).unwrap(), all);
            assert_eq!(exec.block_on(handle.spawn_blocking(own_cores)).unwrap(), all);
            let with_worker = executor(1);
            let task = with_worker.new_task().priority(Priority::Low).spawn(async { own_cores() });
            assert_eq!(futures::executor::block_on(task).unwrap(), all);
            assert_eq!(own_cores(), core.to_string(), "the parent is still pinned");
        });
    }
}
