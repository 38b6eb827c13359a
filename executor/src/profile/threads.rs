//! Naming an executor's threads, for reports.

use std::sync::Arc;

use crate::runtime::Core;
use crate::runtime::idle::Seat;

pub(super) fn pool_thread_name(seat: usize) -> String {
    if seat == Core::FRAME_THREAD { "frame thread".to_owned() } else { format!("worker {seat}") }
}

/// The frame thread, the workers and the modules' threads.
pub(super) fn polling_threads(core: &Core) -> impl Iterator<Item = (String, Arc<Seat>)> {
    let pool = core.idle.seats().iter().enumerate();
    let modules = core.modules.mailboxes().into_iter().map(|mailbox| mailbox.seat().clone());
    pool.map(|(index, seat)| (pool_thread_name(index), seat.clone()))
        .chain(modules.map(|seat| (seat.name().to_owned(), seat)))
}
