//! Where the phases lie in bevy's frame.

use bevy_ecs::schedule::SystemSet;

/// The sets in which tasks and routines run, to order systems against.
///
/// A run condition on a phase's set only delays that phase to the next set. To stop tasks, pause
/// `Time<Virtual>` or their [`Tasks`](crate::Tasks).
#[derive(SystemSet, Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FramebeatSystems {
    /// In `First`, after bevy's clocks have advanced. The frame begins.
    Begin,
    /// In `RunFixedMainLoop`, before the fixed steps. bevy has read the devices and changed its
    /// states by then.
    Input,
    /// In `FixedUpdate`.
    Fixed,
    /// In `Update`. `next_frame`, `wait` and tweens resume here.
    Update,
    /// In `SpawnScene`, which follows all of `Update` and precedes all of `PostUpdate`. What
    /// moves here has its transform propagated in the same frame.
    Late,
    /// In `Last`.
    Render,
    /// In `Last`, after `Render`, as part of `OnAppExitSystems`. The frame is reported, and an
    /// `AppExit` shuts the executor down.
    End,
    /// Where [`Brain`](crate::Brain)s step: in `Update`, or in the schedule that their role was
    /// [added](crate::AddRole) to. It comes before `Fixed` and `Update`.
    Routines,
}
