//! Waiting for messages, events, states and changes.

use framebeat_bevy::AccessError;

use crate::support::*;

#[derive(Message, Event, Clone)]
struct Scored(u32);

#[derive(EntityEvent, Clone)]
#[entity_event(propagate, auto_propagate)]
struct Hit {
    entity: Entity,
    damage: u32,
}

#[derive(Resource)]
struct Weather;

fn observers(app: &mut App) -> usize {
    app.world_mut().query::<&Observer>().iter(app.world()).count()
}

#[test]
fn a_listener_hears_each_later_message_once_and_keeps_them_through_a_pause() {
    on_each_app(|app| {
        app.add_message::<Scored>().world_mut().write_message(Scored(0));
        let hearer = app.world_mut().spawn_empty().id();
        app.world_mut().entity_mut(hearer).spawn_task(async |me| {
            let mut scores = me.world().messages::<Scored>()?;
            loop {
                say(me.world(), scores.recv().await?.0);
            }
        });
        assert_eq!(app.play(1), NOTHING);
        app.world_mut().write_message_batch([Scored(1), Scored(2)]);
        assert_eq!(app.play(1), ["1", "2"]);

        app.world().get::<Tasks>(hearer).unwrap().pause();
        app.world_mut().write_message(Scored(3));
        assert_eq!(app.play(5), NOTHING);
        app.world().get::<Tasks>(hearer).unwrap().resume();
        assert_eq!(app.play(5), ["3"]);
    });
}

#[test]
fn a_wait_for_a_message_listens_from_the_call() {
    on_each_app(|app| {
        app.add_message::<Scored>().spawn_task(async |world| {
            let first = world.next_message::<Scored>();
            world.with(|world| world.write_message(Scored(1)));
            let second = world.next_message::<Scored>();
            world.write_message(Scored(2))?;
            say(world, first.await?.0 * 10 + second.await?.0);
            Ok(())
        });
        assert_eq!(app.play(1), ["12"]);
    });
}

#[test]
fn a_message_or_a_state_that_was_never_added_is_an_error() {
    #[derive(States, Clone, Debug, PartialEq, Eq, Hash)]
    struct Unknown;

    on_each_app(|app| {
        app.spawn_task(async |world| {
            for outcome in [
                world.next_message::<Scored>().await.map(drop),
                world.write_message(Scored(1)),
                world.until_state(Unknown).await,
                world.set_state(Unknown),
            ] {
                say(world, matches!(outcome, Err(AccessError::NoResource { .. })));
            }
            Ok(())
        });
        assert_eq!(app.play(1), ["true"; 4]);
    });
}

#[test]
fn an_entitys_events_are_heard_also_from_its_children_until_it_is_despawned() {
    on_each_app(|app| {
        let [boss, other] = [(); 2].map(|()| app.world_mut().spawn_empty().id());
        let arm = app.world_mut().spawn(ChildOf(boss)).id();
        app.spawn_task(async move |world| {
            let mut hits = world.entity(boss).events::<Hit>()?;
            while let Ok(hit) = hits.recv().await {
                say(world, hit.damage);
            }
            say(world, hits.recv().await.err().unwrap());
            say(world, world.entity(boss).next_event::<Hit>().await.err().unwrap());
            Ok(())
        });
        app.play(1);
        for (entity, damage) in [(boss, 1), (other, 2), (arm, 3)] {
            app.world_mut().trigger(Hit { entity, damage });
        }
        app.world_mut().despawn(boss);
        let gone = format!("the entity {boss} does not exist");
        assert_eq!(app.play(1), ["1", "3", &gone, &gone]);
    });
}

