//! Starting the executor's threads.

use std::sync::Arc;

use crate::error::Error;
use crate::platform::{Parker, defer, spawn_thread};
use crate::runtime::idle::Seat;
use crate::runtime::{Core, Role, ThreadContext, ThreadKind};

use super::panics::guarded;

/// Calls the program's `on_thread_start`. It is the first thing that a new thread does.
pub(crate) fn announce_thread(core: &Core, kind: ThreadKind) {
    if let Some(hook) = &core.settings.on_thread_start {
        guarded(core, "on_thread_start", || hook(kind));
    }
}

/// Starts a thread that polls tasks, which runs `body` in its scheduling context.
pub(crate) fn start_thread(
    core: &Arc<Core>,
    role: Role,
    (seat, parker): (&Arc<Seat>, Parker),
    body: impl FnOnce(&ThreadContext) + Send + 'static,
) -> Result<(), Error> {
    let kind = match role {
        Role::Worker(_) => ThreadKind::Worker,
        Role::Module(..) => ThreadKind::Module,
        Role::Blocking => ThreadKind::Blocking,
        Role::FrameThread(_) => unreachable!("the frame thread is the program's own"),
    };
    let (core, own_seat) = (core.clone(), seat.clone());
    let thread = spawn_thread(seat.name(), move || {
        announce_thread(&core, kind);
        let thread = ThreadContext::new(core, role, own_seat, parker);
        let _exit = defer(|| {
            thread.seat.set_present(false);
            thread.seat.mark_exited();
            // A shutdown may be waiting for this.
            thread.core.idle.frame_seat().unpark();
        });
        thread.run(|| body(&thread));
    });
    seat.set_thread(thread.inspect_err(|_| seat.mark_exited())?);
    Ok(())
}
