//! Routines and values of any type, behind `dyn`.

use std::any::Any;
use std::borrow::Cow;

use crate::platform::catch;

use super::dump::{Position, RoutineInfo};
use super::lent::{Lends, Lent};
use super::report::StepReport;
use super::traits::{ListOf, Routine, Saveable};

/// A routine's output.
pub(super) trait AnyValue: Any + erased_serde::Serialize + Send + Sync {
    fn boxed(&self) -> Box<dyn AnyValue>;
}

impl<T: Saveable> AnyValue for T {
    fn boxed(&self) -> Box<dyn AnyValue> {
        Box::new(self.clone())
    }
}

/// A boxed output. A `()` takes no allocation.
pub(super) type Output = Box<dyn AnyValue>;

/// What every holder needs of a routine.
///
/// Resuming is not here. Each holder does that in one place of its own, so that the routine's code
/// is compiled once, and into that place.
pub trait AnyRoutine<L: Lent>: Any + erased_serde::Serialize + Send + Sync {
    fn name(&self) -> Cow<'static, str>;
    fn label(&self) -> &'static str;
    fn cancel(&mut self, lent: L::Refs<'_>);
    fn positions(&self) -> Vec<Position>;
    /// As `clone_from`, if the types match.
    fn copy_from(&mut self, source: &dyn Any) -> bool;
}

impl<L: Lends<ListOf<R>>, R: Routine<Output: Saveable>> AnyRoutine<L> for R {
    fn name(&self) -> Cow<'static, str> {
        <R as Routine>::name()
    }

    fn label(&self) -> &'static str {
        Routine::label(self)
    }

    fn cancel(&mut self, lent: L::Refs<'_>) {
        self.stop(L::part(lent));
    }

    fn positions(&self) -> Vec<Position> {
        Position::all_in(self)
    }

    fn copy_from(&mut self, source: &dyn Any) -> bool {
        source.downcast_ref().map(|source| self.clone_from(source)).is_some()
    }
}

impl<L: Lent> dyn AnyRoutine<L> {
    /// Runs every cleanup that is in force, even if some of them panic.
    pub(super) fn clean_up(&mut self, mut lent: L::Refs<'_>, number: u64, report: &mut StepReport) {
        while let Err(payload) = catch(|| self.cancel(L::reborrow(&mut lent))) {
            report.add_panic(self.name(), number, payload);
        }
    }

    pub(super) fn info(&self, number: u64, is_paused: bool) -> RoutineInfo {
        RoutineInfo { number, is_paused, positions: self.positions() }
    }
}
