//! WebAssembly without threads, outside a browser. `platforms/run wasi` runs this.
#![cfg(target_os = "wasi")]

use std::time::Instant;

use framebeat::prelude::*;
use framebeat_tests::{Drive, LONG, ms, outcome};

#[test]
fn tick_and_pump_fire_wall_timers() {
    let drivers: [fn(&mut Executor); 2] = [|exec| _ = exec.step(), |exec| _ = exec.pump(&mut ())];
    for drive in drivers {
        let (mut exec, start) = (Executor::new(), Instant::now());
        let task = exec.spawn(time::timeout(ms(20), std::future::pending::<()>()));
        while !task.is_finished() {
            assert!(start.elapsed() < LONG, "the timer never fired");
            drive(&mut exec);
            // As a host does, it sleeps for as long as the executor says.
            let wake = exec.next_wake().filter(|_| !task.is_finished());
            std::thread::sleep(wake.map_or(ms(0), |wake| wake - Instant::now()));
        }
        assert!(outcome(task).unwrap().is_err() && start.elapsed() >= ms(20));
    }
}

#[test]
fn run_paces_frames_and_fires_wall_timers() {
    let (mut exec, start) =
        (Executor::builder().frame_rate(100.0).build().unwrap(), Instant::now());
    let main = async {
        wait_frames(4).await;
        time::sleep(ms(20)).await;
    };
    assert_eq!(exec.run(&mut (), main), Some(()));
    assert!(start.elapsed() >= ms(50));
    assert!(exec.shutdown(&mut (), ms(10)).stuck.is_empty());
}

#[test]
fn what_needs_a_thread_is_refused_with_the_reason() {
    let mut exec = Executor::new();
    let handle = exec.handle();
    assert_eq!(handle.workers(), 0);
    let errors = [
        Executor::<()>::builder().workers(1).build().unwrap_err().to_string(),
        handle.module("audio", || ()).unwrap_err().to_string(),
        handle.watchdog(ms(10), |_| {}).unwrap_err().to_string(),
        exec.finish(handle.spawn_blocking(|| ())).unwrap_err().to_string(),
    ];
    assert!(errors.iter().all(|error| error.contains("no threads")), "{errors:#?}");
}
