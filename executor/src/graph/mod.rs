//! Work that is triggered when other work starts or finishes.
//!
//! `plan` is what has been built, and checks it for cycles. `run` is one pass through it.

mod plan;
mod run;

use std::borrow::Cow;
use std::fmt;
use std::panic::Location;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use crate::error::Error;
use crate::module::{Local, Module};
use crate::priority::Priority;

use plan::{Launch, NodePlan, Plan, Trigger};

/// Named pieces of work and the order between them, built once and run as often as needed.
///
/// Nodes that do not depend on each other run in parallel. Building needs no executor.
///
/// ```
/// use framebeat::prelude::*;
/// use std::sync::mpsc;
///
/// let (log, steps) = mpsc::channel();
/// let mut frame = Graph::new();
/// let [draw, physics] = ["draw", "physics"].map(|name| {
///     let log = log.clone();
///     frame.add(name, move || {
///         let log = log.clone();
///         async move { log.send(name).unwrap() }
///     })
/// });
/// frame.node(draw).after_finish(physics);
///
/// Executor::new().run(&mut (), async {
///     for _ in 0..2 {
///         next_frame().await;
///         frame.run().await.expect("no node fails");
///     }
/// });
/// assert_eq!(Vec::from_iter(steps.try_iter()), ["physics", "draw", "physics", "draw"]);
/// ```
pub struct Graph {
    id: u64,
    /// Runs share it, so a change during one makes a copy.
    plan: Arc<Plan>,
}

/// A node of one [`Graph`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Node {
    graph: u64,
    index: usize,
}

impl Graph {
    /// A graph with no nodes.
    pub fn new() -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        Self { id: NEXT_ID.fetch_add(1, Ordering::Relaxed), plan: Arc::default() }
    }

    /// Adds a node. In each run it is a task called `name`, which calls `make` when its turn has
    /// come and awaits the result.
    #[track_caller]
    pub fn add<F>(
        &mut self,
        name: impl Into<Cow<'static, str>>,
        make: impl Fn() -> F + Send + Sync + 'static,
    ) -> Node
    where
        F: Future<Output = ()> + Send + 'static,
    {
        let make = Arc::new(make);
        self.push(
            name.into(),
            Arc::new(move |current, spec, turn| {
                let make = make.clone();
                spec.spawn(current, turn.take(move || make()))
            }),
        )
    }

    /// Adds a node that runs on `module`'s thread, and so need not be `Send`.
    ///
    /// ```
    /// use framebeat::prelude::*;
    ///
    /// let mut exec = Executor::new();
    /// let renderer = exec.handle().module("render", || 0_u32)?;
    /// let mut frame = Graph::new();
    /// frame.add_on("present", &renderer, |frames| async move { frames.with(|n| *n += 1) });
    /// exec.block_on(frame.run())?;
    /// assert_eq!(exec.block_on(renderer.call(|n| *n)).unwrap(), 1);
    /// # Ok::<(), framebeat::Error>(())
    /// ```
    #[track_caller]
    pub fn add_on<S: 'static, F>(
        &mut self,
        name: impl Into<Cow<'static, str>>,
        module: &Module<S>,
        make: impl Fn(Local<S>) -> F + Send + Sync + 'static,
    ) -> Node
    where
        F: Future<Output = ()> + 'static,
    {
        let (module, make) = (module.clone(), Arc::new(make));
        self.push(
            name.into(),
            Arc::new(move |_, spec, turn| {
                let make = make.clone();
                let module = spec.ring.map_or_else(|| module.clone(), |ring| module.priority(ring));
                module.spawn_as(spec, move |state| turn.take(move || make(state)))
            }),
        )
    }

    #[track_caller]
    fn push(&mut self, name: Cow<'static, str>, launch: Launch) -> Node {
        let node = NodePlan::new(name, Location::caller(), launch);
        Node { graph: self.id, index: Arc::make_mut(&mut self.plan).push(node) }
    }

    /// Sets when and how `node` runs. Runs that exist already are not affected.
    ///
    /// # Panics
    ///
    /// If `node` belongs to another graph.
    #[track_caller]
    pub fn node(&mut self, node: Node) -> NodeBuilder<'_> {
        let index = node.index_in(self.id);
        NodeBuilder { graph: self.id, plan: Arc::make_mut(&mut self.plan), index }
    }

    /// Runs every node once, and waits until all have ended.
    ///
    /// The first poll spawns the nodes, which inherit from the polling task as any task does. So a
    /// phase that waits for that task waits for them too, unless they await something that no
    /// phase waits for. Dropping the future cancels them. Runs may overlap.
    ///
    /// # Errors
    ///
    /// [`Error::GraphCycle`] if nodes wait for each other; none runs. [`Error::GraphFailed`] if a
    /// node panicked or was cancelled; those that depend on it are skipped, and the rest run.
    ///
    /// # Panics
    ///
    /// If it is polled with no current executor.
    pub fn run(&self) -> impl Future<Output = Result<(), Error>> + Send + use<> {
        run::run(self.plan.clone())
    }
}

impl Node {
    #[track_caller]
    fn index_in(self, graph: u64) -> usize {
        assert!(
            self.graph == graph,
            "this node belongs to another graph; use one that this graph's `add` or `add_on` returned"
        );
        self.index
    }
}

impl Default for Graph {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Graph {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Graph ")?;
        f.debug_list().entries(self.plan.nodes().iter().map(|node| &node.name)).finish()
    }
}

/// The settings of one node. It comes from [`Graph::node`], and each method takes effect at once.
pub struct NodeBuilder<'a> {
    graph: u64,
    plan: &'a mut Plan,
    index: usize,
}

impl NodeBuilder<'_> {
    /// Waits until `dependency` has started: its closure has returned, and its future is about to
    /// be polled. The two may then run side by side, and a later failure of `dependency` does not
    /// skip this node.
    ///
    /// # Panics
    ///
    /// If `dependency` belongs to another graph.
    #[track_caller]
    pub fn after_start(self, dependency: Node) -> Self {
        self.plan.link(dependency.index_in(self.graph), Trigger::Start, self.index);
        self
    }

    /// Waits until `dependency` has finished, and is skipped if that failed or was skipped.
    ///
    /// # Panics
    ///
    /// If `dependency` belongs to another graph.
    #[track_caller]
    pub fn after_finish(self, dependency: Node) -> Self {
        self.plan.link(dependency.index_in(self.graph), Trigger::Finish, self.index);
        self
    }

    /// Waits for `delay` of game time more, once all its dependencies are met. Zero is no delay.
    pub fn delay(self, delay: Duration) -> Self {
        self.plan.node_mut(self.index).delay = delay;
        self
    }

    /// Sets the node's ring. The default is its module's, or else that of the task that runs the
    /// graph.
    pub fn priority(self, priority: Priority) -> Self {
        self.plan.node_mut(self.index).ring = Some(priority);
        self
    }
}

impl fmt::Debug for NodeBuilder<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("NodeBuilder").field(&self.plan.nodes()[self.index].name).finish()
    }
}
