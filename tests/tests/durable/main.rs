//! Durable jobs: freezing, thawing, and the files in between.

mod bad_files;
mod depth;
mod equivalence;
mod fixture;
mod freezing;
mod mutations;
mod pause_menu;
mod probe;
mod processes;
mod sampler;
mod shapes;
mod single;
mod stalls;
mod thawing;
mod theatre;
mod values;
mod wire;
mod writing;
