//! Linux lets a thread's sleeps end late, usually by up to 50 µs, so that it can serve several
//! timers with one interrupt. That allowance is the thread's *timer slack*, and its children inherit it.

use std::marker::PhantomData;

pub(super) use os::with_usual_slack;

/// While it lives, this thread has the least timer slack that there is.
pub(crate) struct PreciseTimers(PhantomData<*const ()>);

impl PreciseTimers {
    pub(crate) fn request() -> Self {
        os::request();
        Self(PhantomData)
    }
}

impl Drop for PreciseTimers {
    fn drop(&mut self) {
        os::release();
    }
}

#[cfg(any(target_os = "linux", target_os = "android"))]
mod os {
    use std::cell::Cell;
    use std::num::NonZeroU64;

    use rustix::thread::{current_timer_slack, set_current_timer_slack};

    use crate::platform::defer;

    const LEAST: Option<NonZeroU64> = Some(NonZeroU64::MIN);

    thread_local! {
        /// How many requests are alive, since they may end in any order.
        static REQUESTS: Cell<usize> = const { Cell::new(0) };
        /// The slack from before the first of them. `None` stands for the thread's default.
        static USUAL: Cell<Option<NonZeroU64>> = const { Cell::new(None) };
    }

    fn set(slack: Option<NonZeroU64>) {
        // A refusal only costs precision, which the pacer's margin makes up for.
        let _ = set_current_timer_slack(slack);
    }

    pub(super) fn request() {
        if REQUESTS.replace(REQUESTS.get() + 1) == 0 {
            USUAL.set(current_timer_slack().ok().and_then(NonZeroU64::new));
            set(LEAST);
        }
    }

    pub(super) fn release() {
        if REQUESTS.replace(REQUESTS.get() - 1) == 1 {
            set(USUAL.get());
        }
    }

    /// Gives this thread its usual slack during `body`, for the threads that `body` starts.
    pub(crate) fn with_usual_slack<R>(body: impl FnOnce() -> R) -> R {
        let _restore = (REQUESTS.get() > 0).then(|| {
            set(USUAL.get());
            defer(|| set(LEAST))
        });
        body()
    }
}

#[cfg(not(any(target_os = "linux", target_os = "android")))]
mod os {
    pub(super) fn request() {}

    pub(super) fn release() {}

    pub(crate) fn with_usual_slack<R>(body: impl FnOnce() -> R) -> R {
        body()
    }
}
