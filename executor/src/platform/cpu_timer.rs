//! Measuring the processor time of the current thread.

use std::time::Duration;

/// It must be read on the thread that started it. Except on Linux and Android, it counts wall time.
pub(crate) struct CpuTimer {
    #[cfg(any(target_os = "linux", target_os = "android"))]
    start: Duration,
    #[cfg(not(any(target_os = "linux", target_os = "android")))]
    start: super::Instant,
}

#[cfg(any(target_os = "linux", target_os = "android"))]
impl CpuTimer {
    pub(crate) fn start() -> Self {
        Self { start: Self::read() }
    }

    pub(crate) fn elapsed(&self) -> Duration {
        Self::read().saturating_sub(self.start)
    }

    fn read() -> Duration {
        use rustix::time::{ClockId, clock_gettime};
        clock_gettime(ClockId::ThreadCPUTime).try_into().unwrap_or_default()
    }
}

#[cfg(not(any(target_os = "linux", target_os = "android")))]
impl CpuTimer {
    pub(crate) fn start() -> Self {
        Self { start: super::Instant::now() }
    }

    pub(crate) fn elapsed(&self) -> Duration {
        self.start.elapsed()
    }
}
