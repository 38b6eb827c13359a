//! The five phases.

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
