//! Having workers awake when the frame needs them.

use crate::context::{Core, ThreadContext};
use crate::platform::affinity::{current_core, step_off};
use crate::policy::{Outlook, Rest};

/// How a worker that has found nothing to do should wait.
pub(super) fn plan_rest(thread: &ThreadContext, index: usize) -> Rest {
    let core = &thread.core;
    if index > core.settings.ready_workers {
        return Rest::Sleep;
    }
    let rest = follow_outlook(core);
    // Linux tends to keep two threads that mostly sleep on one core, where the worker would spin
    // only until the frame thread took its place.
    if let Some(taken) = core.frame_seat().last_core().filter(|_| rest != Rest::Sleep) {
        step_off(taken);
    }
    rest
}

fn follow_outlook(core: &Core) -> Rest {
    let now = core.wall.now();
    let mut forecast = core.forecast.state.lock();
    let rest = forecast.outlook.rest(now);
    let alarm = match rest {
        Rest::Spin => return rest,
        Rest::SleepUntil(alarm) => alarm,
        Rest::Sleep => u64::MAX,
    };
    forecast.latest_alarm = forecast.latest_alarm.max(alarm);
    rest
}

/// Follows the publication of `outlook`, and wakes the workers that would sleep through its demand.
pub(super) fn wake_oversleepers(core: &Core, outlook: Outlook) {
    core.frame_seat().report_core(current_core());
    let mut forecast = core.forecast.state.lock();
    if outlook != Outlook::default() && forecast.latest_alarm > outlook.demand_at {
        forecast.latest_alarm = 0;
        drop(forecast);
        let ready = core.settings.ready_workers.min(core.active_workers());
        core.worker_seats()[..ready].iter().for_each(|seat| seat.unpark());
    }
}
