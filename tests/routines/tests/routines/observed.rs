//! What the executor's dump and profiler show of routines.

use std::thread;

use framebeat::profile::Activity;
use framebeat::routine::{Crowd, Routines, next_frame, play, step_in, wait};
use framebeat::{Executor, Handle, Phase, next_frame as next_task_frame, routine};
use framebeat_tests::{at_each_worker_count, eventually, ms};

const LINE: u32 = line!();

#[routine]
async fn patrol(post: u32) {
    #[at("on the way")]
    rest(post + 1).await;
}

#[routine]
async fn rest(seconds: u32) -> u32 {
    #[at("resting")]
    wait(ms(1000) * seconds).await;
    seconds
}

/// An executor that steps the store which is its world.
fn stepping(workers: usize) -> Executor<(Routines<()>, ())> {
    let exec = Executor::builder().workers(workers).profile(true).build().unwrap();
    let steps =
        step_in(Phase::Update, exec.world(), |game: &mut (_, _)| (&mut game.0, &mut game.1));
    exec.new_task().name("store").spawn_local(steps);
    exec
}

#[test]
fn the_dump_shows_a_played_routine_with_its_line_and_its_locals() {
    at_each_worker_count(|workers| {
        let mut exec = Executor::<()>::builder().workers(workers).build().unwrap();
        exec.spawn_local(play(exec.world(), patrol(4)));
        exec.tick(&mut (), ms(10));

        let handle = exec.handle();
        let dump = thread::spawn(move || handle.dump_tasks()).join().unwrap();
        let [outer, inner] = &dump.tasks[0].routines[0][..] else { panic!("{dump}") };
        assert_eq!((outer.routine, outer.at, outer.line), ("patrol", "on the way", LINE + 5));
        assert_eq!((inner.at, &inner.locals[..]), ("resting", &[("seconds", "5".to_owned())][..]));
    });
}

#[test]
fn the_dump_folds_a_stores_routines_and_follows_a_load() {
    at_each_worker_count(|workers| {
        let (mut exec, mut game) = (stepping(workers), (Routines::new(), ()));
        (0..3).for_each(|post| _ = game.0.start(patrol(post)));
        exec.tick(&mut game, ms(10));
        let text = exec.handle().dump_tasks().to_string();
        assert!(text.contains("3 × routine patrol at on the way"), "{text}");

        game.0 = Routines::new();
        game.0.start(rest(7));
        exec.tick(&mut game, ms(10));
        let text = exec.handle().dump_tasks().to_string();
        assert!(text.contains("seconds = 7") && !text.contains("patrol"), "{text}");
    });
}

#[test]
fn a_dump_does_not_wait_for_the_step_that_calls_for_it() {
    #[routine]
    async fn look(seen: &mut Vec<usize>) {
        next_frame().await;
        seen.push(Handle::current().dump_tasks().tasks[0].routines.len());
    }
    at_each_worker_count(|workers| {
        let mut exec = Executor::builder().workers(workers).build().unwrap();
        let mut game = (Routines::new(), Vec::new());
        game.0.start(look());
        let parts: fn(&mut (_, _)) -> (&mut _, &mut _) = |game| (&mut game.0, &mut game.1);
        exec.spawn_local(step_in(Phase::Update, exec.world(), parts));
        (0..2).for_each(|_| _ = exec.tick(&mut game, ms(10)));
        assert_eq!(game.1, [0]);
    });
}

const DAWDLES_AT: u32 = line!() + 5;

#[routine]
async fn dawdle() {
    loop {
        next_frame().await;
        thread::sleep(ms(2));
    }
}

/// How often `dawdle` has been resumed from its await, after checking that its time is counted there.
fn resumes_of_dawdle(handle: &Handle) -> u64 {
    let profile = handle.profile();
    let kind = profile.kind(&format!("dawdle at {}:{}", file!(), DAWDLES_AT)).unwrap();
    assert_eq!(kind.activity, Activity::Routine);
    assert!(kind.polls.total >= ms(2) * kind.polls.count as u32, "{profile}");
    kind.polls.count
}

#[test]
fn the_profiler_counts_a_stores_routines_by_their_awaits() {
    at_each_worker_count(|workers| {
        let (mut exec, mut game) = (stepping(workers), (Routines::new(), ()));
        (0..2).for_each(|_| _ = game.0.start(dawdle()));
        (0..4).for_each(|_| _ = exec.tick(&mut game, ms(10)));
        assert_eq!(resumes_of_dawdle(&exec.handle()), 2 * 4);
    });
}

#[test]
fn the_profiler_counts_a_crowds_routines_on_every_thread() {
    at_each_worker_count(|workers| {
        let mut exec = Executor::<()>::builder().workers(workers).profile(true).build().unwrap();
        exec.spawn_local(async {
            let (mut crowd, mut items) = (Crowd::<(), (), ()>::new(), [(); 1000]);
            (0..4).for_each(|index| crowd.start(index * 300, dawdle()));
            loop {
                let dt = next_task_frame().await.dt();
                crowd.step(&mut items, &(), dt);
            }
        });
        (0..4).for_each(|_| _ = exec.tick(&mut (), ms(10)));
        // A worker records its share of a parallel call only after the call may have returned.
        eventually(|| resumes_of_dawdle(&exec.handle()) >= 4 * 4);
        assert_eq!(resumes_of_dawdle(&exec.handle()), 4 * 4);
    });
}
