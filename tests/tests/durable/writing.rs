//! What a write does to the file that it replaces, and to the others in its folder.

use std::fs::{self, File};
use std::path::Path;

use framebeat::durable::Save;
use framebeat_tests::watchdog;

use crate::single::load;

fn write(path: &Path, value: u32) {
    Save::from_value("value", 1, &value).unwrap().write(path).unwrap();
}

fn names(folder: &Path) -> Vec<String> {
    let name = |entry: std::io::Result<fs::DirEntry>| entry.unwrap().file_name().into_string();
    let mut names = Vec::from_iter(fs::read_dir(folder).unwrap().flat_map(name));
    names.sort();
    names
}

#[test]
fn a_write_clears_only_the_temporary_files_that_no_writer_holds() {
    let folder = tempfile::tempdir().unwrap();
    let (folder, held) = (folder.path(), ".framebeat-held.unfinished");
    for name in [".framebeat-abandoned.unfinished", ".framebeat-notes", ".save.backup"] {
        fs::write(folder.join(name), "older").unwrap();
    }
    let writer = File::create(folder.join(held)).unwrap();
    fs4::FileExt::lock(&writer).unwrap();
    write(&folder.join("save"), 1);
    assert_eq!(names(folder), [held, ".framebeat-notes", ".save.backup", "save"]);

    fs4::FileExt::unlock(&writer).unwrap();
    drop(writer);
    write(&folder.join("save"), 2);
    assert_eq!(names(folder), [".framebeat-notes", ".save.backup", "save"]);
}

#[test]
fn writers_in_one_folder_never_spoil_each_other() {
    watchdog(|| {
        let folder = tempfile::tempdir().unwrap();
        // Wine 8 cannot replace a file that is open, as one is for a moment after its writer's rename.
        let writers_per_file = if cfg!(windows) { 1 } else { 2 };
        std::thread::scope(|scope| {
            for name in ["one", "two"].repeat(writers_per_file) {
                let path = folder.path().join(name);
                scope.spawn(move || (0..=40).for_each(|value| write(&path, value)));
            }
        });
        assert_eq!(names(folder.path()), ["one", "two"]);
        assert_eq!(load::<u32>(&fs::read(folder.path().join("one")).unwrap()).unwrap(), 40);
    });
}

#[test]
fn a_write_that_cannot_replace_its_file_leaves_nothing_behind() {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("taken")).unwrap();
    Save::from_value("value", 1, &1).unwrap().write(folder.path().join("taken")).unwrap_err();
    assert_eq!(names(folder.path()), ["taken"]);
}

#[cfg(unix)]
#[test]
fn a_new_save_has_the_usual_permissions_and_a_later_one_keeps_those_of_the_last() {
    use std::os::unix::fs::PermissionsExt;

    let folder = tempfile::tempdir().unwrap();
    let (path, other) = (folder.path().join("save"), folder.path().join("other"));
    let mode = |path: &Path| path.metadata().unwrap().permissions().mode() & 0o777;
    fs::write(&other, "").unwrap();
    write(&path, 1);
    assert_eq!(mode(&path), mode(&other));

    fs::set_permissions(&path, PermissionsExt::from_mode(0o640)).unwrap();
    write(&path, 2);
    assert_eq!(mode(&path), 0o640);
}
