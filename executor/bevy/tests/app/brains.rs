//! Routines as components.

use std::collections::HashSet;
use std::sync::{Condvar, Mutex};
use std::thread::{self, ThreadId};

use bevy_ecs::entity::EntityHashMap;
use bevy_time::TimeUpdateStrategy;
use framebeat_bevy::diagnostics;
use framebeat_tests::panic_message;

use crate::support::*;

#[derive(Resource)]
struct Rules {
    heal: u32,
}

struct Troll;

impl Role for Troll {
    type Lent = fn(&mut Health, &Rules, &mut RoutineCommands);

    fn list(kinds: &mut RoleKinds<Self>) {
        kinds.routine(regrow).routine(rage).routine(curse);
    }
}

#[routine]
async fn regrow(health: &mut Health, rules: &Rules, pause: Duration) {
    loop {
        routine::wait(pause).await;
        health.0 += rules.heal;
    }
}

#[routine]
async fn rage(health: &mut Health, rules: &Rules, commands: &mut RoutineCommands, frames: u64) {
    health.0 += 100;
    #[cleanup]
    {
        health.0 -= 100 * rules.heal;
        commands.queue(says(&format!("calm at {}", health.0)));
    }
    routine::wait_frames(frames).await;
    planned_panic()
}

#[routine]
async fn curse(
    _: &mut Health,
    _: &Rules,
    commands: &mut RoutineCommands,
    foes: Vec<MappedEntity>,
    count: u64,
) {
    routine::wait(ms(20)).await;
    commands.queue(says(&count.to_string()));
    for foe in foes {
        commands.despawn(foe);
    }
}

fn troll(app: &mut App, brain: Brain<Troll>) -> Entity {
    app.insert_resource(Rules { heal: 1 }).world_mut().spawn((Health(0), brain)).id()
}

fn health(app: &App, entity: Entity) -> u32 {
    app.world().get::<Health>(entity).unwrap().0
}

#[test]
fn a_brain_needs_no_setup_and_follows_virtual_time() {
    #[routine]
    async fn count(health: &mut Health) {
        loop {
            routine::next_frame().await;
            health.0 += 1;
        }
    }
    on_each_app(|app| {
        let trolls = [troll(app, Brain::new(regrow(ms(20)))), troll(app, Brain::new(count()))];
        app.play(4);
        assert_eq!(trolls.map(|troll| health(app, troll)), [2, 4]);
        app.game_time().pause();
        app.play(4);
        app.game_time().unpause();
        app.game_time().set_relative_speed(4.0);
        app.insert_resource(Rules { heal: 10 }).play(1);
        assert_eq!(trolls.map(|troll| health(app, troll)), [22, 5]);
    });
}

#[test]
fn a_role_that_is_added_steps_in_that_schedule_alone() {
    on_each_app(|app| {
        let troll = troll(app, Brain::new(regrow(ms(10))));
        app.add_role::<Troll>(FixedUpdate)
            .insert_resource(TimeUpdateStrategy::ManualDuration(ms(35)))
            .play(1);
        assert_eq!(health(app, troll), 3);
        assert!(
            panic_message(|| _ = app.add_role::<Troll>(Update)).contains("Troll` was added twice")
        );
    });
}

#[test]
fn a_sleeping_brain_does_not_mark_its_components_as_changed() {
    on_each_app(|app| {
        troll(app, Brain::new(regrow(ms(30))));
        app.add_systems(Last, |changed: Query<(), Changed<Health>>, mut said: ResMut<Said>| {
            said.0.push(changed.count().to_string());
        });
        assert_eq!(app.play(6), ["1", "0", "1", "0", "0", "1"]);
    });
}

