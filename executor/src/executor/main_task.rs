//! Running a borrowed future as a task.
//!
//! The future stays on the caller's stack. A local task polls it through a pointer, which is
//! withdrawn before that stack frame ends.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::future::poll_fn;
use std::pin::pin;
use std::ptr::NonNull;
use std::rc::Rc;
use std::task::{Context, Poll};

use crate::platform::{catch, defer};
use crate::runtime::task::Traits;
use crate::runtime::{Current, ThreadContext};
use crate::task::Spec;

type PollMain<'a> = dyn FnMut(&mut Context<'_>) -> Poll<()> + 'a;
/// It is given a way to ask whether the future has ended.
type Drive<'a> = dyn FnMut(&dyn Fn() -> bool) + 'a;

/// Makes `future` the main task during `drive`. Returns its output, if it has ended by then, and
/// passes on its panic.
pub(super) fn with_main<F: Future>(
    thread: &ThreadContext,
    future: F,
    drive: &mut Drive<'_>,
) -> Option<F::Output> {
    let mut future = pin!(Some(future));
    let mut result = None;
    let mut poll = |cx: &mut Context<'_>| {
        let polled = catch(|| {
            let polled = future.as_mut().as_pin_mut().map(|future| future.poll(cx));
            let polled = polled.expect("a task is not polled after it has ended");
            if polled.is_ready() {
                future.set(None);
            }
            polled
        });
        match polled {
            Ok(polled) => polled.map(|output| result = Some(Ok(output))),
            Err(payload) => {
                result = Some(Err(payload));
                Poll::Ready(())
            }
        }
    };
    lend_to_task(thread, &mut poll, drive);
    Some(result?.unwrap_or_else(|payload| std::panic::resume_unwind(payload)))
}

fn lend_to_task(thread: &ThreadContext, poll: &mut PollMain<'_>, drive: &mut Drive<'_>) {
    // SAFETY: only the lifetime changes. The pointer is withdrawn before this function ends.
    let poll: NonNull<PollMain<'static>> = unsafe { std::mem::transmute(NonNull::from(poll)) };
    let slot = Rc::new(Cell::new(Some(poll)));
    let _withdraw = defer(|| slot.set(None));

    let own_slot = slot.clone();
    let proxy = poll_fn(move |cx| {
        let Some(mut poll) = own_slot.get() else { return Poll::Ready(()) };
        // SAFETY: the pointer is in the slot, so `lend_to_task` is further up this thread's stack
        // and holds the `&mut` that it came from. A task is not polled inside its own poll.
        let polled = unsafe { poll.as_mut()(cx) };
        polled.map(|()| own_slot.set(None))
    });
    let spec = Spec { name: Some("main".into()), traits: Traits::MAIN, ..Spec::here() };
    let task = Current::on(thread, |current| spec.try_spawn_local(current, proxy));
    let _abort = defer(|| task.expect("the frame thread takes local tasks").abort());
    drive(&|| slot.get().is_none());
}
