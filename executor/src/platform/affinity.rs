//! Binding a thread to a core, and keeping the threads that it starts from being bound too.

pub(crate) use os::{allowed, pin, unpinned};
#[cfg(all(target_os = "linux", not(loom)))]
pub(crate) use os::{current_core, step_off};

/// Only Linux has been seen to need [`step_off`]. Android moves an app between sets of cores, and a
/// thread that had restored its set by hand might not follow.
#[cfg(not(all(target_os = "linux", not(loom))))]
pub(crate) fn current_core() -> Option<usize> {
    None
}

#[cfg(not(all(target_os = "linux", not(loom))))]
pub(crate) fn step_off(_: usize) {}

/// Here a new thread inherits its parent's set of cores.
#[cfg(all(any(target_os = "linux", target_os = "android"), not(loom)))]
mod os {
    use std::cell::Cell;
    use std::io;

    use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};

    use crate::platform::defer;

    thread_local! {
        /// While this thread is pinned: the cores that it had before.
        static BEFORE: Cell<Option<CpuSet>> = const { Cell::new(None) };
    }

    fn allowed_set() -> io::Result<CpuSet> {
        Ok(BEFORE.get().map_or_else(|| sched_getaffinity(None), Ok)?)
    }

    pub(crate) fn allowed() -> io::Result<Vec<usize>> {
        let set = allowed_set()?;
        Ok((0..CpuSet::MAX_CPU).filter(|&core| set.is_set(core)).collect())
    }

    /// `core` is one of [`allowed`].
    pub(crate) fn pin(core: usize) -> io::Result<()> {
        let (before, mut only) = (allowed_set()?, CpuSet::new());
        only.set(core);
        sched_setaffinity(None, &only)?;
        BEFORE.set(Some(before));
        Ok(())
    }

    #[cfg(target_os = "linux")]
    pub(crate) fn current_core() -> Option<usize> {
        Some(rustix::thread::sched_getcpu())
    }

    /// Moves this thread off `core`, if it is there and may use another. It stays free to return.
    #[cfg(target_os = "linux")]
    pub(crate) fn step_off(core: usize) {
        if current_core() == Some(core)
            && let Ok(own) = sched_getaffinity(None)
            && own.count() > 1
        {
            let mut others = own;
            others.unset(core);
            if sched_setaffinity(None, &others).is_ok() {
                // As in `unpinned`.
                let _ = sched_setaffinity(None, &own);
            }
        }
    }

    /// Lifts this thread's pin during `body`. A child that had to free itself would first have to
    /// wait for its parent's core.
    pub(crate) fn unpinned<R>(body: impl FnOnce() -> R) -> R {
        let Some(before) = BEFORE.get() else { return body() };
        let Ok(pinned) = sched_getaffinity(None) else { return body() };
        // Either call fails only if all its cores have been taken from the process, and then the
        // kernel has already given the thread others.
        let _ = sched_setaffinity(None, &before);
        let _repin = defer(|| _ = sched_setaffinity(None, &pinned));
        body()
    }
}

/// Here a new thread gets the process's set of cores.
#[cfg(all(windows, not(loom)))]
mod os {
    use std::io;

    use core_affinity::CoreId;

    pub(crate) fn allowed() -> io::Result<Vec<usize>> {
        let cores = core_affinity::get_core_ids().ok_or_else(io::Error::last_os_error)?;
        Ok(cores.into_iter().map(|core| core.id).collect())
    }

    pub(crate) fn pin(core: usize) -> io::Result<()> {
        let is_pinned = core_affinity::set_for_current(CoreId { id: core });
        if is_pinned { Ok(()) } else { Err(io::Error::last_os_error()) }
    }

    pub(crate) fn unpinned<R>(body: impl FnOnce() -> R) -> R {
        body()
    }
}

/// macOS takes only hints, and on its own processors not even those.
#[cfg(any(not(any(target_os = "linux", target_os = "android", windows)), loom))]
mod os {
    use std::io;

    pub(crate) fn allowed() -> io::Result<Vec<usize>> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub(crate) fn pin(_: usize) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub(crate) fn unpinned<R>(body: impl FnOnce() -> R) -> R {
        body()
    }
}
