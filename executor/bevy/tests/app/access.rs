//! Reading and changing the world from a task.

use framebeat_bevy::{AccessError, diagnostics};

use crate::support::*;

#[derive(Resource)]
struct Gold(u32);

#[derive(Component)]
struct Ally;

#[test]
fn a_task_uses_components_resources_queries_and_systems() {
    fn heal(
        In(amount): In<u32>,
        allies: Query<&mut Health, With<Ally>>,
        mut runs: Local<u32>,
    ) -> u32 {
        allies.into_iter().for_each(|mut health| health.0 += amount);
        *runs += 1;
        *runs
    }
    on_each_app(|app| {
        app.insert_resource(Gold(5)).spawn_task(async |world| {
            let total =
                || world.query(|all: Query<&Health>| all.iter().map(|it| it.0).sum::<u32>());
            let knight = world.spawn(Health(10));
            say(world, total());
            world.spawn((Health(100), Ally));
            knight.get_mut(|health: &mut Health| health.0 += 1)?;
            say(world, total());

            knight.insert(Ally)?;
            world.run_system_with(heal, 2)?;
            knight.remove::<Ally>()?;
            say(world, world.run_system_with(heal, 1000)?);
            say(world, knight.get(|health: &Health| health.0)?);

            world.resource_mut(|gold: &mut Gold| gold.0 *= 2)?;
            world.run_system(|mut commands: Commands, gold: Res<Gold>| {
                commands.insert_resource(Gold(gold.0 + 1));
            })?;
            say(world, world.resource(|gold: &Gold| gold.0)?);
            Ok(())
        });
        assert_eq!(app.play(1), ["10", "111", "2", "13", "11"]);
    });
}

#[test]
fn systems_see_a_tasks_writes_as_changes_and_its_reads_as_none() {
    on_each_app(|app| {
        app.add_systems(Last, |changed: Query<(), Changed<Health>>, mut said: ResMut<Said>| {
            said.0.push(changed.count().to_string());
        });
        app.world_mut().spawn(Health(1)).spawn_task(async |me| {
            wait_frames(2).await;
            me.get(|_: &Health| ())?;
            next_frame().await;
            Ok(me.get_mut(|_: &mut Health| ())?)
        });
        assert_eq!(app.play(4), ["1", "0", "1", "0"]);
    });
}

#[test]
fn what_is_missing_is_an_error_that_names_it() {
    on_each_app(|app| {
        app.spawn_task(async |world| {
            let gone = world.spawn(Health(1));
            say(world, gone.get(|_: &Ally| ()).unwrap_err());
            say(world, world.resource(|_: &Gold| ()).unwrap_err());
            say(world, world.with(|_| gone.despawn()).unwrap_err());
            say(world, world.run_system(|_: Res<Gold>| ()).is_err());
            gone.despawn()?;
            for outcome in [
                gone.get(|_: &Health| ()),
                gone.get_mut(|_: &mut Health| ()),
                gone.insert(Ally),
                gone.remove::<Ally>(),
                gone.despawn(),
                gone.changed::<Health>().await,
                gone.until(|_: &Health| true).await,
                gone.tween(ms(1000), |_: &mut Health, _| ()).await,
            ] {
                assert!(matches!(outcome, Err(AccessError::NoEntity(id)) if id == gone.id()));
            }
            say(world, "went on");
            Ok(())
        });
        let said = app.play(1);
        let causes = ["has no `app::access::Ally`", "Gold`; add it", "borrowed", "true", "went on"];
        assert_eq!(said.len(), causes.len(), "{said:?}");
        assert!(said.iter().zip(causes).all(|(words, cause)| words.contains(cause)), "{said:?}");
    });
}

#[test]
fn an_error_that_ends_a_task_is_logged_at_its_severity_and_counted() {
    on_each_app(|app| {
        let gone = app.world_mut().spawn_empty().id();
        app.world_mut().despawn(gone);
        let chase = move |world: TaskWorld| world.entity(gone).despawn();
        app.new_task().name("stalker").spawn(async move |world| Ok(chase(world)?));
        for severity in [Severity::Warning, Severity::Ignore] {
            let task = app.new_task().name("stalker");
            task.spawn(async move |world| chase(world).with_severity(severity));
        }
        app.play(2);
        let line =
            |level| format!("{level} task `stalker` failed: the entity {gone} does not exist");
        assert_eq!(logged("stalker"), [line("ERROR"), line("WARN")]);
        assert_eq!((app.total(diagnostics::ERRORS), app.total(diagnostics::PANICS)), (2.0, 0.0));
    });
}

#[test]
fn a_system_that_has_panicked_can_be_run_again() {
    fn report(In(panics): In<bool>, mut said: ResMut<Said>) {
        if panics {
            planned_panic();
        }
        said.0.push("ran".into());
    }
    on_each_app(|app| {
        for panics in [true, false] {
            app.spawn_task(async move |world| world.run_system_with(report, panics));
        }
        assert_eq!(app.play(1), ["ran"]);
    });
}
