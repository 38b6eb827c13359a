//! How a suspended routine is written and read. None of this is generic over the routine.
//!
//! It is a sequence of four: the routine's name, the key of its await, a map of its locals, and a
//! map of its cleanups. What it awaits is the entry [`AWAITED`] among the locals.

use std::fmt::{self, Display};

use erased_serde::{Deserializer, Error, Serialize};
use serde::de::{self, DeserializeSeed, Error as _, IgnoredAny, MapAccess, SeqAccess, Visitor};

use super::locals::{Blank, Locals};
use super::site::{AwaitInfo, LocalInfo};

pub(super) const AWAITED: &str = ".await";

/// Named values, written as a map.
pub(super) struct Entries<'a>(pub(super) Vec<(&'static str, &'a dyn Serialize)>);

impl<'a> Entries<'a> {
    /// A value beyond the last name is what is awaited.
    pub(super) fn of(locals: &[LocalInfo], values: Vec<&'a dyn Serialize>) -> Self {
        let names = locals.iter().map(|local| local.name).chain([AWAITED]);
        Self(names.zip(values).collect())
    }
}

impl serde::Serialize for Entries<'_> {
    fn serialize<S: serde::Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_map(self.0.iter().copied())
    }
}

/// Hands the next value of a sequence or a map to a closure.
pub(in crate::routine) struct With<F>(pub(in crate::routine) F);

impl<'de, T, F> DeserializeSeed<'de> for With<F>
where
    F: FnOnce(&mut dyn Deserializer<'de>) -> Result<T, Error>,
{
    type Value = T;

    fn deserialize<D: de::Deserializer<'de>>(self, from: D) -> Result<T, D::Error> {
        self.0(&mut <dyn Deserializer>::erase(from)).map_err(de::Error::custom)
    }
}

/// Text from a save, cut short for a message.
pub(in crate::routine) fn quoted(text: &str) -> String {
    format!("`{:.80}`", text.escape_debug().to_string())
}

/// Reads a map of locals.
pub(super) fn read_locals<L: Locals>(
    names: &[LocalInfo],
    from: &mut dyn Deserializer<'_>,
) -> Result<L, Error> {
    let (mut blanks, mut list) = (L::Blanks::default(), Vec::new());
    L::list(&mut blanks, &mut list);
    fill_blanks(names, list, from)?;
    Ok(L::from_blanks(blanks).expect("every blank is filled"))
}

/// A blank beyond the last name is for what is awaited.
pub(super) fn fill_blanks<'a>(
    names: &'a [LocalInfo],
    blanks: Vec<&'a mut dyn Blank>,
    from: &mut dyn Deserializer<'_>,
) -> Result<(), Error> {
    de::Deserializer::deserialize_map(from, LocalsReader { names, blanks })
}

struct LocalsReader<'a> {
    names: &'a [LocalInfo],
    blanks: Vec<&'a mut dyn Blank>,
}

impl<'de> Visitor<'de> for LocalsReader<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a map of locals")
    }

    fn visit_map<M: MapAccess<'de>>(mut self, mut map: M) -> Result<(), M::Error> {
        let names = self.names;
        let mut has_own_name = vec![false; self.blanks.len()];
        while let Some(key) = map.next_key::<String>()? {
            let own = names.iter().map(|local| local.name).chain([AWAITED]).position(|n| n == key);
            let old = || names.iter().position(|local| local.was == Some(&key));
            let index = own.or_else(old).filter(|&index| has_own_name.get(index) == Some(&false));
            let Some(index) = index else {
                map.next_value::<IgnoredAny>()?;
                continue;
            };
            has_own_name[index] = own.is_some();
            let blank = &mut self.blanks[index];
            let fill = |from: &mut dyn Deserializer<'de>| blank.fill(from, own.is_none());
            map.next_value_seed(With(fill)).map_err(|cause| match names.get(index) {
                Some(LocalInfo { name, .. }) => M::Error::custom(format_args!(
                    "cannot read the local `{name}`: {cause}; if its type has changed, rename it \
                     and add `#[saved(was = \"{name}\", convert = ...)]`"
                )),
                None => M::Error::custom(format_args!("in what it awaits: {cause}")),
            })?;
        }
        match self.blanks.iter_mut().position(|blank| !blank.complete()).map(|at| names.get(at)) {
            None => Ok(()),
            Some(None) => Err(M::Error::custom("the save does not say what it awaits")),
            Some(Some(LocalInfo { name, .. })) => Err(M::Error::custom(format_args!(
                "the save has no local `{name}`; give it `#[saved(default = ...)]`, \
                 or `#[saved(was = \"...\")]` if it was renamed"
            ))),
        }
    }
}

