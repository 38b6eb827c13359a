//! Freezing and thawing scripts and timers.

use framebeat::prelude::*;
use framebeat_script::{Error, Limits, ProgramTimers, Script};
use framebeat_tests::{Drive, ms, watchdog};
use serde::Serialize;
use serde::de::DeserializeOwned;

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
