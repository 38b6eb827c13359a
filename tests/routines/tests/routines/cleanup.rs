//! Cleanups run, with the world, however a routine ends.

use framebeat::routine;
use framebeat::routine::{Control, Routines, next_frame, wait_frames};
use framebeat_tests::{DT, planned_panic, watchdog};

use crate::support::{Game, World, catalog, played};

#[routine]
async fn shield(w: &mut World, name: String, fails: bool) {
    #[cleanup]
    {
        w.say(format_args!("{name}-down"));
    }
    wait_frames(2).await;
    if fails {
        planned_panic();
    }
}

#[routine]
async fn guarded(w: &mut World, fails: bool) {
    #[cleanup]
    {
        w.say("outer");
    }
    shield("inner".to_owned(), fails).await;
    w.say("after");
}

#[test]
fn cleanups_run_innermost_first_when_a_routine_is_cancelled() {
    catalog!(guarded);
    let mut game = Game::<Listed>::new();
    let handle = game.with(|routines| routines.start(guarded(false)));
    game.play(1, 10);
    game.with(|routines| routines.cancel(handle));
    assert!(!game.routines.is_finished(handle));
    assert_eq!(game.play(3, 10), "2:inner-down 2:outer");
    assert!(game.routines.is_finished(handle));
}

#[test]
fn a_panic_runs_the_cleanups_and_ends_that_routine_alone() {
    watchdog(|| {
        catalog!(guarded);
        let mut game = Game::<Listed>::new();
        game.with(|routines| [true, false].map(|fails| routines.start(guarded(fails))));
        let said = "2:inner-down 2:outer 2:inner-down 2:after 2:outer 2:guarded panicked";
        assert_eq!(game.play(3, 10), said);
    });
}

#[test]
fn a_cleanup_that_panics_does_not_stop_the_others() {
    #[routine]
    async fn fragile(w: &mut World) {
        #[cleanup]
        {
            w.say("first");
        }
        #[cleanup]
        {
            planned_panic();
        }
        #[cleanup]
        {
            planned_panic();
        }
        next_frame().await;
    }
    watchdog(|| assert_eq!(played!(fragile(), 2), "1:first 1:fragile panicked 1:fragile panicked"));
}

#[test]
fn a_cleanup_may_end_what_its_routine_started() {
    #[routine]
    async fn parent(_: &mut World, control: &mut Control<World>) {
        let children = control.new_owner();
        #[cleanup]
        {
            control.cancel_owner(children);
        }
        control.start_in(children, guarded(false));
        next_frame().await;
    }
    catalog!(parent, guarded);
    let mut game = Game::<Listed>::new();
    game.with(|routines| routines.start(parent()));
    assert_eq!(game.play(3, 10), "1:inner-down 1:outer");
}

#[test]
fn a_snapshot_that_is_dropped_runs_no_cleanup() {
    let (mut routines, mut world) = (Routines::new(), World::default());
    routines.start(guarded(false));
    routines.step(&mut world, DT);
    drop(routines.clone());
    routines.clone_from(&Routines::new());
    routines.step(&mut world, DT);
    assert_eq!(world.said(), "");
}
