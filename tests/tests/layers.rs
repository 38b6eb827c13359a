//! Imports point one way: `lib.rs` lists the crate's modules in groups, from the top layer down.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

const SOURCE: &str = "../executor/src";

/// Each top-level module with the number of its group.
fn depths() -> BTreeMap<String, usize> {
    let lib = fs::read_to_string(Path::new(SOURCE).join("lib.rs")).unwrap();
    let mut depths = BTreeMap::new();
    for (depth, group) in lib.replace('\r', "").split("\n\n").enumerate() {
        let names = group.lines().filter_map(|line| {
            line.trim_start_matches("pub ").strip_prefix("mod ")?.strip_suffix(';')
        });
        depths.extend(names.map(|name| (name.to_owned(), depth)));
    }
    depths
}

fn files_of(path: PathBuf) -> Vec<PathBuf> {
    match fs::read_dir(&path) {
        Ok(entries) => entries.flat_map(|entry| files_of(entry.unwrap().path())).collect(),
        Err(_) if path.extension().is_none() => vec![path.with_extension("rs")],
        Err(_) => Vec::from_iter(Some(path).filter(|path| path.extension() == Some("rs".as_ref()))),
    }
}

/// The first segments of the paths that start with `crate::`, outside comments.
fn imports(file: &Path) -> Vec<String> {
    let text = fs::read_to_string(file).unwrap();
    let code = text.lines().filter(|line| !line.trim_start().starts_with("//"));
    let segment =
        |rest: &str| rest.chars().take_while(|&c| c.is_alphabetic() || c == '_').collect();
    code.flat_map(|line| line.split("crate::").skip(1).map(segment)).collect()
}

#[test]
fn no_module_imports_from_a_layer_above() {
    let depths = depths();
    assert!(depths["executor"] < depths["scheduler"] && depths["scheduler"] < depths["platform"]);
    let mut upward = Vec::new();
    for (module, depth) in depths.iter().filter(|(module, _)| *module != "models") {
        for file in files_of(Path::new(SOURCE).join(module)) {
            // A name from the crate's root could come from any layer.
            let is_allowed = |import: &String| depths.get(import).is_some_and(|own| own >= depth);
            let refused = imports(&file).into_iter().filter(|import| !is_allowed(import));
            upward.extend(refused.map(|import| format!("{}: crate::{import}", file.display())));
        }
    }
    assert!(upward.is_empty(), "{upward:#?}");
}
