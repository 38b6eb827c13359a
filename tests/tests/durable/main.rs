//! Durable jobs: freezing, thawing, and the files in between.

mod bad_files;
mod equivalence;
mod fixture;
mod freezing;
mod mutations;
mod probe;
mod processes;
mod thawing;
mod theatre;
mod wire;
