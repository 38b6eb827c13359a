//! Finding every live task of an executor, and telling jobs from the rest.

use std::any::Any;
use std::collections::{BTreeMap, HashMap};
use std::panic::Location;
use std::sync::Arc;

use crate::runtime::Core;
use crate::runtime::group::{Pace, Scope, is_cancelled};
use crate::runtime::observe::Running;
use crate::runtime::queue::expose_arrivals;
use crate::runtime::task::{Flags, Header, Place, TaskId, TaskRef};
use crate::runtime::threads::visit_queued;

use super::Jobs;
use super::format::Standing;
use super::life::AnyCell;

/// How many tasks ahead memory is asked for. An atomic operation lets no later miss overlap it.
const PREFETCH_DISTANCE: usize = 16;

/// Live tasks that a save does not hold, because they are not jobs.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LeftOut {
    /// Their name or, if they have none, where they were spawned.
    pub task: String,
    /// How many go by that.
    pub count: usize,
}

pub(super) struct ScopeEntry {
    pub(super) scope: Arc<Scope>,
    /// An index into the same list, and a lower one.
    pub(super) parent: Option<usize>,
    pub(super) own_pace: Pace,
    /// Where its tasks end in the list that comes with the census.
    pub(super) tasks_end: usize,
}

impl ScopeEntry {
    /// As [`GroupHandle::address`](crate::GroupHandle::address).
    pub(super) fn address(&self) -> usize {
        Arc::as_ptr(&self.scope).addr()
    }
}

pub(super) struct Census {
    /// All that are not cancelled.
    pub(super) scopes: Vec<ScopeEntry>,
    /// The tasks of cancelled scopes, which have yet to be dropped.
    pub(super) cancelled: Vec<TaskRef>,
    /// By task: the places of the frame thread's tasks that are held or ready, each in its line.
    places: HashMap<TaskId, (Standing, u64)>,
    /// By task: tasks that were met on their way to a scope, which an unnamed task joins only
    /// when its first poll ends.
    newcomers: HashMap<TaskId, &'static Location<'static>>,
    /// The task that asks, which need not be told of itself.
    caller: Option<TaskId>,
}

impl Census {
    /// With it come the tasks of each of its scopes in turn.
    pub(super) fn take(core: &Core, caller: Option<TaskId>) -> (Self, Vec<TaskRef>) {
        const CANCELLED: usize = usize::MAX;
        let mut newcomers = find_newcomers(core);
        let (mut scopes, mut tasks, mut cancelled) =
            (Vec::new(), Vec::<TaskRef>::new(), Vec::new());
        let mut places = HashMap::new();
        let mut line_up = |standing, task: &Header| {
            if task.traits().place() == Place::FrameThread && task.follower().is_some() {
                places.insert(task.id(), (standing, places.len() as u64));
            }
        };
        core.queues.frame_mailbox().visit(|task| line_up(Standing::Ready, task));
        let mut hold = |task: &TaskRef| line_up(Standing::Held, task);
        core.groups.visit_held(&mut hold);
        Scope::walk(core.groups.roots(), None, |scope, state, parent| {
            let mut ahead = state.tasks().skip(PREFETCH_DISTANCE);
            let members = state.tasks().map(|task| {
                ahead.next().inspect(|next| next.prefetch());
                task.clone()
            });
            if state.is_swept() || parent == Some(CANCELLED) {
                cancelled.extend(members);
                return Some(Some(CANCELLED));
            }
            state.held().for_each(&mut hold);
            tasks.extend(members);
            let (own_pace, tasks_end) = (state.own_pace(), tasks.len());
            scopes.push(ScopeEntry { scope: scope.clone(), parent, own_pace, tasks_end });
            Some(Some(scopes.len() - 1))
        });
        if !newcomers.is_empty() {
            tasks.iter().chain(&cancelled).for_each(|task| _ = newcomers.remove(&task.id()));
        }
        (Self { scopes, cancelled, places, newcomers, caller }, tasks)
    }

    /// Where a job is lined up. `ticket` is its place if it is waiting.
    #[inline]
    pub(super) fn place_of(&self, task: &TaskRef, ticket: u64) -> (Standing, u64) {
        match task.flags() {
            _ if task.traits().place() == Place::FrameThread => {
                *self.places.get(&task.id()).unwrap_or(&(Standing::Waiting, ticket))
            }
            flags if flags.any(Flags::HELD | Flags::POSTPONED) => (Standing::Held, 0),
            flags if flags.any(Flags::RESUMED) => (Standing::Ready, 0),
            _ => (Standing::Waiting, 0),
        }
    }

    pub(super) fn is_caller(&self, task: &TaskRef) -> bool {
        Some(task.id()) == self.caller
    }

    /// Sums up `others`, which are among the tasks from [`Self::take`], and the newcomers.
    pub(super) fn left_out<'a>(&self, others: impl Iterator<Item = &'a TaskRef>) -> Vec<LeftOut> {
        let others = others
            .map(|task| (task.id(), task.name().ok_or(task.site()), 1 + task.further_items()));
        let newcomers = self.newcomers.iter().map(|(&address, &site)| (address, Err(site), 1));
        let mut counts = BTreeMap::<_, usize>::new();
        for (address, label, count) in others.chain(newcomers) {
            if Some(address) != self.caller {
                *counts.entry(label).or_default() += count;
            }
        }
        let text = |label: Result<&str, &Location<'_>>| {
            label.map_or_else(ToString::to_string, str::to_owned)
        };
        counts.into_iter().map(|(label, count)| LeftOut { task: text(label), count }).collect()
    }
}

/// Looks along a new task's way: in the queues, and then in the threads' hands.
fn find_newcomers(core: &Core) -> HashMap<TaskId, &'static Location<'static>> {
    let mut found = HashMap::new();
    expose_arrivals(core);
    let note = |task: &TaskRef| {
        if task.key().is_none() && is_live(task) {
            found.insert(task.id(), task.site());
        }
    };
    visit_queued(core, note);
    let modules = core.modules.mailboxes().into_iter().map(|mailbox| mailbox.seat().clone());
    let seats = core.idle.seats().iter().cloned().chain(core.blocking.seats()).chain(modules);
    let running = seats.filter_map(|seat| Running::on(core, &seat));
    found.extend(running.filter_map(|running| Some((running.task, running.site?))));
    found
}

/// Whether the task may yet run code of its own.
pub(super) fn is_live(task: &Header) -> bool {
    !task.has_ended() && !is_cancelled(task)
}

impl Jobs {
    /// If `task` is one of these jobs: the index of its kind, and its cell.
    #[inline]
    pub(super) fn cell_of<'a>(&self, task: &'a Header) -> Option<(usize, &'a dyn AnyCell)> {
        let cell: &dyn Any = task.follower()?;
        let &kind = self.0.by_cell.get(&cell.type_id())?;
        let cell = (self.0.kinds[kind].as_cell)(cell)?;
        (cell.identity().registry == self.address()).then_some((kind, cell))
    }
}
