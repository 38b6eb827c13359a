//! The body of a save, versions 1 and 2: a head and records in MessagePack, each followed by a
//! [state](super::encoding). The book specifies it.
//!
//! The names and the order of the fields here *are* the format. A field may be added to a struct
//! that is written as a map, with a default; any other change needs a new version.

use std::collections::HashSet;
use std::io::Cursor;
use std::ops::Deref;
use std::panic::UnwindSafe;
use std::sync::{Arc, LazyLock};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::SaveError;
use super::encoding::{EncodingError, skip_value};

/// How many arrays and maps a value in the head or a record may be nested in.
/// It bounds the stack that reading takes.
const MAX_NESTING: usize = 128;
/// The longest name of a kind, in bytes.
pub(super) const MAX_KIND_NAME: usize = 255;
/// Counters stay below this, so that they have room to count on.
const MAX_COUNT: u64 = 1 << 56;

/// The first value. The world's state follows it, and then a [`Record`] and a state for each job.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Head {
    pub(super) time: Time,
    pub(super) world: KindId,
    pub(super) kinds: Vec<KindId>,
    pub(super) groups: Groups,
    pub(super) jobs: u64,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct KindId {
    pub(super) name: String,
    pub(super) version: u32,
}

/// What a clock shows: nanoseconds and frames.
pub(super) type Shown = (u64, u64);

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Time {
    pub(super) steady: Shown,
    pub(super) game: Shown,
    pub(super) paused: bool,
    pub(super) fixed_steps: u64,
    pub(super) dt: u64,
    pub(super) real_dt: u64,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(super) exact_time: bool,
    /// It is left out where the steady clock tells it all.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) fixed: Option<FixedTime>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct FixedTime {
    pub(super) step: u64,
    pub(super) steady: FixedShown,
    pub(super) game: FixedShown,
}

/// The time that fixed steps have covered, and the two fields of their accumulator.
pub(super) type FixedShown = (u64, i64, i64);

/// An array, which is made when it is first needed, so that a freeze does not hold the game for that.
#[derive(Clone)]
pub(super) struct Groups(Arc<LazyLock<Vec<SavedGroup>, MakeGroups>>);

type MakeGroups = Box<dyn FnOnce() -> Vec<SavedGroup> + Send + UnwindSafe>;

impl Groups {
    pub(super) fn later(
        make: impl FnOnce() -> Vec<SavedGroup> + Send + UnwindSafe + 'static,
    ) -> Self {
        Self(Arc::new(LazyLock::new(Box::new(make))))
    }
}

impl Deref for Groups {
    type Target = [SavedGroup];

    fn deref(&self) -> &[SavedGroup] {
        &self.0
    }
}

impl Serialize for Groups {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (**self).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Groups {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Vec::deserialize(deserializer).map(|groups| Self::later(|| groups))
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct SavedGroup {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) name: Option<Arc<str>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) parent: Option<usize>,
    pub(super) paused: bool,
    pub(super) scale: f64,
    /// The game clock and the group's own, at the latest change of pace.
    pub(super) anchor: (Shown, Shown),
    /// Its latest frame, if it stands still or its pace has changed since that began: the `dt`, the scale
    /// and pause that it was counted at, and the `alpha`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) frame: Option<Box<(u64, f64, bool, f32)>>,
    /// The anchor in fixed time, and how far the group then was towards its next step.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) fixed_anchor: Option<Box<(u64, u64, u64)>>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(super) fixed_clock: bool,
}

/// What every job has. It is an array, since there may be a million.
#[derive(Serialize, Deserialize)]
pub(super) struct Record(
    /// The index of its kind.
    pub(super) usize,
    /// Its serial number, which gives the order of spawning.
    pub(super) u64,
    /// Its [`Standing`], and its ticket, which gives its place among the jobs of that standing.
    pub(super) u8,
    pub(super) u64,
    /// Its ring, from 0 for `Critical`.
    pub(super) u8,
    /// The index of its group.
    pub(super) Option<usize>,
    /// What it waits for, and how long: see [`Until`].
    pub(super) u8,
    pub(super) u64,
    pub(super) Option<Extras>,
);

