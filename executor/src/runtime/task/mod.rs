//! A task: its memory, who may poll it, and its waker. All the `unsafe` that tasks need is here.
//!
//! What this folder offers is safe to use in any way. A mistake elsewhere can lose or delay a task,
//! but cannot poll one twice at once, after its end, or on a thread that it does not allow. It trusts
//! only the atomics, `defer`, `catch` and `thread_slot` of `platform`.
//!
//! | Value | Is the right to |
//! |---|---|
//! | [`TaskRef`] | read the task's [`Header`], and wake it |
//! | [`Claim`] | poll the task once, or cancel it. There is at most one. |
//! | [`Poller`] | use claims on one thread, for the tasks that allow that thread |
//! | [`Output`] | take the task's result |

mod batch;
mod claim;
mod current_poll;
mod deferred;
mod details;
mod flags;
mod harness;
mod header;
mod home;
mod item;
mod join_error;
mod output;
mod poller;
mod task_ref;
mod traits;
mod waits;
mod waker;

// Only reports read these atomics, so loom sees them in `models::current_poll` alone.
use std::sync::atomic as current_poll_atomics;
// Every clone of a waker would multiply the interleavings, so loom sees these in `models::references`.
use std::sync::atomic as reference_atomics;

pub(crate) use batch::Batch;
pub(crate) use claim::{Claim, Polled};
pub(crate) use current_poll::CurrentPoll;
pub(crate) use details::{Annex, Details, Follower, Timing};
pub(crate) use flags::Flags;
pub(crate) use header::{Blueprint, Header, TaskId};
pub(crate) use home::{ExecutorId, Home, HomeKey};
pub(crate) use item::{Aborted, Item, ItemOutput, ItemOwner, Items, Offered};
pub use join_error::JoinError;
pub(crate) use output::{Output, Target};
pub(crate) use poller::{Marks, Poller};
pub(crate) use task_ref::TaskRef;
pub(crate) use traits::{Place, Traits};
pub(crate) use waits::WaitStamp;
pub(crate) use waker::{is_task_waker, is_waker_of};
