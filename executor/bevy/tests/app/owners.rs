//! Who can start a task, and what ends it.

use std::future::pending;

use crate::support::*;

#[derive(Event)]
struct Summon;

async fn haunt(me: TaskEntity) -> Result {
    let _cleanup = me.world().on_drop(says("gone"));
    loop {
        next_frame().await;
        say(me.world(), "boo");
    }
}

#[test]
fn systems_observers_and_commands_start_tasks_in_the_same_frame() {
    fn start(commands: &mut Commands, name: &'static str) {
        commands.spawn_task(async move |world| {
            say(world, name);
            Ok(())
        });
    }
    on_each_app(|app| {
        app.add_observer(|_: On<Summon>, mut commands: Commands| start(&mut commands, "observer"))
            .add_systems(Update, |mut commands: Commands| {
                start(&mut commands, "system");
                commands.trigger(Summon);
                commands.queue(|world: &mut World| start(&mut world.commands(), "command"));
            });
        assert_eq!(app.play(1), ["system", "observer", "command"]);
    });
}

#[test]
fn what_an_observer_starts_takes_nothing_from_the_task_that_triggered_it() {
    on_each_app(|app| {
        app.add_observer(|_: On<Summon>, framebeat: Res<Framebeat>, mut commands: Commands| {
            assert!(framebeat.report().index > 0);
            commands.spawn_empty().spawn_task(haunt);
            commands.spawn_task(async |world| haunt(world.spawn(())).await);
        });
        app.world_mut().spawn_empty().new_task().while_paused().spawn(async |menu| {
            menu.world().trigger(Summon);
            Ok(menu.despawn()?)
        });
        assert_eq!(app.play(2), ["boo"; 4]);
        app.game_time().pause();
        assert_eq!(app.play(2), NOTHING);
    });
}

#[test]
fn a_despawn_cancels_an_entitys_tasks_and_their_children_also_while_paused() {
    on_each_app(|app| {
        let parent = app.world_mut().spawn_empty().id();
        app.world_mut().spawn(ChildOf(parent)).spawn_task(haunt).spawn_task(async |me| {
            spawn_local(haunt(me));
            Ok(())
        });
        assert_eq!(app.play(1), ["boo"; 2]);
        app.game_time().pause();
        app.world_mut().despawn(parent);
        assert_eq!(app.play(2), ["gone"; 2]);
    });
}

#[test]
fn a_task_for_an_entity_that_is_gone_never_begins() {
    on_each_app(|app| {
        let mut commands = app.world_mut().commands();
        let (early, late) = (commands.spawn_empty().id(), commands.spawn_empty().id());
        commands.entity(early).despawn();
        commands.entity(early).spawn_task(haunt);
        commands.entity(late).spawn_task(haunt).despawn();
        app.world_mut().flush();
        assert_eq!(app.play(2), NOTHING);
    });
}

#[test]
fn an_entitys_tasks_are_paused_cancelled_and_started_again_and_a_clone_has_none() {
    on_each_app(|app| {
        let ghost = app.world_mut().spawn(Health(1)).spawn_task(haunt).id();
        let clone = app.world_mut().entity_mut(ghost).clone_and_spawn();
        app.world_mut().despawn(clone);
        assert_eq!(app.play(1), ["boo"]);
        app.world().get::<Tasks>(ghost).unwrap().pause();
        assert_eq!(app.play(1), NOTHING);
        app.world().get::<Tasks>(ghost).unwrap().cancel();
        app.world_mut().entity_mut(ghost).spawn_task(haunt);
        assert_eq!(app.play(1), ["gone", "boo"]);
    });
}

#[test]
fn a_replacement_starts_after_the_cleanup_even_in_a_higher_ring() {
    on_each_app(|app| {
        let ghost = app.world_mut().spawn_empty().spawn_task(haunt).id();
        app.play(1);
        let mut ghost = app.world_mut().entity_mut(ghost);
        ghost.new_task().priority(Priority::Critical).replace_others().spawn(async |me| {
            say(me.world(), "flees");
            Ok(())
        });
        assert_eq!(app.play(2), ["gone", "flees"]);
    });
}

#[test]
fn leaving_a_state_cancels_its_tasks_before_those_of_the_next_begin() {
    on_each_app(|app| {
        for (screen, ring) in [(Screen::Title, Priority::Normal), (Screen::Level, Priority::High)] {
            app.add_systems(OnEnter(screen), move |mut commands: Commands| {
                commands.new_task().priority(ring).cancel_on_exit(screen).spawn(
                    async move |world| {
                        let _cleanup = world.on_drop(says(&format!("left {screen:?}")));
                        say(world, format!("in {screen:?}"));
                        pending().await
                    },
                );
            });
        }
        for (screen, expected) in [
            (Screen::Title, "in Title"),
            (Screen::Level, "left Title, in Level"),
            (Screen::Level, "left Level, in Level"),
            (Screen::Title, "left Level, in Title"),
        ] {
            app.go_to(screen);
            assert_eq!(app.play(1).join(", "), expected);
        }
        assert_eq!(app.world_mut().query::<&Tasks>().iter(app.world()).count(), 1);
    });
}

#[test]
fn the_next_states_tasks_do_not_wait_for_the_last_ones_blocking_work() {
    on_each_app(|app| {
        let (block, key) = framebeat_tests::roadblock();
        app.new_task()
            .cancel_on_exit(Screen::Title)
            .spawn(async |_| Ok(framebeat::spawn_blocking(|| block.block()).await?));
        app.add_systems(OnEnter(Screen::Level), |mut commands: Commands| {
            commands.new_task().cancel_on_exit(Screen::Level).spawn(async |world| {
                say(world, "begun");
                Ok(())
            });
        });
        app.play(1);
        key.await_arrival();
        app.go_to(Screen::Level);
        assert_eq!(app.play(2), ["begun"]);
    });
}