/// What few jobs have.
#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Extras {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) parent: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) queue: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) deadline: Option<u64>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(super) while_paused: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(super) fixed_clock: bool,
}

/// Where a job that is between two steps is lined up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Standing {
    /// With what it waits for.
    Waiting,
    /// It has been woken, and a pause has kept it back.
    Held,
    /// It has been woken, or is new, and its poll is yet to come.
    Ready,
}

impl Standing {
    pub(super) const ALL: [Self; 3] = [Self::Waiting, Self::Held, Self::Ready];
}

/// What a job that is between two steps waits for. Moments are on the job's own clock.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Until {
    Now,
    Children,
    /// With the phase's index, from 0 for `Input`.
    Phase(u8),
    Nanos(u64),
    Frames(u64),
    Fixed(u64),
}

impl Until {
    pub(super) fn to_pair(self) -> (u8, u64) {
        match self {
            Self::Now => (0, 0),
            Self::Children => (1, 0),
            Self::Phase(phase) => (2, phase.into()),
            Self::Nanos(moment) => (3, moment),
            Self::Frames(moment) => (4, moment),
            Self::Fixed(moment) => (5, moment),
        }
    }

    fn from_pair(pair: (u8, u64)) -> Option<Self> {
        Some(match pair {
            (0, 0) => Self::Now,
            (1, 0) => Self::Children,
            (2, phase @ 0..=4) => Self::Phase(phase as u8),
            (3, moment) => Self::Nanos(moment),
            (4, moment) => Self::Frames(moment),
            (5, moment) => Self::Fixed(moment),
            _ => return None,
        })
    }
}

/// A job as it is read: its record, checked, and its state, still encoded.
pub(super) struct SavedJob<'a> {
    pub(super) kind: usize,
    pub(super) serial: u64,
    pub(super) standing: Standing,
    pub(super) ticket: u64,
    pub(super) ring: usize,
    pub(super) group: Option<usize>,
    pub(super) until: Until,
    pub(super) extras: Option<Box<Extras>>,
    pub(super) state: &'a [u8],
}

/// Appends a head or a record.
#[inline]
pub(super) fn put(value: &impl Serialize, out: &mut Vec<u8>) -> Result<(), EncodingError> {
    rmp_serde::encode::write_named(out, value).map_err(EncodingError::new)
}

/// Takes a head or a record off the front of `bytes`.
fn take<T: DeserializeOwned>(bytes: &mut &[u8], what: &str) -> Result<T, SaveError> {
    let mut decoder = rmp_serde::Deserializer::new(Cursor::new(*bytes));
    decoder.set_max_depth(MAX_NESTING + 1);
    let value = T::deserialize(&mut decoder).map_err(|error| match error {
        rmp_serde::decode::Error::DepthLimitExceeded => {
            SaveError::damaged(format_args!("{what} is nested more than {MAX_NESTING} deep"))
        }
        error => SaveError::damaged(format_args!("{what} is malformed: {error}")),
    })?;
    *bytes = &bytes[decoder.position() as usize..];
    Ok(value)
}

/// Takes a state off the front of `bytes`. Only a state that has passed here meets a user's type.
fn take_state<'a>(bytes: &mut &'a [u8], what: &str) -> Result<&'a [u8], SaveError> {
    let before = *bytes;
    skip_value(bytes)
        .map_err(|error| SaveError::damaged(format_args!("{what} is malformed: {error}")))?;
    Ok(&before[..before.len() - bytes.len()])
}

fn require(rule: bool, fault: &str) -> Result<(), SaveError> {
    if rule { Ok(()) } else { Err(SaveError::damaged(fault)) }
}

const NO_FIXED_CLOCK: &str = "it uses the fixed clock without exact time";

impl FixedTime {
    /// An accumulator that held many steps would make the first frame take them all.
    fn is_in_range(&self) -> bool {
        let is_near = |(_, unstepped, trend): FixedShown| {
            unstepped.unsigned_abs().max(trend.unsigned_abs()) / 2 <= self.step
        };
        self.step > 0 && is_near(self.steady) && is_near(self.game)
    }
}

