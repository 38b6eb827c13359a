//! Finding every live task and group of an executor, and telling jobs from the rest.
//!
//! The tree of groups is visited a level at a time, and every thread takes pieces of each level. A level is
//! listed whole before any of it is visited. So if another thread cancels a named group and makes it again,
//! at most one of the two is found alive.

use std::any::Any;
use std::collections::{BTreeMap, HashMap};
use std::panic::Location;
use std::sync::Arc;

use crate::parallel;
use crate::runtime::Core;
use crate::runtime::group::{Scope, is_cancelled};
use crate::runtime::observe::Running;
use crate::runtime::queue::expose_arrivals;
use crate::runtime::task::{Flags, Header, Place, TaskId, TaskRef, Traits};
use crate::runtime::threads::visit_queued;

use super::Jobs;
use super::format::Standing;
use super::group_table::FoundScope;
use super::life::AnyCell;

/// How many scopes or tasks a thread takes at a time.
pub(super) const PIECE: usize = 1024;

/// Live tasks that a save does not hold, because they are not jobs.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LeftOut {
    /// Their name or, if they have none, where they were spawned.
    pub task: String,
    /// How many go by that.
    pub count: usize,
}

/// A scope that is yet to be visited, with the number of its parent.
type Unvisited = (Arc<Scope>, Option<u32>);

/// What one thread has found in a run of scopes. Scopes are numbered in the order of these lists.
#[derive(Default)]
pub(super) struct Finds {
    pub(super) scopes: Vec<FoundScope>,
    /// Each with the number of its scope. It is an `Option` so that it can be let go in place.
    pub(super) tasks: Vec<Option<(TaskRef, u32)>>,
    /// The frame thread's jobs that the pauses of these scopes hold.
    held: Vec<TaskId>,
    children: Vec<Option<Unvisited>>,
}

pub(super) struct Census {
    /// By task: the places of the frame thread's tasks that are held or ready, each in its line.
    places: HashMap<TaskId, (Standing, u64)>,
    /// By task: tasks that were met on their way to a scope, which an unnamed task joins only
    /// when its first poll ends.
    newcomers: HashMap<TaskId, &'static Location<'static>>,
    /// The task that asks, which need not be told of itself.
    caller: Option<TaskId>,
}

impl Census {
    /// With it come the scopes, parents first, and their tasks. Some of both may have been cancelled.
    pub(super) fn take(jobs: &Jobs, caller: Option<TaskId>) -> (Self, Vec<Finds>) {
        let (core, _entered) = (jobs.0.executor.core(), jobs.0.executor.enter());
        let (mut newcomers, mut places) = (find_newcomers(core), HashMap::new());
        let mut line_up = |standing, task: Option<TaskId>| {
            places.extend(task.map(|task| (task, (standing, places.len() as u64))));
        };
        core.queues.frame_mailbox().visit(|task| line_up(Standing::Ready, in_line(task)));
        core.groups.visit_held(|task| line_up(Standing::Held, in_line(task)));
        let finds = Finds::of_tree(jobs);
        finds
            .iter()
            .flat_map(|finds| &finds.held)
            .for_each(|&id| line_up(Standing::Held, Some(id)));
        if !newcomers.is_empty() {
            finds.iter().flat_map(Finds::tasks).for_each(|task| _ = newcomers.remove(&task.id()));
        }
        (Self { places, newcomers, caller }, finds)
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

/// The task, if it may be a job that steps in a fixed order.
fn in_line(task: &Header) -> Option<TaskId> {
    (task.traits().place() == Place::FrameThread && task.follower().is_some()).then(|| task.id())
}

impl Finds {
    pub(super) fn tasks(&self) -> impl Iterator<Item = &TaskRef> {
        self.tasks.iter().flatten().map(|(task, _)| task)
    }

    fn of_tree(jobs: &Jobs) -> Vec<Self> {
        let (names, roots) = (jobs.0.groups.lock().token(), jobs.0.executor.core().groups.roots());
        let mut level = Vec::from_iter(roots.into_iter().map(|scope| Some((scope, None))));
        let (mut all, mut visited) = (Vec::<Self>::new(), 0);
        while !level.is_empty() {
            let mut pieces =
                Vec::from_iter(level.chunks_mut(PIECE).map(|run| (run, Self::default())));
            parallel::for_each_mut(&mut pieces, |piece, (run, finds)| {
                finds.visit(jobs, &names, run, visited + piece * PIECE);
            });
            let first = all.len();
            all.extend(pieces.into_iter().map(|(_, finds)| finds));
            visited += level.len();
            level = std::mem::take(&mut all[first].children);
            all[first + 1..].iter_mut().for_each(|finds| level.append(&mut finds.children));
        }
        all
    }

    /// Each scope is let go as it is visited, while it is in the cache. `first` is the first one's number.
    fn visit(&mut self, jobs: &Jobs, names: &Arc<()>, run: &mut [Option<Unvisited>], first: usize) {
        const STEP: usize = Scope::PREFETCH_DISTANCE / 2;
        self.scopes.reserve_exact(run.len());
        self.tasks.reserve(run.len());
        for offset in 0..run.len() {
            let ahead = |steps: usize| Some(&run.get(offset + steps * STEP)?.as_ref()?.0);
            ahead(3).inspect(|scope| scope.prefetch());
            ahead(2).inspect(|scope| scope.lock().prefetch());
            ahead(1).inspect(|scope| _ = scope.lock().tasks().next().map(TaskRef::prefetch));

            let Some((scope, parent)) = run[offset].take() else { continue };
            let (number, state) = ((first + offset) as u32, scope.lock());
            let mut ahead = state.tasks().skip(Scope::PREFETCH_DISTANCE);
            self.tasks.extend(state.tasks().map(|task| {
                ahead.next().inspect(|next| next.prefetch());
                Some((task.clone(), number))
            }));
            self.held.extend(state.held().filter_map(|task| in_line(task)));
            let has_job = || {
                let grouped = state.tasks().take_while(|task| task.traits().any(Traits::GROUPED));
                grouped.filter(|task| is_live(task)).any(|task| jobs.cell_of(task).is_some())
            };
            self.scopes.push(FoundScope::new(&scope, &state, parent, names, has_job));
            // A cancel that is under way has yet to mark them, and they must not outlive their parent.
            if !scope.mode().is_cancelled() {
                self.children.extend(state.children().map(|child| Some((child, Some(number)))));
            }
        }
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
