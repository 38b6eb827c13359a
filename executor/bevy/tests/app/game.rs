//! A small game, as a user would write it: a cutscene, a boss, a pause menu, and saves.

use bevy_ecs::entity::EntityHashMap;
use bevy_ecs::relationship::RelationshipHookMode;
use bevy_reflect::serde::{ReflectDeserializer, ReflectSerializer};
use bevy_reflect::{Reflect, TypePath};
use framebeat_tests::at_each_worker_count;
use serde::de::DeserializeSeed;

use crate::support::*;

#[derive(States, Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
enum Act {
    #[default]
    Intro,
    Fight,
    Won,
}

#[derive(Message, Clone, Copy, PartialEq)]
enum Key {
    Skip,
    Strike,
    Menu,
    Save,
    Load,
}

#[derive(Component, Reflect)]
#[reflect(Component)]
struct Fighter {
    health: u32,
    is_shielded: bool,
}

#[derive(Component)]
struct Gate(f32);

#[derive(Component)]
struct Cutscene;

#[derive(EntityEvent)]
struct Slam(Entity);

/// Each fighter's id, with its components as JSON.
#[derive(Resource, Clone, Default)]
struct Slot(Vec<(Entity, Vec<String>)>);

#[derive(TypePath)]
struct Boss;

impl Role for Boss {
    type Lent = fn(&mut Fighter, &mut RoutineCommands);

    fn list(kinds: &mut RoleKinds<Self>) {
        kinds.routine(boss);
    }
}

#[routine]
async fn boss(me: &mut Fighter, commands: &mut RoutineCommands, hero: MappedEntity) {
    routine::race(routine::until(|| me.health == 0), attack(hero)).await;
    commands.queue(|world: &mut World| world.resource_mut::<NextState<Act>>().set(Act::Won));
}

#[routine]
async fn attack(me: &mut Fighter, commands: &mut RoutineCommands, hero: MappedEntity) {
    loop {
        {
            me.is_shielded = true;
            #[cleanup]
            {
                me.is_shielded = false;
            }
            routine::wait(ms(200)).await;
            commands.trigger(Slam(*hero));
        }
        routine::wait(ms(100)).await;
    }
}

async fn cutscene(scene: TaskEntity) -> Result {
    let world = scene.world();
    say(world, "Who comes?");
    world.spawn(Gate(0.0)).tween(ms(400), |gate: &mut Gate, t| gate.0 = t).await?;
    let hero = world.spawn(Fighter { health: 10, is_shielded: false }).id();
    wait(ms(200)).await;
    say(world, "Then fight.");
    world.spawn((Fighter { health: 2, is_shielded: false }, Brain::<Boss>::new(boss(hero.into()))));
    Ok(world.set_state(Act::Fight)?)
}

async fn pause_menu(world: TaskWorld) -> Result {
    let mut keys = world.messages::<Key>()?;
    loop {
        while keys.recv().await? != Key::Menu {}
        world.resource_mut(|time: &mut Time<Virtual>| time.pause())?;
        let _resume = world.on_drop(|world| world.resource_mut::<Time<Virtual>>().unpause());
        wait(ms(50)).await;
        say(world, "The menu has slid in.");
        loop {
            match keys.recv().await? {
                Key::Save => world.with(save)?,
                Key::Load => world.with(load)?,
                Key::Menu => break,
                Key::Skip | Key::Strike => {}
            }
        }
    }
}

fn fighters(world: &mut World) -> Vec<Entity> {
    world.query_filtered::<Entity, With<Fighter>>().iter(world).collect()
}

/// Like `load`, it goes by reflection as bevy's own serialisation does, and knows of no routine.
fn save(world: &mut World) -> Result {
    let (types, mut slot) = (world.resource::<AppTypeRegistry>().clone(), Slot::default());
    let types = types.read();
    for fighter in fighters(world) {
        let texts = (types.iter_with_data::<ReflectComponent>())
            .filter_map(|(_, component)| component.reflect(world.entity(fighter)))
            .map(|value| serde_json::to_string(&ReflectSerializer::new(value, &types)));
        slot.0.push((fighter, texts.collect::<Result<_, _>>()?));
    }
    world.insert_resource(slot);
    Ok(())
}

