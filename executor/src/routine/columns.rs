//! Routines of each kind in an array of their own, so that a snapshot is a few plain copies.

use std::any::{Any, TypeId};

use super::clock::{Clock, Context, Moment};
use super::erased::{AnyRoutine, Output};
use super::lent::{Lent, Refs};

/// Where a routine is.
#[derive(Clone, Copy, Debug)]
// Without padding, it leaves room for the flags in a store's index, which each snapshot copies.
#[repr(C, packed(2))]
pub struct Seat {
    column: u16,
    row: u32,
}

impl Seat {
    /// Stands in until a routine has a seat.
    pub(super) const NONE: Self = Self { column: u16::MAX, row: 0 };

    #[inline]
    pub(super) fn is_beside(self, other: Self) -> bool {
        self.column == other.column
    }
}

/// A routine to resume, with the first thing that it is lent.
pub(super) struct Turn<'a, I: ?Sized> {
    pub(super) seat: Seat,
    pub(super) item: &'a mut I,
}

/// Why [`Columns::resume_many`] has stopped.
pub(super) enum Stop {
    /// The next turn is in another column, or there is none.
    EndOfRun,
    /// The routine waits for something later than the next frame.
    Asleep(Moment),
    Ended,
}

struct Column<R> {
    rows: Vec<Option<R>>,
    vacant: Vec<u32>,
}

trait AnyColumn<L: Lent>: Any + Send + Sync {
    fn resume(&mut self, row: u32, lent: L::Refs<'_>, cx: &mut Context) -> Option<Output>;
    fn resume_many(
        &mut self,
        turns: &mut [Turn<'_, L::First>],
        next: &mut usize,
        shared: Refs<'_, L::Rest>,
        clock: Clock,
    ) -> Stop;
    fn get(&self, row: u32) -> &dyn AnyRoutine<L>;
    fn get_mut(&mut self, row: u32) -> &mut dyn AnyRoutine<L>;
    fn remove(&mut self, row: u32);
    fn boxed(&self) -> Box<dyn AnyColumn<L>>;
    fn copy_from(&mut self, source: &dyn Any);
}

const SEATED: &str = "a seat is given up with its routine";

impl<L: Lent, R: AnyRoutine<L> + Clone> AnyColumn<L> for Column<R> {
    fn resume(&mut self, row: u32, lent: L::Refs<'_>, cx: &mut Context) -> Option<Output> {
        self.rows[row as usize].as_mut().expect(SEATED).resume(lent, cx)
    }

    fn resume_many(
        &mut self,
        turns: &mut [Turn<'_, L::First>],
        next: &mut usize,
        mut shared: Refs<'_, L::Rest>,
        clock: Clock,
    ) -> Stop {
        let (first, rows) = (turns[*next].seat, &mut self.rows[..]);
        for Turn { seat, item } in turns[*next..].iter_mut() {
            if !seat.is_beside(first) {
                break;
            }
            let (routine, mut cx) = (rows[seat.row as usize].as_mut(), Context::new(clock));
            let lent = L::join(item, L::Rest::reborrow(&mut shared));
            if routine.expect(SEATED).resume(lent, &mut cx).is_some() {
                return Stop::Ended;
            }
            if !cx.alarm().rings_in_the_frame_after(clock.now) {
                return Stop::Asleep(cx.alarm());
            }
            *next += 1;
        }
        Stop::EndOfRun
    }

    fn get(&self, row: u32) -> &dyn AnyRoutine<L> {
        self.rows[row as usize].as_ref().expect(SEATED)
    }

    fn get_mut(&mut self, row: u32) -> &mut dyn AnyRoutine<L> {
        self.rows[row as usize].as_mut().expect(SEATED)
    }

    fn remove(&mut self, row: u32) {
        self.vacant.push(row);
        self.rows[row as usize] = None;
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
struct Kind<L: Lent>(TypeId, Box<dyn AnyColumn<L>>);

impl<L: Lent> Clone for Kind<L> {
    fn clone(&self) -> Self {
        Self(self.0, self.1.boxed())
    }

    fn clone_from(&mut self, source: &Self) {
        if self.0 == source.0 { self.1.copy_from(&*source.1) } else { *self = source.clone() }
    }
}

pub struct Columns<L: Lent>(Vec<Kind<L>>);

impl<L: Lent> Columns<L> {
    pub(super) fn insert<R: AnyRoutine<L> + Clone>(&mut self, routine: R) -> Seat {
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
        Seat { column: u16::try_from(index).expect("there are fewer than 2^16 kinds"), row }
    }

    #[inline(always)]
    pub(super) fn resume(
        &mut self,
        at: Seat,
        lent: L::Refs<'_>,
        cx: &mut Context,
    ) -> Option<Output> {
        self.0[at.column as usize].1.resume(at.row, lent, cx)
    }

    /// Resumes routines of one kind from the turn `next` on, for as long as each just waits for the
    /// next frame. That takes one virtual call for them all. It leaves `next` at the turn that
    /// stopped it, or that panicked.
    #[inline]
    pub(super) fn resume_many(
        &mut self,
        turns: &mut [Turn<'_, L::First>],
        next: &mut usize,
        shared: Refs<'_, L::Rest>,
        clock: Clock,
    ) -> Stop {
        self.0[turns[*next].seat.column as usize].1.resume_many(turns, next, shared, clock)
    }

    pub(super) fn get(&self, at: Seat) -> &dyn AnyRoutine<L> {
        self.0[at.column as usize].1.get(at.row)
    }

    pub(super) fn get_mut(&mut self, at: Seat) -> &mut dyn AnyRoutine<L> {
        self.0[at.column as usize].1.get_mut(at.row)
    }

    pub(super) fn remove(&mut self, at: Seat) {
        self.0[at.column as usize].1.remove(at.row);
    }
}

impl<L: Lent> Default for Columns<L> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<L: Lent> Clone for Columns<L> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }

    fn clone_from(&mut self, source: &Self) {
        self.0.clone_from(&source.0);
    }
}

impl<L: Lent> std::fmt::Debug for Columns<L> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Columns").finish_non_exhaustive()
    }
}
