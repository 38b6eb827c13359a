//! Runs a closure on state that another thread owns, and awaits the answer, one call at a time.
//!
//! `tokio-thread` does the same job: its owner is a task on a thread of its own. `tokio` lets the
//! owner share the caller's thread, which a module's state cannot do; it is there for scale.

use std::thread;

use tokio::sync::{mpsc, oneshot};

use crate::harness::stats::time_rounds;
use crate::harness::{Rival, Row, Target};
use crate::runtimes::*;

const CALLS: usize = 3000;

type Call = Box<dyn FnOnce(&mut usize) + Send>;

pub fn rows() -> Vec<Row> {
    let row = Row::new("module-call")
        .metric("ns/round trip", [Target::Beats(Rival::Peer("tokio-thread"), 1.0)])
        .subject(Framebeat::NAME, with_module)
        .peer("tokio-thread", with_owner_thread)
        .peer(Tokio::NAME, with_owner_task);
    vec![row]
}

fn count_call(calls: &mut usize) -> usize {
    *calls += 1;
    *calls
}

async fn time_calls<F: Job<Output = usize>>(length: usize, call: impl Fn() -> F) -> [f64; 1] {
    time_rounds(length, CALLS, || async {
        let first = call().await;
        for later in 1..CALLS {
            assert_eq!(call().await, first + later);
        }
    })
    .await
}

fn with_module(length: usize) -> [f64; 1] {
    // The module's thread is the second one, so there are no workers.
    let mut exec = Framebeat::executor(0);
    let module = exec.handle().module("counter", || 0).expect("the module starts");
    exec.block_on(time_calls(length, || {
        let answer = module.call(count_call);
        async { answer.await.expect("the module answers") }
    }))
}

fn with_owner_thread(length: usize) -> [f64; 1] {
    let (owner, calls) = mpsc::unbounded_channel();
    thread::spawn(|| TokioOneThread::run(serve(calls)));
    TokioOneThread::run(time_calls(length, move || call(&owner)))
}

fn with_owner_task(length: usize) -> [f64; 1] {
    Tokio::run(async move {
        let (owner, calls) = mpsc::unbounded_channel();
        Tokio::spawn_detached(serve(calls));
        time_calls(length, move || call(&owner)).await
    })
}

async fn serve(mut calls: mpsc::UnboundedReceiver<Call>) {
    let mut state = 0;
    while let Some(call) = calls.recv().await {
        call(&mut state);
    }
}

fn call(owner: &mpsc::UnboundedSender<Call>) -> impl Job<Output = usize> + use<> {
    let (reply, answer) = oneshot::channel();
    let call: Call = Box::new(|state| reply.send(count_call(state)).expect("the caller waits"));
    owner.send(call).expect("the owner listens");
    async { answer.await.expect("the owner answers") }
}
