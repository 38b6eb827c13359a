//! What saves depend on, so that a test can tell whether an edit breaks them.

use std::any::TypeId;
use std::collections::{BTreeMap, HashSet};
use std::fmt;

use serde::{Deserialize, Serialize};

/// Every await of the routines in a [`Catalog`](super::Catalog), with what a save holds there.
///
/// Keep its [text](fmt::Display) with each release of a game, and have a test [`check`](Self::check)
/// it. Types are compared by name, so a change inside one is not seen.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Outline {
    /// The routines that a store holds, by name. The others are only awaited.
    kinds: Vec<String>,
    /// The type of each event, by its name.
    events: BTreeMap<String, String>,
    /// By routine, and then by the await's key.
    routines: BTreeMap<String, BTreeMap<String, AwaitOutline>>,
    /// By routine and former key: the key now.
    #[serde(skip)]
    aliases: BTreeMap<(String, String), String>,
    #[serde(skip)]
    visited: HashSet<TypeId>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct AwaitOutline {
    pub(super) wait: String,
    pub(super) locals: Vec<LocalOutline>,
    pub(super) cleanups: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LocalOutline {
    name: String,
    #[serde(rename = "type")]
    type_name: String,
    /// Its former name and type.
    #[serde(skip)]
    was: Option<(String, String)>,
    #[serde(skip)]
    has_default: bool,
}

impl LocalOutline {
    pub(super) fn new(now: (&str, &str), was: Option<(&str, &str)>, has_default: bool) -> Self {
        let was = was.map(|(name, type_name)| (name.to_owned(), without_paths(type_name)));
        Self { name: now.0.to_owned(), type_name: without_paths(now.1), was, has_default }
    }

    /// Why this cannot be read from a save with the `old` locals, if it cannot.
    fn break_with(&self, old: &[Self]) -> Option<String> {
        let name = &self.name;
        let find = |name, wanted| Some((old.iter().find(|local| local.name == name)?, wanted));
        let former = || self.was.as_ref().and_then(|(name, wanted)| find(name.clone(), wanted));
        match find(name.clone(), &self.type_name).or_else(former) {
            Some((found, wanted)) if found.type_name == *wanted => None,
            Some((found, _)) => Some(format!(
                "the local `{name}` was a `{}`; rename it and add \
                 `#[saved(was = \"{}\", convert = ...)]`",
                found.type_name, found.name
            )),
            None if self.has_default => None,
            None => Some(format!("the local `{name}` is new; give it `#[saved(default = ...)]`")),
        }
    }
}

impl fmt::Display for LocalOutline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.name, self.type_name)
    }
}

/// Moving a type to another module breaks no save.
fn without_paths(type_name: &str) -> String {
    let is_in_name = |c: char| c.is_alphanumeric() || c == '_';
    let (paths, last) = type_name.rsplit_once("::").unwrap_or(("", type_name));
    paths.split("::").map(|part| part.trim_end_matches(is_in_name)).chain([last]).collect()
}

impl Outline {
    /// Whether this is the first visit to a routine's type.
    pub(super) fn visit(&mut self, routine: TypeId) -> bool {
        self.visited.insert(routine)
    }

    pub(super) fn add_kind(&mut self, name: String) {
        self.kinds.push(name);
    }

    pub(super) fn add_event(&mut self, name: &str, type_name: &str) {
        self.events.insert(name.to_owned(), without_paths(type_name));
    }

    pub(super) fn add(&mut self, routine: &str, keys: &[&str], point: AwaitOutline) {
        self.routines.entry(routine.to_owned()).or_default().insert(keys[0].to_owned(), point);
        for &key in keys {
            self.aliases.insert((routine.to_owned(), key.to_owned()), keys[0].to_owned());
        }
    }

    /// Checks that every save of the program whose outline has the text `released` still loads.
    ///
    /// # Errors
    ///
    /// With each await whose saves would be refused, and the fix.
    pub fn check(&self, released: &str) -> Result<(), BrokenSaves> {
        let old: Self = serde_json::from_str(released).map_err(|cause| BrokenSaves {
            reasons: vec![format!("the released text is not an outline: {cause}")],
        })?;
        let mut reasons = Vec::new();
        for kind in old.kinds.iter().filter(|kind| !self.kinds.contains(kind)) {
            reasons.push(format!("the routine `{kind}` is not in the catalog; list it again"));
        }
        for (name, old) in
            old.events.iter().filter(|&(name, old)| self.events.get(name) != Some(old))
        {
            reasons.push(format!("the event `{name}` was a `{old}`; list it again as that"));
        }
        for (routine, awaits) in &old.routines {
            // Whatever awaited a routine that is gone is reported itself.
            let Some(now) = self.routines.get(routine) else { continue };
            for (key, old) in awaits {
                let breaks = match self.aliases.get(&(routine.clone(), key.clone())) {
                    Some(key) => now[key].breaks_with(old),
                    None => vec![format!(
                        "it has been edited; mark where it should go on with \
                         `#[at(\"a name\", was = \"{key}\")]`"
                    )],
                };
                let locate = |why| format!("the routine `{routine}`, at the await `{key}`: {why}");
                reasons.extend(breaks.into_iter().map(locate));
            }
        }
        if reasons.is_empty() { Ok(()) } else { Err(BrokenSaves { reasons }) }
    }
}

impl AwaitOutline {
    fn breaks_with(&self, old: &Self) -> Vec<String> {
        let mut breaks =
            Vec::from_iter(self.locals.iter().filter_map(|l| l.break_with(&old.locals)));
        if self.wait != old.wait {
            breaks.push(format!("it awaited `{}`; keep an await of that kind", old.wait));
        }
        if self.cleanups != old.cleanups {
            breaks.push(format!(
                "its cleanups were [{}]; keep those, and name one that is edited with \
                 `#[cleanup(\"its old key\")]`",
                old.cleanups.join(", ")
            ));
        }
        breaks
    }
}

impl fmt::Display for Outline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", serde_json::to_string_pretty(self).map_err(|_| fmt::Error)?)
    }
}

/// Why [`Outline::check`] failed.
#[derive(Clone, Debug, thiserror::Error)]
#[error("older saves would be refused:\n{}", reasons.join("\n"))]
#[non_exhaustive]
pub struct BrokenSaves {
    /// One sentence for each cause, with its fix.
    pub reasons: Vec<String>,
}
