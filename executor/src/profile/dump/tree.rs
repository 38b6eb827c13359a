//! A dump as text: a tree of groups, in which tasks and groups that are alike share a row.

use std::collections::HashMap;
use std::fmt;
use std::panic::Location;
use std::time::Duration;

use crate::group::GroupHandle;
use crate::priority::Priority;
use crate::profile::summary::OneLine;

use super::{TaskDump, TaskInfo, TaskState, WaitInfo, WaitReason};

/// Groups that lie deeper are not indented further.
const MOST_INDENTS: usize = 16;
const MOST_NAMES: usize = 3;

type Site = &'static Location<'static>;

/// What tasks must have in common to share a row. Their names and their times may differ.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Likeness<'a> {
    state: TaskState,
    site: Site,
    ring: Option<Priority>,
    thread: Option<&'a str>,
    waits: Vec<(WaitReason, Site)>,
}

impl<'a> Likeness<'a> {
    fn of(task: &'a TaskInfo) -> Self {
        let without_amount = |wait: &WaitInfo| match &wait.reason {
            WaitReason::GameTime(_) => WaitReason::GameTime(Duration::ZERO),
            WaitReason::WallTime(_) => WaitReason::WallTime(Duration::ZERO),
            WaitReason::Frames(_) => WaitReason::Frames(0),
            WaitReason::Task(_) => WaitReason::Task(None),
            WaitReason::Group(_) => WaitReason::Group(None),
            other => other.clone(),
        };
        let waits = task.waits.iter().map(|wait| (without_amount(wait), wait.site));
        let TaskInfo { state, site, ring, .. } = *task;
        Self { state, site, ring, thread: task.thread.as_deref(), waits: waits.collect() }
    }
}

/// A group or, at index 0, the executor. A node comes after its parent.
#[derive(Default)]
struct Node<'a> {
    name: Option<String>,
    tasks: Vec<&'a TaskInfo>,
    children: Vec<usize>,
}

fn nodes_of(dump: &TaskDump) -> Vec<Node<'_>> {
    let (mut nodes, mut known) = (vec![Node::default()], HashMap::new());
    for task in &dump.tasks {
        let lineage = std::iter::successors(task.group.clone(), GroupHandle::parent);
        let (mut new, mut at) = (Vec::new(), 0);
        for group in lineage {
            if let Some(&index) = known.get(&group.address()) {
                at = index;
                break;
            }
            new.push(group);
        }
        for group in new.into_iter().rev() {
            let index = nodes.len();
            nodes[at].children.push(index);
            nodes.push(Node {
                name: group.0.name().as_deref().map(str::to_owned),
                ..Node::default()
            });
            known.insert(group.address(), index);
            at = index;
        }
        nodes[at].tasks.push(task);
    }
    nodes
}

/// Numbers the nodes so that those with the same kinds of task and of child get the same number.
fn shapes_of(nodes: &[Node<'_>]) -> Vec<usize> {
    let (mut rows, mut known, mut shapes) = (HashMap::new(), HashMap::new(), vec![0; nodes.len()]);
    for (index, node) in nodes.iter().enumerate().rev() {
        let own = node.tasks.iter().map(|task| number(&mut rows, Likeness::of(task)));
        let below = node.children.iter().map(|&child| shapes[child]);
        let shape = [Vec::from_iter(own), Vec::from_iter(below)].map(|mut numbers| {
            numbers.sort_unstable();
            numbers.dedup();
            numbers
        });
        shapes[index] = number(&mut known, shape);
    }
    shapes
}

fn number<K: Eq + std::hash::Hash>(known: &mut HashMap<K, usize>, key: K) -> usize {
    let next = known.len();
    *known.entry(key).or_insert(next)
}

/// Puts together the items that have the same key, in the order in which the keys first appear.
fn fold<T, K: Eq + std::hash::Hash>(
    items: impl Iterator<Item = T>,
    key: impl Fn(&T) -> K,
) -> Vec<Vec<T>> {
    let (mut known, mut folded) = (HashMap::new(), Vec::<Vec<T>>::new());
    for item in items {
        match folded.get_mut(number(&mut known, key(&item))) {
            Some(alike) => alike.push(item),
            None => folded.push(vec![item]),
        }
    }
    folded
}

impl fmt::Display for TaskDump {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let nodes = nodes_of(self);
        let shapes = shapes_of(&nodes);
        writeln!(f, "{} task{}", self.tasks.len(), if self.tasks.len() == 1 { "" } else { "s" })?;
        let mut pending = vec![(0, vec![0])];
        while let Some((depth, alike)) = pending.pop() {
            let alike = alike.iter().map(|&index| &nodes[index]);
            if depth > 0 {
                write_start(f, depth, alike.len())?;
                f.write_str("group")?;
                write_names(f, " ", alike.clone().filter_map(|node| node.name.as_deref()))?;
                writeln!(f)?;
            }
            let tasks = alike.clone().flat_map(|node| node.tasks.iter().copied());
            for tasks in fold(tasks, |task| Likeness::of(task)) {
                write_row(f, depth + 1, &tasks)?;
            }
            let children = alike.flat_map(|node| node.children.iter().copied());
            let children = fold(children, |&child| shapes[child]).into_iter();
            pending.extend(children.rev().map(|alike| (depth + 1, alike)));
        }
        match self.arriving {
            0 => Ok(()),
            arriving => writeln!(f, "and {arriving} spawns or wakes on their way in"),
        }
    }
}

