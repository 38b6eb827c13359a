//! The short locks, with more threads than cores.

use std::sync::{Barrier, mpsc};
use std::thread;

use framebeat::sync::blocking::{CriticalSection, SpinLock};
use framebeat_tests::*;

const THREADS: usize = 32;

fn on_all_threads(body: impl Fn() + Sync) {
    let start = Barrier::new(THREADS);
    thread::scope(|threads| {
        for _ in 0..THREADS {
            threads.spawn(|| {
                start.wait();
                body();
            });
        }
    });
}

macro_rules! either_lock {
    ($module:ident, $lock:ident) => {
        mod $module {
            use super::*;

            #[test]
            fn no_update_is_lost_among_32_threads() {
                watchdog(|| {
                    let count = $lock::new(0);
                    on_all_threads(|| {
                        for _ in 0..2000 {
                            let mut count = count.lock();
                            *count = std::hint::black_box(*count) + 1;
                        }
                    });
                    assert_eq!(count.into_inner(), THREADS * 2000);
                });
            }

            #[test]
            fn try_lock_fails_only_while_it_is_held() {
                let lock = $lock::new(());
                let guard = lock.try_lock().unwrap();
                assert!(lock.is_locked() && lock.try_lock().is_none());
                drop(guard);
                assert!(!lock.is_locked() && lock.try_lock().is_some());
            }

            #[test]
            fn a_panic_frees_it() {
                let lock = $lock::new(0);
                panic_message(|| {
                    let mut value = lock.lock();
                    *value = 1;
                    planned_panic()
                });
                assert_eq!(*lock.try_lock().unwrap(), 1);
            }
        }
    };
}

either_lock!(spin_lock, SpinLock);
either_lock!(critical_section, CriticalSection);

#[test]
fn a_critical_section_survives_holders_that_lose_their_core() {
    watchdog(|| {
        let count = CriticalSection::new(0);
        on_all_threads(|| {
            for _ in 0..20 {
                let mut count = count.lock();
                let before = *count;
                thread::yield_now();
                *count = before + 1;
            }
        });
        assert_eq!(count.into_inner(), THREADS * 20);
    });
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "it reads the threads' states from /proc")]
fn the_waiters_of_a_critical_section_fall_asleep_and_all_wake() {
    watchdog(|| {
        let (count, (report, reports)) = (CriticalSection::new(0), mpsc::sync_channel(THREADS));
        thread::scope(|threads| {
            let _held = count.lock();
            for _ in 0..THREADS {
                threads.spawn(|| {
                    report.send(std::fs::canonicalize("/proc/thread-self/stat").unwrap()).unwrap();
                    *count.lock() += 1;
                });
            }
            for stat in reports.iter().take(THREADS) {
                eventually(|| std::fs::read_to_string(&stat).unwrap().contains(") S "));
            }
        });
        assert_eq!(count.into_inner(), THREADS);
    });
}
