//! Turning jobs that are at rest, their groups and the clocks into a [`Save`].
//!
//! This is what holds the game, so it does no more than encode each job once, on every thread.
//! Sorting is left to the thaw, and the checksum to the write.

use std::ptr;
use std::sync::Arc;

use crate::parallel;
use crate::phase::Phase;
use crate::platform::{Instant, nanos, prefetch};
use crate::runtime::group::{Anchor, Reading, Source};
use crate::runtime::phase::{Accumulator, Beat};
use crate::runtime::task::{TaskId, TaskRef, Traits};

use super::census::{Census, LeftOut, ScopeEntry, is_live};
use super::encoding::encode;
use super::format::{
    Extras, FixedTime, Groups, Head, KindId, MAX_KIND_NAME, Record, SavedGroup, Shown, Time, put,
};
use super::life::Identity;
use super::proof::{Proof, trial};
use super::{Jobs, Save, SaveError, SavedWorld};

/// The gate is shut and empty, and no frame is under way.
pub(super) fn take<W: SavedWorld>(
    jobs: &Jobs,
    world: &W,
    caller: Option<TaskId>,
) -> Result<(Save, Vec<LeftOut>), SaveError> {
    const { assert!(W::KIND.len() <= MAX_KIND_NAME, "a world's `KIND` has up to 255 bytes") };
    let (core, kinds) = (jobs.0.executor.core(), &jobs.0.kinds);
    let mut world_state = Vec::new();
    encode(world, &mut world_state).map_err(|why| SaveError::unsavable(W::KIND, why))?;

    let (mut census, tasks) = Census::take(core, caller);
    let _entered = jobs.0.executor.enter();
    let groups = GroupTable::new(jobs, std::mem::take(&mut census.scopes), &tasks);
    let mut tasks = Vec::from_iter(tasks.into_iter().map(Some));
    let (now, mut pieces) = (core.wall.shown(), Piece::cut(&mut tasks));
    parallel::for_each_mut(&mut pieces, |_, piece| {
        piece.outcome = piece.encode(jobs, &census, &groups, now);
    });
    let (mut states, mut others, mut job_count) = (vec![world_state], Vec::new(), 0);
    for piece in pieces {
        piece.outcome?;
        states.push(piece.bytes);
        others.extend(piece.others);
        job_count += piece.job_count;
    }

    let beat = core.roster.beat();
    let id = |name: &str, version| KindId { name: name.into(), version };
    let head = Head {
        time: time(&beat, core.gate.is_paused()),
        world: id(W::KIND, W::VERSION),
        kinds: kinds.iter().map(|kind| id(kind.name, kind.version)).collect(),
        groups: groups.saved,
        jobs: job_count,
    };
    let proof = Proof::new(trial::<W>, kinds.iter().map(|kind| kind.trial).collect());
    Ok((Save::new(head, states, proof), census.left_out(others.iter())))
}

/// A run of the census's tasks, and what one thread makes of it.
struct Piece<'a> {
    /// The place of the first in the census.
    start: usize,
    /// Each is let go as it is encoded, while it is in the cache.
    tasks: &'a mut [Option<TaskRef>],
    bytes: Vec<u8>,
    job_count: u64,
    /// The live tasks that are not jobs.
    others: Vec<TaskRef>,
    outcome: Result<(), SaveError>,
}

impl<'a> Piece<'a> {
    const LENGTH: usize = 1024;
    /// How many tasks ahead each of the three allocations that lead to a state is asked for.
    const PREFETCH_STEP: usize = 4;

    fn cut(tasks: &'a mut [Option<TaskRef>]) -> Vec<Self> {
        let piece = |(index, tasks)| Self {
            start: index * Self::LENGTH,
            tasks,
            bytes: Vec::new(),
            job_count: 0,
            others: Vec::new(),
            outcome: Ok(()),
        };
        tasks.chunks_mut(Self::LENGTH).enumerate().map(piece).collect()
    }

