//! Routines and values of any type, behind `dyn`.

use std::any::Any;
use std::borrow::Cow;
use std::task::Poll;

use crate::platform::catch;

use super::clock::Context;
use super::columns::{Columns, Seat};
use super::dump::{Position, RoutineInfo};
use super::lent::{Lends, Lent};
use super::report::StepReport;
use super::traits::{ListOf, Routine, Saveable};

/// A routine's output.
pub trait AnyValue: Any + erased_serde::Serialize + Send + Sync {
    fn boxed(&self) -> Box<dyn AnyValue>;
}

impl<T: Saveable> AnyValue for T {
    fn boxed(&self) -> Box<dyn AnyValue> {
        Box::new(self.clone())
    }
}

/// A boxed output. A `()` takes no allocation.
pub(super) type Output = Box<dyn AnyValue>;

pub trait AnyRoutine<L: Lent>: Any + erased_serde::Serialize + Send + Sync {
    fn name(&self) -> Cow<'static, str>;
    /// Gives the output if the routine has ended.
    fn resume(&mut self, lent: L::Refs<'_>, cx: &mut Context) -> Option<Output>;
    fn cancel(&mut self, lent: L::Refs<'_>);
    fn positions(&self) -> Vec<Position>;
    fn boxed(&self) -> Box<dyn AnyRoutine<L>>;
    /// As `clone_from`, if the types match.
    fn copy_from(&mut self, source: &dyn Any) -> bool;
    fn move_to(self: Box<Self>, columns: &mut Columns<L>) -> Seat;
}

impl<L: Lends<ListOf<R>>, R: Routine<Output: Saveable>> AnyRoutine<L> for R {
    fn name(&self) -> Cow<'static, str> {
        <R as Routine>::name()
    }

    #[inline(always)]
    fn resume(&mut self, lent: L::Refs<'_>, cx: &mut Context) -> Option<Output> {
        match self.run(L::part(lent), cx) {
            Poll::Ready(output) => Some(Box::new(output)),
            Poll::Pending => None,
        }
    }

    fn cancel(&mut self, lent: L::Refs<'_>) {
        self.stop(L::part(lent));
    }

    fn positions(&self) -> Vec<Position> {
        let mut positions = Vec::new();
        self.inspect(&mut positions);
        positions
    }

    fn boxed(&self) -> Box<dyn AnyRoutine<L>> {
        Box::new(self.clone())
    }

    fn copy_from(&mut self, source: &dyn Any) -> bool {
        source.downcast_ref().map(|source| self.clone_from(source)).is_some()
    }

    fn move_to(self: Box<Self>, columns: &mut Columns<L>) -> Seat {
        columns.insert(*self)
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

impl<L: Lent> Clone for Box<dyn AnyRoutine<L>> {
    fn clone(&self) -> Self {
        (**self).boxed()
    }

    fn clone_from(&mut self, source: &Self) {
        if !(**self).copy_from(&**source) {
            *self = source.clone();
        }
    }
}
