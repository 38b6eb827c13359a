//! Finding the parked tasks that have joined no scope.
//!
//! An ordered queue lists its waiting tasks anyway, and a second list under another lock would double
//! what an item costs. So the executor knows the queues, and asks them when it needs every task.

use std::sync::{Arc, Weak};

use crate::platform::Mutex;
use crate::runtime::spare_room::push_weak;
use crate::runtime::task::TaskRef;

use super::Groups;

pub(crate) trait ParkedTasks: Send + Sync {
    /// Adds those that have joined no scope.
    fn list(&self, tasks: &mut Vec<TaskRef>);
}

#[derive(Default)]
pub(super) struct Keepers(Mutex<Vec<Weak<dyn ParkedTasks>>>);

impl Groups {
    pub(crate) fn add_keeper(&self, keeper: &Arc<impl ParkedTasks + 'static>) {
        let keeper = Arc::downgrade(keeper);
        push_weak(&mut self.keepers.0.lock(), keeper);
    }

    pub(crate) fn parked_tasks(&self) -> Vec<TaskRef> {
        let keepers = Vec::from_iter(self.keepers.0.lock().iter().filter_map(Weak::upgrade));
        let mut tasks = Vec::new();
        keepers.iter().for_each(|keeper| keeper.list(&mut tasks));
        tasks
    }
}