    fn encode(
        &mut self,
        jobs: &Jobs,
        census: &Census,
        groups: &GroupTable,
        now: Instant,
    ) -> Result<(), SaveError> {
        let mut group_of = groups.finder_from(self.start);
        for offset in 0..self.tasks.len() {
            self.prefetch_after(offset);
            let Some(task) = self.tasks[offset].take().filter(|task| is_live(task)) else {
                continue;
            };
            let Some((kind, cell)) = jobs.cell_of(&task) else {
                self.others.push(task);
                continue;
            };
            let (identity, name) = (cell.identity(), jobs.0.kinds[kind].name);
            let is_grouped = task.traits().any(Traits::GROUPED);
            let group = is_grouped.then(|| group_of(self.start + offset)).flatten();
            let saved = cell.save(&mut self.bytes, &mut |until, ticket, out| {
                let (ring, (wait, amount)) = (task.ring().rank() as u8, until.to_pair());
                let extras = extras(&task, identity, name, now);
                let (standing, ticket) = census.place_of(&task, ticket);
                let (serial, standing) = (identity.serial, standing as u8);
                self.job_count += 1;
                put(&Record(kind, serial, standing, ticket, ring, group, wait, amount, extras), out)
            });
            saved.map_err(|why| SaveError::unsavable(name, why))?;
        }
        Ok(())
    }

    #[inline]
    fn prefetch_after(&self, offset: usize) {
        let ahead = |steps: usize| self.tasks.get(offset + steps * Self::PREFETCH_STEP)?.as_ref();
        let header = ahead(3).map(|task| ptr::from_ref(&**task).cast::<()>());
        let details = ahead(2).and_then(|task| task.details());
        let cell = ahead(1).and_then(|task| task.follower());
        let details = details.map(|details| ptr::from_ref(details).cast());
        for start in
            [header, details, cell.map(|cell| ptr::from_ref(cell).cast())].into_iter().flatten()
        {
            prefetch(start.cast::<u8>());
            prefetch(start.cast::<u8>().wrapping_add(64));
        }
    }
}

#[inline]
fn extras(task: &TaskRef, identity: &Identity, kind: &str, now: Instant) -> Option<Extras> {
    let extras = Extras {
        name: task.name().filter(|&name| !ptr::eq(name, kind) && name != kind).map(Into::into),
        parent: identity.parent.as_ref().map(|family| family.parent),
        queue: identity.queue.as_deref().map(Into::into),
        deadline: task.timing().deadline.map(|end| nanos(end.saturating_duration_since(now))),
        while_paused: task.traits().any(Traits::WHILE_PAUSED),
        fixed_clock: task.traits().any(Traits::FIXED_CLOCK),
    };
    (extras != Extras::default()).then_some(extras)
}

fn shown(reading: Reading) -> Shown {
    (reading.nanos, reading.frames)
}

fn time(beat: &Beat, paused: bool) -> Time {
    let steady = &beat.clocks[Source::Steady as usize];
    let unstepped = beat.accumulators[Source::Steady as usize].unstepped;
    let is_implied = !steady.is_exact && unstepped == (steady.reading.nanos % steady.step).into();
    let fixed = |source: Source| {
        let Accumulator { unstepped, trend } = beat.accumulators[source as usize];
        let narrow = |nanos: i128| nanos.clamp(i64::MIN.into(), i64::MAX.into()) as i64;
        (beat.clocks[source as usize].reading.fixed, narrow(unstepped), narrow(trend))
    };
    Time {
        steady: shown(steady.reading),
        game: shown(beat.clocks[Source::Game as usize].reading),
        paused,
        fixed_steps: beat.begun(Phase::Fixed),
        dt: steady.dt,
        real_dt: nanos(beat.real_dt),
        exact_time: steady.is_exact,
        fixed: (!is_implied).then(|| FixedTime {
            step: steady.step,
            steady: fixed(Source::Steady),
            game: fixed(Source::Game),
        }),
    }
}

/// The groups that are saved: those with a name or a job, and all above them.
struct GroupTable {
    /// By scope: where its tasks end in the census, and its place in `saved`.
    scopes: Vec<(usize, Option<usize>)>,
    saved: Groups,
}

impl GroupTable {
    /// How many scopes ahead memory is asked for.
    const PREFETCH_STEP: usize = 8;

