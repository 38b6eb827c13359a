//! Listing live routines.

use std::fmt;
use std::sync::{RwLock, TryLockError};

pub use crate::runtime::observe::Position;

use super::traits::Awaitable;

/// The live routines of a store, a crowd or a [`Solo`](super::Solo). It displays as text.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct RoutineDump {
    /// In the order in which they step.
    pub routines: Vec<RoutineInfo>,
}

/// One live routine.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct RoutineInfo {
    /// In a store, how many were started before it. In a crowd, the index of its item.
    pub number: u64,
    /// Whether its owner is paused.
    pub is_paused: bool,
    /// Where it is, followed by where each routine and block that it awaits is.
    pub positions: Vec<Position>,
}

impl Position {
    pub(super) fn all_in(wait: &impl Awaitable) -> Vec<Self> {
        let mut positions = Vec::new();
        wait.inspect(&mut positions);
        positions
    }

    pub(super) fn new(
        routine: &'static str,
        at: &'static str,
        file: &'static str,
        line: u32,
        locals: Vec<(&'static str, &dyn erased_serde::Serialize)>,
    ) -> Self {
        let show = |value| serde_json::to_string(value).unwrap_or_else(|why| format!("<{why}>"));
        let locals = locals.into_iter().map(|(name, value)| (name, show(value))).collect();
        Self { routine, at, file, line, locals }
    }
}

/// A copy of what is behind `lock`. It does not wait for a step, since the dump may have been called
/// for by that step, or because it is stuck.
pub(super) fn read_unless_running<T: Clone>(lock: &RwLock<T>) -> Option<T> {
    match lock.try_read() {
        Ok(routines) => Some(routines.clone()),
        Err(TryLockError::Poisoned(poisoned)) => Some(poisoned.into_inner().clone()),
        Err(TryLockError::WouldBlock) => None,
    }
}

impl fmt::Display for RoutineDump {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for routine in &self.routines {
            writeln!(f, "#{}{}", routine.number, if routine.is_paused { ", paused" } else { "" })?;
            routine.positions.iter().try_for_each(|position| writeln!(f, "  {position}"))?;
        }
        Ok(())
    }
}
