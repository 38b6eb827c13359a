//! Bringing a save back to life: first all that can fail, with nothing changed, and then the rest.

use std::any::Any;
use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use crate::executor::Executor;
use crate::group::GroupHandle;
use crate::phase::Phase;
use crate::platform::later;
use crate::priority::Priority;
use crate::runtime::group::{Anchor, LatestFrame, Reading, RootClock, Source};
use crate::runtime::phase::{Accumulator, Beat};
use crate::task::TaskBuilder;

use super::census::{Census, Finds, is_live};
use super::format::{FixedTime, Groups, Head, SavedJob, Shown, Standing, Time};
use super::gate::Closure;
use super::groups::unowned_group;
use super::jobs::Kind;
use super::life::{Identity, Plan, Start};
use super::turns::Family;
use super::{Jobs, OldState, Save, SaveError, SavedWorld};

struct Revived<'a> {
    saved: SavedJob<'a>,
    kind: &'a Kind,
    state: Box<dyn Any>,
}

impl<W: SavedWorld + 'static> Executor<W> {
    /// Goes on from `save`, and returns its world. The worker count need not be the same.
    ///
    /// It sets the frame number, the clocks and the executor's pause, makes the groups, and spawns
    /// the jobs with what was left of their waits. It is all or nothing: after an error the executor
    /// is as it was, and can thaw another save or start a new game.
    ///
    /// # Errors
    ///
    /// - [`SaveError::InUse`] unless the executor is new: no frame run, no live task, no named group.
    /// - [`SaveError::OtherWorld`], [`SaveError::UnknownKind`], [`SaveError::NewerKind`],
    ///   [`SaveError::BadState`] or [`SaveError::Damaged`] if this program cannot read the save.
    /// - [`SaveError::NeedsExactTime`] if the save was made under that setting, and this executor is not.
    /// - [`SaveError::Stopped`] after shutdown.
    ///
    /// # Panics
    ///
    /// Inside a task, and with the jobs of another executor.
    #[track_caller]
    pub fn thaw(&mut self, jobs: &Jobs, save: &Save) -> Result<W, SaveError> {
        jobs.assert_on(self, "thaw");
        jobs.refuse_if_stopped()?;
        refuse_if_in_use(jobs)?;
        if save.exact_time() && !jobs.0.executor.core().settings.exact_time {
            return Err(SaveError::NeedsExactTime);
        }
        let (world, revived) = revive(jobs, save)?;

        let _shut = jobs.close(Closure::Shut);
        let Head { time, groups, .. } = &save.head;
        self.handle().resume();
        let beat = beat(time, jobs.0.executor.core().roster.beat().clocks[0].step);
        self.start_from(beat);
        let handles = make_groups(jobs, groups, beat.clocks[Source::Game as usize].reading);
        let mut plans = plan(jobs, revived, &handles).peekable();
        let mut spawn = |standing| {
            while let Some((_, spawn)) = plans.next_if(|(own, _)| *own == standing) {
                spawn();
            }
        };
        // Each job goes back into the line that it was in. The gate lets none of them step.
        spawn(Standing::Waiting);
        self.catch_up();
        groups
            .iter()
            .zip(&handles)
            .filter(|(saved, _)| saved.paused)
            .for_each(|(_, own)| own.pause());
        let root = jobs.0.executor.core().roster.beat().clocks[Source::Game as usize];
        for (saved, own) in groups.iter().zip(&handles) {
            if let Some(&(dt, scale, paused, alpha)) = saved.frame.as_deref() {
                own.0.set_latest_frame(&root, LatestFrame { dt, scale, paused, alpha });
            }
        }
        if time.paused {
            self.handle().pause();
        }
        spawn(Standing::Held);
        self.catch_up();
        spawn(Standing::Ready);
        Ok(world)
    }
}

fn refuse_if_in_use(jobs: &Jobs) -> Result<(), SaveError> {
    let core = jobs.0.executor.core();
    let (census, finds) = Census::take(jobs, None);
    let live = census.left_out(finds.iter().flat_map(Finds::tasks).filter(|task| is_live(task)));
    let group = jobs.0.groups.lock().first_path();
    let reason = match (core.roster.beat().frame(), live.first(), group) {
        (0, None, None) => return Ok(()),
        (1.., ..) => "has run a frame".to_owned(),
        (_, Some(live), _) => format!("has the live task {:?}", live.task),
        (_, _, Some(group)) => format!("has the group {group:?}"),
    };
    Err(SaveError::InUse { reason })
}

/// Decodes every state, and returns the jobs in the order in which to spawn them.
fn revive<'a, W: SavedWorld>(
    jobs: &'a Jobs,
    Save { head, states, .. }: &'a Save,
) -> Result<(W, Vec<Revived<'a>>), SaveError> {
    if head.world.name != W::KIND {
        return Err(SaveError::OtherWorld { found: head.world.name.clone(), expected: W::KIND });
    }
    // A kind that is listed and has no jobs does no harm.
    let known = |name: &str| jobs.0.kinds.iter().find(|kind| kind.name == name);
    let kinds = Vec::from_iter(head.kinds.iter().map(|kind| known(&kind.name)));
    let mut revived = Vec::new();
    let world = head.walk(states, |saved| {
        let id = &head.kinds[saved.kind];
        let kind =
            kinds[saved.kind].ok_or_else(|| SaveError::UnknownKind { kind: id.name.clone() })?;
        let state = (kind.revive)(OldState { version: id.version, bytes: saved.state })?;
        revived.push(Revived { saved, kind, state });
        Ok(())
    })?;
    let world = OldState { version: head.world.version, bytes: world };
    let world = world.revive((W::KIND, W::VERSION), W::migrate)?;

    revived.sort_unstable_by_key(|job| job.saved.serial);
    if revived.windows(2).any(|pair| pair[0].saved.serial == pair[1].saved.serial) {
        return Err(SaveError::damaged("two jobs have one number"));
    }
    revived.sort_by_key(|job| (job.saved.standing, job.saved.ticket));
    Ok((world, revived))
}