#[test]
fn a_wait_for_an_event_leaves_no_observer_however_it_ends() {
    on_each_app(|app| {
        let before = observers(app);
        let owner = app.world_mut().spawn_empty().id();
        app.world_mut().entity_mut(owner).spawn_task(async |me| {
            let world = me.world();
            let reply = world.next_event::<Scored>();
            world.trigger(Scored(7));
            say(world, reply.await?.0);
            say(world, within(ms(10), me.next_event::<Hit>()).await.is_none());
            let unwanted = me.events::<Hit>()?;
            world.with(|_| drop(unwanted));
            world.next_event::<Hit>().await?;
            Ok(())
        });
        assert_eq!(app.play(2), ["7", "true"]);
        assert_eq!(observers(app), before + 1);
        app.world_mut().despawn(owner);
        app.play(1);
        assert_eq!(observers(app), before);
    });
}

#[test]
fn a_task_sets_a_state_and_waits_for_changes_of_it() {
    on_each_app(|app| {
        app.spawn_task(async |world| {
            world.until_state(Screen::Title).await?;
            world.set_state(Screen::Level)?;
            world.until_state(Screen::Level).await?;
            say(world, format!("{:?}", world.state::<Screen>()?));
            let change = world.state_changed::<Screen>().await?;
            say(world, format!("{:?} to {:?}", change.exited, change.entered));
            Ok(())
        });
        assert_eq!(app.play(3), ["Level"]);
        app.world_mut().insert_resource(NextState::PendingIfDifferent(Screen::Level));
        assert_eq!(app.play(2), NOTHING);
        app.go_to(Screen::Title);
        assert_eq!(app.play(1), ["Some(Level) to Some(Title)"]);
    });
}

#[test]
fn a_change_counts_if_it_comes_after_the_call_even_in_the_same_phase() {
    on_each_app(|app| {
        let knight = app.world_mut().spawn(Health(0)).id();
        app.spawn_task(async move |world| {
            let knight = world.entity(knight);
            loop {
                knight.get_mut(|_: &mut Health| ())?;
                if let Err(error) = knight.changed::<Health>().await {
                    say(world, matches!(error, AccessError::NoComponent { .. }));
                    return Ok(());
                }
                say(world, knight.get(|health: &Health| health.0)?);
            }
        });
        app.spawn_task(async move |world| {
            Ok(world.entity(knight).get_mut(|health: &mut Health| health.0 = 1)?)
        });
        assert_eq!(app.play(3), ["1"]);
        app.world_mut().get_mut::<Health>(knight).unwrap().0 = 2;
        assert_eq!(app.play(3), ["2"]);
        app.world_mut().entity_mut(knight).remove::<Health>();
        assert_eq!(app.play(1), ["true"]);
    });
}

#[test]
fn a_task_waits_for_a_resource_a_condition_a_tween_and_a_despawn() {
    on_each_app(|app| {
        let knight = app.insert_resource(Weather).world_mut().spawn(Health(0)).id();
        app.spawn_task(async move |world| {
            let knight = world.entity(knight);
            world.resource_changed::<Weather>().await?;
            spawn_local(knight.tween(ms(40), |it: &mut Health, t| it.0 = (t * 100.0) as u32));
            knight.until(|health: &Health| health.0 == 100).await?;
            say(world, "healed");
            knight.despawned().await;
            say(world, "gone");
            Ok(())
        });
        assert_eq!(app.play(9), NOTHING);
        app.insert_resource(Weather);
        assert_eq!(app.play(4), NOTHING);
        assert_eq!(app.play(2), ["healed"]);
        app.world_mut().despawn(knight);
        assert_eq!(app.play(1), ["gone"]);
    });
}

#[test]
fn tasks_that_await_one_event_share_an_observer_and_resume_in_order() {
    #[derive(Event, Clone)]
    struct Gong;

    on_each_app(|app| {
        let before = observers(app);
        for number in 0..40 {
            app.spawn_task(async move |world| {
                world.next_event::<Gong>().await?;
                say(world, number);
                Ok(())
            });
        }
        app.play(1);
        assert_eq!(observers(app), before + 1);
        app.world_mut().trigger(Gong);
        assert_eq!(app.play(1), Vec::from_iter((0..40).map(|number| number.to_string())));
        assert_eq!(observers(app), before);
    });
}