/// The half of reading a routine that depends on its types.
pub(super) trait Parts {
    fn read_state(&mut self, at: usize, from: &mut dyn Deserializer<'_>) -> Result<(), Error>;
    fn read_cleanup(&mut self, index: usize, from: &mut dyn Deserializer<'_>) -> Result<(), Error>;
}

pub(super) struct RoutineReader<'a> {
    pub(super) routine: &'static str,
    pub(super) awaits: &'static [AwaitInfo],
    pub(super) cleanups: &'static [&'static str],
    pub(super) parts: &'a mut dyn Parts,
}

impl<'de> Visitor<'de> for RoutineReader<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the routine `{}`", self.routine)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut seq: A) -> Result<(), A::Error> {
        let Self { routine, awaits, cleanups, parts } = self;
        let cut_short = || A::Error::custom(format_args!("the routine `{routine}` is cut short"));
        let name = seq.next_element::<String>()?.ok_or_else(cut_short)?;
        if name != routine {
            let name = quoted(&name);
            return Err(A::Error::custom(format_args!(
                "the save has the routine {name} where `{routine}` is now; \
                 if it was renamed, keep the old name with `#[routine(name = \"...\")]`"
            )));
        }
        let key = seq.next_element::<String>()?.ok_or_else(cut_short)?;
        let Some(at) = awaits.iter().position(|point| point.keys.contains(&&*key)) else {
            let key = quoted(&key);
            return Err(A::Error::custom(format_args!(
                "the routine `{routine}` was saved at the await {key}, and has been edited since; \
                 mark where it should go on with `#[at(\"a name\", was = \"{}\")]`",
                key.trim_matches('`')
            )));
        };
        let located = |cause: &dyn Display| {
            A::Error::custom(format_args!("the routine `{routine}`, at the await `{key}`: {cause}"))
        };
        let state = With(|from: &mut dyn Deserializer<'de>| parts.read_state(at, from));
        seq.next_element_seed(state).map_err(|cause| located(&cause))?.ok_or_else(cut_short)?;
        let reader = CleanupsReader { keys: cleanups, missing: awaits[at].cleanups.into(), parts };
        seq.next_element_seed(reader).map_err(|cause| located(&cause))?.ok_or_else(cut_short)
    }
}

struct CleanupsReader<'a> {
    keys: &'static [&'static str],
    missing: Vec<usize>,
    parts: &'a mut dyn Parts,
}

impl<'de> DeserializeSeed<'de> for CleanupsReader<'_> {
    type Value = ();

    fn deserialize<D: de::Deserializer<'de>>(self, from: D) -> Result<(), D::Error> {
        from.deserialize_map(self)
    }
}

impl<'de> Visitor<'de> for CleanupsReader<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a map of cleanups")
    }

    fn visit_map<M: MapAccess<'de>>(mut self, mut map: M) -> Result<(), M::Error> {
        while let Some(key) = map.next_key::<String>()? {
            let Some(found) = self.missing.iter().position(|&index| self.keys[index] == key) else {
                let key = quoted(&key);
                return Err(M::Error::custom(format_args!(
                    "the save has the cleanup {key}, which is not in force there now; \
                     if it was edited, write `#[cleanup(\"{}\")]`",
                    key.trim_matches('`')
                )));
            };
            let index = self.missing.remove(found);
            let read = |from: &mut dyn Deserializer<'de>| self.parts.read_cleanup(index, from);
            map.next_value_seed(With(read))?;
        }
        self.missing.first().map_or(Ok(()), |&index| {
            Err(M::Error::custom(format_args!(
                "the cleanup `{}` is newer than the save; put it in a block that ends before this \
                 await, or begins after it",
                self.keys[index]
            )))
        })
    }
}
