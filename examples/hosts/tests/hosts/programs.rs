//! What the examples that need no window print.

use std::process::Command;

use framebeat_tests::watchdog;

fn prints(program: &'static str, lines: &'static [&str]) {
    watchdog(move || {
        let output = Command::new(program).output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
        assert_eq!(Vec::from_iter(str::from_utf8(&output.stdout).unwrap().lines()), lines);
    });
}

#[test]
fn every_point_sent_over_a_socket_reaches_the_world() {
    prints(env!("CARGO_BIN_EXE_sockets"), &[r#"{"blue": 2, "green": 5, "red": 3}"#]);
}

#[test]
fn tasks_and_systems_share_bevys_world_and_a_despawn_cancels_the_entitys_tasks() {
    prints(
        env!("CARGO_BIN_EXE_bevy_schedule"),
        &[
            "the guard looks around",
            "the guard is at the door",
            "the guard looks around",
            "the guard has left",
            "the door is 100% open",
        ],
    );
}
