//! The kinds of routine that a save may hold.

use std::any::{Any, TypeId, type_name};
use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;

use erased_serde::Deserializer as AnyDeserializer;
use serde::de::{Error as _, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer, ser::Error as _};

use super::erased::{AnyRoutine, Output};
use super::lent::{Lends, Lent};
use super::machine::{Type, With, quoted};
use super::outline::Outline;
use super::store::{AnyLog, Log};
use super::traits::{ListOf, Routine, Saveable};

/// Lists what the store, crowd or solo `H` may hold, so that a save's names lead back to types.
///
/// It is needed only to save and to load. Implement it for the first type that is lent; if that is
/// another crate's, implement it for a type of your own, and name that as `H`'s last parameter.
pub trait Catalog<H: Holder>: Sized + 'static {
    /// Lists each routine that is started in `H`. Those that are only awaited need no entry.
    fn list(kinds: &mut Kinds<H>);

    /// What saves depend on, for a test that an edit has not broken them.
    fn outline() -> Outline {
        let (kinds, mut outline) = (Kinds::<H>::of::<Self>(), Outline::default());
        for kind in &kinds.routines {
            let name = (kind.outline)(&mut outline);
            outline.add_kind(name);
        }
        kinds.events.iter().for_each(|kind| outline.add_event(kind.name, kind.type_name));
        outline
    }
}

/// What routines live in: [`Routines`](super::Routines), [`Crowd`](super::Crowd) or
/// [`Solo`](super::Solo). Do not implement it yourself.
pub trait Holder: 'static {
    #[doc(hidden)]
    type List: Lent;
    /// A routine of any type, as this holder takes it.
    #[doc(hidden)]
    type Boxed;

    #[doc(hidden)]
    fn boxed<R: Routine<Output: Saveable>>(routine: R) -> Self::Boxed
    where
        Self::List: Lends<ListOf<R>>;
}

type Read<T> = fn(&mut dyn AnyDeserializer<'_>) -> erased_serde::Result<T>;

struct RoutineKind<H: Holder> {
    id: TypeId,
    name: Cow<'static, str>,
    read: Read<H::Boxed>,
    read_output: Read<Output>,
    outline: fn(&mut Outline) -> String,
}

struct EventKind {
    id: TypeId,
    name: &'static str,
    type_name: &'static str,
    read: Read<Box<dyn AnyLog>>,
}

/// The list that a [`Catalog`] fills.
pub struct Kinds<H: Holder> {
    routines: Vec<RoutineKind<H>>,
    events: Vec<EventKind>,
}

/// A function that returns a routine. `Args` is the tuple of its parameters.
pub trait Constructor<Args> {
    type Routine;
}

macro_rules! constructors {
    ($($first:ident $($rest:ident)*)?) => {
        impl<F: Fn($($first, $($rest),*)?) -> R, R, $($first, $($rest),*)?>
            Constructor<($($first, $($rest),*)?)> for F
        {
            type Routine = R;
        }
        $(constructors!($($rest)*);)?
    };
}

constructors!(A0 A1 A2 A3 A4 A5 A6 A7 A8 A9 A10 A11);

impl<H: Holder> Kinds<H> {
    /// Lists a routine, by its function: `kinds.routine(boss)`.
    ///
    /// # Panics
    ///
    /// If another that is listed has the same name.
    #[track_caller]
    pub fn routine<Args, R>(&mut self, _function: impl Constructor<Args, Routine = R>) -> &mut Self
    where
        R: Routine<Output: Saveable>,
        H::List: Lends<ListOf<R>>,
    {
        let (id, name) = (TypeId::of::<R>(), <R as Routine>::name());
        assert!(
            self.routines.iter().all(|kind| kind.name != name || kind.id == id),
            "two routines are called `{name}`; give one `#[routine(name = \"...\")]`"
        );
        self.routines.push(RoutineKind {
            id,
            name,
            read: |from| Ok(H::boxed(erased_serde::deserialize::<R>(from)?)),
            read_output: |from| Ok(Box::new(erased_serde::deserialize::<R::Output>(from)?)),
            outline: R::outline,
        });
        self
    }

    /// Lists a type of event, under the name that saves know it by.
    ///
    /// # Panics
    ///
    /// If another that is listed has the same name.
    #[track_caller]
    pub fn event<T: Saveable>(&mut self, name: &'static str) -> &mut Self {
        let id = TypeId::of::<T>();
        assert!(
            self.events.iter().all(|kind| kind.name != name || kind.id == id),
            "two events are called `{name}`; rename one"
        );
        let read: Read<Box<dyn AnyLog>> =
            |from| Ok(Box::new(erased_serde::deserialize::<Log<T>>(from)?));
        self.events.push(EventKind { id, name, type_name: type_name::<T>(), read });
        self
    }

    pub(super) fn of<C: Catalog<H>>() -> Self {
        let mut kinds = Self { routines: Vec::new(), events: Vec::new() };
        C::list(&mut kinds);
        kinds
    }

    pub(super) fn tag_routine<'a>(&'a self, routine: &'a dyn AnyRoutine<H::List>) -> Tagged<'a> {
        self.tag((routine as &dyn Any).type_id(), || routine.name(), routine)
    }

    /// Tags a value that belongs to the routine with the type `id`.
    pub(super) fn tag<'a>(
        &'a self,
        id: TypeId,
        name: impl FnOnce() -> Cow<'static, str>,
        value: &'a dyn erased_serde::Serialize,
    ) -> Tagged<'a> {
        let kind = self.routines.iter().find(|kind| kind.id == id);
        let name = kind.map(|kind| &*kind.name).ok_or_else(|| {
            let name = name();
            format!("the routine `{name}` is not in the catalog; add `kinds.routine({name})`")
        });
        Tagged { name, value }
    }

    pub(super) fn tag_log<'a>(&'a self, log: &'a dyn AnyLog) -> Tagged<'a> {
        let (id, event) = log.event_type();
        let name = self.events.iter().find(|kind| kind.id == id).map(|kind| kind.name);
        let name = name.ok_or_else(|| {
            format!(
                "the event `{event}` is not in the catalog; add `kinds.event::<{event}>(\"...\")`"
            )
        });
        Tagged { name, value: log }
    }

    fn routine_named(&self, name: &str) -> Option<&RoutineKind<H>> {
        self.routines.iter().find(|kind| kind.name == name)
    }
}

