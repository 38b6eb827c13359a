//! What any thread may ask of the coming frames. The frame thread takes it up when no step is running.

use std::collections::BTreeSet;
use std::sync::{Arc, Weak};
use std::time::Duration;

use crate::platform::Mutex;
use crate::runtime::group::Scope;
use crate::runtime::{Core, idle};

use super::control::change_pace;

/// No other lock is taken, and no group dropped, under this one.
#[derive(Default)]
pub(crate) struct Requests(Mutex<Asked>);

#[derive(Default)]
struct Asked {
    frame_rate: Option<f64>,
    fixed_step: Option<Duration>,
    /// The groups whose pauses may have frames to let through. The count is in each group's pace.
    to_step: Vec<Weak<Scope>>,
    /// A request waits here until a frame begins. Waits for a frame that began earlier in its own frame
    /// are listed for the next, where a fast-forward would not find them.
    to_fast_forward_later: Vec<Weak<Scope>>,
    to_fast_forward: Vec<Weak<Scope>>,
}

impl Requests {
    pub(crate) fn has_frame_rate(&self) -> bool {
        self.0.lock().frame_rate.is_some()
    }

    pub(crate) fn take_frame_rate(&self) -> Option<f64> {
        self.0.lock().frame_rate.take()
    }

    pub(crate) fn set_fixed_step(&self, step: Duration) {
        self.0.lock().fixed_step = Some(step);
    }

    pub(crate) fn take_fixed_step(&self) -> Option<Duration> {
        self.0.lock().fixed_step.take()
    }

    pub(crate) fn fast_forward(&self, group: &Arc<Scope>) {
        self.0.lock().to_fast_forward_later.push(Arc::downgrade(group));
    }

    pub(crate) fn begin_frame(&self) {
        let asked = &mut *self.0.lock();
        asked.to_fast_forward.append(&mut asked.to_fast_forward_later);
    }

    /// Takes the groups out of a list, and leaves those for which `must_wait`.
    fn take_groups(
        &self,
        list: fn(&mut Asked) -> &mut Vec<Weak<Scope>>,
        must_wait: impl Fn(&Scope) -> bool,
    ) -> Vec<Arc<Scope>> {
        let asked = std::mem::take(list(&mut self.0.lock()));
        if asked.is_empty() {
            return Vec::new();
        }
        let mut seen = BTreeSet::new();
        let alive =
            asked.iter().filter(|group| seen.insert(group.as_ptr())).filter_map(Weak::upgrade);
        let (waiting, taken): (Vec<_>, _) =
            alive.filter(|group| !group.mode().is_cancelled()).partition(|group| must_wait(group));
        list(&mut self.0.lock()).extend(waiting.iter().map(Arc::downgrade));
        taken
    }
}

pub(crate) fn set_frame_rate(core: &Core, hz: f64) {
    core.requests.0.lock().frame_rate = Some(hz);
    idle::alert_frame_thread(core);
}

/// Pauses `group`, and has the pause let `count` more frames through.
pub(crate) fn step_group(group: &Arc<Scope>, count: u64) {
    change_pace(group, |pace| {
        (pace.paused, pace.frames_to_step) = (true, pace.frames_to_step.saturating_add(count));
    });
    group.core().requests.0.lock().to_step.push(Arc::downgrade(group));
}

/// Lifts the pauses that are to let the next frame through, and returns their groups.
pub(crate) fn begin_stepping_groups(core: &Core) -> Vec<Arc<Scope>> {
    let mut stepped = Vec::new();
    let is_held_from_above = |group: &Scope| {
        core.gate.is_paused() || group.parent().is_some_and(|parent| parent.mode().is_paused())
    };
    // Stepping one group may free another that lies inside it.
    loop {
        let groups = core.requests.take_groups(|asked| &mut asked.to_step, is_held_from_above);
        if groups.is_empty() {
            return stepped;
        }
        for group in groups {
            change_pace(&group, |pace| {
                if pace.frames_to_step > 0 && !pace.is_stepped {
                    (pace.frames_to_step, pace.is_stepped) = (pace.frames_to_step - 1, true);
                }
            });
            stepped.push(group);
        }
    }
}

pub(crate) fn end_stepping_groups(core: &Core, groups: Vec<Arc<Scope>>) {
    for group in groups {
        change_pace(&group, |pace| pace.is_stepped = false);
        if group.own_pace().frames_to_step > 0 {
            core.requests.0.lock().to_step.push(Arc::downgrade(&group));
        }
    }
}

/// Marks the groups that are to be fast-forwarded in the coming `Fixed`, or else `Update`, so that their
/// tasks' next waits are listed for its rounds. Returns them.
pub(crate) fn begin_fast_forwards(core: &Core, in_fixed: bool) -> Vec<Arc<Scope>> {
    let must_wait = |group: &Scope| {
        let mode = group.mode();
        core.gate.is_paused() || mode.is_paused() || mode.is_on_fixed_clock() != in_fixed
    };
    let groups = core.requests.take_groups(|asked| &mut asked.to_fast_forward, must_wait);
    groups.iter().for_each(|group| change_pace(group, |pace| pace.skips = true));
    groups
}

/// One that a pause has interrupted goes on after it.
pub(crate) fn end_fast_forwards(core: &Core, groups: &[Arc<Scope>]) {
    for group in groups {
        change_pace(group, |pace| pace.skips = false);
        if core.gate.is_paused() || group.mode().is_paused() {
            core.requests.fast_forward(group);
        }
    }
}
