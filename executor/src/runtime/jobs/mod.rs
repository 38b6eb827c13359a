//! The state of parallel calls: the jobs that are on offer, and each thread's part in them.
//!
//! It is here, and not beside the public calls, because every pick looks for a job.

mod board;
mod job_state;

pub(crate) use board::{Board, Helping, Job, JobBody, JobPtr, Origin};
pub(crate) use job_state::JobState;