#[test]
fn brains_step_on_several_threads_and_their_commands_keep_the_entities_order() {
    /// Holds the first thread that comes until a second has.
    #[derive(Resource, Default)]
    struct Meeting(Mutex<HashSet<ThreadId>>, Condvar);

    impl Meeting {
        fn attend(&self) {
            let mut present = self.0.lock().unwrap();
            present.insert(thread::current().id());
            self.1.notify_all();
            drop(self.1.wait_while(present, |present| present.len() < 2));
        }
    }

    struct Guest;
    impl Role for Guest {
        type Lent = fn(&Meeting, &Health, &mut RoutineCommands);
        fn list(_: &mut RoleKinds<Self>) {}
    }

    #[routine]
    async fn attend(meeting: &Meeting, health: &Health, commands: &mut RoutineCommands) {
        meeting.attend();
        commands.queue(says(&health.0.to_string()));
    }

    on_each_app(|app| {
        let spawn =
            |number| app.world_mut().spawn((Health(number), Brain::<Guest>::new(attend()))).id();
        let mut guests = Vec::from_iter((0..1000).map(spawn));
        guests.sort_by_key(|guest| guest.index());
        let expected = Vec::from_iter(guests.iter().map(|&guest| health(app, guest).to_string()));
        assert_eq!(app.init_resource::<Meeting>().play(2), expected);
    });
}

#[test]
fn cleanups_run_with_the_components_unless_the_brain_is_overwritten() {
    on_each_app(|app| {
        let [despawned, scoped, removed, restarted, overwritten] =
            [(); 5].map(|()| troll(app, Brain::new(rage(1000))));
        app.world_mut().entity_mut(scoped).insert(DespawnOnExit(Screen::Title));
        app.play(1);

        app.world_mut().despawn(despawned);
        assert_eq!(app.play(0), ["calm at 0"]);
        app.go_to(Screen::Level);
        assert_eq!(app.play(1), ["calm at 0"]);
        app.world_mut().entity_mut(removed).remove::<Brain<Troll>>();
        assert_eq!(app.play(0), ["calm at 0"]);
        app.world_mut().commands().entity(restarted).start_routine::<Troll>(regrow(ms(10)));
        app.world_mut().flush();
        app.world_mut().entity_mut(overwritten).insert(Brain::<Troll>::new(regrow(ms(10))));
        assert_eq!(app.play(1), ["calm at 0"]);
        assert_eq!([removed, restarted, overwritten].map(|it| health(app, it)), [0, 1, 101]);
    });
}

#[test]
fn a_rollback_that_empties_a_brain_despawns_its_entity_without_the_cleanup() {
    on_each_app(|app| {
        let raging = troll(app, Brain::new(rage(1000)));
        app.play(1);
        let snapshot = app.world().get::<Brain<Troll>>(raging).unwrap().clone();
        app.world_mut().entity_mut(raging).insert(Brain::<Troll>::default());
        app.world_mut().despawn(raging);
        let restored = app.world_mut().spawn((Health(100), snapshot)).id();
        assert_eq!(app.play(2), NOTHING);
        app.world_mut().despawn(restored);
        assert_eq!(app.play(0), ["calm at 0"]);
    });
}

#[test]
fn a_panic_ends_one_routine_after_its_cleanup_and_is_reported() {
    on_each_app(|app| {
        let (raging, calm) =
            (troll(app, Brain::new(rage(1))), troll(app, Brain::new(regrow(ms(10)))));
        assert_eq!(app.play(2), ["calm at 0"]);
        assert!(!app.world().get::<Brain<Troll>>(raging).unwrap().is_running());
        assert_eq!((health(app, calm), app.total(diagnostics::PANICS)), (2, 1.0));
        assert_eq!(logged(&format!("`rage of {raging}` panicked")).len(), 1);
    });
}

#[test]
fn a_brain_waits_for_what_its_entity_lacks_and_says_so_once() {
    #[derive(Component)]
    struct Lantern;
    struct Miner;
    impl Role for Miner {
        type Lent = fn(&mut Health, &Rules, &Lantern);
        fn list(_: &mut RoleKinds<Self>) {}
    }
    on_each_app(|app| {
        app.insert_resource(Rules { heal: 1 });
        let miner = app.world_mut().spawn((Health(0), Brain::<Miner>::new(regrow(ms(10))))).id();
        app.play(3);
        assert_eq!(logged("Lantern`").len(), 1);
        app.world_mut().entity_mut(miner).insert(Lantern);
        app.play(2);
        assert_eq!(health(app, miner), 2);
    });
}

