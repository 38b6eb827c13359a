//! Freezing and thawing scripts and timers.

use framebeat::durable::{Job, Jobs, Next, Save, SavedWorld, Step};
use framebeat::prelude::*;
use framebeat_script::{Error, Limits, ProgramTimers, Script};
use framebeat_tests::{DT, Drive, LONG, at_each_worker_count, ms, watchdog};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::support::*;

fn bytes(value: &impl Serialize) -> Vec<u8> {
    rmp_serde::to_vec(value).unwrap()
}

fn copy<T: Serialize + DeserializeOwned>(value: &T) -> T {
    rmp_serde::from_slice(&bytes(value)).unwrap()
}

/// It has counted to 1, has three pages, and has a timer every 30 ms.
fn used_script(exec: &mut Executor<()>, guest: &Guest) -> Script<Notes> {
    let mut script = Script::new();
    let calls = async {
        guest.run::<i64>(&mut script, "count", ()).await?;
        guest.run::<i32>(&mut script, "grow", 2).await?;
        guest.run::<()>(&mut script, "poke", (150_000, 77)).await?;
        guest.run::<u64>(&mut script, "every", (30 * MS, then::COUNT, 5i64)).await
    };
    exec.block_on(calls).unwrap();
    script
}

#[test]
fn a_thawed_script_has_its_memory_globals_and_timers_even_on_an_earlier_clock() {
    watchdog(|| {
        let (mut exec, guest) = (unhurried(0), Guest::shared());
        exec.advance(&mut (), ms(500));
        let script = used_script(&mut exec, &guest);
        assert!(bytes(&script).len() < 9000, "pages of zeros are left out");

        let (mut exec, guest, mut script) = (unhurried(1), Guest::new(), copy(&copy(&script)));
        assert_eq!(script.pending_timers(), 1);
        let task = exec.spawn(async move {
            assert_eq!(guest.run::<i32>(&mut script, "peek", 150_000).await?, 77);
            guest.run::<()>(&mut script, "wait", 60 * MS).await?;
            assert_eq!(guest.notes.take(), [5, 5]);
            assert!(guest.run::<bool>(&mut script, "cancel", 1u64).await?);
            guest.run::<i64>(&mut script, "count", ()).await
        });
        assert_eq!(finish(&mut exec, task).unwrap(), 4);
    });
}

#[test]
fn a_script_that_does_not_fit_is_refused_and_kept() {
    let mut script = copy(&used_script(&mut unhurried(0), &Guest::shared()));
    for (program, expected) in [
        (load("(module)").unwrap(), "cannot thaw: it was saved from another program"),
        (Guest::with(Limits::default().memory(1 << 16)).program, "the saved memory"),
        (Guest::with(Limits::default().min_period(ms(31))).program, "a timer is past a limit"),
        (Guest::with(Limits::default().timers(0)).program, "too many timers"),
    ] {
        assert!(message(script.thaw(&program)).contains(expected), "{expected}");
    }
    script.thaw(&Guest::shared().program).unwrap();
    assert_eq!(script.pending_timers(), 1);
}

#[test]
fn damaged_state_thaws_or_fails_but_never_panics() {
    watchdog(|| {
        let (mut exec, guest) = (unhurried(0), Guest::shared());
        let whole = bytes(&used_script(&mut exec, &guest));
        exec.steps(4);
        // The rest is the content of the memory.
        let structure = (0..90).chain(4160..4190).chain(whole.len() - 8..whole.len());
        let (mut thawed, mut refused) = (0, 0);
        for (at, byte) in structure.flat_map(|at| [0, 2, 0x7f, 0x90, 0xc0].map(|byte| (at, byte))) {
            let mut damaged = whole.clone();
            damaged[at] = byte;
            let Ok(mut script) = rmp_serde::from_slice(&damaged) else { continue };
            match exec.block_on(guest.run::<i64>(&mut script, "count", ())) {
                Ok(_) | Err(Error::Trap { .. }) => thawed += 1,
                Err(_) => refused += 1,
            }
        }
        assert!(thawed > 0 && refused > 0, "{thawed} and {refused}");
    });
}

