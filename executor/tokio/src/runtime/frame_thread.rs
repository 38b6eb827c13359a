//! The thread that owns a [`Runtime`](super::Runtime)'s executor.

use std::time::Duration;

use framebeat::Executor;
use real_tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use super::Handle;

pub(super) enum Order {
    /// With a valid rate.
    RunFrames(f64),
    Rest,
    ShutDown,
}

pub(super) struct Orders(UnboundedSender<Order>);

impl Orders {
    pub(super) fn new() -> (Self, UnboundedReceiver<Order>) {
        let (sender, receiver) = unbounded_channel();
        (Self(sender), receiver)
    }

    /// An order that comes after the shutdown has nothing left to change.
    pub(super) fn give(&self, order: Order) {
        let _ = self.0.send(order);
    }
}

pub(super) fn serve(handle: &Handle, mut executor: Executor, mut orders: UnboundedReceiver<Order>) {
    handle.0.threads.run(handle, || {
        let mut order = orders.blocking_recv();
        loop {
            order = match order {
                Some(Order::RunFrames(rate)) => {
                    executor.set_frame_rate(rate).expect("`start_frames` has checked the rate");
                    // There is no order if the program has shut the executor down by itself.
                    executor.run(&mut (), orders.recv()).unwrap_or(Some(Order::Rest))
                }
                Some(Order::Rest) => orders.blocking_recv(),
                Some(Order::ShutDown) | None => break,
            };
        }
        // Tasks go first, while their sockets still have a reactor.
        executor.shutdown(&mut (), Duration::ZERO);
        handle.wake_sleepers();
        handle.0.driver.shut_down(None);
    });
}