fn write_start(f: &mut fmt::Formatter<'_>, depth: usize, count: usize) -> fmt::Result {
    write!(f, "{:1$}", "", 2 * depth.min(MOST_INDENTS))?;
    if count > 1 { write!(f, "{count} × ") } else { Ok(()) }
}

/// Writes `lead` and the first few different names. Returns whether there was one.
fn write_names<'a>(
    f: &mut fmt::Formatter<'_>,
    lead: &str,
    names: impl Iterator<Item = &'a str>,
) -> Result<bool, fmt::Error> {
    let mut written = Vec::new();
    for name in names {
        if written.contains(&name) {
            continue;
        }
        if written.len() == MOST_NAMES {
            f.write_str(", …")?;
            break;
        }
        write!(f, "{}`{}`", if written.is_empty() { lead } else { ", " }, OneLine(name))?;
        written.push(name);
    }
    Ok(!written.is_empty())
}

fn write_row(f: &mut fmt::Formatter<'_>, depth: usize, tasks: &[&TaskInfo]) -> fmt::Result {
    let first = tasks[0];
    write_start(f, depth, tasks.len())?;
    let is_named = write_names(f, "", tasks.iter().filter_map(|task| task.name.as_deref()))?;
    write!(f, "{} at {}", if is_named { "" } else { "task" }, first.site)?;
    first.ring.iter().try_for_each(|ring| write!(f, ", {ring:?}"))?;
    write!(f, ": {:?}", first.state)?;
    first.thread.iter().try_for_each(|thread| write!(f, " on {}", OneLine(thread)))?;
    writeln!(f)?;
    let waits = (0..first.waits.len()).flat_map(|at| tasks.iter().map(move |task| (at, task)));
    let waits = waits.map(|(at, task)| &task.waits[at]);
    fold(waits, |wait| (std::mem::discriminant(&wait.reason), wait.site))
        .iter()
        .try_for_each(|waits| write_wait(f, depth + 1, waits))?;
    #[cfg(feature = "routines")]
    write_routines(f, depth + 1, tasks)?;
    Ok(())
}

/// Routines that are at the same awaits share their rows, which have the locals of the first.
#[cfg(feature = "routines")]
fn write_routines(f: &mut fmt::Formatter<'_>, depth: usize, tasks: &[&TaskInfo]) -> fmt::Result {
    let routines = tasks.iter().flat_map(|task| &task.routines);
    for alike in fold(routines, |all| Vec::from_iter(all.iter().map(|it| (it.routine, it.at)))) {
        for (index, position) in alike[0].iter().enumerate() {
            match index {
                0 => write_start(f, depth, alike.len())?,
                _ => write_start(f, depth + 1, 1)?,
            }
            writeln!(f, "routine {position}")?;
        }
    }
    Ok(())
}

/// `waits` are for the same kind of thing, at one line.
fn write_wait(f: &mut fmt::Formatter<'_>, depth: usize, waits: &[&WaitInfo]) -> fmt::Result {
    let reasons = waits.iter().map(|wait| &wait.reason);
    let times = reasons.clone().filter_map(|reason| match reason {
        WaitReason::GameTime(left) | WaitReason::WallTime(left) => Some(*left),
        _ => None,
    });
    let frames = reasons.clone().filter_map(|reason| match reason {
        WaitReason::Frames(left) => Some(*left),
        _ => None,
    });
    let names = reasons.filter_map(|reason| match reason {
        WaitReason::Signal(name) => Some(*name),
        WaitReason::Module(name) => Some(name.as_str()),
        WaitReason::Lock(name) | WaitReason::Task(name) | WaitReason::Group(name) => {
            name.as_deref()
        }
        _ => None,
    });
    write_start(f, depth, 1)?;
    let (what, lead) = match waits[0].reason {
        WaitReason::GameTime(_) => (format!("{} more of game time", range(times)), ""),
        WaitReason::WallTime(_) => (format!("{} more of wall time", range(times)), ""),
        WaitReason::Frames(_) => (format!("{} more frames", range(frames)), ""),
        WaitReason::Condition => ("a condition".into(), ""),
        WaitReason::Signal(_) => ("a signal".into(), " of "),
        WaitReason::Lock(_) => ("a lock".into(), " held by "),
        WaitReason::Task(_) => ("a task".into(), ", "),
        WaitReason::Module(_) => ("a module".into(), ", "),
        WaitReason::Group(_) => ("a group".into(), ", "),
        WaitReason::Queue => ("a queue".into(), ""),
    };
    write!(f, "awaits {what}")?;
    write_names(f, lead, names)?;
    writeln!(f, " at {}, for {}", waits[0].site, range(waits.iter().map(|wait| wait.waited)))
}

/// The least and the greatest value, or one of them if they look the same.
fn range<T: Ord + fmt::Debug>(values: impl Iterator<Item = T> + Clone) -> String {
    let [least, greatest] = [values.clone().min(), values.max()]
        .map(|value| value.map(|value| format!("{value:.1?}")).unwrap_or_default());
    if least == greatest { least } else { format!("{least} to {greatest}") }
}
