//! A set that is run from within itself.

use std::rc::Rc;

use crate::support::{on_each_runtime, tokio};
use tokio::task::{LocalSet, spawn_local};

#[test]
fn a_task_that_runs_its_own_set_is_still_woken() {
    on_each_runtime(async || {
        let set = Rc::new(LocalSet::new());
        let own = set.clone();
        let task = set.spawn_local(async move { own.run_until(spawn_local(async { 7 })).await });
        assert_eq!(set.run_until(task).await.unwrap().unwrap(), 7);
    });
}
