//! The gate that a job passes before each step, and that a freeze closes.
//!
//! Each thread has a door of its own, so steps share no cache line. A door counts the steps that
//! began through it and have not ended. All of a door's state is under its lock, so a step is either
//! counted before the door closes or sees it closed: once every door is shut and has been seen
//! empty, no step is running and none can begin.
//!
//! | Closure | Who passes | Lasts |
//! |---|---|---|
//! | none | all | |
//! | [`Closure::Draining`] | steps that a phase waits for, so frames go on unharmed | until the freeze ends |
//! | [`Closure::Shut`] | nobody | for one synchronous look, on the frame thread |
//!
//! A job that is refused leaves its waker at the door. It is woken when the closure that refused it
//! is lifted, and tries again. No waker is woken or dropped under a lock.
//!
//! A pause may have caught a job inside a step, which could then never end. So a door lists the steps
//! that are suspended at an await, and while it is closed those are exempt from pauses.

use std::task::Waker;

use crossbeam_utils::CachePadded;
use event_listener::{Event, EventListener};
use slab::Slab;

use crate::platform::Mutex;
use crate::runtime::task::TaskRef;
use crate::runtime::threads;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Closure {
    Draining,
    Shut,
}

#[derive(Default)]
struct Door {
    steps: usize,
    suspended: Slab<TaskRef>,
    /// By closure: how many are in force.
    closures: [usize; 2],
    /// By the closure that must be lifted first.
    refused: [Vec<Waker>; 2],
}

pub(super) struct Gate {
    doors: Box<[CachePadded<Mutex<Door>>]>,
    /// Notified when a closed door's last step ends.
    emptied: Event,
}

impl Gate {
    pub(super) fn new(doors: usize) -> Self {
        Self { doors: (0..doors).map(|_| CachePadded::default()).collect(), emptied: Event::new() }
    }

    /// Begins a step, or returns `false` and wakes `waker` when it is worth trying again.
    #[inline]
    pub(super) fn enter(&self, door: usize, is_awaited_by_phase: bool, waker: &Waker) -> bool {
        let mut door = self.doors[door].lock();
        let refusal = match door.closures {
            [(1..), _] if !is_awaited_by_phase => Closure::Draining,
            [_, (1..)] => Closure::Shut,
            _ => {
                door.steps += 1;
                return true;
            }
        };
        door.refused[refusal as usize].push(waker.clone());
        false
    }

    /// Lists a step that began through `door` as suspended, and returns its key there.
    pub(super) fn suspend(&self, door: usize, task: &TaskRef) -> usize {
        let mut door = self.doors[door].lock();
        let key = door.suspended.insert(task.clone());
        let must_wake = door.closures != [0; 2] && exempt(task);
        drop(door);
        if must_wake {
            threads::wake(task);
        }
        key
    }

    /// Exempts the suspended steps from pauses. The gate is closed, and exemptions are allowed.
    pub(super) fn exempt_suspended(&self) {
        for door in &self.doors {
            // It is done under the lock, so that no job is exempted once its step has ended.
            let door = door.lock();
            let tasks = door.suspended.iter().map(|(_, task)| task);
            let to_wake = Vec::from_iter(tasks.filter(|task| exempt(task)).cloned());
            drop(door);
            to_wake.iter().for_each(threads::wake);
        }
    }

    /// Ends a step that began through `door`, and has a key there if it was suspended.
    #[inline]
    pub(super) fn leave(&self, door: usize, suspended: Option<usize>) {
        let mut door = self.doors[door].lock();
        // The task is running, so this is not the last reference to it.
        drop(suspended.map(|key| door.suspended.remove(key)));
        door.steps -= 1;
        let is_news = door.steps == 0 && door.closures != [0; 2];
        drop(door);
        if is_news {
            self.emptied.notify(usize::MAX);
        }
    }

    /// Returns whether every door was empty as it closed.
    pub(super) fn close(&self, closure: Closure) -> bool {
        let steps = self.doors.iter().map(|door| {
            let mut door = door.lock();
            door.closures[closure as usize] += 1;
            door.steps
        });
        steps.sum::<usize>() == 0
    }

    /// Lifts one closure, and returns whom to wake.
    #[must_use]
    pub(super) fn open(&self, closure: Closure) -> Vec<Waker> {
        let mut refused = Vec::new();
        for door in &self.doors {
            let mut door = door.lock();
            door.closures[closure as usize] -= 1;
            if door.closures[closure as usize] == 0 {
                refused.append(&mut door.refused[closure as usize]);
            }
        }
        refused
    }

    /// Take it before the look whose failure it waits out, and while the gate is draining.
    pub(super) fn listen(&self) -> EventListener {
        self.emptied.listen()
    }
}

fn exempt(task: &TaskRef) -> bool {
    task.scope().core().groups.exempt(task)
}
