//! Routines of each kind in an array of their own, so that a snapshot is a few plain copies, and
//! neighbours of one kind are resumed in one loop.

use std::any::{Any, TypeId};
use std::task::Poll;

use crate::platform::discard;
use crate::runtime::observe::time_routine;

use super::clock::{Clock, Context, Moment};
use super::dump::Position;
use super::erased::{AnyRoutine, Output};
use super::lent::{Lends, Lent};
use super::schedule::{Due, lowest};
use super::traits::{ListOf, Routine, Saveable};

/// Where a routine is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
// Without padding, it leaves room for the flags in a store's index, which each snapshot copies.
#[repr(C, packed(2))]
pub struct Seat {
    column: u16,
    row: u32,
}

impl Seat {
    /// Stands for no routine, or for one that has yet to be seated.
    pub(super) const NONE: Self = Self { column: u16::MAX, row: 0 };
}

/// What a holder of columns lends to its routines.
pub trait Seating: Lent + Sized {
    type Block<'a>: Block<Self>;

    /// A routine that takes more references than this can change which others are due.
    const MOST_PASSIVE: usize;
}

/// A holder's view of one block of the schedule. Its routines are known by their bits.
#[allow(unreachable_pub, reason = "older compilers miss that a public trait's method names it")]
pub trait Block<L: Lent> {
    /// The seat of a routine, unless it needs other treatment than the first.
    fn seat(&self, bit: usize) -> Option<&Seat>;
    /// What to lend to a routine. If there is nothing, the routine is dropped.
    fn lend(&mut self, bit: usize) -> Option<L::Refs<'_>>;
}

/// What became of the last routine that [`Columns::resume`] resumed.
pub(super) enum Outcome {
    Waiting(Moment),
    Ended(Option<Output>),
}

/// A routine that can be put in a column.
pub trait Seatable<L: Seating>: AnyRoutine<L> {
    fn boxed(&self) -> Box<dyn Seatable<L>>;
    fn move_to(self: Box<Self>, columns: &mut Columns<L>) -> Seat;
}

impl<L: Seating + Lends<ListOf<R>>, R: Routine<Output: Saveable>> Seatable<L> for R {
    fn boxed(&self) -> Box<dyn Seatable<L>> {
        Box::new(self.clone())
    }

    fn move_to(self: Box<Self>, columns: &mut Columns<L>) -> Seat {
        columns.insert(*self)
    }
}

impl<L: Seating> Clone for Box<dyn Seatable<L>> {
    fn clone(&self) -> Self {
        (**self).boxed()
    }

    fn clone_from(&mut self, source: &Self) {
        if !(**self).copy_from(&**source) {
            *self = source.clone();
        }
    }
}

struct Column<R> {
    rows: Vec<Option<R>>,
    vacant: Vec<u32>,
}

trait AnyColumn<L: Seating>: Any + Send + Sync {
    fn resume(&mut self, first: Seat, block: L::Block<'_>, due: &mut Due, clock: &Clock)
    -> Outcome;
    fn get(&self, row: u32) -> &dyn Seatable<L>;
    fn get_mut(&mut self, row: u32) -> &mut dyn AnyRoutine<L>;
    fn remove(&mut self, row: u32);
    fn positions(&self) -> Vec<Vec<Position>>;
    fn boxed(&self) -> Box<dyn AnyColumn<L>>;
    fn copy_from(&mut self, source: &dyn Any);
}

const SEATED: &str = "a seat is given up with its routine";

impl<L: Seating + Lends<ListOf<R>>, R: Routine<Output: Saveable>> AnyColumn<L> for Column<R> {
    fn resume(
        &mut self,
        first: Seat,
        mut block: L::Block<'_>,
        due: &mut Due,
        clock: &Clock,
    ) -> Outcome {
        let (rows, mut row, mut left) = (&mut self.rows[..], first.row, *due);
        let mut bit = lowest(left);
        loop {
            let Some(lent) = block.lend(bit) else { return Outcome::Ended(None) };
            let (routine, mut cx) = (rows[row as usize].as_mut(), Context::new(*clock));
            if let Poll::Ready(output) = routine.expect(SEATED).run(L::part(lent), &mut cx) {
                return Outcome::Ended(Some(Box::new(output)));
            }
            left &= left - 1;
            if <ListOf<R>>::LEN > L::MOST_PASSIVE
                || !cx.alarm().rings_in_the_frame_after(clock.now)
                || left == 0
            {
                return Outcome::Waiting(cx.alarm());
            }
            bit = lowest(left);
            match block.seat(bit) {
                Some(next) if next.column == first.column => (row, *due) = (next.row, left),
                _ => return Outcome::Waiting(cx.alarm()),
            }
        }
    }

