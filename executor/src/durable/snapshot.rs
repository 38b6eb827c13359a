//! Turning jobs that are at rest, their groups and the clocks into a [`Save`].
//!
//! This is what holds the game, so it does no more than encode each job once, on every thread.
//! Sorting is left to the thaw, and the checksum to the write.

use std::ptr;

use crate::parallel;
use crate::phase::Phase;
use crate::platform::{Instant, nanos, prefetch};
use crate::runtime::group::Source;
use crate::runtime::phase::{Accumulator, Beat};
use crate::runtime::task::{TaskId, TaskRef, Traits};

use super::census::{Census, LeftOut, PIECE, is_live};
use super::encoding::encode;
use super::format::{Extras, FixedTime, Head, KindId, MAX_KIND_NAME, Record, Time, put};
use super::group_table::{self, shown};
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

    let ((census, mut finds), beat) = (Census::take(jobs, caller), core.roster.beat());
    let scopes = finds.iter_mut().map(|finds| std::mem::take(&mut finds.scopes)).collect();
    let (groups, places) = group_table::choose(scopes, beat.clocks[Source::Game as usize]);
    let runs = finds.iter_mut().flat_map(|finds| finds.tasks.chunks_mut(PIECE));
    let (now, mut pieces) = (core.wall.shown(), Vec::from_iter(runs.map(Piece::new)));
    let _entered = jobs.0.executor.enter();
    parallel::for_each_mut(&mut pieces, |_, piece| {
        piece.outcome = piece.encode(jobs, &census, &places, now);
    });
    let (mut states, mut others, mut job_count) = (vec![world_state], Vec::new(), 0);
    for piece in pieces {
        piece.outcome?;
        states.push(piece.bytes);
        others.extend(piece.others);
        job_count += piece.job_count;
    }

    let id = |name: &str, version| KindId { name: name.into(), version };
    let head = Head {
        time: time(&beat, core.gate.is_paused()),
        world: id(W::KIND, W::VERSION),
        kinds: kinds.iter().map(|kind| id(kind.name, kind.version)).collect(),
        groups,
        jobs: job_count,
    };
    let proof = Proof::new(trial::<W>, kinds.iter().map(|kind| kind.trial).collect());
    Ok((Save::new(head, states, proof), census.left_out(others.iter())))
}

/// A run of the census's tasks, and what one thread makes of it.
struct Piece<'a> {
    /// Each is let go as it is encoded, while it is in the cache.
    tasks: &'a mut [Option<(TaskRef, u32)>],
    bytes: Vec<u8>,
    job_count: u64,
    /// The live tasks that are not jobs.
    others: Vec<TaskRef>,
    outcome: Result<(), SaveError>,
}

impl<'a> Piece<'a> {
    /// How many tasks ahead each of the three allocations that lead to a state is asked for.
    const PREFETCH_STEP: usize = 4;

    fn new(tasks: &'a mut [Option<(TaskRef, u32)>]) -> Self {
        Self { tasks, bytes: Vec::new(), job_count: 0, others: Vec::new(), outcome: Ok(()) }
    }

    /// `groups` has the place in the save of each scope's group.
    fn encode(
        &mut self,
        jobs: &Jobs,
        census: &Census,
        groups: &[Option<u32>],
        now: Instant,
    ) -> Result<(), SaveError> {
        for offset in 0..self.tasks.len() {
            self.prefetch_after(offset);
            let Some((task, scope)) = self.tasks[offset].take().filter(|(task, _)| is_live(task))
            else {
                continue;
            };
            let Some((kind, cell)) = jobs.cell_of(&task) else {
                self.others.push(task);
                continue;
            };
            let (identity, name) = (cell.identity(), jobs.0.kinds[kind].name);
            let group = groups[scope as usize].map(|place| place as usize);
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
        let ahead =
            |steps: usize| Some(&self.tasks.get(offset + steps * Self::PREFETCH_STEP)?.as_ref()?.0);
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
