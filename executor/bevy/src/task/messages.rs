//! Carrying bevy's messages to the tasks that listen, with one cursor for each type.

use std::any::{Any, TypeId};

use bevy_ecs::message::MessageCursor;
use bevy_ecs::prelude::*;
use framebeat::{Signal, Subscription};

use crate::error::AccessError;

use super::world::find;

/// In the order in which they were first listened to, so that tasks wake in a repeatable order.
#[derive(Resource, Default)]
struct Relays(Vec<(TypeId, Box<dyn AnyRelay>)>);

trait AnyRelay: Any + Send + Sync {
    fn deliver(&mut self, world: &World);
}

struct Relay<M: Message> {
    cursor: MessageCursor<M>,
    signal: Signal<M>,
}

impl<M: Message + Clone> AnyRelay for Relay<M> {
    fn deliver(&mut self, world: &World) {
        let Some(messages) = world.get_resource::<Messages<M>>() else { return };
        if self.signal.listener_count() == 0 {
            self.cursor.clear(messages);
        }
        self.cursor.read(messages).for_each(|message| self.signal.emit(message.clone()));
    }
}

fn with_relays<T>(world: &mut World, body: impl FnOnce(&mut Relays, &World) -> T) -> T {
    let mut relays = std::mem::take(&mut *world.get_resource_or_init::<Relays>());
    let output = body(&mut relays, world);
    *world.resource_mut::<Relays>() = relays;
    output
}

pub(crate) fn deliver_messages(world: &mut World) {
    with_relays(world, |relays, world| {
        relays.0.iter_mut().for_each(|(_, relay)| relay.deliver(world));
    });
}

pub(super) fn subscribe<M: Message + Clone>(
    world: &mut World,
) -> Result<Subscription<M>, AccessError> {
    let cursor = find::<Messages<M>>(world)?.get_cursor_current();
    with_relays(world, |Relays(relays), world| {
        let id = TypeId::of::<M>();
        let index = relays.iter().position(|(other, _)| *other == id).unwrap_or_else(|| {
            relays.push((id, Box::new(Relay { cursor, signal: Signal::new() })));
            relays.len() - 1
        });
        // What was written before now is only for those who were listening.
        relays[index].1.deliver(world);
        let relay: &dyn Any = &*relays[index].1;
        Ok(relay.downcast_ref::<Relay<M>>().expect("it is listed by its type").signal.subscribe())
    })
}
