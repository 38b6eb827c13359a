//! The locals that are kept at one await, as a list of pairs whose types rustc infers.

use std::any::type_name;
use std::marker::PhantomData;

use erased_serde::{Deserializer, Error, Serialize};

use crate::routine::traits::Saveable;

use super::site::{Site, code};

/// One local, with the rules `M` for reading it from an older save.
#[derive(Debug)]
pub struct Kept<T, M = ()> {
    pub value: T,
    migration: PhantomData<fn() -> M>,
}

impl<T: Clone, M> Clone for Kept<T, M> {
    #[inline(always)]
    fn clone(&self) -> Self {
        Self { value: self.value.clone(), migration: PhantomData }
    }

    #[inline(always)]
    fn clone_from(&mut self, source: &Self) {
        self.value.clone_from(&source.value);
    }
}

#[inline(always)]
pub fn keep<T: Saveable>(value: T) -> Kept<T> {
    Kept { value, migration: PhantomData }
}

/// Returns the closures too, for the proof that they capture nothing.
#[inline(always)]
#[expect(clippy::type_complexity)]
pub fn keep_migrated<S: Site, T: Saveable, Old, D, C>(
    _: S,
    value: T,
    default: D,
    convert: C,
) -> (Kept<T, (S, Old, D, C)>, D, C)
where
    D: FnOnce() -> Option<T>,
    C: FnOnce(Old) -> T,
{
    (Kept { value, migration: PhantomData }, default, convert)
}

pub trait Migration<T>: 'static {
    fn default() -> Option<T>;
    /// Reads the value that was saved under the local's former name.
    fn read_old(from: &mut dyn Deserializer<'_>) -> Result<T, Error>;
    fn old_type() -> &'static str;
}

impl<T: Saveable> Migration<T> for () {
    fn default() -> Option<T> {
        None
    }

    fn read_old(from: &mut dyn Deserializer<'_>) -> Result<T, Error> {
        erased_serde::deserialize(from)
    }

    fn old_type() -> &'static str {
        type_name::<T>()
    }
}

impl<T, S: Site, Old: Saveable, D, C> Migration<T> for (S, Old, D, C)
where
    D: FnOnce() -> Option<T> + Copy + 'static,
    C: FnOnce(Old) -> T + Copy + 'static,
{
    fn default() -> Option<T> {
        code::<S, D>()()
    }

    fn read_old(from: &mut dyn Deserializer<'_>) -> Result<T, Error> {
        erased_serde::deserialize(from).map(code::<S, C>())
    }

    fn old_type() -> &'static str {
        type_name::<Old>()
    }
}

/// A place for one value of a save. Reading goes through `dyn`, so it is compiled only once.
pub trait Blank {
    fn fill(&mut self, from: &mut dyn Deserializer<'_>, is_old: bool) -> Result<(), Error>;
    /// Falls back on the default, and says whether there is a value now.
    fn complete(&mut self) -> bool;
}

impl<T: Saveable, M: Migration<T>> Blank for Option<Kept<T, M>> {
    fn fill(&mut self, from: &mut dyn Deserializer<'_>, is_old: bool) -> Result<(), Error> {
        let value = if is_old { M::read_old(from) } else { erased_serde::deserialize(from) }?;
        *self = Some(Kept { value, migration: PhantomData });
        Ok(())
    }

    fn complete(&mut self) -> bool {
        if self.is_none() {
            *self = M::default().map(|value| Kept { value, migration: PhantomData });
        }
        self.is_some()
    }
}

pub trait Locals: Clone + Send + Sync + 'static {
    type Blanks: Default;

    /// As `clone_from`, which tuples do not pass on to their parts.
    fn copy_from(&mut self, source: &Self);
    fn values<'a>(&'a self, values: &mut Vec<&'a dyn Serialize>);
    fn list<'a>(blanks: &'a mut Self::Blanks, list: &mut Vec<&'a mut dyn Blank>);
    fn from_blanks(blanks: Self::Blanks) -> Option<Self>;
    /// The name of each type, now and under the local's former name.
    fn types(types: &mut Vec<[&'static str; 2]>);
}

impl Locals for () {
    type Blanks = ();

    #[inline(always)]
    fn copy_from(&mut self, (): &Self) {}

    fn values<'a>(&'a self, _: &mut Vec<&'a dyn Serialize>) {}

    fn list<'a>((): &'a mut (), _: &mut Vec<&'a mut dyn Blank>) {}

    fn from_blanks((): ()) -> Option<()> {
        Some(())
    }

    fn types(_: &mut Vec<[&'static str; 2]>) {}
}

impl<T: Saveable, M: Migration<T>, Rest: Locals> Locals for (Kept<T, M>, Rest) {
    type Blanks = (Option<Kept<T, M>>, Rest::Blanks);

    #[inline(always)]
    fn copy_from(&mut self, source: &Self) {
        self.0.clone_from(&source.0);
        self.1.copy_from(&source.1);
    }

    fn values<'a>(&'a self, values: &mut Vec<&'a dyn Serialize>) {
        values.push(&self.0.value);
        self.1.values(values);
    }

    fn list<'a>((first, rest): &'a mut Self::Blanks, list: &mut Vec<&'a mut dyn Blank>) {
        list.push(first);
        Rest::list(rest, list);
    }

    fn from_blanks((first, rest): Self::Blanks) -> Option<Self> {
        Some((first?, Rest::from_blanks(rest)?))
    }

    fn types(types: &mut Vec<[&'static str; 2]>) {
        types.push([type_name::<T>(), M::old_type()]);
        Rest::types(types);
    }
}
