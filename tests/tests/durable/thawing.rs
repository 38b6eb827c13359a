//! What a thaw restores, and that it restores all of it or none.

use std::sync::mpsc;
use std::time::Instant;

use framebeat::durable::{
    Job, Jobs, MigrationError, Next, OldState, Save, SaveError, SavedWorld, Step,
};
use framebeat::prelude::*;
use framebeat_tests::*;
use serde::{Deserialize, Serialize};

use crate::probe::{deterministic, doing, probe, save};

/// An executor whose probes do `first`, and then report their id and frame and end.
fn reporting(
    workers: usize,
    first: impl Fn(u32, &Step) -> Next + Send + Sync + 'static,
) -> (Executor, Jobs, mpsc::Receiver<(u32, u64)>) {
    let (report, reports) = mpsc::channel();
    let (exec, jobs) = doing(workers, move |job, step| {
        if job.steps == 0 {
            return first(job.id, step);
        }
        report.send((job.id, step.frame().index())).unwrap();
        Next::Done
    });
    (exec, jobs, reports)
}

#[test]
fn a_wait_keeps_what_was_left_of_it_on_its_own_clock() {
    at_each_worker_count(|workers| {
        let wait = |id, _: &Step| if id == 4 { Next::Frames(9) } else { Next::Wait(ms(100)) };
        let (mut exec, jobs, _) = reporting(workers, wait);
        jobs.group("slow").set_time_scale(0.5);
        jobs.spawn(probe(0));
        jobs.new_job().group(&jobs.group("slow/inner")).spawn(probe(1));
        jobs.new_job().group(&jobs.group("halted")).spawn(probe(2));
        jobs.new_job().group(&jobs.group("halted")).while_paused().spawn(probe(3));
        jobs.spawn(probe(4));
        exec.steps(3);
        jobs.group("halted").pause();
        exec.steps(3);
        let saved = save(&mut exec, &jobs);

        let (mut exec, jobs, reports) = reporting(8 - workers, wait);
        exec.thaw(&jobs, &saved).unwrap();
        assert_eq!(exec.step().index, 7);
        exec.steps(23);
        assert!(jobs.group("halted").is_paused());
        jobs.group("halted").resume();
        exec.steps(10);
        let mut reports = Vec::from_iter(reports.try_iter());
        reports.sort_unstable();
        assert_eq!(reports, [(0, 10), (1, 20), (2, 37), (3, 10), (4, 9)]);
    });
}

/// No thaw waits for a background job, so the frame may pass before its first poll.
#[test]
fn a_background_job_needs_no_frame_after_the_one_that_ends_its_wait() {
    at_each_worker_count(|workers| {
        let begun = Counter::new();
        let own = begun.clone();
        let (mut exec, jobs, _) = reporting(workers, move |_, _| {
            own.bump();
            Next::Wait(DT)
        });
        jobs.new_job().priority(Priority::Low).spawn(probe(0));
        eventually(|| {
            exec.pump(&mut ());
            begun.get() == 1
        });
        let saved = save(&mut exec, &jobs);

        let (mut exec, jobs, reports) = reporting(workers, |_, _| Next::Done);
        exec.thaw(&jobs, &saved).unwrap();
        exec.step();
        eventually(|| {
            exec.pump(&mut ());
            reports.try_recv().is_ok()
        });
    });
}

#[test]
fn a_paused_executor_thaws_paused() {
    at_each_worker_count(|workers| {
        let wait = |_, _: &Step| Next::Wait(ms(50));
        let (mut exec, jobs, _) = reporting(workers, wait);
        jobs.spawn(probe(0));
        exec.steps(2);
        exec.handle().pause();
        exec.steps(10);
        let saved = save(&mut exec, &jobs);

        let (mut exec, jobs, reports) = reporting(workers, wait);
        exec.thaw(&jobs, &saved).unwrap();
        exec.steps(10);
        assert_eq!(exec.handle().state(), LifecycleState::Paused);
        exec.handle().resume();
        exec.steps(10);
        assert_eq!(Vec::from_iter(reports.try_iter()), [(0, 25)]);
    });
}

