//! Locks for data that tasks share.
//!
//! [`Mutex`], [`RwLock`] and [`Semaphore`] wait without blocking the thread, and their guards may
//! be held across an await. They need no executor, and a panic does not poison them.
//!
//! Waiters are served in the order of their first polls, so none starves. A paused task is the
//! exception: what it holds stays held, but while it only waits, others go past it. It has its
//! old place again when it resumes. Dropping a waiting future gives up its place.
//!
//! Waiting raises nobody's ring: a frame task that waits behind a background task may miss frames.

pub mod blocking;
mod guard;
mod mutex;
mod rw_lock;
mod semaphore;
mod wait_list;

pub use mutex::{Mutex, MutexGuard, OwnedMutexGuard};
pub use rw_lock::{
    OwnedRwLockReadGuard, OwnedRwLockWriteGuard, RwLock, RwLockReadGuard, RwLockWriteGuard,
};
pub use semaphore::{OwnedSemaphorePermit, Semaphore, SemaphorePermit};
