//! What the tasks of a dump wait for.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::panic::Location;
use std::sync::Arc;
use std::time::Duration;

use crate::platform::Instant;
use crate::runtime::group::Axis;
use crate::runtime::observe::{Awaited, Entry};
use crate::runtime::task::{TaskId, TaskRef};
use crate::runtime::{Core, Origin};

/// One thing that a task waits for.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct WaitInfo {
    /// What it is.
    pub reason: WaitReason,
    /// Where the wait was made or, for a [`JoinHandle`](crate::JoinHandle), where it is awaited.
    pub site: &'static Location<'static>,
    /// For how long it has waited, by [`time::now`](crate::time::now). A wait for game time counts
    /// from the start of the frame in which it began.
    pub waited: Duration,
}

/// What a task can wait for. Another task is given by its name or, failing that, its spawn site.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum WaitReason {
    /// A timer on game time, with what is left of it on the task's clock.
    GameTime(Duration),
    /// [`wait_frames`](crate::wait_frames), with the number that is left.
    Frames(u64),
    /// A timer of [`time`](crate::time) or a task's `start_at`, with what is left of it.
    WallTime(Duration),
    /// [`until`](crate::Local::until), [`until_some`](crate::Local::until_some) or
    /// [`poll_each_frame`](crate::poll_each_frame).
    Condition,
    /// An event of a [`Signal`](crate::Signal), with the name of its type.
    Signal(&'static str),
    /// A lock of [`sync`](crate::sync), with its holder if that is a live task of this executor.
    /// Of several holders, it is the one that came last, and only while that task lives.
    Lock(Option<String>),
    /// The end of a task, which is named unless it is another executor's.
    Task(Option<String>),
    /// The end of a call or a task on the module of this name.
    Module(String),
    /// The end of all tasks in a group, with its [path](crate::GroupHandle::path).
    Group(Option<String>),
    /// The end of a queue's tasks.
    Queue,
}

/// The tasks that the dump has found.
pub(super) struct Known<'a> {
    pub(super) registered: HashMap<TaskId, &'a TaskRef>,
    /// The spawn sites of those that have yet to end their first poll.
    pub(super) unregistered: HashMap<TaskId, &'static Location<'static>>,
}

/// What one task waits for, oldest first.
#[derive(Default)]
pub(super) struct Waits {
    pub(super) waits: Vec<WaitInfo>,
    #[cfg(feature = "routines")]
    pub(super) routines: Vec<Vec<crate::runtime::observe::Position>>,
}

/// The waits of each registered task.
pub(super) fn waits_by_task(core: &Core, known: &Known<'_>) -> HashMap<TaskId, Waits> {
    let (now, mut all) = (core.wall.shown(), HashMap::<_, Waits>::new());
    let wait = |reason, site, since: Instant| WaitInfo {
        reason,
        site,
        waited: now.saturating_duration_since(since),
    };
    for (reason, Origin { task, site, since }) in timers(core, known, now) {
        all.entry(task).or_default().waits.push(wait(reason, site, core.wall.instant(since)));
    }
    for Entry { task, spawned_at, awaited, site, since } in core.notes.all() {
        if known.registered.get(&task).is_some_and(|task| task.site() == spawned_at) {
            let of_task = all.entry(task).or_default();
            #[cfg(feature = "routines")]
            if let Awaited::Routines(routines) = &awaited {
                // This runs the game's `Clone`, `Serialize` and `Drop`, whose panics the hook shows.
                match crate::platform::catch(|| routines.upgrade().map(|it| it.positions())) {
                    Ok(positions) => of_task.routines.extend(positions.into_iter().flatten()),
                    Err(payload) => crate::platform::discard(payload),
                }
            }
            of_task.waits.extend(reason_of(awaited, known).map(|why| wait(why, site, since)));
        }
    }
    for of_task in all.values_mut() {
        of_task.waits.sort_by_key(|wait| (Reverse(wait.waited), wait.site));
    }
    all
}

fn timers(core: &Core, known: &Known<'_>, now: Instant) -> Vec<(WaitReason, Origin)> {
    let wall_time =
        |deadline| WaitReason::WallTime(core.wall.instant(deadline).saturating_duration_since(now));
    let wall = core.timers.all().into_iter().chain(core.appointments.all());
    let mut timers = Vec::from_iter(wall.map(|(deadline, origin)| (wall_time(deadline), origin)));

    // A task without a group sets its timers on the clock of whichever thread is polling it.
    let roots = core.groups.roots();
    let scopes = known.registered.values().map(|task| task.scope()).chain(&roots);
    let clocks = scopes.map(|scope| scope.clock()).chain([core.groups.steady_clock()]);
    let mut seen = HashSet::new();
    for clock in clocks.filter(|clock| seen.insert(Arc::as_ptr(clock))) {
        for axis in Axis::ALL {
            timers.extend(clock.timers(axis).into_iter().map(|(left, origin)| match axis {
                Axis::Frames => (WaitReason::Frames(left), origin),
                Axis::Nanos | Axis::Fixed => {
                    (WaitReason::GameTime(Duration::from_nanos(left)), origin)
                }
            }));
        }
    }
    timers
}

fn reason_of(awaited: Awaited, known: &Known<'_>) -> Option<WaitReason> {
    Some(match awaited {
        Awaited::Condition => WaitReason::Condition,
        Awaited::Signal(event) => WaitReason::Signal(event),
        Awaited::Lock(taker) => {
            let holder = known.registered.get(&taker.task()).filter(|task| taker.is(task));
            let in_first_poll = || known.unregistered.get(&taker.task()).map(ToString::to_string);
            WaitReason::Lock(holder.map(|task| task.label()).or_else(in_first_poll))
        }
        Awaited::Task(id) => match known.registered.get(&id) {
            Some(task) => match task.module_mailbox() {
                Some(mailbox) => WaitReason::Module(mailbox.seat().name().to_owned()),
                None => WaitReason::Task(Some(task.label())),
            },
            None => WaitReason::Task(known.unregistered.get(&id).map(ToString::to_string)),
        },
        Awaited::Item(site) => WaitReason::Task(Some(site.to_string())),
        Awaited::Group(scope) => WaitReason::Group(scope.upgrade().and_then(|scope| scope.path())),
        Awaited::Queue => WaitReason::Queue,
        #[cfg(feature = "routines")]
        Awaited::Routines(_) => return None,
    })
}
