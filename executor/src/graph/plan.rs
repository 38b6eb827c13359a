//! A graph's nodes and edges, and an order in which they can run.

use std::borrow::Cow;
use std::panic::Location;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use crate::error::Error;
use crate::priority::Priority;
use crate::runtime::Current;
use crate::task::{JoinHandle, Spec};

use super::run::{Ending, Turn};

/// Spawns a node's task for one run.
pub(super) type Launch = Arc<dyn Fn(Current<'_>, Spec, Turn) -> JoinHandle<Ending> + Send + Sync>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Trigger {
    Start,
    Finish,
}

#[derive(Clone)]
pub(super) struct NodePlan {
    pub(super) name: Cow<'static, str>,
    pub(super) site: &'static Location<'static>,
    pub(super) launch: Launch,
    pub(super) delay: Duration,
    pub(super) ring: Option<Priority>,
    /// An edge that was given twice is listed twice, at both of its ends.
    pub(super) dependencies: Vec<usize>,
    pub(super) dependents: Vec<(Trigger, usize)>,
}

impl NodePlan {
    pub(super) fn new(
        name: Cow<'static, str>,
        site: &'static Location<'static>,
        launch: Launch,
    ) -> Self {
        let (dependencies, dependents) = (Vec::new(), Vec::new());
        Self { name, site, launch, delay: Duration::ZERO, ring: None, dependencies, dependents }
    }
}

#[derive(Clone, Default)]
pub(super) struct Plan {
    nodes: Vec<NodePlan>,
    /// Worked out by the first run after a change.
    order: OnceLock<Result<Vec<usize>, Error>>,
}

impl Plan {
    pub(super) fn nodes(&self) -> &[NodePlan] {
        &self.nodes
    }

    pub(super) fn node_mut(&mut self, index: usize) -> &mut NodePlan {
        self.order.take();
        &mut self.nodes[index]
    }

    pub(super) fn push(&mut self, node: NodePlan) -> usize {
        self.order.take();
        self.nodes.push(node);
        self.nodes.len() - 1
    }

    pub(super) fn link(&mut self, dependency: usize, trigger: Trigger, dependent: usize) {
        self.node_mut(dependency).dependents.push((trigger, dependent));
        self.node_mut(dependent).dependencies.push(dependency);
    }

    /// Every node, after all that it depends on.
    pub(super) fn order(&self) -> Result<&[usize], Error> {
        self.order.get_or_init(|| self.sort()).as_deref().map_err(Error::clone)
    }

    fn sort(&self) -> Result<Vec<usize>, Error> {
        let mut unmet = Vec::from_iter(self.nodes.iter().map(|node| node.dependencies.len()));
        let mut order = Vec::from_iter((0..unmet.len()).filter(|&index| unmet[index] == 0));
        let mut visited = 0;
        while let Some(&index) = order.get(visited) {
            visited += 1;
            for &(_, dependent) in &self.nodes[index].dependents {
                unmet[dependent] -= 1;
                if unmet[dependent] == 0 {
                    order.push(dependent);
                }
            }
        }
        match unmet.iter().position(|&count| count > 0) {
            Some(stuck) => Err(self.cycle_behind(stuck, &unmet)),
            None => Ok(order),
        }
    }

    /// Each node that is stuck waits for another, so following them leads into a cycle.
    fn cycle_behind(&self, mut node: usize, unmet: &[usize]) -> Error {
        let (mut path, mut place_in_path) = (Vec::new(), vec![None; unmet.len()]);
        let start = loop {
            if let Some(place) = place_in_path[node] {
                break place;
            }
            place_in_path[node] = Some(path.len());
            path.push(node);
            let stuck = self.nodes[node].dependencies.iter().find(|&&other| unmet[other] > 0);
            node = *stuck.expect("a stuck node has a stuck dependency");
        };
        let names = path[start..].iter().map(|&index| self.nodes[index].name.to_string());
        Error::GraphCycle { nodes: names.collect() }
    }
}
