//! Files that are played away from where they were made: on other platforms, which
//! `tests/platforms/run` arranges, and by later releases.

use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::in_case;

/// The folder that the platforms share. Without it, a test plays only its own file.
const FOLDER: &str = "FRAMEBEAT_EXCHANGE";
/// The other platforms whose files must be there, such as `x86_64-linux aarch64-linux`.
const MAKERS: &str = "FRAMEBEAT_EXCHANGE_FROM";
/// The same files as the first release of format 2 made them. They must never be written again.
const RELEASED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/version-2");

/// Checks that a file plays here as it did on the platform, or in the release, that made it.
///
/// `make` writes a file to the path, and describes how the game that it was taken from went on.
/// `play` reads such a file, plays it, and describes that in the same way.
pub fn exchange(name: &str, make: impl FnOnce(&Path) -> String, play: impl Fn(&Path) -> String) {
    let scratch = tempfile::tempdir().unwrap();
    let folder = env::var_os(FOLDER).map_or_else(|| scratch.path().to_owned(), PathBuf::from);
    fs::create_dir_all(&folder).unwrap();
    let file_of = |maker: &str| folder.join(format!("{name}.{maker}"));
    let outcome_of = |maker: &str| folder.join(format!("{name}.{maker}.outcome"));

    let own = format!("{}-{}", env::consts::ARCH, env::consts::OS);
    let outcome = make(&file_of(&own));
    fs::write(outcome_of(&own), &outcome).unwrap();

    let others = env::var(MAKERS).unwrap_or_default();
    for maker in others.split_whitespace().chain([&*own]) {
        in_case(format_args!("{name}, made on {maker} and played on {own}"), || {
            let expected = fs::read_to_string(outcome_of(maker)).unwrap();
            assert_eq!(play(&file_of(maker)), expected, "it went on differently there");
            assert_eq!(outcome, expected, "the same game was different from the start");
        });
    }

    in_case(format_args!("{name}, as it was released"), || {
        let file = Path::new(RELEASED).join(name);
        let expected = fs::read_to_string(file.with_extension("outcome")).unwrap();
        assert_eq!(play(&file), expected, "it went on differently in that release");
    });
}
