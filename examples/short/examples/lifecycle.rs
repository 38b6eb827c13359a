//! Pause, resume and shutdown, asked for from another thread, as a phone's operating system would.

use framebeat::prelude::*;
use futures::StreamExt;
use std::thread;

async fn count_frames(frames: Local<u32>) {
    loop {
        next_frame().await;
        frames.with(|frames| *frames += 1);
    }
}

async fn save_on_exit(handle: Handle, frames: Local<u32>) {
    // The shutdown waits for as long as the guard lives, up to the grace period.
    let _guard = handle.shutdown_requested().await;
    time::sleep(Duration::from_millis(20)).await;
    println!("saved after {} frames", frames.with(|frames| *frames));
}

fn operating_system(handle: &Handle) {
    for event in [Handle::pause, Handle::resume, Handle::request_shutdown] {
        thread::sleep(Duration::from_millis(200));
        event(handle);
    }
}

fn main() -> Result<(), Error> {
    let mut exec = Executor::<u32>::builder().exact_time(true).frame_rate(60.0).build()?;
    let (handle, frames) = (exec.handle(), exec.world());
    exec.spawn_local(count_frames(frames));
    exec.spawn_local(save_on_exit(handle.clone(), frames));

    let mut changes = handle.lifecycle();
    thread::spawn(move || operating_system(&handle));

    // `main` goes on while the executor is paused.
    exec.run(&mut 0, async move {
        while let Some(state) = changes.next().await {
            println!("{state:?} after {} frames", frames.with(|frames| *frames));
        }
    });
    Ok(())
}
