//! Replacing a file atomically, and clearing up after writers that were killed.
//!
//! A writer fills a temporary file in the same folder, and renames it. It holds a lock on that file
//! throughout, and the system lifts a lock when its process ends. So a temporary file that anyone
//! else can lock has been abandoned.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use fs4::FileExt;
use tempfile::NamedTempFile;

/// The ends of a temporary file's name, which no file of a user's is likely to share.
const PREFIX: &str = ".framebeat-";
const SUFFIX: &str = ".unfinished";

/// Makes `path` a file with what `fill` writes, or on an error leaves it as it was.
pub(super) fn replace(
    path: &Path,
    fill: impl FnOnce(&mut File) -> io::Result<()>,
) -> io::Result<()> {
    // A symbolic link would be replaced, and not the file that it names.
    let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
    let folder = path.parent().ok_or(io::ErrorKind::IsADirectory)?;
    // This comes first, since the abandoned files may be what has filled the disk.
    remove_abandoned(folder);
    let mut temporary = create_locked(folder)?;
    #[cfg(unix)]
    copy_access(&path, temporary.as_file())?;
    fill(temporary.as_file_mut())?;
    temporary.as_file().sync_all()?;
    // On Windows this can replace a file that a reader has open, which `persist` cannot.
    fs::rename(temporary.path(), &path)?;
    temporary.disable_cleanup(true);
    drop(temporary);
    #[cfg(unix)]
    File::open(folder)?.sync_all()?;
    Ok(())
}

fn create_locked(folder: &Path) -> io::Result<NamedTempFile> {
    loop {
        let mut names = tempfile::Builder::new();
        names.prefix(PREFIX).suffix(SUFFIX).rand_bytes(12);
        // A file of the builder's own making would be readable by its owner alone.
        let temporary = names.make_in(folder, |path| File::create_new(path))?;
        // Where the file system has no locks, nobody can take the file for abandoned either.
        let _ = FileExt::lock(temporary.as_file());
        // Another writer may have cleared it away in the moment before it was locked.
        if temporary.path().try_exists()? {
            return Ok(temporary);
        }
    }
}

/// A failure here is no reason to lose the save, so it is passed over.
fn remove_abandoned(folder: &Path) {
    let is_temporary = |entry: &fs::DirEntry| {
        let name = entry.file_name();
        name.to_str().is_some_and(|name| name.starts_with(PREFIX) && name.ends_with(SUFFIX))
            && entry.file_type().is_ok_and(|kind| kind.is_file())
    };
    for entry in fs::read_dir(folder).into_iter().flatten().flatten().filter(is_temporary) {
        if let Ok(file) = File::open(entry.path())
            && FileExt::try_lock_shared(&file).is_ok()
        {
            let _ = fs::remove_file(entry.path());
        }
    }
}

/// Gives `new` the permissions of the file that it replaces, and its owner if that is allowed.
#[cfg(unix)]
fn copy_access(old: &Path, new: &File) -> io::Result<()> {
    use std::os::unix::fs::{MetadataExt, fchown};

    let Ok(old) = old.metadata() else { return Ok(()) };
    let _ = fchown(new, Some(old.uid()), Some(old.gid()));
    new.set_permissions(old.permissions())
}
