//! What the dump and the profiler see of the routines that a task steps.

use std::cell::{Cell, RefCell};
use std::fmt;

use crate::platform::defer;
use crate::runtime::running;

use super::Sum;

/// The await that a routine is at.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Position {
    /// The routine's name.
    pub routine: &'static str,
    /// What saves call the await.
    pub at: &'static str,
    /// The source file.
    pub file: &'static str,
    /// The await's line.
    pub line: u32,
    /// The locals that it keeps there, each with its value as JSON.
    pub locals: Vec<(&'static str, String)>,
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} at {} ({}:{})", self.routine, self.at, self.file, self.line)?;
        self.locals.iter().try_for_each(|(name, value)| write!(f, ", {name} = {value:.120}"))
    }
}

/// Routines that a dump can look at from any thread.
pub(crate) trait Inspect: Send + Sync {
    /// For each routine, where it is and where those that it awaits are.
    fn positions(&self) -> Vec<Vec<Position>>;
}

/// Whether this thread is in a poll that the profiler is recording.
pub(crate) fn are_routines_timed() -> bool {
    running(|thread| thread.is_some_and(|thread| thread.recorder.routines.may_begin.get()))
}

/// Has the profiler count the time of `resume` under `label`, and not under the current task.
#[cold]
pub(crate) fn time_routine<R>(label: &'static str, resume: impl FnOnce() -> R) -> R {
    running(|thread| {
        // The time of a routine that another one steps stays with the outer one.
        let Some(thread) = thread.filter(|thread| thread.recorder.routines.may_begin.take()) else {
            return resume();
        };
        let (times, start) = (&thread.recorder.routines, thread.core.wall.now());
        let _count = defer(|| {
            let took = Sum::of(thread.core.wall.now().saturating_sub(start));
            times.add(label, took);
            times.may_begin.set(true);
        });
        resume()
    })
}

/// The time that routines have taken in the current poll, by label.
#[derive(Default)]
pub(crate) struct RoutineTimes {
    may_begin: Cell<bool>,
    sums: RefCell<Vec<(&'static str, Sum)>>,
}

impl RoutineTimes {
    #[inline(always)]
    pub(super) fn begin_poll(&self) {
        self.may_begin.set(true);
    }

    #[inline(always)]
    pub(super) fn end_poll(&self, mut record: impl FnMut(&'static str, Sum)) {
        self.may_begin.set(false);
        let mut sums = self.sums.borrow_mut();
        if !sums.is_empty() {
            sums.drain(..).for_each(|(label, sum)| record(label, sum));
        }
    }

    fn add(&self, label: &'static str, took: Sum) {
        let mut sums = self.sums.borrow_mut();
        match sums.iter_mut().find(|(known, _)| std::ptr::eq(*known, label)) {
            Some((_, sum)) => sum.add(took),
            None => sums.push((label, took)),
        }
    }
}
