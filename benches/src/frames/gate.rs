//! Ages a crowd through nothing but wakers: holds its tasks back, then lets them go at random.

use std::future::poll_fn;
use std::sync::Mutex;
use std::task::{Poll, Waker};

/// `Some` while the gate is closed.
static HELD: Mutex<Option<Vec<Waker>>> = Mutex::new(None);

pub fn close() {
    *HELD.lock().unwrap() = Some(Vec::new());
}

pub fn pass() -> impl Future<Output = ()> {
    poll_fn(|cx| match &mut *HELD.lock().unwrap() {
        Some(held) => {
            held.push(cx.waker().clone());
            Poll::Pending
        }
        None => Poll::Ready(()),
    })
}

pub fn held() -> usize {
    HELD.lock().unwrap().as_ref().map_or(0, Vec::len)
}

pub fn open_in_random_order() {
    let mut held = HELD.lock().unwrap().take().expect("the gate is closed");
    fastrand::Rng::with_seed(1).shuffle(&mut held);
    held.into_iter().for_each(Waker::wake);
}
