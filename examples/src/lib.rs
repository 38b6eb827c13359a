//! `arena`: a top-down swarm shooter whose logic is straight-line `async` code.
//!
//! Start with [`script`]. From the top down:
//!
//! | Module | Job |
//! |---|---|
//! | [`host`] | builds the executor and drives it, paced or flat out |
//! | [`tape`] | saves, recordings and their replay |
//! | [`front_end`] | starts the window, the view and the render module, if they are wanted |
//! | [`view`] | culls the world and records draw commands, on many threads |
//! | [`window`] | winit's events in, softbuffer's pixels out |
//! | [`screenshot`] | saves the last picture |
//! | [`render`] | merges the commands and rasterises them, a frame behind the game |
//! | [`controls`] | the keys and the pause menu |
//! | [`rewind`] | the keys that quick-save, quick-load and rewind |
//! | [`present`] | console, audio and frame statistics; reads the game and never changes it |
//! | [`autopilot`] | makes each frame's [`Input`](sim::Input) until a person does |
//! | [`game`] | steps the scripts and the rules, and takes snapshots |
//! | [`script`] | what happens: rounds, waves, the boss, each bug's behaviour |
//! | [`sim`] | state and rules, as plain data and functions |

pub mod autopilot;
pub mod controls;
pub mod front_end;
pub mod game;
pub mod host;
pub mod options;
pub mod present;
pub mod profile_page;
pub mod render;
pub mod rewind;
pub mod screenshot;
pub mod script;
pub mod sim;
pub mod tape;
pub mod view;
pub mod window;
