//! The demo game and the examples.
