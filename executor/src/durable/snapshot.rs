//! Turning jobs that are at rest, their groups and the clocks into a [`Save`].
//!
//! This is what holds the game, so it does no more than encode each job once, on every thread.
//! Sorting is left to the thaw, and the checksum to the write.

use std::collections::HashMap;
use std::ptr;
use std::sync::Arc;

use crate::parallel;
use crate::phase::Phase;
use crate::platform::{Instant, nanos, prefetch};
use crate::runtime::group::{Reading, Source};
use crate::runtime::phase::Beat;
use crate::runtime::task::{TaskId, TaskRef, Traits};

use super::census::{Census, LeftOut, is_live};
use super::error::one_line;
use super::format::{Extras, Head, KindId, MAX_KIND_NAME, Record, SavedGroup, Shown, Time, encode};
use super::life::Identity;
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
    encode(world, &mut world_state).map_err(|why| unsavable(W::KIND, why))?;

    let (census, tasks) = Census::take(core, caller);
    let groups = GroupTable::new(jobs, &census, &tasks);
    let mut tasks = Vec::from_iter(tasks.into_iter().map(Some));
    let (now, mut pieces) = (core.wall.shown(), Piece::cut(&mut tasks));
    let _entered = jobs.0.executor.enter();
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
    Ok((Save { head, states }, census.left_out(others.iter())))
}

fn unsavable(kind: &str, why: rmp_serde::encode::Error) -> SaveError {
    SaveError::Unsavable { kind: kind.into(), reason: one_line(why) }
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
        groups: &GroupTable<'_>,
        now: Instant,
    ) -> Result<(), SaveError> {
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
            let group = is_grouped.then(|| groups.of_task(self.start + offset)).flatten();
            let saved = cell.save(&mut self.bytes, &mut |until, ticket, out| {
                let (ring, (wait, amount)) = (task.ring().rank() as u8, until.to_pair());
                let extras = extras(&task, identity, name, now);
                let (standing, ticket) = census.place_of(&task, ticket);
                let (serial, standing) = (identity.serial, standing as u8);
                self.job_count += 1;
                encode(
                    &Record(kind, serial, standing, ticket, ring, group, wait, amount, extras),
                    out,
                )
            });
            saved.map_err(|why| unsavable(name, why))?;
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
    };
    (extras != Extras::default()).then_some(extras)
}

fn shown(reading: Reading) -> Shown {
    (reading.nanos, reading.frames)
}

fn time(beat: &Beat, paused: bool) -> Time {
    Time {
        steady: shown(beat.clocks[Source::Steady as usize]),
        game: shown(beat.clocks[Source::Game as usize]),
        paused,
        fixed_steps: beat.begun(Phase::Fixed),
        dt: beat.dt,
        real_dt: nanos(beat.real_dt),
    }
}

/// The groups that are saved: those with a name or a job, and all above them.
struct GroupTable<'a> {
    census: &'a Census,
    /// By scope: its place in `saved`.
    places: Vec<Option<usize>>,
    saved: Vec<SavedGroup>,
}

impl<'a> GroupTable<'a> {
    fn new(jobs: &Jobs, census: &'a Census, tasks: &[TaskRef]) -> Self {
        let mut table = Self { census, places: vec![None; census.scopes.len()], saved: Vec::new() };
        let named = jobs.0.groups.lock();
        let names: HashMap<_, _> =
            named.by_path.iter().map(|(path, group)| (Arc::as_ptr(&group.0), path)).collect();
        for (scope, entry) in census.scopes.iter().enumerate() {
            if let Some(&name) = names.get(&Arc::as_ptr(&entry.scope)) {
                let index = table.index_of(scope);
                table.saved[index].name = Some(name.clone());
            }
        }
        let mut start = 0;
        for (scope, entry) in census.scopes.iter().enumerate() {
            let tasks = &tasks[std::mem::replace(&mut start, entry.tasks_end)..entry.tasks_end];
            let is_job = |task: &TaskRef| is_live(task) && jobs.cell_of(task).is_some();
            let is_group = tasks.first().is_some_and(|task| task.traits().any(Traits::GROUPED));
            if is_group && tasks.iter().any(is_job) {
                table.index_of(scope);
            }
        }
        table
    }

    /// The saved group of the task at `index` in the census.
    fn of_task(&self, index: usize) -> Option<usize> {
        self.places[self.census.scopes.partition_point(|entry| entry.tasks_end <= index)]
    }

    fn index_of(&mut self, scope: usize) -> usize {
        if let Some(index) = self.places[scope] {
            return index;
        }
        let scopes = &self.census.scopes;
        let above = std::iter::successors(scopes[scope].parent, |&scope| scopes[scope].parent);
        let missing = Vec::from_iter(above.take_while(|&scope| self.places[scope].is_none()));
        for scope in missing.into_iter().rev().chain([scope]) {
            let entry = &scopes[scope];
            let (origin, base) = entry.scope.rate().anchor();
            self.places[scope] = Some(self.saved.len());
            self.saved.push(SavedGroup {
                name: None,
                parent: entry.parent.and_then(|parent| self.places[parent]),
                paused: entry.own_pace.paused,
                scale: entry.own_pace.scale,
                anchor: (shown(origin), shown(base)),
            });
        }
        self.saved.len() - 1
    }
}