fn reading((nanos, frames): Shown, fixed: u64) -> Reading {
    Reading { nanos, frames, fixed }
}

/// `step` is the executor's own, for a save that does not tell its fixed steps.
fn beat(time: &Time, step: u64) -> Beat {
    // The steady clock is then the sum of the very `dt`s that fed the fixed steps.
    let implied = (0, i64::try_from(time.steady.0 % step).unwrap_or(i64::MAX), 0);
    let fixed = time.fixed.clone().unwrap_or(FixedTime { step, steady: implied, game: implied });
    let mut beat = Beat { real_dt: Duration::from_nanos(time.real_dt), ..Beat::default() };
    beat.begun.fill(time.steady.1);
    beat.begun[Phase::Fixed as usize] = time.fixed_steps;
    let clocks =
        [(Source::Game, time.game, fixed.game), (Source::Steady, time.steady, fixed.steady)];
    for (source, shown, (covered, unstepped, trend)) in clocks {
        let (reading, dt, step) = (reading(shown, covered), time.dt, fixed.step);
        beat.clocks[source as usize] = RootClock { reading, dt, step, ..RootClock::default() };
        beat.accumulators[source as usize] =
            Accumulator { unstepped: unstepped.into(), trend: trend.into() };
    }
    beat
}

/// Makes the groups, with their clocks set and their pauses yet to be applied.
fn make_groups(jobs: &Jobs, saved: &Groups, now: Reading) -> Vec<GroupHandle> {
    let (mut groups, mut stopped) = (Vec::<GroupHandle>::new(), Vec::<bool>::new());
    for saved in saved.iter() {
        let group = unowned_group(jobs.0.executor.core(), saved.parent.map(|index| &groups[index]));
        group.set_time_scale(saved.scale);
        // With the same anchor, a scaled clock rounds every later reading as it would have.
        let is_stopped = saved.paused || saved.parent.is_some_and(|index| stopped[index]);
        let (origin, base) = saved.anchor;
        let (fixed_origin, fixed_base, unstepped) =
            saved.fixed_anchor.as_deref().copied().unwrap_or_default();
        let origin = if is_stopped { now } else { reading(origin, fixed_origin) };
        group.0.set_anchor(Anchor { origin, base: reading(base, fixed_base), unstepped });
        if saved.fixed_clock {
            group.use_fixed_clock();
        }
        if let Some(name) = &saved.name {
            jobs.0.groups.lock().insert(name.clone(), group.clone());
        }
        groups.push(group);
        stopped.push(is_stopped);
    }
    groups
}

/// For each job in turn: its standing, and what spawns it.
fn plan<'a>(
    jobs: &'a Jobs,
    revived: Vec<Revived<'a>>,
    groups: &'a [GroupHandle],
) -> impl Iterator<Item = (Standing, impl FnOnce())> {
    // Families and queues are complete before the first job can look at its own.
    let mut families = HashMap::new();
    let identify = |Revived { saved, .. }: &Revived<'_>| {
        jobs.0.serials.skip_past(saved.serial);
        jobs.0.tickets.skip_past(saved.ticket);
        let extras = saved.extras.as_deref();
        let parent = extras.and_then(|extras| extras.parent);
        let parent = parent.map(|id| families.entry(id).or_insert_with(|| Family::new(id)).join());
        let queue = extras.and_then(|extras| extras.queue.as_deref()).map(Arc::from);
        queue.iter().for_each(|queue| _ = jobs.0.queues.join(queue, || saved.serial));
        Identity { registry: jobs.address(), serial: saved.serial, parent, queue }
    };
    let identities = Vec::from_iter(revived.iter().map(identify));

    let now = jobs.0.executor.core().wall.shown();
    let thawed_in = jobs.0.executor.core().roster.beat().frame();
    revived.into_iter().zip(identities).map(
        move |(Revived { saved, kind, mut state }, identity)| {
            let extras = saved.extras.map(|extras| *extras).unwrap_or_default();
            let name = extras.name.map_or(Cow::Borrowed(kind.name), Cow::Owned);
            let mut task = TaskBuilder::on(None).name(name).priority(Priority::ALL[saved.ring]);
            if let Some(group) = saved.group {
                task = task.group(&groups[group]);
            }
            if let Some(left) = extras.deadline {
                task = task.deadline(later(now, Duration::from_nanos(left)));
            }
            if extras.while_paused {
                task = task.while_paused();
            }
            if extras.fixed_clock {
                task = task.on_fixed_clock();
            }
            let (children, ticket) = (families.remove(&saved.serial), saved.ticket);
            let start = Start { until: saved.until, standing: saved.standing, thawed_in };
            let plan = Plan { spec: task.spec, identity, children, start, ticket };
            (saved.standing, move || drop((kind.launch)(jobs, &mut *state, plan)))
        },
    )
}