fn load(world: &mut World) -> Result {
    fighters(world).into_iter().for_each(|fighter| _ = world.despawn(fighter));
    let (types, slot) =
        (world.resource::<AppTypeRegistry>().clone(), world.resource::<Slot>().clone());
    let types = types.read();
    let mut ids =
        EntityHashMap::from_iter(slot.0.iter().map(|it| (it.0, world.spawn_empty().id())));
    for (old, texts) in &slot.0 {
        for text in texts {
            let json = &mut serde_json::Deserializer::from_str(text);
            let value = ReflectDeserializer::new(&types).deserialize(json)?;
            let id = value.get_represented_type_info().unwrap().type_id();
            let (entity, hooks) = (&mut world.entity_mut(ids[old]), RelationshipHookMode::Run);
            let component = types.get_type_data::<ReflectComponent>(id).unwrap();
            component.apply_or_insert_mapped(entity, &*value, &types, &mut ids, hooks);
        }
    }
    Ok(())
}

fn controls(
    mut keys: MessageReader<Key>,
    scenes: Query<&Tasks, With<Cutscene>>,
    mut bosses: Query<&mut Fighter, With<Brain<Boss>>>,
) {
    for &key in keys.read() {
        if key == Key::Skip {
            scenes.iter().for_each(|scene| scene.fast_forward());
        }
        for mut boss in bosses.iter_mut().filter(|boss| key == Key::Strike && !boss.is_shielded) {
            boss.health -= 1;
        }
    }
}

fn take_slam(slam: On<Slam>, mut fighters: Query<&mut Fighter>, mut said: ResMut<Said>) -> Result {
    let mut hero = fighters.get_mut(slam.0)?;
    hero.health -= 1;
    said.0.push(format!("hero at {}", hero.health));
    Ok(())
}

fn game(app: &mut App) {
    app.add_message::<Key>()
        .register_type::<Fighter>()
        .register_type::<Brain<Boss>>()
        .add_role::<Boss>(FixedUpdate)
        .add_observer(take_slam)
        .add_systems(PreUpdate, controls)
        .add_systems(OnEnter(Act::Intro), |mut commands: Commands| {
            commands.spawn((Cutscene, DespawnOnExit(Act::Intro))).spawn_task(cutscene);
        })
        .add_systems(OnEnter(Act::Fight), |mut commands: Commands| {
            commands.new_task().while_paused().cancel_on_exit(Act::Fight).spawn(pause_menu);
        })
        .add_systems(OnEnter(Act::Won), says("Victory."))
        .init_state::<Act>();
}

fn press(app: &mut App, key: Key, frames: usize) -> Vec<String> {
    app.world_mut().write_message(key);
    app.play(frames)
}

/// Runs frames up to the one in which something is said, and returns their count with that.
fn next_words(app: &mut App) -> (usize, String) {
    (1..1000).find_map(|frame| Some((frame, app.play(1).pop()?))).unwrap()
}

fn gate(app: &mut App) -> f32 {
    app.world_mut().query::<&Gate>().single(app.world()).unwrap().0
}

#[test]
fn the_cutscene_has_the_same_effects_whether_it_is_watched_or_skipped() {
    at_each_worker_count(|workers| {
        for (skips, frames) in [(false, 50), (true, 2)] {
            let app = &mut app_with(plugin(workers));
            assert_eq!(app.add_plugins(game).play(10), ["Who comes?"]);
            assert_eq!(gate(app), 0.25);
            if skips {
                press(app, Key::Skip, 0);
            }
            assert_eq!(next_words(app), (frames, "Then fight.".into()));
            assert_eq!(next_words(app), (20, "hero at 9".into()));
            assert_eq!((gate(app), **app.world().resource::<State<Act>>()), (1.0, Act::Fight));
        }
    });
}

#[test]
fn a_fight_is_paused_saved_and_loaded_in_the_middle_of_an_attack_and_then_won() {
    on_each_app(|app| {
        app.add_plugins(game).play(1);
        assert_eq!(press(app, Key::Skip, 26), ["Then fight.", "hero at 9"]);
        press(app, Key::Strike, 10);
        assert_eq!(press(app, Key::Menu, 30), ["The menu has slid in."]);
        press(app, Key::Save, 1);
        press(app, Key::Menu, 1);
        let rest_of_the_attack = next_words(app);
        assert_eq!(rest_of_the_attack, (15, "hero at 8".into()));
        assert_eq!(app.play(70), ["hero at 7", "hero at 6"]);

        let before = fighters(app.world_mut());
        press(app, Key::Menu, 10);
        press(app, Key::Load, 1);
        press(app, Key::Menu, 1);
        assert!(fighters(app.world_mut()).iter().all(|fighter| !before.contains(fighter)));
        press(app, Key::Strike, 0);
        assert_eq!(next_words(app), rest_of_the_attack, "the shield came back with the save");
        assert_eq!(press(app, Key::Strike, 2), ["Victory."]);
        assert_eq!(press(app, Key::Menu, 30), NOTHING);
    });
}
