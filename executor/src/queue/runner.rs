//! One task that runs a row of an ordered queue's items.
//!
//! A whole task costs ten times what a small item does. So neighbours in a queue that were spawned alike,
//! from one place and with one ring and group, share a task. Pauses, cancellation and reports deal with
//! that as with any task, and it looks for them between any two items.

use std::panic::Location;
use std::pin::Pin;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll};

use crate::platform::{Mutex, defer};
use crate::runtime::task::{
    Aborted, Flags, Follower, Item, ItemOutput, ItemOwner, Items, Marks, Offered, TaskId, TaskRef,
    Traits,
};
use crate::runtime::threads::Stint;
use crate::runtime::{Core, Current, ThreadContext, current, running, threads};
use crate::task::{Handle, Spec};

/// The most items that share a task. It bounds how long one poll or one destructor of a runner takes.
const MOST_ITEMS: usize = 256;
/// A row has room for twice as many items as the one before it got, and for at least this many.
const FEWEST_ITEMS: usize = 4;

/// What a runner shares with its items and their spawners.
pub(super) struct Row {
    executor: Handle,
    site: &'static Location<'static>,
    /// It hears of the runner's end.
    line: Arc<dyn Follower>,
    state: Mutex<RowState>,
    /// How many items the runner has ended. Only it writes this.
    finished: AtomicUsize,
}

#[derive(Default)]
struct RowState {
    /// The items that the runner has yet to take over.
    items: Option<Items>,
    /// No item can be added once the runner has been polled or dropped.
    is_closed: bool,
    /// A save has waited for a later row.
    is_wanted: bool,
    added: usize,
    /// How many aborted items other tasks have dropped.
    dropped: usize,
    /// `None` once it has been dropped.
    runner: Option<TaskRef>,
    dropped_runner: Option<TaskId>,
}

impl Row {
    /// Makes a row with its first item. `before` is the number of items in the row that it continues.
    pub(super) fn start<F>(
        executor: Handle,
        site: &'static Location<'static>,
        line: Arc<dyn Follower>,
        before: usize,
        future: F,
    ) -> (Arc<Self>, ItemOutput<F::Output>)
    where
        F: Future<Output: Send + 'static> + Send + 'static,
    {
        let (state, finished) = (Mutex::default(), AtomicUsize::new(0));
        let row = Arc::new(Self { executor, site, line, state, finished });
        let mut items =
            Items::with_room::<F>(row.clone(), (2 * before).clamp(FEWEST_ITEMS, MOST_ITEMS));
        let Ok(output) = items.push(future) else { unreachable!("a new row has room") };
        *row.state.lock() = RowState { items: Some(items), added: 1, ..RowState::default() };
        (row, output)
    }

    /// Makes `future` an item of this row. If the row is closed or full, it gives the future back with
    /// the number of its items.
    #[inline]
    pub(super) fn try_add<F>(&self, future: F) -> Result<ItemOutput<F::Output>, (F, usize)>
    where
        F: Future<Output: Send + 'static> + Send + 'static,
    {
        let state = &mut *self.state.lock();
        let added = match &mut state.items {
            Some(items) if !state.is_closed => items.push(future),
            _ => Err(future),
        };
        state.added += usize::from(added.is_ok());
        added.map_err(|future| (future, state.added))
    }

    /// Returns the row's runner, which is parked.
    pub(super) fn spawn_runner(self: &Arc<Self>, current: Current<'_>, spec: Spec) -> TaskRef {
        let (spec, runner) = (
            Spec { follower: Some(self.clone()), ..spec },
            Runner { row: self.clone(), items: None },
        );
        spec.spawn_parked(current, runner, |task| self.state.lock().runner = Some(task.clone())).1
    }

    fn close(&self) -> Items {
        let mut state = self.state.lock();
        state.is_closed = true;
        state.items.take().expect("a runner takes its items once")
    }

    fn unfinished(&self, state: &RowState) -> usize {
        state.added - state.dropped - self.finished.load(Relaxed)
    }

    /// Only the runner calls this.
    fn note_finished(&self) {
        self.finished.store(self.finished.load(Relaxed) + 1, Relaxed);
    }

    /// Follows the drop of an aborted item by another task.
    fn note_dropped(&self) {
        let mut state = self.state.lock();
        state.dropped += 1;
        let is_empty = self.unfinished(&state) == 0;
        let may_wait_for_it = state.is_closed;
        state.is_closed |= is_empty;
        let (runner, dropped_runner) = (state.runner.clone(), state.dropped_runner);
        drop(state);
        let Some(runner) = runner else {
            return dropped_runner
                .filter(|_| is_empty)
                .into_iter()
                .for_each(|id| self.task_ended(id));
        };
        // An empty runner must not keep its group busy, even if it is paused or far back in the queue.
        if is_empty {
            threads::abort(&runner);
        } else if may_wait_for_it {
            threads::wake(&runner);
        }
    }
}

