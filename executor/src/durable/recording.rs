//! A recording as a save: it takes the place of the world, and there are no jobs.

use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::replay::{RecordedFrame, Recording};

use super::proof::Proof;
use super::{Save, SaveError};

const KIND: &str = "framebeat.recording";
const VERSION: u32 = 1;

/// The number, `dt` as seconds and nanoseconds, the order of polls, the checksum and the input.
type Row<I> = (u64, u64, u32, u64, u64, I);

impl<I> Recording<I> {
    /// The recording in the form of a [`Save`], which can be written to a file.
    ///
    /// `I` need not be `Deserialize`, so a write cannot prove that the inputs decode, as it does
    /// for other saves. To be sure, call [`from_save`](Self::from_save) before writing.
    ///
    /// ```
    /// use framebeat::prelude::*;
    /// use framebeat::replay::Recording;
    ///
    /// let mut exec = Executor::builder().deterministic(7).build()?;
    /// let mut recording = Recording::new(7);
    /// recording.push('w', &exec.tick(&mut (), Duration::from_millis(16)), 0);
    /// assert_eq!(Recording::from_save(&recording.to_save()?)?, recording);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`SaveError::Unsavable`] if an input's `Serialize` fails, or it is nested too deep.
    pub fn to_save(&self) -> Result<Save, SaveError>
    where
        I: Serialize,
    {
        let rows = self.frames.iter().map(|frame| -> Row<&I> {
            let RecordedFrame { index, dt, poll_order, checksum, input, .. } = frame;
            (*index, dt.as_secs(), dt.subsec_nanos(), *poll_order, *checksum, input)
        });
        let state = (self.seed, Vec::from_iter(rows));
        let mut save = Save::of_one_value(KIND, VERSION, &state, Proof::default())?;
        save.head.time.exact_time = self.exact_time();
        Ok(save)
    }

    /// The reverse of [`to_save`](Self::to_save).
    ///
    /// # Errors
    ///
    /// [`SaveError::OtherWorld`] if `save` holds a game and not a recording,
    /// [`SaveError::NewerKind`] if a later framebeat wrote it, and [`SaveError::BadState`] or
    /// [`SaveError::Damaged`] if its inputs are not of type `I` or it breaks the format.
    pub fn from_save(save: &Save) -> Result<Self, SaveError>
    where
        I: DeserializeOwned,
    {
        let (seed, rows): (u64, Vec<Row<I>>) =
            save.to_value(KIND, VERSION, |old| Err(old.unsupported()))?;
        let frame = |(index, seconds, nanos, poll_order, checksum, input): Row<I>| {
            let dt = (nanos < 1_000_000_000).then(|| Duration::new(seconds, nanos));
            let dt = dt.ok_or_else(|| SaveError::damaged("a frame's length is out of range"))?;
            Ok(RecordedFrame {
                index,
                dt,
                input,
                poll_order,
                checksum,
                exact_time: save.exact_time(),
            })
        };
        Ok(Self { seed, frames: rows.into_iter().map(frame).collect::<Result<_, SaveError>>()? })
    }
}
