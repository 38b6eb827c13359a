//! `arena`: a top-down swarm shooter whose logic is straight-line `async` code.
//!
//! Start with [`script`]. From the top down:
//!
//! | Module | Job |
//! |---|---|
//! | [`host`] | builds the executor and drives it, paced or flat out |
//! | [`present`] | console, audio and frame statistics; reads the game and never changes it |
//! | [`autopilot`] | makes each frame's [`Input`](sim::Input) |
//! | [`game`] | starts the scripts, and moves data between the world and the other threads |
//! | [`script`] | what happens: rounds, waves, the boss, each bug's behaviour |
//! | [`sim`] | state and rules, as plain data and functions |

pub mod autopilot;
pub mod game;
pub mod host;
pub mod options;
pub mod present;
pub mod script;
pub mod sim;
