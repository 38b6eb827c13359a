//! Files that version 1 wrote. They must always open, and must never be written again.
//!
//! `version-1.save` was saved after 6 frames of 10 ms. Each job reports at its second step, and ends.
//!
//! | Job | Set-up | Waits for |
//! |---|---|---|
//! | 0 | named `sentry`, `High`, a deadline in an hour | 100 ms |
//! | 1 | in `slow/inner`; `slow` runs at 0.5 | 100 ms |
//! | 2 | in `halted`, paused after frame 3 | 100 ms |
//! | 3 | in `halted`, `while_paused` | 9 frames |
//! | 4 | | its children, 5 and 6 |
//! | 5, 6 | in the queue `talk` | 8 frames each; 6 has not started |
//! | 7 | spawned after frame 6 | the next `Late`; it has not started |
//! | 8 | in a group with no name, paused after frame 0 and resumed after frame 6 | the next frame |

use std::sync::mpsc;

use framebeat::durable::{Jobs, Next, Step};
use framebeat::prelude::*;
use framebeat_tests::*;

use crate::probe::{doing, probe};
use crate::sampler::{Sampler, sampler};
use crate::single::round_trip;
use crate::wire::{bytes_of, read};

const VERSION_1: &[u8] = include_bytes!("../../fixtures/version-1.save");

fn first_step(id: u32, step: &Step) -> Next {
    match id {
        0..3 => Next::Wait(ms(100)),
        3 => Next::Frames(9),
        4 => {
            (5..7).for_each(|id| drop(step.new_job().queue("talk").spawn(probe(id))));
            Next::Join
        }
        5 | 6 => Next::Frames(8),
        7 => Next::Phase(Phase::Late),
        _ => {
            Group::current().unwrap().pause();
            Next::Frame
        }
    }
}

#[test]
fn a_version_1_file_opens_and_goes_on() {
    at_each_worker_count(|workers| {
        let (report, reports) = mpsc::channel();
        let (mut exec, jobs) = doing(workers, move |job, step| {
            if job.steps == 0 {
                return first_step(job.id, step);
            }
            report
                .send((job.id, step.frame().index(), step.frame().elapsed().as_millis()))
                .unwrap();
            Next::Done
        });
        let save = read(VERSION_1).unwrap();
        assert_eq!((save.frame_index(), save.job_count()), (6, 9));
        exec.thaw(&jobs, &save).unwrap();
        exec.steps(24);
        jobs.group("halted").resume();
        exec.steps(10);

        let mut reports = Vec::from_iter(reports.try_iter());
        reports.sort_unstable();
        let expected = [
            (0, 10, 100),
            (1, 20, 100),
            (2, 37, 100),
            (3, 9, 90),
            (4, 16, 160),
            (5, 8, 80),
            (6, 16, 160),
            (7, 7, 70),
            (8, 7, 10),
        ];
        assert_eq!(reports, expected);
    });
}

#[test]
fn every_kind_of_value_that_version_1_held_opens() {
    let save = read(include_bytes!("../../fixtures/version-1-sampler.save")).unwrap();
    let mut exec = Executor::<Sampler>::builder().workers(0).build().unwrap();
    let jobs = Jobs::builder(&exec).build();
    assert_eq!(sampler(), exec.thaw(&jobs, &save).unwrap());
    assert_eq!(sampler(), round_trip(&sampler()).unwrap());
}

#[test]
fn a_version_1_file_is_copied_as_it_is() {
    assert_eq!(bytes_of(&read(VERSION_1).unwrap()), VERSION_1);
}
