//! Saves the profiler's page.

use anyhow::{Context, Result};
use framebeat::Profile;
use std::fs::File;
use std::path::{Path, PathBuf};

pub struct ProfilePage(PathBuf);

impl ProfilePage {
    /// Finds out before the match whether `path` can be written. An older page stays for now.
    pub fn reserve(path: &Path) -> Result<Self> {
        let page = Self(path.into());
        page.explain(File::options().create(true).append(true).open(path))?;
        Ok(page)
    }

    pub fn save(self, profile: &Profile) -> Result<()> {
        self.explain(File::create(&self.0).and_then(|file| profile.write_html(file)))
    }

    fn explain<T>(&self, result: std::io::Result<T>) -> Result<T> {
        result.with_context(|| format!("cannot write the profile {:?}", self.0))
    }
}
