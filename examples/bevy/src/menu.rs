//! The pause menu, which moves while the game stands still, and saves and loads it.

use bevy::ecs::entity::EntityHashMap;
use bevy::input::keyboard::KeyboardInput;
use bevy::prelude::*;
use framebeat_bevy::prelude::*;

use crate::enemies::Enemy;
use crate::{Act, Hero, Saved, square};

pub fn plugin(app: &mut App) {
    app.register_type::<(Hero, Saved, Sprite, Transform)>().add_systems(OnEnter(Act::Fight), begin);
}

fn begin(mut commands: Commands) {
    commands.new_task().while_paused().cancel_on_exit(Act::Fight).spawn(menu);
}

async fn menu(world: TaskWorld) -> Result {
    let (mut keys, mut slot) = (world.messages::<KeyboardInput>()?, None);
    let mut next_key = async || -> Result<KeyCode> {
        loop {
            let key = keys.recv().await?;
            if key.state.is_pressed() && !key.repeat {
                return Ok(key.key_code);
            }
        }
    };
    loop {
        while next_key().await? != KeyCode::Escape {}
        world.resource_mut(|time: &mut Time<Virtual>| time.pause())?;
        let curtain = world.spawn(square(Color::srgba(0.2, 0.3, 0.5, 0.35), 2000.0, Vec3::Z * 9.0));
        let _close = world.on_drop(|world| {
            world.despawn(curtain.id());
            world.resource_mut::<Time<Virtual>>().unpause();
        });
        let open = |body: &mut Transform, t| body.scale.y = 0.2 * t;
        curtain.tween(Duration::from_millis(300), open).await?;
        loop {
            match (next_key().await?, &slot) {
                (KeyCode::KeyS, _) => slot = Some(world.with(save)),
                (KeyCode::KeyL, Some(saved)) => world.with(|world| load(world, saved))?,
                (KeyCode::Escape, _) => break,
                _ => {}
            }
        }
    }
}

fn saved_entities(world: &mut World) -> Vec<Entity> {
    world.query_filtered::<Entity, With<Saved>>().iter(world).collect()
}

fn save(world: &mut World) -> DynamicWorld {
    let entities = saved_entities(world);
    info!("Saved {} entities.", entities.len());
    DynamicWorldBuilder::from_world(world, &world.resource::<AppTypeRegistry>().read())
        .deny_all()
        .allow_component::<Saved>()
        .allow_component::<Hero>()
        .allow_component::<Sprite>()
        .allow_component::<Transform>()
        .allow_component::<Brain<Enemy>>()
        .extract_entities(entities.into_iter())
        .build()
}

fn load(world: &mut World, saved: &DynamicWorld) -> Result {
    for entity in saved_entities(world) {
        // An empty brain keeps the old routine's cleanups out of the game that is loaded.
        world.entity_mut(entity).insert(Brain::<Enemy>::default());
        world.despawn(entity);
    }
    saved.write_to_world(world, &mut EntityHashMap::new())?;
    info!("Loaded {} entities.", saved.entities.len());
    Ok(())
}
