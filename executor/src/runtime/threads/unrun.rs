//! What a shutdown drops before it has run, and ending the tasks that no queue takes any more.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::panic::Location;

use crate::platform::{Mutex, thread_slot};
use crate::runtime::group::is_cancelled_by_program;
use crate::runtime::task::{Claim, Flags, Header, Polled, TaskRef};
use crate::runtime::{running, thread_of};

use super::poll::tell_of_end;

/// A refused task's destructors may spawn another, and so on. So many generations are dropped inside
/// the spawn, as any refused task is, and later ones by a loop further up the stack.
const NESTED_GENERATIONS: usize = 4;
/// An executor drops so many tasks of those later generations, and then takes them for endless.
const MOST_RESPAWNS: usize = 100_000;

/// A task's name or else its spawn site, with the name of its module if that has a thread.
type Label = (Result<String, &'static Location<'static>>, Option<String>);

/// The record for the shutdown's report.
#[derive(Default)]
pub(crate) struct Losses(Mutex<Record>);

#[derive(Default)]
struct Record {
    unrun: BTreeMap<Label, usize>,
    endless: BTreeSet<String>,
    respawns: usize,
    is_reported: bool,
}

impl Losses {
    /// Counts a task that will never be polled again, if it is the shutdown that has kept it from running.
    pub(crate) fn note(&self, claim: &Claim) {
        let is_unrun = !claim.has_been_polled() || claim.flags().any(Flags::NOT_BEGUN);
        let (count, flags) = (usize::from(is_unrun) + claim.further_items(), claim.flags());
        let is_shut_out = flags.any(Flags::SHUT_OUT) || !flags.any(Flags::ABORTED);
        if count > 0 && is_shut_out && !is_cancelled_by_program(claim) {
            let mut record = self.0.lock();
            if !record.is_reported {
                *record.unrun.entry(label_of(claim)).or_default() += count;
            }
        }
    }

    fn allows_respawn(&self, task: &Header) -> bool {
        let mut record = self.0.lock();
        record.respawns += 1;
        let is_allowed = record.respawns <= MOST_RESPAWNS;
        if !is_allowed && !record.is_reported {
            record.endless.insert(text(label_of(task)));
        }
        is_allowed
    }

    /// How many of each kind were dropped unrun, and the kinds that respawned without end.
    pub(crate) fn report(&self) -> (Vec<(String, usize)>, Vec<String>) {
        let record = &mut *self.0.lock();
        record.is_reported = true;
        let unrun = std::mem::take(&mut record.unrun).into_iter();
        let endless = std::mem::take(&mut record.endless).into_iter();
        (unrun.map(|(label, count)| (text(label), count)).collect(), endless.collect())
    }
}

fn label_of(task: &Header) -> Label {
    let module = task.module_mailbox().map(|mailbox| mailbox.seat().name().to_owned());
    (task.name().map(str::to_owned).ok_or(task.site()), module)
}

fn text((task, module): Label) -> String {
    let task = task.unwrap_or_else(ToString::to_string);
    module.map_or(task.clone(), |module| format!("{task} on module {module}"))
}

thread_slot! {
    /// How many refused tasks are being dropped further up this stack.
    static GENERATION: Cell<usize> = Cell::new(0);
}
thread_slot! {
    /// The refused tasks that are too deep to be dropped inside their spawn.
    static LATER: RefCell<VecDeque<Claim>> = RefCell::new(VecDeque::new());
}

/// Ends a task that no queue will take. It is either `Send` so far, or was spawned on this thread.
pub(crate) fn cancel_in_place(claim: Claim) {
    claim.set_unless(Flags::ABORTED | Flags::SHUT_OUT, Flags::ABORTED);
    let generation = GENERATION.with(Cell::get);
    if generation > NESTED_GENERATIONS {
        // A thread that is exiting may have lost the list, and then leaks the task.
        let _ = LATER.try_with(|later| later.borrow_mut().push_back(claim));
        return;
    }
    GENERATION.with(|own| own.set(generation + 1));
    end(claim, true);
    if generation == NESTED_GENERATIONS {
        while let Ok(Some(claim)) = LATER.try_with(|later| later.borrow_mut().pop_front()) {
            let may_drop = claim.scope().core().losses.allows_respawn(&claim);
            end(claim, may_drop);
            if may_drop {
                running(|thread| thread.map(|thread| thread.poller.note_progress()));
            }
        }
    }
    GENERATION.with(|own| own.set(generation));
}

fn end(claim: Claim, may_drop: bool) {
    let task = TaskRef::clone(&claim);
    let core = task.scope().core();
    if core.gate.is_closed() {
        core.losses.note(&claim);
    }
    // The thread's context is known even outside its loop, where the frame thread may spawn.
    let polled = thread_of(&**core, |thread| {
        let poller = thread.map(|thread| &thread.poller);
        if may_drop { claim.cancel(poller) } else { claim.abandon(poller) }
    });
    match polled {
        Polled::Ended(task) => task.iter().for_each(tell_of_end),
        Polled::Pending(_) | Polled::Refused(_) => {
            debug_assert!(false, "{} cannot be dropped on this thread", task.label());
        }
    }
}
