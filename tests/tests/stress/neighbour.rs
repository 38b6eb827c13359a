//! A second executor, with which tasks trade waits that have begun.

use std::sync::{Arc, mpsc};
use std::thread;

use fastrand::Rng;
use framebeat::prelude::*;
use framebeat_tests::{DT, LONG};
use futures::channel::oneshot;
use futures::future::BoxFuture;
use futures::{FutureExt, poll};

use crate::ledger::{Ledger, Witness};

pub struct Neighbour {
    ledger: Arc<Ledger>,
    handle: Handle,
    frame_thread: Module<()>,
}

impl Neighbour {
    /// It ticks on a thread of its own while `body` runs.
    pub fn beside(workers: usize, ledger: &Arc<Ledger>, body: impl FnOnce(Self)) {
        let (report, started) = mpsc::channel();
        thread::scope(|scope| {
            let (_running, stopped) = mpsc::channel::<()>();
            scope.spawn(move || {
                let builder = Executor::builder().workers(workers).fixed_step(DT);
                let mut exec = builder.build().unwrap();
                let (handle, frame_thread) = (exec.handle(), exec.world().remote());
                report.send(Self { ledger: ledger.clone(), handle, frame_thread }).unwrap();
                let rest = Duration::from_micros(50);
                while stopped.recv_timeout(rest) == Err(mpsc::RecvTimeoutError::Timeout) {
                    // A timer may outlive the executor where it began.
                    let mut panics = exec.tick(&mut (), DT).panics;
                    panics.retain(|panic| !panic.message.contains("shut down"));
                    assert_eq!(panics, []);
                }
                assert_eq!(exec.shutdown(&mut (), LONG).stuck, [""; 0]);
            });
            body(started.recv().unwrap());
        });
    }

    /// Ends `wait` on another executor than the one that first polls it, or on both.
    pub async fn trade(&self, mut wait: BoxFuture<'static, ()>, random: &mut Rng) {
        let is_local = random.bool();
        match random.u8(..3) {
            0 => {
                let (give, given) = oneshot::channel();
                let begin = async {
                    let is_pending = poll!(&mut wait).is_pending();
                    drop(give.send(is_pending.then_some(wait)));
                };
                self.run(is_local, begin).await;
                if let Some(begun) = given.await.unwrap() {
                    begun.await;
                }
            }
            1 => {
                if poll!(&mut wait).is_pending() {
                    self.run(is_local, wait).await;
                }
            }
            _ => {
                let wait = wait.shared();
                futures::join!(self.run(is_local, wait.clone()), wait);
            }
        }
    }

    /// The task ends with this future, because a cancelled group's clock may stay paused for good.
    async fn run(&self, is_local: bool, future: impl Future<Output = ()> + Send + 'static) {
        let (ledger, unbound) = (self.ledger.clone(), Witness::new(&self.ledger, false));
        let task = if is_local {
            self.frame_thread.spawn(move |_| {
                let bound = Witness::new(&ledger, true);
                drop(unbound);
                bound.watch(future)
            })
        } else {
            self.handle.spawn(unbound.watch(future))
        };
        let _abort = AbortOnDrop(task.abort_handle());
        task.await.unwrap();
    }
}

struct AbortOnDrop(framebeat::AbortHandle);

impl Drop for AbortOnDrop {
    fn drop(&mut self) {
        self.0.abort();
    }
}