    fn new(jobs: &Jobs, entries: Vec<ScopeEntry>, tasks: &[TaskRef]) -> Self {
        let guard = jobs.0.groups.lock();
        let root = jobs.0.executor.core().roster.beat().clocks[Source::Game as usize];
        let (named, is_exact) = (&*guard, root.is_exact);
        // By scope: its name, and whether it is saved.
        let mut found = vec![(None, false); entries.len()];
        parallel::for_chunks_mut(&mut found, Piece::LENGTH, |first, found| {
            for (scope, found) in (first..).zip(found) {
                let start = scope.checked_sub(1).map_or(0, |before| entries[before].tasks_end);
                let name = named.path_at(entries[scope].address());
                let tasks = &tasks[start..entries[scope].tasks_end];
                *found = (name, name.is_some() || is_group_with_job(jobs, tasks));
            }
        });
        for (scope, entry) in entries.iter().enumerate().rev() {
            if let Some(parent) = entry.parent.filter(|_| found[scope].1) {
                found[parent].1 = true;
            }
        }
        let mut places = 0..;
        let scopes = Vec::from_iter(entries.iter().zip(&found).map(|(entry, &(_, is_saved))| {
            (entry.tasks_end, is_saved.then(|| places.next()).flatten())
        }));

        // Each scope is let go as it is saved, while it is in the cache.
        let mut entries = Vec::from_iter(entries.into_iter().map(Some));
        let pieces = entries.chunks_mut(Piece::LENGTH).map(|entries| (entries, Vec::new()));
        let mut pieces = Vec::from_iter(pieces);
        parallel::for_each_mut(&mut pieces, |piece, (entries, saved)| {
            let found = &found[piece * Piece::LENGTH..][..entries.len()];
            saved.reserve_exact(found.iter().filter(|(_, is_saved)| *is_saved).count());
            for (offset, &(name, is_saved)) in found.iter().enumerate() {
                Self::prefetch_after(&entries[offset..], &found[offset..]);
                let Some(entry) = entries[offset].take().filter(|_| is_saved) else { continue };
                let rate = entry.scope.rate();
                let Anchor { origin, base, unstepped } = rate.anchor();
                let fixed_anchor = (origin.fixed, base.fixed, unstepped);
                saved.push(SavedGroup {
                    name: name.cloned(),
                    parent: entry.parent.and_then(|parent| scopes[parent].1),
                    paused: entry.own_pace.paused,
                    scale: entry.own_pace.scale,
                    anchor: (shown(origin), shown(base)),
                    frame: rate
                        .latest_frame(&root)
                        .map(|frame| Box::new((frame.dt, frame.scale, frame.paused, frame.alpha))),
                    fixed_anchor: (is_exact && fixed_anchor != (0, 0, 0))
                        .then(|| fixed_anchor.into()),
                    fixed_clock: is_exact && entry.scope.mode().is_on_fixed_clock(),
                });
            }
        });
        Self { saved: pieces.into_iter().map(|(_, saved)| saved).collect(), scopes }
    }

    #[inline]
    fn prefetch_after(entries: &[Option<ScopeEntry>], found: &[(Option<&Arc<str>>, bool)]) {
        let ahead = |steps: usize| entries.get(steps * Self::PREFETCH_STEP)?.as_ref();
        let name = |steps: usize| found.get(steps * Self::PREFETCH_STEP)?.0;
        let allocations = [
            ahead(2).map(|entry| Arc::as_ptr(&entry.scope).cast::<u8>()),
            name(2).map(|name| ptr::from_ref(name).cast()),
            name(1).map(|name| name.as_ptr()),
        ];
        for start in allocations.into_iter().flatten() {
            // An `Arc` keeps its counts just before what it points to.
            [-16, 48, 112].into_iter().for_each(|at| prefetch(start.wrapping_offset(at)));
        }
    }

    /// Finds the saved group of a task by its index in the census. The indices must rise.
    fn finder_from(&self, first: usize) -> impl FnMut(usize) -> Option<usize> {
        let mut scope = self.scopes.partition_point(|&(tasks_end, _)| tasks_end <= first);
        move |task| {
            while self.scopes[scope].0 <= task {
                scope += 1;
            }
            self.scopes[scope].1
        }
    }
}

/// Whether `tasks`, which are those of one scope, are a group's and have a job among them.
fn is_group_with_job(jobs: &Jobs, tasks: &[TaskRef]) -> bool {
    let is_job = |task: &TaskRef| is_live(task) && jobs.cell_of(task).is_some();
    let is_group = tasks.first().is_some_and(|task| task.traits().any(Traits::GROUPED));
    is_group && tasks.iter().any(is_job)
}
