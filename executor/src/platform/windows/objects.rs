//! Safe wrappers for an event and a waitable timer. Each owns its handle, which is private.
#![allow(unsafe_code)]

use std::io;
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::ptr::null;
use std::time::Duration;

use windows_sys::Win32::Foundation::{HANDLE, WAIT_OBJECT_0};
use windows_sys::Win32::System::Threading::{
    CREATE_WAITABLE_TIMER_HIGH_RESOLUTION, CreateEventW, CreateWaitableTimerExW, INFINITE,
    SYNCHRONIZATION_SYNCHRONIZE, SetEvent, SetWaitableTimer, TIMER_MODIFY_STATE,
    WaitForMultipleObjects,
};

/// Once set, it stays so until it has ended one wait.
#[derive(Debug)]
pub(super) struct Event(OwnedHandle);

impl Event {
    pub(super) fn new() -> io::Result<Self> {
        // SAFETY: the attributes and the name may be null. The result is null or a new handle.
        unsafe { own(CreateEventW(null(), false.into(), false.into(), null())) }.map(Self)
    }

    pub(super) fn set(&self) -> io::Result<()> {
        // SAFETY: the handle is an event's, and is open for as long as `self` is borrowed.
        check(unsafe { SetEvent(self.0.as_raw_handle()) })
    }
}

/// A high-resolution timer, which does not wait for a tick of the system's clock.
#[derive(Debug)]
pub(super) struct Timer(OwnedHandle);

impl Timer {
    pub(super) fn new() -> io::Result<Self> {
        let flags = CREATE_WAITABLE_TIMER_HIGH_RESOLUTION;
        let access = SYNCHRONIZATION_SYNCHRONIZE | TIMER_MODIFY_STATE;
        // SAFETY: the attributes and the name may be null. The result is null or a new handle.
        unsafe { own(CreateWaitableTimerExW(null(), null(), flags, access)) }.map(Self)
    }

    /// Has it expire once, after `length`. This undoes any earlier start, even one that has expired.
    pub(super) fn start(&self, length: Duration) -> io::Result<()> {
        // The unit is 100 ns, and a negative time counts from now.
        let due = -i64::try_from(length.as_nanos().div_ceil(100)).unwrap_or(i64::MAX);
        // SAFETY: the handle is a timer's, and is open for as long as `self` is borrowed. Windows
        // reads `due` only during the call, and is given no routine to call later.
        check(unsafe { SetWaitableTimer(self.0.as_raw_handle(), &due, 0, None, null(), 0) })
    }
}

#[derive(PartialEq, Eq)]
pub(super) enum Signalled {
    Event,
    Timer,
}

/// Blocks until `event` is set or `timer` expires.
pub(super) fn wait_for_either(event: &Event, timer: &Timer) -> io::Result<Signalled> {
    let handles = [event.0.as_raw_handle(), timer.0.as_raw_handle()];
    // SAFETY: the array has two different handles, and the borrows keep both open during the wait.
    let outcome = unsafe { WaitForMultipleObjects(2, handles.as_ptr(), false.into(), INFINITE) };
    match outcome.wrapping_sub(WAIT_OBJECT_0) {
        0 => Ok(Signalled::Event),
        1 => Ok(Signalled::Timer),
        _ => Err(io::Error::last_os_error()),
    }
}

/// # Safety
///
/// `handle` must be null, or an open handle that nothing else owns.
unsafe fn own(handle: HANDLE) -> io::Result<OwnedHandle> {
    if handle.is_null() {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: it is not null, so the caller has promised that it is open and has no other owner.
    Ok(unsafe { OwnedHandle::from_raw_handle(handle) })
}

fn check(has_succeeded: i32) -> io::Result<()> {
    if has_succeeded == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}
