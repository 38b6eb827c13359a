//! Listing the live tasks.

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::panic::Location;
use std::sync::Arc;

use crate::group::GroupHandle;
use crate::priority::Priority;
use crate::runtime::Core;
use crate::runtime::group::{is_cancelled, is_paused};
use crate::runtime::observe::{Running, registered_tasks};
use crate::runtime::task::{Header, TaskId};
use crate::runtime::threads::visit_queued;
use crate::task::Handle;

use super::summary::OneLine;
use super::threads::polling_threads;

/// The live tasks of an executor. It comes from [`Handle::dump_tasks`], and displays as a table.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TaskDump {
    /// In the order of [`TaskState`], and then by spawn site.
    pub tasks: Vec<TaskInfo>,
    /// How many spawns and wakes from threads outside the pool were still on their way in. Such a
    /// task shows as waiting, or not at all if it has no name or group and has never run.
    pub arriving: usize,
}

/// One live task.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TaskInfo {
    /// Its name, if it was given one.
    pub name: Option<String>,
    /// Where it was spawned.
    pub site: &'static Location<'static>,
    /// It is unknown only during the first poll of a task that has no name and no group.
    pub ring: Option<Priority>,
    /// The group that it belongs to.
    pub group: Option<GroupHandle>,
    /// What it is doing.
    pub state: TaskState,
    /// The thread that is running it.
    pub thread: Option<String>,
}

/// What a live task is doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum TaskState {
    /// It is being polled.
    Running,
    /// It has been aborted or cancelled, and its future is yet to be dropped.
    Cancelled,
    /// Its group or the executor is paused.
    Paused,
    /// It is in a queue, waiting for a thread.
    Ready,
    /// It waits for its `start_at`, or for its turn in a queue of tasks.
    NotStarted,
    /// It waits for a frame or a phase, and perhaps for other things too.
    AwaitingFrame,
    /// It waits for anything else, such as a timer, a lock or another task.
    Waiting,
}

impl Handle {
    /// Lists the live tasks. It needs no profiler, and works from any thread, also while the
    /// executor is stuck.
    ///
    /// Nothing is stopped for it, so a task that changes state meanwhile may show in either state,
    /// or as waiting. It may be left out if it has no name or group and has not ended its first poll.
    ///
    /// ```
    /// use framebeat::prelude::*;
    /// use framebeat::profile::TaskState;
    ///
    /// let mut exec = Executor::new();
    /// exec.new_task().name("fuse").spawn(wait(Duration::from_secs(60)));
    /// exec.tick(&mut (), Duration::from_millis(16));
    ///
    /// let dump = exec.handle().dump_tasks();
    /// assert_eq!(dump.tasks[0].name.as_deref(), Some("fuse"));
    /// assert_eq!(dump.tasks[0].state, TaskState::Waiting);
    /// println!("{dump}");
    /// ```
    pub fn dump_tasks(&self) -> TaskDump {
        let core = self.core();
        let registered = registered_tasks(core, |_| true);
        let known: HashSet<_> = registered.iter().map(|task| task.id()).collect();
        let (mut tasks, mut queued) = (Vec::new(), HashSet::new());
        visit_queued(core, |task| {
            if queued.insert(task.id()) && !known.contains(&task.id()) {
                tasks.push(describe(task, true, None));
            }
        });

        let mut running = running_tasks(core);
        for task in &registered {
            let thread = running.remove(&task.id()).map(|(_, thread)| thread);
            if !task.has_ended() {
                tasks.push(describe(task, queued.contains(&task.id()), thread));
            }
        }
        tasks.extend(running.into_values().filter_map(|(running, thread)| {
            Some(TaskInfo {
                name: None,
                site: running.site?,
                ring: None,
                group: None,
                state: TaskState::Running,
                thread: Some(thread),
            })
        }));
        tasks.sort_by_key(|task| (task.state, task.site));
        TaskDump { tasks, arriving: core.queues.arriving() }
    }
}

/// The polls that are in progress, each with the name of its thread.
fn running_tasks(core: &Core) -> HashMap<TaskId, (Running, String)> {
    let blocking = core.blocking.seats().into_iter().map(|seat| (seat.name().to_owned(), seat));
    let running = polling_threads(core).chain(blocking).filter_map(|(thread, seat)| {
        Running::on(core, &seat).map(|running| (running.task, (running, thread)))
    });
    running.collect()
}

fn describe(task: &Header, is_queued: bool, thread: Option<String>) -> TaskInfo {
    let conditions = [
        (thread.is_some(), TaskState::Running),
        (is_cancelled(task), TaskState::Cancelled),
        (is_paused(task), TaskState::Paused),
        (is_queued, TaskState::Ready),
        (task.flags().is_parked(), TaskState::NotStarted),
        (task.waits().may_be_alive(), TaskState::AwaitingFrame),
    ];
    let state = conditions.into_iter().find_map(|(holds, state)| holds.then_some(state));
    TaskInfo {
        name: task.name().map(str::to_owned),
        site: task.site(),
        ring: Some(task.ring()),
        group: task.group().cloned().map(GroupHandle),
        state: state.unwrap_or(TaskState::Waiting),
        thread,
    }
}

impl fmt::Display for TaskDump {
    /// Groups have no names, so they are numbered as they appear.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut groups = HashMap::new();
        writeln!(f, "state         ring     group task")?;
        for task in &self.tasks {
            let next = groups.len() + 1;
            let group = task.group.as_ref().map_or("-".to_owned(), |group| {
                groups.entry(Arc::as_ptr(&group.0)).or_insert(next).to_string()
            });
            let ring = task.ring.map_or("?".to_owned(), |ring| format!("{ring:?}"));
            write!(f, "{:<13} {ring:<8} {group:<5} ", format!("{:?}", task.state))?;
            task.name.iter().try_for_each(|name| write!(f, "{} at ", OneLine(name)))?;
            write!(f, "{}", task.site)?;
            task.thread.iter().try_for_each(|thread| write!(f, " on {}", OneLine(thread)))?;
            writeln!(f)?;
        }
        match self.arriving {
            0 => Ok(()),
            arriving => writeln!(f, "and {arriving} spawns or wakes on their way in"),
        }
    }
}
