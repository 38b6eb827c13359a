//! The executor's contract, proved through its public API: one module per topic, in one binary so
//! that it links once.

mod cleanup;
mod combinations;
mod combinators;
mod event_loop;
mod failure;
mod fixed;
mod frames;
mod game_time;
mod groups;
mod last_calls;
mod lifecycle;
mod like_items;
mod misuse;
mod model;
mod modules;
mod pause;
mod phase_end;
mod poll_each_frame;
mod rings;
mod rooms;
mod run;
mod shutdown;
mod state;
mod tasks;
mod thread_start;
mod threads;
mod time_scale;
mod wall_time;
