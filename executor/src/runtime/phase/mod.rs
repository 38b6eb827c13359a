//! Who waits for which phase, and how a phase releases them.
//!
//! A wait lists its task in a [`Slot`] of the [`Roster`]. When the phase begins, [`Release`] moves the
//! slot's batches to the run queues, and `threads::steps` takes their waiters one by one.
//!
//! A group that runs fast, or is being fast-forwarded, has more to do when a phase's steps have ended.
//! The phase then goes on in *rounds*, which release only that group's timers and waiters.

mod accumulator;
mod beat;
mod by_deadline;
mod carry;
mod goal;
mod release;
mod roster;
mod slot;
mod task_time;
mod timetable;
mod unlisted;
mod waiters;

pub(crate) use accumulator::Accumulator;
pub(crate) use beat::Beat;
pub(crate) use carry::{carried_moment, carry_on_from, may_end_at_once};
pub(crate) use goal::Goal;
pub(crate) use release::{Release, owe_step};
pub(crate) use roster::Roster;
use slot::{Column, Slot};
pub(crate) use task_time::{FrameFacts, TaskClock};
pub(crate) use timetable::Timetable;
pub(crate) use unlisted::{Returning, Unlisted, hand_in};
pub(crate) use waiters::{enlist, is_resuming, join_phase, join_round, waiter_for, wakes_as};
