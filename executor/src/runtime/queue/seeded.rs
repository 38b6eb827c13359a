//! The frame thread's picks in a deterministic run.
//!
//! A generator decides what threads would otherwise decide by racing: the order of `Send` work within
//! a lane, and how it interleaves with local work. Nothing here reads a clock or an address.
//! Recordings depend on the order that results, so a change to it must keep the old one on offer.

use crate::runtime::{Lanes, ThreadContext};

use super::Picked;
use super::fetch::import_to_frame_thread;
use super::pick::{lane_due_a_share, put_down_carried, recycle_if_spent};

/// `None` if nothing in reach is ready. The caller takes only one waiter from a batch.
pub(crate) fn pick_seeded(thread: &ThreadContext) -> Option<Picked> {
    let (core, picker) = (&thread.core, &thread.picker);
    let (rng, queue, deadlines) =
        (picker.rng.as_ref()?, picker.queue()?, &core.queues.with_deadline);
    put_down_carried(thread);
    for lane in Lanes::ALL.without(Lanes::STEPS) {
        import_to_frame_thread(core, lane);
    }
    loop {
        let local = picker.mail();
        let shared = (queue.glance() | deadlines.glance()) & picker.reach().shared;
        let lane = lane_due_a_share(thread, local | shared, local).or((local | shared).first())?;
        let popped = if local.has(lane) && (!shared.has(lane) || rng.below(2) == 0) {
            core.queues.frame_mailbox.queue.lock().pop(lane)
        } else if deadlines.glance().has(lane) {
            deadlines.lock().pop(lane)
        } else {
            queue.lock().pop_any(lane, |bound| rng.below(bound))
        };
        if let Some(popped) = popped.and_then(|popped| recycle_if_spent(thread, popped)) {
            return Some((lane, popped));
        }
    }
}
