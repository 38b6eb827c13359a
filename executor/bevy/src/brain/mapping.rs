//! Changing the entity ids that a routine keeps.
//!
//! A routine's state can be visited only by serde, to which an `Entity` is a number like any other.
//! So ids are kept in a type that knows when it passes through a round trip made for mapping.

use std::any::type_name;
use std::cell::RefCell;
use std::ops::Deref;

use bevy_ecs::entity::{EntityHashMap, MapEntities};
use bevy_ecs::prelude::*;
use framebeat::durable::{Save, SaveError};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::role::{Role, RoleSolo};

/// An entity id that a routine keeps across an `await`, alone or inside another value.
///
/// It is to a routine what `#[entities]` is to a component's field: the id is changed when bevy
/// maps the [`Brain`](crate::Brain)'s entities, on loading a save or cloning. A plain `Entity` is
/// kept as it is. Both are saved in the same way.
///
/// Make one with `entity.into()`, and get the `Entity` back with `into()` or `*`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct MappedEntity(Entity);

enum Pass {
    Collect(Vec<Entity>),
    Replace(EntityHashMap<Entity>),
}

thread_local! {
    static PASS: RefCell<Option<Pass>> = const { RefCell::new(None) };
}

/// Runs `body` with `pass` in force, and returns what has become of the pass.
fn during<T>(pass: Pass, body: impl FnOnce() -> T) -> (T, Option<Pass>) {
    struct EndPass;
    impl Drop for EndPass {
        fn drop(&mut self) {
            PASS.set(None);
        }
    }

    let _even_on_a_panic = EndPass;
    PASS.set(Some(pass));
    (body(), PASS.take())
}

pub(super) fn map_entities<R: Role>(routine: &mut RoleSolo<R>, mapper: &mut impl EntityMapper) {
    if !routine.is_running() {
        return;
    }
    let role = type_name::<R>();
    if keeps_plain_entity::<R>() {
        log::warn!(
            "a routine of `{role}` keeps a plain `Entity`, which is not mapped; \
             keep a `MappedEntity`"
        );
    }
    if let Err(why) = round_trip::<R>(routine, mapper) {
        log::error!("the entities in a routine of `{role}` could not be mapped: {why}");
    }
}

fn round_trip<R: Role>(
    routine: &mut RoleSolo<R>,
    mapper: &mut impl EntityMapper,
) -> Result<(), SaveError> {
    const KIND: &str = "brain";

    let (save, pass) = during(Pass::Collect(Vec::new()), || Save::from_value(KIND, 1, &*routine));
    let (save, mut new_ids) = (save?, EntityHashMap::new());
    if let Some(Pass::Collect(ids)) = pass {
        for id in ids {
            new_ids.entry(id).or_insert_with(|| mapper.get_mapped(id));
        }
    }
    if new_ids.iter().any(|(old, new)| old != new) {
        let load = || save.to_value(KIND, 1, |old| Err(old.unsupported()));
        *routine = during(Pass::Replace(new_ids), load).0?;
    }
    Ok(())
}

/// Whether this is the first time that this thread has asked, and the type of a local names
/// `Entity`. One inside a struct is not seen.
fn keeps_plain_entity<R: Role>() -> bool {
    thread_local! {
        static ASKED: RefCell<Vec<std::any::TypeId>> = const { RefCell::new(Vec::new()) };
    }
    let role = std::any::TypeId::of::<R>();
    if ASKED.with_borrow(|asked| asked.contains(&role)) {
        return false;
    }
    ASKED.with_borrow_mut(|asked| asked.push(role));
    R::outline().to_string().split(|c: char| !c.is_alphanumeric()).any(|word| word == "Entity")
}

impl Serialize for MappedEntity {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        PASS.with_borrow_mut(|pass| {
            if let Some(Pass::Collect(ids)) = pass {
                ids.push(self.0);
            }
        });
        self.0.serialize(to)
    }
}

impl<'de> Deserialize<'de> for MappedEntity {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let id = Entity::deserialize(from)?;
        PASS.with_borrow(|pass| match pass {
            Some(Pass::Replace(new_ids)) => Ok(Self(*new_ids.get(&id).unwrap_or(&id))),
            _ => Ok(Self(id)),
        })
    }
}

impl From<Entity> for MappedEntity {
    fn from(entity: Entity) -> Self {
        Self(entity)
    }
}

impl From<MappedEntity> for Entity {
    fn from(entity: MappedEntity) -> Self {
        entity.0
    }
}

impl Deref for MappedEntity {
    type Target = Entity;

    fn deref(&self) -> &Entity {
        &self.0
    }
}

impl ContainsEntity for MappedEntity {
    fn entity(&self) -> Entity {
        self.0
    }
}

impl MapEntities for MappedEntity {
    fn map_entities<E: EntityMapper>(&mut self, mapper: &mut E) {
        self.0.map_entities(mapper);
    }
}
