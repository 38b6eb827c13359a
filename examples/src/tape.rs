//! Saves and recordings. Both are a tape: how a match began, and the input of each frame since.
//!
//! A save holds the match itself too, routines and all, so loading it plays no frame. A file that
//! does not is played from its start: the same inputs give the same world on any number of threads
//! (see [`game`](crate::game)).

use crate::game::{Game, Snapshot};
use crate::options::{MAX_AGENTS, Options};
use crate::sim::{Input, World};
use anyhow::{Context, Result, ensure};
use framebeat::durable::Save;
use serde::{Deserialize, Serialize};
use std::thread::{self, JoinHandle};
use std::{cell::Cell, path::Path, rc::Rc};

#[derive(Serialize, Deserialize)]
pub struct Tape {
    pub seed: u64,
    pub agents: usize,
    /// Each frame's input, and the world's checksum after it.
    pub frames: Vec<(Input, u64)>,
    /// Version 1 has neither this field nor the next.
    #[serde(default)]
    pub exact_time: bool,
    /// The match after the last of the frames.
    #[serde(default)]
    pub state: Option<Snapshot>,
}

impl Tape {
    const KIND: &str = "arena";
    const VERSION: u32 = 2;

    pub fn read(path: &Path) -> Result<Self> {
        let read = || {
            let save = Save::read(path)?;
            let tape: Self = save.to_value(Self::KIND, Self::VERSION, |old| old.read())?;
            ensure!(tape.agents as u64 <= MAX_AGENTS, "it has more than {MAX_AGENTS} agents");
            let is_sane = |input: &Input| (input.walk.abs() + input.aim.abs()).element_sum() < 1e6;
            ensure!(
                tape.frames.iter().all(|(input, _)| is_sane(input)),
                "an input is out of range"
            );
            let fits = |state: &Snapshot| {
                state.world.frame == tape.frames.len() as u64
                    && state.is_sound(tape.seed, tape.agents)
            };
            ensure!(tape.state.as_ref().is_none_or(fits), "its state is not one of its match");
            Ok(tape)
        };
        read().with_context(|| format!("cannot load {path:?}"))
    }

    /// Encodes and writes the tape on another thread.
    pub fn write(self, path: &Path) -> Result<JoinHandle<Result<()>>> {
        let path = path.to_owned();
        let write = move || {
            let save = Save::from_value(Self::KIND, Self::VERSION, &self)?;
            save.write(&path).with_context(|| format!("cannot write {path:?}"))
        };
        Ok(thread::Builder::new().spawn(write)?)
    }
}

/// Plays a tape, extends it, and writes it when the options say.
pub struct Deck<'a> {
    options: &'a Options,
    pub tape: Tape,
    /// The input of the frame that comes next, if the tape has it.
    pub cue: Rc<Cell<Option<Input>>>,
    saving: Option<JoinHandle<Result<()>>>,
    /// The tape has been played, and nothing is to be written, so the match may be rewound.
    is_over: bool,
}

impl<'a> Deck<'a> {
    /// Loads the tape that the options name, or else a blank one.
    pub fn load(options: &'a Options) -> Result<Self> {
        let tape = match options.thaw.as_ref().or(options.replay.as_ref()) {
            Some(path) => Tape::read(path)?,
            None => Tape {
                seed: options.seed,
                agents: options.agents,
                frames: Vec::new(),
                exact_time: true,
                state: None,
            },
        };
        let deck = Self { options, tape, cue: Rc::default(), saving: None, is_over: false };
        let first = deck.first_frame();
        let last = options.frames.unwrap_or(u64::MAX);
        ensure!(first <= last, "the save is at frame {first}, which is after --frames {last}");
        if let (Some(frames), Some(end)) = (options.frames, deck.end_of_replay()) {
            ensure!(frames <= end, "the recording ends at frame {end}, before --frames {frames}");
        }
        if let Some(frame) = options.freeze_at {
            let last = last.min(deck.end_of_replay().unwrap_or(u64::MAX));
            ensure!(frame >= first, "--freeze-at {frame} is before the save, at frame {first}");
            ensure!(frame <= last, "--freeze-at {frame} is after the last frame, {last}");
        }
        Ok(deck)
    }

    /// Whether the match must be one that a tape can repeat.
    pub fn is_in_use(&self) -> bool {
        self.options.is_taping() || self.options.thaw.is_some()
    }

    /// The match to begin with.
    pub fn take_start(&mut self) -> Snapshot {
        let saved = self.tape.state.take().filter(|_| self.options.thaw.is_some());
        saved.unwrap_or_else(|| {
            Snapshot::new(self.tape.seed, self.tape.agents, self.tape.exact_time)
        })
    }

    /// The frame to wind to before anything is shown.
    pub fn first_frame(&self) -> u64 {
        if self.options.thaw.is_some() { self.tape.frames.len() as u64 } else { 0 }
    }

    pub fn end_of_replay(&self) -> Option<u64> {
        self.options.replay.is_some().then_some(self.tape.frames.len() as u64)
    }

    /// Compares the latest frame with the tape, or else adds it. Then cues the next, and saves if it
    /// is time to.
    pub fn note(&mut self, world: &World, game: &Game) -> Result<()> {
        if self.is_over {
            return Ok(());
        }
        let (frame, frames) = (world.frame, &mut self.tape.frames);
        if let Some(index) = (frame as usize).checked_sub(1) {
            let checksum = world.checksum();
            if index == frames.len() {
                frames.push((world.input, checksum));
            }
            ensure!(
                frames[index].1 == checksum,
                "the match diverges from its file at frame {frame}"
            );
        }
        self.cue.set(frames.get(frame as usize).map(|&(input, _)| input));
        if let Some(path) = &self.options.save
            && self.options.freeze_at == Some(frame)
        {
            let state = Some(game.state.snapshot(world));
            self.saving = Some(Tape { state, ..self.up_to(frame) }.write(path)?);
        }
        self.is_over = !self.options.is_taping() && self.cue.get().is_none();
        Ok(())
    }

    /// Writes the recording, and waits until the files are on disk.
    pub fn finish(self, world: &World) -> Result<()> {
        let record = |path| self.up_to(world.frame).write(path);
        let recording = self.options.record.as_deref().map(record).transpose()?;
        let is_unsaved = self.options.save.is_some() && self.saving.is_none();
        let writes = self.saving.into_iter().chain(recording);
        let outcomes = Vec::from_iter(writes.map(|write| write.join().expect("it does not panic")));
        outcomes.into_iter().collect::<Result<()>>()?;
        ensure!(!is_unsaved, "the match ended at frame {}, so nothing was saved", world.frame);
        Ok(())
    }

    fn up_to(&self, frame: u64) -> Tape {
        Tape { frames: self.tape.frames[..frame as usize].to_vec(), state: None, ..self.tape }
    }
}
