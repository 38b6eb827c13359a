//! A watcher never takes two polls for one, nor pairs a task with another's spawn site.

use std::panic::Location;
use std::sync::Arc;

use super::tools::{check, thread};
use real::CurrentPoll;

#[expect(dead_code, reason = "the model needs only a part")]
#[path = "../runtime/task/current_poll.rs"]
mod real;

mod current_poll_atomics {
    pub(super) use loom::sync::atomic::AtomicPtr;
    use loom::sync::atomic::{self, Ordering};

    /// Loom leaves a store unordered against another thread's read-modify-write, though the memory
    /// model puts that right after the value that it read. It does order two of the latter.
    #[derive(Default)]
    pub(super) struct AtomicUsize(atomic::AtomicUsize);

    impl AtomicUsize {
        pub(super) fn store(&self, value: usize, order: Ordering) {
            self.0.swap(value, order);
        }
    }

    impl std::ops::Deref for AtomicUsize {
        type Target = atomic::AtomicUsize;

        fn deref(&self) -> &Self::Target {
            &self.0
        }
    }
}

#[test]
fn a_sighting_belongs_to_one_poll() {
    check(3, || {
        let polls = [(8, Some(Location::caller())), (16, Some(Location::caller()))];
        let shown = Arc::new(CurrentPoll::default());
        shown.enter(polls[0].0, polls[0].1);
        let own = shown.clone();
        let poller = thread(move || {
            own.leave();
            own.enter(polls[1].0, polls[1].1);
        });
        let seen = [1, 2].map(|look| shown.watch(|| look));
        assert!(seen.iter().flatten().all(|(sighting, _)| polls.contains(sighting)));
        if let [Some(first), Some(second)] = seen {
            assert_eq!(first.0 == second.0, first.1 == second.1);
        }
        poller.join().unwrap();
    });
}