#[test]
fn a_queue_keeps_its_order_and_a_parent_its_children() {
    at_each_worker_count(|workers| {
        let first = |id, step: &Step| match id {
            0 => {
                let children = [1, 2, 9, 3].map(|id| step.new_job().queue("talk").spawn(probe(id)));
                children[2].abort();
                Next::Join
            }
            id => Next::Frames(u64::from(6 - id)),
        };
        let (mut exec, jobs, _reports) = reporting(workers, first);
        jobs.spawn(probe(0));
        exec.steps(2);
        let saved = save(&mut exec, &jobs);

        let (mut exec, jobs, reports) = reporting(8 - workers, first);
        exec.thaw(&jobs, &saved).unwrap();
        jobs.new_job().queue("talk").spawn(probe(4));
        exec.steps(20);
        assert_eq!(Vec::from_iter(reports.try_iter()), [(1, 5), (2, 9), (3, 12), (0, 12), (4, 14)]);
    });
}

#[test]
fn a_job_keeps_its_name_and_what_was_left_to_its_deadline() {
    at_each_worker_count(|workers| {
        let (mut exec, jobs) = doing(workers, |_, _| Next::Frame);
        jobs.new_job().name("late").deadline(Instant::now()).spawn(probe(0));
        jobs.new_job().name("early").deadline(Instant::now() + HOUR).spawn(probe(1));
        let saved = save(&mut exec, &jobs);

        let (mut exec, jobs) = doing(workers, |_, _| Next::Frame);
        exec.thaw(&jobs, &saved).unwrap();
        let missed = exec.advance(&mut (), ms(50)).missed_deadlines;
        assert_eq!(Vec::from_iter(missed.iter().map(|missed| &missed.task)), ["late"]);
    });
}

#[test]
fn a_background_job_that_never_waits_repeats_no_step_and_skips_none() {
    at_each_worker_count(|workers| {
        let start = || {
            let (report, steps) = mpsc::channel();
            let (exec, jobs) = doing(workers, move |job, _| {
                let _ = report.send(job.steps);
                Next::Now
            });
            (exec, jobs, steps)
        };
        let (mut exec, jobs, steps) = start();
        jobs.new_job().priority(Priority::Idle).spawn(probe(0));
        exec.step_until(|| steps.try_iter().take(1000).any(|step| step >= 100));
        exec.handle().pause();
        let saved = save(&mut exec, &jobs);
        let last = steps.try_iter().last();

        let (mut exec, jobs, steps) = start();
        exec.thaw(&jobs, &saved).unwrap();
        exec.handle().resume();
        exec.step();
        let first = steps.recv().unwrap();
        assert!(first > 100 && last.is_none_or(|last| last + 1 == first), "{last:?}, {first}");
    });
}

#[test]
fn a_group_with_no_name_is_saved_with_its_pace() {
    at_each_worker_count(|workers| {
        let (mut exec, jobs) = doing(workers, |_, _| Next::Frame);
        let squad = jobs.group("level").child();
        let soldier = squad.child();
        squad.set_time_scale(0.25);
        jobs.new_job().group(&soldier).spawn(probe(0));
        let saved = save(&mut exec, &jobs);

        let (report, reports) = mpsc::channel();
        let (mut exec, jobs) = doing(workers, move |_, step| {
            report.send((Group::current().unwrap(), step.frame().dt())).unwrap();
            Next::Frame
        });
        exec.thaw(&jobs, &saved).unwrap();
        exec.step();
        let (soldier, dt) = reports.try_iter().last().unwrap();
        assert_eq!(dt, DT / 4);
        assert_eq!(soldier.parent().unwrap().parent(), Some(jobs.group("level")));
    });
}

/// One kind through three releases of a game. The second can read the first; the third cannot.
#[derive(Serialize, Deserialize)]
struct Coin<const VERSION: u32> {
    worth: u32,
}

impl<const VERSION: u32> Job for Coin<VERSION> {
    const KIND: &str = "coin";
    const VERSION: u32 = VERSION;
    type Context = mpsc::Sender<u32>;