#[test]
fn a_clone_a_save_and_a_rollback_all_go_on_from_the_same_await() {
    on_each_app(|app| {
        let first = troll(app, Brain::new(regrow(ms(30))));
        app.play(2);
        let snapshot = app.world().get::<Brain<Troll>>(first).unwrap().clone();
        let clone = app.world_mut().entity_mut(first).clone_and_spawn();
        let text = serde_json::to_string(&snapshot).unwrap();
        let loaded = troll(app, serde_json::from_str(&text).unwrap());
        app.play(1);
        assert_eq!([first, clone, loaded].map(|troll| health(app, troll)), [1; 3]);

        app.world_mut().get_mut::<Brain<Troll>>(first).unwrap().clone_from(&snapshot);
        app.play(1);
        assert_eq!([first, clone].map(|troll| health(app, troll)), [2, 1]);
    });
}

#[test]
fn mapping_changes_the_entities_in_a_routine_and_no_other_number() {
    on_each_app(|app| {
        let [old, new, unmapped] = [(); 3].map(|()| app.world_mut().spawn_empty().id());
        let caster =
            troll(app, Brain::new(curse(vec![old.into(), unmapped.into()], old.to_bits())));
        app.play(1);
        let mut brain = app.world_mut().get_mut::<Brain<Troll>>(caster).unwrap();
        Component::map_entities(&mut *brain, &mut EntityHashMap::from([(old, new)]));
        assert_eq!(app.play(1), [old.to_bits().to_string()]);
        assert_eq!(Entity::from(MappedEntity::from(new)), new);
        let exists = |entity| app.world().get_entity(entity).is_ok();
        assert_eq!([old, new, unmapped].map(exists), [true, false, false]);
    });
}

#[test]
fn what_cannot_be_mapped_is_logged_with_the_fix() {
    struct Sheepdog;
    impl Role for Sheepdog {
        type Lent = fn(&mut RoutineCommands);
        fn list(kinds: &mut RoleKinds<Self>) {
            kinds.routine(herd);
        }
    }
    #[routine]
    async fn herd(commands: &mut RoutineCommands, sheep: Entity) {
        commands.despawn(sheep);
    }
    #[routine]
    async fn nap() {}

    on_each_app(|_| {
        for mut brain in [Brain::<Sheepdog>::new(herd(Entity::PLACEHOLDER)), Brain::new(nap())] {
            Component::map_entities(&mut brain, &mut ());
            assert!(brain.is_running());
        }
        let lines = logged("Sheepdog");
        assert_eq!(lines.len(), 2, "{lines:?}");
        assert!(lines[0].contains("keep a `MappedEntity`"), "{lines:?}");
        assert!(lines[1].contains("add `kinds.routine(nap)`"), "{lines:?}");
    });
}

#[test]
fn a_cleanups_commands_follow_those_that_its_routine_queued_in_the_same_step() {
    #[routine]
    async fn slay(_: &mut Health, _: &Rules, commands: &mut RoutineCommands, foe: MappedEntity) {
        commands.despawn(foe);
    }
    #[routine]
    async fn bar(_: &mut Health, _: &Rules, commands: &mut RoutineCommands) {
        commands.queue(says("raised"));
        #[cleanup]
        {
            commands.queue(says("lowered"));
        }
        routine::wait(ms(1000)).await;
    }
    on_each_app(|app| {
        let mut pair = [(); 2].map(|()| troll(app, Brain::default()));
        pair.sort_by_key(|entity| entity.index());
        app.world_mut().entity_mut(pair[0]).start_routine::<Troll>(slay(pair[1].into()));
        app.world_mut().entity_mut(pair[1]).start_routine::<Troll>(bar());
        assert_eq!(app.play(1), ["raised", "lowered"]);
    });
}