    fn get(&self, row: u32) -> &dyn Seatable<L> {
        self.rows[row as usize].as_ref().expect(SEATED)
    }

    fn get_mut(&mut self, row: u32) -> &mut dyn AnyRoutine<L> {
        self.rows[row as usize].as_mut().expect(SEATED)
    }

    fn remove(&mut self, row: u32) {
        self.vacant.push(row);
        discard(self.rows[row as usize].take());
    }

    fn positions(&self) -> Vec<Vec<Position>> {
        self.rows.iter().flatten().map(Position::all_in).collect()
    }

    fn boxed(&self) -> Box<dyn AnyColumn<L>> {
        Box::new(Self { rows: self.rows.clone(), vacant: self.vacant.clone() })
    }

    fn copy_from(&mut self, source: &dyn Any) {
        let source: &Self = source.downcast_ref().expect("the columns are of one kind");
        self.rows.clone_from(&source.rows);
        self.vacant.clone_from(&source.vacant);
    }
}

/// A column, with the type of its routines.
struct Kind<L: Seating>(TypeId, Box<dyn AnyColumn<L>>);

impl<L: Seating> Clone for Kind<L> {
    fn clone(&self) -> Self {
        Self(self.0, self.1.boxed())
    }

    fn clone_from(&mut self, source: &Self) {
        if self.0 == source.0 { self.1.copy_from(&*source.1) } else { *self = source.clone() }
    }
}

pub struct Columns<L: Seating>(Vec<Kind<L>>);

impl<L: Seating> Columns<L> {
    pub(super) fn insert<R: Routine<Output: Saveable>>(&mut self, routine: R) -> Seat
    where
        L: Lends<ListOf<R>>,
    {
        let kind = TypeId::of::<R>();
        let index = self.0.iter().position(|column| column.0 == kind).unwrap_or_else(|| {
            self.0.push(Kind(kind, Box::new(Column::<R> { rows: Vec::new(), vacant: Vec::new() })));
            self.0.len() - 1
        });
        let column: &mut dyn Any = &mut *self.0[index].1;
        let column: &mut Column<R> = column.downcast_mut().expect("the column is of this kind");
        let row = column.vacant.pop().unwrap_or_else(|| {
            column.rows.push(None);
            u32::try_from(column.rows.len() - 1).expect("there are fewer than 2^32 routines")
        });
        column.rows[row as usize] = Some(routine);
        let column = u16::try_from(index).ok().filter(|&column| column < u16::MAX);
        Seat { column: column.expect("there are fewer than 2^16 - 1 kinds"), row }
    }

    /// Resumes the first routine of `due`, which is at `first`. For as long as each just waits for
    /// the next frame, it takes that out of `due` and goes on to the next, if that is of the same kind.
    ///
    /// So the outcome, or the panic, is that of the first routine that is left in `due`.
    #[inline]
    pub(super) fn resume(
        &mut self,
        first: Seat,
        block: L::Block<'_>,
        due: &mut Due,
        clock: &Clock,
        is_timed: bool,
    ) -> Outcome {
        let column = &mut self.0[first.column as usize].1;
        if !is_timed {
            return column.resume(first, block, due, clock);
        }
        let (label, mut alone) = (column.get(first.row).label(), 1 << lowest(*due));
        time_routine(label, || column.resume(first, block, &mut alone, clock))
    }

    pub(super) fn get(&self, at: Seat) -> &dyn Seatable<L> {
        self.0[at.column as usize].1.get(at.row)
    }

    pub(super) fn get_mut(&mut self, at: Seat) -> &mut dyn AnyRoutine<L> {
        self.0[at.column as usize].1.get_mut(at.row)
    }

    pub(super) fn remove(&mut self, at: Seat) {
        self.0[at.column as usize].1.remove(at.row);
    }

    /// Where each routine is, kind by kind.
    pub(super) fn positions(&self) -> Vec<Vec<Position>> {
        self.0.iter().flat_map(|kind| kind.1.positions()).collect()
    }
}

impl<L: Seating> Default for Columns<L> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<L: Seating> Clone for Columns<L> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }

    fn clone_from(&mut self, source: &Self) {
        self.0.clone_from(&source.0);
    }
}

impl<L: Seating> std::fmt::Debug for Columns<L> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Columns").finish_non_exhaustive()
    }
}
