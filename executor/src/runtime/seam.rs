//! Everything that a subject uses from one above it.
//!
//! A task can be woken, can end and can panic anywhere, and what follows involves the whole executor.

// A task's header stores these two, and never looks inside them.
pub(super) use super::group::Scope;
pub(super) use super::queue::Mailbox;

pub(super) use super::threads::{cancel_in_place, guarded, report_panic, retire, route_wake};
