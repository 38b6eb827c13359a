//! Listing the live tasks.

mod tree;
mod waits;

use std::collections::{HashMap, HashSet};
use std::panic::Location;

use crate::group::GroupHandle;
use crate::priority::Priority;
use crate::runtime::Core;
use crate::runtime::group::{is_cancelled, is_paused};
use crate::runtime::observe::{Running, registered_tasks};
use crate::runtime::task::{Header, TaskId};
use crate::runtime::threads::visit_queued;
use crate::task::Handle;

use super::threads::polling_threads;

use waits::{Known, waits_by_task};
pub use waits::{WaitInfo, WaitReason};

/// The live tasks of an executor. It comes from [`Handle::dump_tasks`], and displays as a tree of
/// groups in which like tasks share a row.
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
    /// What it waits for, oldest first. Waits for a frame and futures of other crates are not listed.
    pub waits: Vec<WaitInfo>,
    /// The routines that it steps with [`play`](crate::routine::play) or
    /// [`step_in`](crate::routine::step_in), unless they are running just now. Each has its own
    /// position, followed by those of the routines that it awaits.
    #[cfg(feature = "routines")]
    pub routines: Vec<Vec<crate::runtime::observe::Position>>,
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
    /// use framebeat::profile::{TaskState, WaitReason};
    ///
    /// let mut exec = Executor::new();
    /// exec.new_task().name("fuse").spawn(wait(Duration::from_secs(60)));
    /// exec.tick(&mut (), Duration::from_millis(16));
    ///
    /// let dump = exec.handle().dump_tasks();
    /// assert_eq!(dump.tasks[0].name.as_deref(), Some("fuse"));
    /// assert_eq!(dump.tasks[0].state, TaskState::Waiting);
    /// assert_eq!(dump.tasks[0].waits[0].reason, WaitReason::GameTime(Duration::from_millis(59_984)));
    /// println!("{dump}");
    /// ```
    pub fn dump_tasks(&self) -> TaskDump {
        let core = self.core();
        let registered = registered_tasks(core, |_| true);
        let by_id = registered.iter().map(|task| (task.id(), task)).collect();
        let mut known = Known { registered: by_id, unregistered: HashMap::new() };
        let (mut tasks, mut queued) = (Vec::new(), HashSet::new());
        visit_queued(core, |task| {
            if queued.insert(task.id()) && !known.registered.contains_key(&task.id()) {
                known.unregistered.insert(task.id(), task.site());
                tasks.push(describe(task, true, None));
            }
        });

        let mut running = running_tasks(core);
        let sites = running.iter().filter_map(|(&id, (running, _))| Some((id, running.site?)));
        known.unregistered.extend(sites);
        let mut waits = waits_by_task(core, &known);
        for task in &registered {
            let thread = running.remove(&task.id()).map(|(_, thread)| thread);
            if !task.has_ended() {
                let info = describe(task, queued.contains(&task.id()), thread);
                let is_stopped = matches!(info.state, TaskState::Cancelled | TaskState::Paused);
                let state = if is_stopped { info.state } else { TaskState::NotStarted };
                let behind = TaskInfo { state, thread: None, ..info.clone() };
                let found = waits.remove(&task.id()).unwrap_or_default();
                tasks.push(TaskInfo {
                    waits: found.waits,
                    #[cfg(feature = "routines")]
                    routines: found.routines,
                    ..info
                });
                tasks.extend(std::iter::repeat_n(behind, task.further_items()));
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
                waits: Vec::new(),
                #[cfg(feature = "routines")]
                routines: Vec::new(),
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
        waits: Vec::new(),
        #[cfg(feature = "routines")]
        routines: Vec::new(),
    }
}
