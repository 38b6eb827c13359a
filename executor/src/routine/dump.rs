//! Listing live routines.

use std::fmt;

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

/// The await that a routine is at.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Position {
    /// The routine's name.
    pub routine: &'static str,
    /// What saves call the await.
    pub at: &'static str,
    /// The source file.
    pub file: &'static str,
    /// The await's line.
    pub line: u32,
    /// The locals that it keeps there, each with its value as JSON.
    pub locals: Vec<(&'static str, String)>,
}

impl Position {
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

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} at {} ({}:{})", self.routine, self.at, self.file, self.line)?;
        self.locals.iter().try_for_each(|(name, value)| write!(f, ", {name} = {value:.120}"))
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