#[test]
fn thawed_timers_replace_the_programs_and_wake_its_runner() {
    watchdog(|| {
        let (mut exec, guest) = (unhurried(0), Guest::with(Limits::default().timers(1)));
        let timers = ProgramTimers::new(&guest.program);
        let id: u64 = guest.call("after", (30 * MS, then::NOTHING, 1i64)).unwrap();
        exec.spawn_local(guest.runner());
        exec.step();
        let mut saved = copy(&timers);
        assert!(guest.call::<bool>("cancel", id).unwrap());
        guest.call::<u64>("after", (900 * MS, then::NOTHING, 2i64)).unwrap();
        exec.step();

        assert!(message(saved.thaw(&load("(module)").unwrap())).contains("another program"));
        saved.thaw(&guest.program).unwrap();
        exec.step();
        assert_eq!((guest.notes.take(), guest.program.pending_timers()), (vec![1], 0));
    });
}

#[derive(Serialize, Deserialize)]
struct Realm {
    timers: ProgramTimers<Notes>,
}

impl SavedWorld for Realm {
    const KIND: &str = "realm";
}

#[derive(Default, Serialize, Deserialize)]
struct Villager {
    mind: Script<Notes>,
}

impl Job for Villager {
    const KIND: &str = "villager";
    type Context = Guest;

    /// Sets a timer that captures the script's count, to be run by a later step.
    async fn step(&mut self, guest: &Guest, _: &Step) -> Next {
        let count: i64 = guest.run(&mut self.mind, "count", ()).await.unwrap();
        guest.run::<u64>(&mut self.mind, "after", (35 * MS, then::COUNT, count)).await.unwrap();
        Next::Wait(ms(15))
    }
}

/// A game whose mod runs in a slowed group, so that its clock is not the executor's.
struct Game {
    exec: Executor<Realm>,
    jobs: Jobs,
    realm: Realm,
    guest: Guest,
}

impl Game {
    fn start(workers: usize, guest: Guest, save: Option<Save>) -> Self {
        let mut exec = unhurried::<Realm>(workers);
        let jobs = Jobs::builder(&exec).kind::<Villager>(guest.clone()).build();
        let realm = if let Some(save) = save {
            let mut realm = exec.thaw(&jobs, &save).unwrap();
            realm.timers.thaw(&guest.program).unwrap();
            realm
        } else {
            jobs.group("mod").set_time_scale(0.5);
            jobs.new_job().group(&jobs.group("mod")).spawn(Villager::default());
            guest.call::<u64>("every", (25 * MS, then::NOTHING, 100i64)).unwrap();
            Realm { timers: ProgramTimers::new(&guest.program) }
        };
        jobs.group("mod").spawn(guest.runner());
        Self { exec, jobs, realm, guest }
    }

    fn play(&mut self, frames: usize) -> Vec<Vec<i64>> {
        let frame = |_| {
            self.exec.tick(&mut self.realm, DT);
            let mut notes = self.guest.notes.take();
            notes.sort();
            notes
        };
        (0..frames).map(frame).collect()
    }
}

#[test]
fn a_thawed_game_goes_on_frame_for_frame_as_the_one_that_was_frozen() {
    at_each_worker_count(|workers| {
        let mut game = Game::start(workers, Guest::new(), None);
        game.play(17);
        let frozen = game.exec.freeze(&mut game.realm, &game.jobs, LONG).unwrap();
        let mut file = Vec::new();
        frozen.save.write_to(&mut file).unwrap();
        let expected = game.play(20);
        assert!(expected.concat().contains(&100) && expected.concat().len() > 8, "{expected:?}");

        let save = Save::read_from(&file[..], u64::MAX).unwrap();
        assert_eq!(Game::start(8 - workers, Guest::new(), Some(save)).play(20), expected);
    });
}

/// `guest.wasm` is the binary form of `guest.wat` as it was when the save was made. The script had
/// counted to 2, and had a timer with 30 ms to go.
#[test]
fn a_save_of_format_1_still_thaws() {
    let program = load(include_bytes!("../saves/guest.wasm")).unwrap();
    let guest = Guest { program, notes: Notes::default() };
    let saved = include_bytes!("../saves/version-1.script");
    let (mut exec, mut script) = (unhurried(0), rmp_serde::from_slice(saved).unwrap());
    let inner = guest.clone();
    let task = exec.spawn(async move {
        assert_eq!(inner.run::<i64>(&mut script, "count", ()).await?, 3);
        script.run_timers(&inner.program, &inner.notes).await?;
        Ok::<_, Error>(game_time())
    });
    assert_eq!(finish(&mut exec, task).unwrap(), ms(30));
    assert_eq!(guest.notes.take(), [5]);
}
