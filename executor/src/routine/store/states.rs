//! The states of a store's routines, where the executor's dump can find them.

use std::sync::{Arc, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard, Weak};

use crate::routine::columns::Columns;
use crate::routine::dump::{Position, read_unless_running};
use crate::runtime::observe::Inspect;

use super::List;

/// A dump may be taken on any thread, and while the host has the store, so they are behind a lock.
/// A step takes it once.
pub(super) struct States<W: 'static>(Arc<RwLock<Columns<List<W>>>>);

impl<W> States<W> {
    pub(super) fn read(&self) -> RwLockReadGuard<'_, Columns<List<W>>> {
        self.0.read().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn write(&mut self) -> RwLockWriteGuard<'_, Columns<List<W>>> {
        self.0.write().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn for_the_dump(&self) -> Weak<dyn Inspect> {
        Arc::<RwLock<_>>::downgrade(&self.0)
    }
}

impl<W> Default for States<W> {
    fn default() -> Self {
        Self(Arc::default())
    }
}

impl<W> Inspect for RwLock<Columns<List<W>>> {
    fn positions(&self) -> Vec<Vec<Position>> {
        read_unless_running(self).map_or_else(Vec::new, |columns| columns.positions())
    }
}
