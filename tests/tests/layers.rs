//! Imports point one way. `lib.rs` lists the crate's modules in groups, from the top layer down, and
//! `runtime/mod.rs` does the same for the subjects of the core.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

const SOURCE: &str = "../executor/src";

/// Each module that `list` declares, with the number of its group.
fn depths(list: &str) -> BTreeMap<String, usize> {
    let text = fs::read_to_string(Path::new(SOURCE).join(list)).unwrap();
    let mut depths = BTreeMap::new();
    for (depth, group) in text.replace('\r', "").split("\n\n").enumerate() {
        let names = group.lines().filter_map(|line| line.split_once("mod ")?.1.strip_suffix(';'));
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

/// The file without its comments, and without white space.
fn code_of(file: &Path) -> String {
    let text = fs::read_to_string(file).unwrap();
    let code = text.lines().filter(|line| !line.trim_start().starts_with("//"));
    code.flat_map(str::split_whitespace).collect()
}

fn first_word(text: &str) -> &str {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap()
}

/// The names that follow `prefix`, each of those in a pair of braces included.
fn names_after<'a>(code: &'a str, prefix: &'a str) -> impl Iterator<Item = &'a str> {
    code.split(prefix).skip(1).flat_map(|rest| {
        let list = rest.strip_prefix('{').map(|list| list.split(';').next().unwrap());
        list.unwrap_or(first_word(rest)).split(',').map(first_word)
    })
}

#[test]
fn no_module_imports_from_a_layer_above() {
    let depths = depths("lib.rs");
    assert!(depths["executor"] < depths["runtime"] && depths["runtime"] < depths["platform"]);
    let mut upward = Vec::new();
    for (module, depth) in depths.iter().filter(|(module, _)| *module != "models") {
        for file in files_of(Path::new(SOURCE).join(module)) {
            let code = code_of(&file);
            // A name from the crate's root could come from any layer.
            let is_allowed = |import: &&str| depths.get(*import).is_some_and(|own| own >= depth);
            let refused = names_after(&code, "crate::").filter(|import| !is_allowed(import));
            upward.extend(refused.map(|import| format!("{}: crate::{import}", file.display())));
        }
    }
    assert!(upward.is_empty(), "{upward:#?}");
}

/// The fields of `Core` or `ThreadContext` that belong to a subject, each with that subject.
fn parts(file: &str) -> BTreeMap<String, String> {
    let text = fs::read_to_string(Path::new(SOURCE).join("runtime").join(file)).unwrap();
    let words = |line: &str| {
        let words = line.split(|c: char| !c.is_alphanumeric() && c != '_');
        Vec::from_iter(words.filter(|word| !word.is_empty()).map(str::to_owned))
    };
    let imports = text.lines().filter_map(|line| line.strip_prefix("use super::")).map(words);
    let subjects = BTreeMap::from_iter(imports.flat_map(|path| {
        Vec::from_iter(path[1..].iter().map(|name| (name.clone(), path[0].clone())))
    }));
    let fields = text.lines().filter(|line| line.ends_with(',') && !line.contains("fn "));
    let fields = fields.filter_map(|line| line.strip_prefix("    pub(crate) ")).map(words);
    fields
        .filter_map(|field| Some((field[0].clone(), subjects.get(field.last()?)?.clone())))
        .collect()
}

/// Every subject can reach `Core` and `ThreadContext`, so a use of one of their parts counts too.
#[test]
fn no_subject_of_the_core_uses_one_above_it() {
    let depths = depths("runtime/mod.rs");
    let (shared, own) = (parts("core.rs"), parts("context.rs"));
    assert!(depths["threads"] < depths["queue"] && depths["queue"] < depths["task"]);
    assert_eq!((&*shared["roster"], &*own["picker"]), ("phase", "queue"));
    let mut upward = Vec::new();
    let folders =
        depths.iter().map(|(name, depth)| (Path::new(SOURCE).join("runtime").join(name), depth));
    for (folder, depth) in folders.filter(|(folder, _)| folder.is_dir()) {
        for file in files_of(folder.clone()) {
            let code = code_of(&file);
            let is_top = file == folder.join("mod.rs");
            let prefixes = ["runtime::", if is_top { "super::" } else { "super::super::" }];
            let imported = prefixes.iter().flat_map(|prefix| names_after(&code, prefix));
            let holders =
                [("core.", &shared), ("core().", &shared), ("thread.", &own), ("worker.", &own)];
            let reached = holders.iter().flat_map(|(holder, parts)| {
                names_after(&code, holder).filter_map(|part| parts.get(part).map(String::as_str))
            });
            let above = imported
                .chain(reached)
                .filter(|used| depths.get(*used).is_some_and(|own| own < depth));
            upward.extend(above.map(|used| format!("{}: {used}", file.display())));
        }
    }
    assert!(upward.is_empty(), "{upward:#?}");
}
