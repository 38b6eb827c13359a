//! One run of a graph.
//!
//! Every node is spawned at the start, and waits at a gate that its dependencies open. So nodes
//! trigger each other with no help from the task that awaits the run. A skipped node is a task
//! that ends at its gate and so skips the next, which takes no recursion.

use std::future::poll_fn;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use pin_project_lite::pin_project;

use crate::error::{Error, NodeFailure, panic_message};
use crate::frame::wait;
use crate::platform::atomic::Ordering::{AcqRel, Acquire, Release};
use crate::platform::atomic::{AtomicBool, AtomicUsize};
use crate::platform::{AtomicWaker, discard};
use crate::runtime::current;
use crate::runtime::task::{Follower, TaskId};
use crate::task::{JoinError, JoinHandle, Spec};

use super::plan::{Plan, Trigger};

struct Run {
    plan: Arc<Plan>,
    nodes: Vec<Progress>,
}

impl Drop for Run {
    /// A task's memory can be what frees the nodes' closures, and async-task would turn a panic in
    /// their destructors into an abort.
    fn drop(&mut self) {
        discard(std::mem::take(&mut self.plan));
    }
}

#[derive(Default)]
struct Progress {
    /// The edges into the node that have not been decided. At zero its gate is open.
    undecided: AtomicUsize,
    must_skip: AtomicBool,
    at_gate: AtomicWaker,
    has_started: AtomicBool,
    has_finished: AtomicBool,
}

/// One node's part in one run.
#[derive(Clone)]
pub(super) struct Turn {
    run: Arc<Run>,
    index: usize,
}

/// How a node's task returned.
pub(super) enum Ending {
    Finished,
    Skipped,
}

impl Turn {
    /// The body of the node's task.
    pub(super) fn take<F: Future<Output = ()>>(
        self,
        make: impl FnOnce() -> F,
    ) -> impl Future<Output = Ending> {
        NodeTask { turn: self.clone(), start: self.start(make), work: None }
    }

    /// Waits for the gate and the delay, and makes the node's future unless it is skipped.
    async fn start<F>(self, make: impl FnOnce() -> F) -> Option<F> {
        let progress = &self.run.nodes[self.index];
        let is_open = || progress.undecided.load(Acquire) == 0;
        poll_fn(|cx| {
            if !is_open() {
                progress.at_gate.register(cx.waker());
            }
            if is_open() { Poll::Ready(()) } else { Poll::Pending }
        })
        .await;
        if progress.must_skip.load(Acquire) {
            return None;
        }
        let delay = self.run.plan.nodes()[self.index].delay;
        if !delay.is_zero() {
            wait(delay).await;
        }
        let work = make();
        progress.has_started.store(true, Release);
        self.decide(Trigger::Start, true);
        Some(work)
    }

    /// Tells the nodes that wait for `trigger` whether it came.
    fn decide(&self, trigger: Trigger, is_met: bool) {
        let edges = &self.run.plan.nodes()[self.index].dependents;
        for &(_, dependent) in edges.iter().filter(|(awaited, _)| *awaited == trigger) {
            let dependent = &self.run.nodes[dependent];
            if !is_met {
                dependent.must_skip.store(true, Release);
            }
            if dependent.undecided.fetch_sub(1, AcqRel) == 1 {
                dependent.at_gate.wake();
            }
        }
    }
}

pin_project! {
    /// An `async` block would drop `work` while a panic unwinds out of it, and so abort the process
    /// if its destructor panicked too.
    struct NodeTask<S, F> {
        turn: Turn,
        #[pin]
        start: S,
        #[pin]
        work: Option<F>,
    }
}

impl<S: Future<Output = Option<F>>, F: Future<Output = ()>> Future for NodeTask<S, F> {
    type Output = Ending;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Ending> {
        let mut this = self.project();
        if this.work.is_none() {
            this.work.set(ready!(this.start.poll(cx)));
        }
        let Some(work) = this.work.as_mut().as_pin_mut() else {
            return Poll::Ready(Ending::Skipped);
        };
        ready!(work.poll(cx));
        // A panic in the destructor fails the node too.
        this.work.set(None);
        this.turn.run.nodes[this.turn.index].has_finished.store(true, Release);
        Poll::Ready(Ending::Finished)
    }
}

impl Follower for Turn {
    fn task_ended(&self, _: TaskId) {
        let progress = &self.run.nodes[self.index];
        // A node that was cancelled at its gate has left a waker, which would keep the run alive.
        drop(progress.at_gate.take());
        if !progress.has_started.load(Acquire) {
            self.decide(Trigger::Start, false);
        }
        self.decide(Trigger::Finish, progress.has_finished.load(Acquire));
    }
}

/// The tasks that have not been awaited, by node, dependencies first. Dropping it aborts them.
struct Tasks(Vec<(usize, JoinHandle<Ending>)>);

impl Tasks {
    fn spawn(plan: &Arc<Plan>, order: &[usize]) -> Self {
        let nodes = plan.nodes().iter().map(|node| Progress {
            undecided: AtomicUsize::new(node.dependencies.len()),
            ..Progress::default()
        });
        let run = Arc::new(Run { plan: plan.clone(), nodes: nodes.collect() });
        let mut tasks = Self(Vec::with_capacity(order.len()));
        current("Graph::run", |current| {
            for &index in order {
                let (node, turn) = (&plan.nodes()[index], Turn { run: run.clone(), index });
                let spec = Spec {
                    site: node.site,
                    name: Some(node.name.clone()),
                    ring: node.ring,
                    follower: Some(Arc::new(turn.clone())),
                    ..Spec::here()
                };
                tasks.0.push((index, (node.launch)(current, spec, turn)));
            }
        });
        tasks
    }
}

impl Drop for Tasks {
    fn drop(&mut self) {
        self.0.iter().rev().for_each(|(_, task)| task.abort());
    }
}

pub(super) async fn run(plan: Arc<Plan>) -> Result<(), Error> {
    let mut tasks = Tasks::spawn(&plan, plan.order()?);
    let mut unfinished = Vec::new();
    // From the back, where the last to end are, so that the caller is seldom woken.
    while let Some((index, task)) = tasks.0.last_mut() {
        match task.await {
            Ok(Ending::Finished) => {}
            Ok(Ending::Skipped) => unfinished.push((*index, None)),
            Err(error) => unfinished.push((*index, Some(panic_of(error)))),
        }
        tasks.0.pop();
    }
    if unfinished.is_empty() {
        return Ok(());
    }
    unfinished.sort_unstable_by_key(|(index, _)| *index);
    let (mut failed, mut skipped) = (Vec::new(), Vec::new());
    for (index, failure) in unfinished {
        let node = plan.nodes()[index].name.to_string();
        match failure {
            Some(panic) => failed.push(NodeFailure { node, panic }),
            None => skipped.push(node),
        }
    }
    Err(Error::GraphFailed { failed, skipped })
}

/// The panic's message, or `None` if the task was cancelled.
fn panic_of(error: JoinError) -> Option<String> {
    let payload = error.try_into_panic().ok()?;
    let message = panic_message(&*payload).to_owned();
    discard(payload);
    Some(message)
}