impl<H: Holder> fmt::Debug for Kinds<H> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let routines = self.routines.iter().map(|kind| &*kind.name);
        f.debug_list().entries(routines).entries(self.events.iter().map(|kind| kind.name)).finish()
    }
}

/// A value, written after its name in the catalog. One that has none is refused now, and not when
/// the save is needed.
pub(super) struct Tagged<'a> {
    name: Result<&'a str, String>,
    value: &'a dyn erased_serde::Serialize,
}

impl Serialize for Tagged<'_> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        (self.name.as_ref().map_err(S::Error::custom)?, self.value).serialize(to)
    }
}

/// Something that is read by its name in the catalog.
pub(super) trait Listed<H: Holder>: Sized {
    const WHAT: &str;

    fn read(
        kinds: &Kinds<H>,
        name: &str,
        from: &mut dyn AnyDeserializer<'_>,
    ) -> Option<erased_serde::Result<Self>>;
}

pub(super) struct Unfinished<H: Holder>(H::Boxed);

impl<H: Holder> Listed<H> for Unfinished<H> {
    const WHAT: &str = "routine";

    fn read(
        kinds: &Kinds<H>,
        name: &str,
        from: &mut dyn AnyDeserializer<'_>,
    ) -> Option<erased_serde::Result<Self>> {
        Some((kinds.routine_named(name)?.read)(from).map(Self))
    }
}

/// What a routine returned, with the routine's type and name.
pub(super) struct Returned {
    pub(super) kind: TypeId,
    pub(super) name: Cow<'static, str>,
    pub(super) value: Output,
}

impl Clone for Returned {
    fn clone(&self) -> Self {
        Self { kind: self.kind, name: self.name.clone(), value: (*self.value).boxed() }
    }
}

impl<H: Holder> Listed<H> for Returned {
    const WHAT: &str = "routine";

    fn read(
        kinds: &Kinds<H>,
        name: &str,
        from: &mut dyn AnyDeserializer<'_>,
    ) -> Option<erased_serde::Result<Self>> {
        let RoutineKind { id, name, read_output, .. } = kinds.routine_named(name)?;
        Some(read_output(from).map(|value| Self { kind: *id, name: name.clone(), value }))
    }
}

impl<H: Holder> Listed<H> for Box<dyn AnyLog> {
    const WHAT: &str = "event";

    fn read(
        kinds: &Kinds<H>,
        name: &str,
        from: &mut dyn AnyDeserializer<'_>,
    ) -> Option<erased_serde::Result<Self>> {
        Some((kinds.events.iter().find(|kind| kind.name == name)?.read)(from))
    }
}

/// What a [`Tagged`] is read as, through the catalog `C`.
pub(super) struct Loaded<T, H, C>(pub(super) T, Type<(H, C)>);

pub(super) type LoadedRoutine<H, C> = Loaded<Unfinished<H>, H, C>;

impl<H: Holder, C> LoadedRoutine<H, C> {
    pub(super) fn into_boxed(self) -> H::Boxed {
        self.0.0
    }
}

impl<'de, T: Listed<H>, H: Holder, C: Catalog<H>> Deserialize<'de> for Loaded<T, H, C> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let reader = TaggedReader(Kinds::<H>::of::<C>(), PhantomData);
        Ok(Self(from.deserialize_tuple(2, reader)?, PhantomData))
    }
}

struct TaggedReader<T, H: Holder>(Kinds<H>, Type<T>);

impl<'de, T: Listed<H>, H: Holder> Visitor<'de> for TaggedReader<T, H> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "a name and its {}", T::WHAT)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut seq: A) -> Result<T, A::Error> {
        let name: String = seq.next_element()?.ok_or_else(|| A::Error::invalid_length(0, &self))?;
        let read = |from: &mut dyn AnyDeserializer<'de>| {
            T::read(&self.0, &name, from).unwrap_or_else(|| {
                Err(serde::de::Error::custom(format_args!(
                    "the save has the {} {}, which is not in the catalog; list it under that name",
                    T::WHAT,
                    quoted(&name)
                )))
            })
        };
        seq.next_element_seed(With(read))?.ok_or_else(|| A::Error::invalid_length(1, &self))
    }
}