    async fn step(&mut self, purse: &Self::Context, _: &Step) -> Next {
        let _ = purse.send(self.worth);
        Next::Frame
    }

    fn migrate(old: OldState<'_>) -> Result<Self, MigrationError> {
        match (old.version(), VERSION, old.read::<Coin<1>>()?.worth) {
            (1, 2, 13) => Err("no unlucky coins".into()),
            (1, 2, gold) => Ok(Self { worth: 100 * gold }),
            _ => Err(old.unsupported()),
        }
    }
}

fn release<const VERSION: u32>() -> (Executor, Jobs, mpsc::Receiver<u32>) {
    let (exec, (purse, paid)) = (executor(0), mpsc::channel());
    let jobs = Jobs::builder(&exec).kind::<Coin<VERSION>>(purse).build();
    (exec, jobs, paid)
}

fn coins<const VERSION: u32>(worths: &[u32]) -> Save {
    let (mut exec, jobs, _) = release::<VERSION>();
    let group = jobs.group("vault");
    worths
        .iter()
        .for_each(|&worth| drop(jobs.new_job().group(&group).spawn(Coin::<VERSION> { worth })));
    exec.steps(5);
    save(&mut exec, &jobs)
}

#[test]
fn a_failed_thaw_changes_nothing_and_an_old_state_is_migrated() {
    watchdog(|| {
        let (mut exec, jobs, paid) = release::<2>();
        let error = exec.thaw(&jobs, &coins::<1>(&[1, 2, 13])).unwrap_err();
        assert_eq!(error.to_string(), r#"cannot read version 1 of "coin": no unlucky coins"#);
        let untouched = save(&mut exec, &jobs);
        assert_eq!((untouched.frame_index(), untouched.job_count()), (0, 0));

        exec.thaw(&jobs, &coins::<1>(&[7])).unwrap();
        assert_eq!(exec.step().index, 6);
        assert_eq!(Vec::from_iter(paid.try_iter()), [700]);
    });
}

#[test]
fn a_kind_that_is_unknown_newer_or_too_old_is_named() {
    watchdog(|| {
        let refusal = |(mut exec, jobs, _): (Executor, Jobs, _), save: Save| {
            exec.thaw(&jobs, &save).unwrap_err().to_string()
        };
        assert_eq!(
            refusal(release::<1>(), coins::<2>(&[1])),
            r#"the save holds a newer "coin": version 2, and this program reads up to 1"#
        );
        assert_eq!(
            refusal(release::<3>(), coins::<1>(&[1])),
            r#"cannot read version 1 of "coin": it has no migration"#
        );
        let (mut exec, jobs) = doing(0, |_, _| Next::Done);
        let error = exec.thaw(&jobs, &coins::<1>(&[1])).unwrap_err();
        assert_eq!(error.to_string(), r#"the save holds a job of the unknown kind "coin""#);
        exec.thaw(&jobs, &coins::<1>(&[])).expect("a kind with no jobs may be retired");
    });
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Realm<const VERSION: u32>(u32);

impl<const VERSION: u32> SavedWorld for Realm<VERSION> {
    const KIND: &str = "realm";
    const VERSION: u32 = VERSION;

    fn migrate(old: OldState<'_>) -> Result<Self, MigrationError> {
        Ok(Self(old.read::<u32>()? + 1))
    }
}

fn world_through<A: SavedWorld + 'static, B: SavedWorld + 'static>(
    mut world: A,
) -> Result<B, SaveError> {
    let mut exec = Executor::<A>::builder().workers(0).build().unwrap();
    let jobs = Jobs::builder(&exec).build();
    let save = exec.freeze(&mut world, &jobs, LONG)?.save;
    let mut exec = Executor::<B>::builder().workers(0).build().unwrap();
    exec.thaw(&Jobs::builder(&exec).build(), &save)
}

#[test]
fn the_world_has_a_kind_a_version_and_a_migration_too() {
    assert_eq!(world_through::<_, Realm<1>>(Realm::<1>(4)).unwrap(), Realm(4));
    assert_eq!(world_through::<_, Realm<2>>(Realm::<1>(4)).unwrap(), Realm(5));
    assert!(matches!(
        world_through::<_, Realm<1>>(Realm::<2>(4)),
        Err(SaveError::NewerKind { .. })
    ));
    let error = world_through::<_, ()>(Realm::<1>(4)).unwrap_err().to_string();
    assert_eq!(error, r#"the save is of another game: its world is "realm", not """#);
}

#[test]
fn an_executor_that_is_in_use_is_refused() {
    watchdog(|| {
        let saved = coins::<1>(&[1]);
        let refusal = |using: &dyn Fn(&mut Executor, &Jobs)| {
            let (mut exec, jobs, _) = release::<1>();
            using(&mut exec, &jobs);
            exec.thaw(&jobs, &saved).unwrap_err().to_string()
        };
        assert!(refusal(&|exec, _| _ = exec.step()).contains("has run a frame"));
        assert!(refusal(&|exec, _| drop(exec.spawn(next_frame()))).contains("thawing.rs"));
        assert!(refusal(&|_, jobs| drop(jobs.spawn(Coin::<1> { worth: 1 }))).contains(r#""coin""#));
        assert!(refusal(&|_, jobs| drop(jobs.group("menu"))).contains(r#"the group "menu""#));
    });
}

#[test]
fn in_a_deterministic_run_what_is_left_to_a_deadline_is_virtual_time() {
    watchdog(|| {
        let start = || deterministic(|_, _| Box::pin(async { Next::Frame }));
        let (mut exec, jobs) = start();
        exec.tick(&mut (), HOUR);
        let now = exec.block_on(async { time::now() });
        jobs.new_job().deadline(now + ms(100)).spawn(probe(0));
        let saved = save(&mut exec, &jobs);

        let (mut exec, jobs) = start();
        exec.thaw(&jobs, &saved).unwrap();
        assert_eq!(exec.tick(&mut (), ms(99)).missed_deadlines.len(), 0);
        assert_eq!(exec.tick(&mut (), ms(2)).missed_deadlines.len(), 1);
    });
}

#[test]
fn a_game_that_was_running_runs_on_in_an_executor_that_was_paused() {
    at_each_worker_count(|workers| {
        let start =
            || doing(workers, |job, _| if job.steps == 0 { Next::Frames(2) } else { Next::Done });
        let (mut exec, jobs) = start();
        jobs.spawn(probe(0));
        exec.step();
        let saved = save(&mut exec, &jobs);

        let (mut exec, jobs) = start();
        exec.handle().pause();
        exec.thaw(&jobs, &saved).unwrap();
        exec.step();
        assert_eq!(save(&mut exec, &jobs).job_count(), 0);
    });
}

/// There are several times more than a freeze gives to one thread at a time.
#[test]
fn each_of_many_groups_keeps_its_name_its_pace_and_its_job() {
    at_each_worker_count(|workers| {
        let path = |id: u32| format!("zone-{}/guard-{id}", id % 7);
        let (mut exec, jobs) = doing(workers, |_, _| Next::Frame);
        let mut unsaved = Vec::new();
        for id in 0..3000 {
            // A cancelled group's name passes to a new one, and its address perhaps to one with none.
            jobs.group(&path(id)).cancel();
            let group = jobs.group(&path(id));
            unsaved.push(group.child());
            group.set_time_scale(id.into());
            jobs.new_job().group(&group).spawn(probe(id));
        }
        exec.step();
        let save = crate::wire::read(&crate::wire::bytes_of(&save(&mut exec, &jobs))).unwrap();

        let (mut exec, jobs) = doing(workers, move |job, step| {
            let group = Group::current().unwrap();
            assert!(group == step.jobs().group(&path(job.id)));
            assert!(group.parent() == Some(step.jobs().group(&format!("zone-{}", job.id % 7))));
            assert_eq!(group.time_scale(), f64::from(job.id));
            Next::Done
        });
        exec.thaw(&jobs, &save).unwrap();
        assert_eq!(save.job_count(), 3000);
        assert!(exec.step().panics.is_empty());
        assert_eq!(exec.freeze(&mut (), &jobs, LONG).unwrap().save.job_count(), 0);
    });
}
