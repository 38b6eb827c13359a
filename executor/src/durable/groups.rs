//! Groups that have names, and so can be found again after a thaw.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::group::GroupHandle;
use crate::runtime::Core;
use crate::runtime::group::Scope;

#[derive(Default)]
pub(super) struct NamedGroups {
    by_path: BTreeMap<Arc<str>, GroupHandle>,
    /// Each of the groups holds this with its path, so a freeze looks nothing up.
    token: Arc<()>,
    /// The size at which cancelled groups are next swept out.
    sweep_at: usize,
}

impl NamedGroups {
    /// The group at `path`. It and those above it are made if they are missing or cancelled.
    pub(super) fn find_or_make(&mut self, core: &Arc<Core>, path: &str) -> GroupHandle {
        if self.by_path.len() >= self.sweep_at {
            self.by_path.retain(|_, group| !group.is_cancelled());
            self.sweep_at = 2 * self.by_path.len() + 16;
        }
        let above = path.match_indices('/').map(|(slash, _)| &path[..slash]);
        let parent = above.fold(None, |parent, path| Some(self.level(core, parent, path)));
        self.level(core, parent, path)
    }

    fn level(&mut self, core: &Arc<Core>, parent: Option<GroupHandle>, path: &str) -> GroupHandle {
        if let Some(group) = self.by_path.get(path).filter(|group| !group.is_cancelled()) {
            return group.clone();
        }
        let group = unowned_group(core, parent.as_ref());
        self.insert(path.into(), group.clone());
        group
    }

    pub(super) fn insert(&mut self, path: Arc<str>, group: GroupHandle) {
        group.0.set_path(self.token(), path.clone());
        self.by_path.insert(path, group);
    }

    /// What a group gives its path for, if it is one of these.
    pub(super) fn token(&self) -> Arc<()> {
        self.token.clone()
    }

    pub(super) fn first_path(&self) -> Option<Arc<str>> {
        self.by_path.keys().next().cloned()
    }
}

/// A group that lasts as long as it has tasks, children or handles.
pub(super) fn unowned_group(core: &Arc<Core>, parent: Option<&GroupHandle>) -> GroupHandle {
    GroupHandle(parent.map_or_else(|| Scope::root(core), |parent| parent.0.child()))
}
