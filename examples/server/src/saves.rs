//! The folder in which a match waits for the next server.

use std::io::ErrorKind;
use std::path::PathBuf;

use anyhow::{Context, Result};
use framebeat::durable::{Save, SaveError};
use tokio::task::spawn_blocking;

use crate::game::Match;

const KIND: &str = "match";
const VERSION: u32 = 1;

pub struct Saves(PathBuf);

/// It is quick and touches no file, so a room can do it between two ticks.
pub fn encode(game: &Match) -> Result<Save, SaveError> {
    Save::from_value(KIND, VERSION, game)
}

impl Saves {
    pub fn open(folder: PathBuf) -> Result<Self> {
        std::fs::create_dir_all(&folder).with_context(|| format!("cannot make {folder:?}"))?;
        Ok(Self(folder))
    }

    pub async fn read(&self, name: &str) -> Result<Option<Match>> {
        let path = self.path(name);
        if !tokio::fs::try_exists(&path).await? {
            return Ok(None);
        }
        let read = || Save::read(path)?.to_value(KIND, VERSION, |old| Err(old.unsupported()));
        Ok(Some(spawn_blocking(read).await?.context("its save cannot be read")?))
    }

    pub async fn write(&self, name: &str, save: Save) -> Result<()> {
        let path = self.path(name);
        spawn_blocking(move || save.write(path)).await?.context("its save cannot be written")
    }

    pub async fn remove(&self, name: &str) -> Result<()> {
        match tokio::fs::remove_file(self.path(name)).await {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            removed => removed.context("its save cannot be removed"),
        }
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.join(name).with_extension("save")
    }
}
