//! A job whose step is whatever the test says.

use std::pin::Pin;
use std::sync::Arc;

use framebeat::durable::{Job, Jobs, Next, Save, Step};
use framebeat::prelude::*;
use framebeat_tests::{LONG, executor};
use serde::{Deserialize, Serialize};

pub type Stepping = Pin<Box<dyn Future<Output = Next> + Send>>;
pub type Behaviour = Arc<dyn Fn(&Probe, &Step) -> Stepping + Send + Sync>;

#[derive(Serialize, Deserialize)]
pub struct Probe {
    pub id: u32,
    /// How many steps it has taken before this one.
    pub steps: u32,
}

pub fn probe(id: u32) -> Probe {
    Probe { id, steps: 0 }
}

impl Job for Probe {
    const KIND: &str = "probe";
    type Context = Behaviour;

    async fn step(&mut self, behaviour: &Behaviour, step: &Step) -> Next {
        let next = behaviour(self, step).await;
        self.steps += 1;
        next
    }
}

/// An executor whose probes await something in their steps.
pub fn awaiting<F: Future<Output = Next> + Send + 'static>(
    workers: usize,
    step: impl Fn(&Probe, &Step) -> F + Send + Sync + 'static,
) -> (Executor, Jobs) {
    let exec = executor(workers);
    let behaviour: Behaviour = Arc::new(move |probe, at| Box::pin(step(probe, at)));
    let jobs = Jobs::builder(&exec).kind::<Probe>(behaviour).build();
    (exec, jobs)
}

pub fn doing(
    workers: usize,
    step: impl Fn(&Probe, &Step) -> Next + Send + Sync + 'static,
) -> (Executor, Jobs) {
    awaiting(workers, move |probe, at| std::future::ready(step(probe, at)))
}

pub fn save(exec: &mut Executor, jobs: &Jobs) -> Save {
    exec.freeze(&mut (), jobs, LONG).unwrap().save
}

pub fn deterministic(step: fn(&Probe, &Step) -> Stepping) -> (Executor, Jobs) {
    let exec = Executor::builder().deterministic(0).build().unwrap();
    let jobs = Jobs::builder(&exec).kind::<Probe>(Arc::new(step)).build();
    (exec, jobs)
}