impl ItemOwner for Row {
    fn core(&self) -> &Arc<Core> {
        self.executor.core()
    }

    fn site(&self) -> &'static Location<'static> {
        self.site
    }

    fn runner(&self) -> Option<TaskRef> {
        self.state.lock().runner.clone()
    }

    /// A shutdown drops the runner anyway, and would drop a new task inside its spawn.
    fn takes_aborts(&self) -> bool {
        !self.core().gate.is_closed()
    }

    /// The runner may be paused or far back in the queue, so a task of its own drops the item.
    fn drop_soon(self: Arc<Self>, item: Aborted) {
        let runner = self.runner();
        let group = runner.as_ref().and_then(|runner| runner.group().cloned());
        let ring = runner.as_ref().map(|runner| runner.ring());
        let ignores_pauses = runner.is_some_and(|runner| runner.traits().any(Traits::WHILE_PAUSED));
        let traits = if ignores_pauses { Traits::WHILE_PAUSED } else { Traits::NONE };
        let spec = Spec { group, ring, traits, ..Spec::at(self.site) };
        let (own_task, executor) = (Arc::new(OnceLock::new()), self.executor.clone());
        let known = own_task.clone();
        let guard = defer(move || {
            item.end(known.get().expect("a task is known before it can be dropped"));
            self.note_dropped();
        });
        Current::of(&executor.scope, |current| {
            // It takes nothing over from the task that aborts.
            spec.spawn_parked(
                Current { task: None, ..current },
                async move { drop(guard) },
                move |task| {
                    own_task.get_or_init(|| task.clone()).set(Flags::ABORTED);
                },
            )
        });
    }
}

impl Follower for Row {
    fn task_ended(&self, task: TaskId) {
        self.line.task_ended(task);
    }

    fn further_items(&self) -> usize {
        self.unfinished(&self.state.lock()).saturating_sub(1)
    }

    fn has_items(&self) -> bool {
        self.unfinished(&self.state.lock()) > 0
    }

    fn want_all_items(&self) {
        self.state.lock().is_wanted = true;
    }

    fn tasks_before(&self, task: TaskId) -> Vec<TaskRef> {
        self.line.tasks_before(task)
    }
}

struct Runner {
    row: Arc<Row>,
    /// `None` until the first poll.
    items: Option<Items>,
}

impl Runner {
    fn run(&mut self, thread: &ThreadContext, task: &TaskRef, cx: &mut Context<'_>) -> Poll<()> {
        let (row, mut stint) = (&self.row, Stint::begin(thread));
        let items = self.items.get_or_insert_with(|| row.close());
        while let Some(item) = items.first() {
            if task.flags().any(Flags::NOT_BEGUN | Flags::ITEM_ABORTED) {
                task.clear(Flags::NOT_BEGUN | Flags::ITEM_ABORTED);
            }
            match item.offer(task, cx) {
                Offered::Pending => return Poll::Pending,
                Offered::Ended => row.note_finished(),
                Offered::Gone => task.waits().end_all(),
            }
            items.pass_first();
            while items.first().is_some_and(Item::has_ended) {
                items.pass_first();
            }
            thread.poller.clear_marks();
            thread.poller.mark(Marks::NEW_ITEM);
            if task.flags().any(Flags::EXEMPT) {
                let is_wanted =
                    || items.iter().any(|item| item.is_wanted()) || row.state.lock().is_wanted;
                thread.core.groups.end_exemption_unless(task, is_wanted);
            }
            if items.first().is_some() && !stint.may_go_on(thread, task) {
                task.set(Flags::NOT_BEGUN);
                // Its own waker would count as a yield, and a phase would not wait for the rest.
                threads::wake(task);
                return Poll::Pending;
            }
        }
        Poll::Ready(())
    }
}

impl Future for Runner {
    type Output = ();

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        current("an ordered queue", |current| {
            let (thread, task) = current.thread.zip(current.task).expect("a runner is a task");
            self.run(thread, task, cx)
        })
    }
}

impl Drop for Runner {
    fn drop(&mut self) {
        let items = self.items.take().unwrap_or_else(|| self.row.close());
        let task = self.row.runner().expect("a task is known before it can be dropped");
        // All are marked first, so that a destructor which aborts a neighbour leaves it to this loop.
        for item in Vec::from_iter(items.iter().filter_map(|item| item.mark_aborted())) {
            item.end(&task);
            self.row.note_finished();
            running(|thread| thread.map(|thread| thread.poller.note_progress()));
        }
        let mut state = self.row.state.lock();
        (state.runner, state.dropped_runner) = (None, Some(task.id()));
    }
}
