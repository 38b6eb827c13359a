//! framebeat in a Godot 4 project: an autoload that drives the phases, and a node with a task.

mod door;
mod frames;
mod tasks;

use godot::prelude::*;

struct Extension;

// SAFETY: only callbacks and local tasks call Godot, and both run on its main thread.
#[gdextension]
unsafe impl ExtensionLibrary for Extension {}
