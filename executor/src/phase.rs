//! The five phases, and the stages of a tick.

use std::fmt;

/// A part of a frame. Phases run in the order in which they are declared.
///
/// Await one with [`next_phase`](crate::next_phase).
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Phase {
    /// Reading devices and the network.
    Input,
    /// Simulation at a constant rate. It runs zero or more times a frame.
    Fixed,
    /// Game logic. [`next_frame`](crate::next_frame) and game timers resume here.
    Update,
    /// What follows the game logic, such as the camera.
    Late,
    /// Drawing.
    Render,
}

impl Phase {
    pub(crate) const ALL: [Self; 5] =
        [Self::Input, Self::Fixed, Self::Update, Self::Late, Self::Render];
}

/// A part of a tick that waits for steps, as reports and profiles name it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Stage {
    /// The first steps of new and woken tasks, before the frame number advances.
    #[default]
    CatchUp,
    /// A phase. All runs of [`Phase::Fixed`] in one frame count as one stage.
    Phase(Phase),
}

impl Stage {
    pub(crate) const COUNT: usize = Phase::ALL.len() + 1;

    /// In the order in which they run.
    pub(crate) fn all() -> impl Iterator<Item = Self> {
        std::iter::once(Self::CatchUp).chain(Phase::ALL.map(Self::Phase))
    }

    pub(crate) fn index(self) -> usize {
        match self {
            Self::CatchUp => 0,
            Self::Phase(phase) => phase as usize + 1,
        }
    }
}

impl fmt::Display for Stage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::CatchUp => f.pad("Catch-up"),
            Self::Phase(phase) => f.pad(&format!("{phase:?}")),
        }
    }
}