impl Head {
    pub(super) fn take(body: &mut &[u8]) -> Result<Self, SaveError> {
        let head: Self = take(body, "the head")?;
        let Time { steady, game, fixed_steps, exact_time, ref fixed, .. } = head.time;
        require(steady.1.max(fixed_steps) < MAX_COUNT, "a count of frames is out of range")?;
        // A host that runs the phases itself may give the game more time than really passes.
        require(game.1 <= steady.1, "game time is ahead of steady time")?;
        require(
            fixed.as_ref().is_none_or(FixedTime::is_in_range),
            "the fixed steps are out of range",
        )?;
        let game_fixed = fixed.as_ref().map_or(0, |fixed| fixed.game.0);
        let mut kinds = head.kinds.iter().chain(std::iter::once(&head.world));
        require(kinds.all(|kind| kind.name.len() <= MAX_KIND_NAME), "a kind's name is too long")?;
        let mut names = HashSet::new();
        for (index, group) in head.groups.iter().enumerate() {
            let (origin, base) = group.anchor;
            let is_new = group.name.as_ref().is_none_or(|name| names.insert(name));
            require(is_new, "two groups have one name")?;
            require(
                group.parent.is_none_or(|parent| parent < index),
                "a group precedes its parent",
            )?;
            require((0.0..=f64::MAX).contains(&group.scale), "a time scale is out of range")?;
            let is_past = origin.0 <= game.0
                && origin.1 <= game.1
                && group.fixed_anchor.as_ref().is_none_or(|anchor| anchor.0 <= game_fixed);
            let is_frame = |&(_, scale, _, alpha): &_| {
                (0.0..=f64::MAX).contains(&scale) && (0.0..1.0).contains(&alpha)
            };
            require(
                group.frame.as_deref().is_none_or(is_frame),
                "a group's frame is out of range",
            )?;
            require(base.1 < MAX_COUNT, "a count of frames is out of range")?;
            require(exact_time || !group.fixed_clock, NO_FIXED_CLOCK)?;
            require(is_past, "a group's clock is ahead of game time")?;
        }
        Ok(head)
    }

    /// Checks what follows the head, hands each job to `visit`, and returns the world's state.
    pub(super) fn walk<'a>(
        &self,
        parts: &'a [Vec<u8>],
        mut visit: impl FnMut(SavedJob<'a>) -> Result<(), SaveError>,
    ) -> Result<&'a [u8], SaveError> {
        let mut parts = parts.iter().map(Vec::as_slice).filter(|part| !part.is_empty());
        let mut states = parts.next().unwrap_or_default();
        let world = take_state(&mut states, "the world's state")?;
        let group_count = self.groups.len();
        for _ in 0..self.jobs {
            if states.is_empty() {
                states = parts.next().unwrap_or_default();
            }
            let Record(kind, serial, standing, ticket, ring, group, wait, amount, extras) =
                take(&mut states, "a job's record")?;
            require(kind < self.kinds.len(), "a job's kind is not listed")?;
            require(serial.max(ticket) < MAX_COUNT, "a job's number is out of range")?;
            require(ring <= 4, "a job's ring is out of range")?;
            require(group.is_none_or(|group| group < group_count), "a job's group is not listed")?;
            let parent = extras.as_ref().and_then(|extras| extras.parent);
            require(parent.is_none_or(|parent| parent < serial), "a job is older than its parent")?;
            let until = Until::from_pair((wait, amount))
                .ok_or_else(|| SaveError::damaged("a job's wait is out of range"))?;
            let is_fixed = extras.as_ref().is_some_and(|extras| extras.fixed_clock);
            require(
                self.time.exact_time || !(is_fixed || matches!(until, Until::Fixed(_))),
                NO_FIXED_CLOCK,
            )?;
            let standing = *(Standing::ALL.get(usize::from(standing)))
                .ok_or_else(|| SaveError::damaged("a job's standing is out of range"))?;
            let (ring, extras) = (ring.into(), extras.map(Box::new));
            let state = take_state(&mut states, "a job's state")?;
            visit(SavedJob { kind, serial, standing, ticket, ring, group, until, extras, state })?;
        }
        require(states.is_empty() && parts.next().is_none(), "bytes follow the last job")?;
        Ok(world)
    }
}
