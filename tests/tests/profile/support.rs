//! What these tests share.

use std::time::Duration;

use framebeat::profile::{Activity, KindProfile, Profile};
use framebeat::{Builder, Executor, next_frame};
use framebeat_tests::{DT, at_each_worker_count, eventually};

pub fn builder(workers: usize) -> Builder {
    Executor::builder().workers(workers).fixed_step(DT).profile(true)
}

#[track_caller]
pub fn on_each_profiled(body: impl Fn(&mut Executor<()>) + Send + Sync + 'static) {
    at_each_worker_count(move |workers| body(&mut builder(workers).build().unwrap()));
}

/// Blocks for `time` in each frame.
pub async fn steps_of(time: Duration) {
    loop {
        next_frame().await;
        std::thread::sleep(time);
    }
}

pub fn polls(profile: &Profile, label: &str) -> u64 {
    profile.kind(label).map_or(0, |kind| kind.polls.count)
}

/// Waits for a row: a poll is recorded just after its result can be seen.
#[track_caller]
pub fn await_kind(exec: &Executor<()>, activity: Activity) -> KindProfile {
    let find = || exec.handle().profile().kinds().iter().find(|k| k.activity == activity).cloned();
    eventually(|| find().is_some());
    find().unwrap()
}
