//! Routines inside the executor.

use framebeat::routine::{Routines, next_frame, play, step_in, wait};
use framebeat::{Executor, Group, Phase, routine};
use framebeat_tests::{at_each_worker_count, ms, planned_panic};
use futures::FutureExt;

use crate::support::World;

fn executor<W: 'static>(workers: usize) -> Executor<W> {
    Executor::builder().workers(workers).build().unwrap()
}

#[routine]
async fn glow(w: &mut World, millis: u64) -> u32 {
    #[cleanup]
    {
        w.say("dark");
    }
    loop {
        wait(ms(millis)).await;
        w.number += 1;
        if w.number == 100 {
            return w.number;
        }
    }
}

#[test]
fn a_task_awaits_a_routine_on_its_own_clock() {
    at_each_worker_count(|workers| {
        let (mut exec, mut world) = (executor::<World>(workers), World::default());
        let _entered = exec.handle().enter();
        let group = Group::new();
        group.set_time_scale(2.0);
        let task = group.spawn_local(play(exec.world(), glow(4)));
        (0..19).for_each(|_| _ = exec.tick(&mut world, ms(10)));
        assert_eq!((world.number, task.is_finished()), (95, false));
        exec.tick(&mut world, ms(10));
        assert_eq!(
            (task.now_or_never().unwrap().unwrap(), world.said()),
            (100, "0:dark".to_owned())
        );
    });
}

#[test]
fn aborting_the_task_runs_the_cleanups() {
    at_each_worker_count(|workers| {
        let (mut exec, mut world) = (executor::<World>(workers), World::default());
        let task = exec.spawn_local(play(exec.world(), glow(1000)));
        exec.tick(&mut world, ms(10));
        task.abort();
        exec.tick(&mut world, ms(10));
        assert_eq!(world.said(), "0:dark");
    });
}

#[test]
fn a_store_steps_in_its_phase_under_its_groups_pause_and_scale() {
    #[routine]
    async fn fail() {
        next_frame().await;
        planned_panic();
    }
    at_each_worker_count(|workers| {
        let mut exec = executor::<(Routines<World>, World)>(workers);
        let _entered = exec.handle().enter();
        let (group, mut game) = (Group::new(), (Routines::new(), World::default()));
        game.0.start(fail());
        game.0.start(glow(10));
        group.spawn_local(step_in(Phase::Late, exec.world(), |game| (&mut game.0, &mut game.1)));

        let panics = exec.tick(&mut game, ms(10)).panics.clone();
        assert_eq!((&*panics[0].task, panics.len(), game.1.number), ("fail", 1, 1));
        group.pause();
        exec.tick(&mut game, ms(10));
        assert_eq!(game.1.number, 1);
        group.resume();
        exec.tick(&mut game, ms(10));
        group.set_time_scale(3.0);
        let before = game.1.number;
        exec.tick(&mut game, ms(10));
        assert_eq!(game.1.number, before + 3);
    });
}

#[test]
fn a_played_routine_runs_its_other_cleanups_when_one_panics() {
    #[routine]
    async fn clumsy(w: &mut World, panics_itself: bool) {
        #[cleanup]
        {
            w.say("outer");
        }
        #[cleanup]
        {
            planned_panic();
        }
        wait(ms(15)).await;
        if panics_itself {
            planned_panic();
        }
        wait(ms(1000)).await;
    }
    at_each_worker_count(|workers| {
        for panics_itself in [false, true] {
            let (mut exec, mut world) = (executor::<World>(workers), World::default());
            let task = exec.spawn_local(play(exec.world(), clumsy(panics_itself)));
            exec.tick(&mut world, ms(10));
            let mut panics = exec.tick(&mut world, ms(10)).panics.len();
            task.abort();
            panics += exec.tick(&mut world, ms(10)).panics.len();
            assert_eq!((world.said(), panics), ("0:outer".to_owned(), 1));
        }
    });
}
