//! Phases in bevy's schedules, on bevy's clocks.

use bevy_time::TimeUpdateStrategy;
use framebeat_tests::{at_each_worker_count, eventually, panic_message};

use crate::support::*;

fn say_each_phase(app: &mut App) {
    for phase in [Phase::Input, Phase::Fixed, Phase::Update, Phase::Late, Phase::Render] {
        app.spawn_task(async move |world| {
            loop {
                next_phase(phase).await;
                say(world, format!("{phase:?}"));
            }
        });
    }
}

#[test]
fn each_phase_runs_in_its_schedule_and_systems_are_ordered_against_it() {
    on_each_app(|app| {
        say_each_phase(app);
        app.insert_resource(TimeUpdateStrategy::ManualDuration(ms(20)))
            .add_systems(PreUpdate, says("devices"))
            .add_systems(FixedUpdate, says("physics").after(FramebeatSystems::Fixed))
            .add_systems(Update, says("before").before(FramebeatSystems::Update))
            .add_systems(Update, says("after").after(FramebeatSystems::Update))
            .add_systems(PostUpdate, says("transforms"));
        assert_eq!(
            app.play(1).join(" "),
            "devices Input Fixed physics Fixed physics before Update after Late transforms Render"
        );
        assert_eq!(app.world().resource::<Framebeat>().report().fixed_steps, 2);
    });
}

#[test]
fn a_schedule_that_is_skipped_or_run_out_of_turn_loses_and_repeats_no_phase() {
    on_each_app(|app| {
        say_each_phase(app);
        app.configure_sets(Update, FramebeatSystems::Update.run_if(|| false))
            .configure_sets(Last, FramebeatSystems::End.run_if(|| false))
            .add_systems(PostUpdate, |world: &mut World| world.run_schedule(FixedUpdate))
            .spawn_task(async |world| {
                next_phase(Phase::Input).await;
                world.with(|world| world.run_schedule(FixedUpdate));
                Ok(())
            });
        assert_eq!(app.play(2).join(" "), ["Input Fixed Update Late Render"; 2].join(" "));
        assert_eq!(app.total(framebeat_bevy::diagnostics::PANICS), 0.0);
    });
}

#[test]
fn pausing_virtual_time_stops_the_game_and_not_the_menu() {
    on_each_app(|app| {
        app.spawn_task(async |world| {
            loop {
                next_frame().await;
                say(world, "game");
            }
        });
        app.new_task().while_paused().spawn(async |world| {
            loop {
                wait(ms(20)).await;
                say(world, "menu");
            }
        });
        assert_eq!(app.play(1), ["game"]);
        app.game_time().pause();
        assert_eq!(app.play(4), ["menu", "menu"]);
        app.game_time().unpause();
        assert_eq!(app.play(2), ["menu", "game", "game"]);
    });
}

#[test]
fn game_time_is_virtual_time_through_speeds_pauses_and_long_frames() {
    on_each_app(|app| {
        app.spawn_task(async |world| {
            loop {
                let frame = next_frame().await;
                let bevys =
                    world.resource(|time: &Time<Virtual>| (time.delta(), time.elapsed()))?;
                say(world, (frame.dt(), frame.elapsed()) == bevys);
            }
        });
        for (speed, frame) in [(1.0, 7), (0.3, 16), (0.0, 10), (8.0, 100), (1.0, 5000)] {
            app.insert_resource(TimeUpdateStrategy::ManualDuration(ms(frame)));
            app.game_time().set_relative_speed(speed);
            assert_eq!(app.play(2), ["true"; 2], "at {speed}");
            app.game_time().pause();
            assert_eq!(app.play(2), NOTHING);
            app.game_time().unpause();
        }
    });
}

#[test]
fn the_fixed_clock_is_bevys_also_after_its_step_has_changed() {
    on_each_app(|app| {
        app.new_task().on_fixed_clock().spawn(async |world| {
            loop {
                wait(ms(40)).await;
                let bevys = world.resource(|time: &Time| time.elapsed())?;
                say(world, format!("{:?} {bevys:?}", game_time()));
            }
        });
        app.insert_resource(TimeUpdateStrategy::ManualDuration(ms(80)));
        assert_eq!(app.play(1), ["40ms 40ms", "80ms 80ms"]);
        app.world_mut().resource_mut::<Time<Fixed>>().set_timestep(ms(4));
        assert_eq!(app.play(1), ["120ms 120ms", "160ms 160ms"]);
    });
}

#[test]
fn a_pause_made_through_the_handle_is_left_alone() {
    on_each_app(|app| {
        say_each_phase(app);
        app.play(1);
        app.world().resource::<Framebeat>().handle().step_frames(1);
        assert_eq!(app.play(3).len(), 5);
    });
}

#[test]
fn workers_stand_aside_during_a_frame_unless_told_otherwise() {
    at_each_worker_count(|workers| {
        for during_frames in [false, true] {
            let mut app = app_with(plugin(workers).workers_during_frames(during_frames));
            let handle = app.world().resource::<Framebeat>().handle().clone();
            app.add_systems(Update, |framebeat: Res<Framebeat>, mut said: ResMut<Said>| {
                said.0.push(framebeat.handle().active_workers().to_string());
            });
            // This is the gap between two frames, and orders nothing.
            std::thread::sleep(ms(2));
            assert_eq!(app.play(1), [if during_frames { workers } else { 0 }.to_string()]);
            assert_eq!(handle.active_workers(), workers);
        }
    });
}

#[test]
fn background_work_ends_although_frames_leave_no_gap() {
    on_each_app(|app| {
        app.spawn_task(async |world| {
            let slices = new_task().priority(Priority::Low).spawn(async {
                for _ in 0..100 {
                    yield_now().await;
                }
                "baked"
            });
            say(world, slices.await?);
            Ok(())
        });
        eventually(|| app.play(1) == ["baked"]);
    });
}

#[test]
fn a_missing_plugin_or_a_bad_setting_is_named() {
    let no_plugin = panic_message(|| _ = App::new().spawn_task(async |_| Ok(())));
    assert!(no_plugin.contains("add `FramebeatPlugin`"), "{no_plugin}");
    let no_time = panic_message(|| App::new().add_plugins(FramebeatPlugin::default()).update());
    assert!(no_time.contains("`TimePlugin`"), "{no_time}");
    let too_many = panic_message(|| _ = App::new().add_plugins(plugin(5000)));
    assert!(too_many.contains("invalid workers"), "{too_many}");
}
