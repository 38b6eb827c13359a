//! A tokio program in which two tasks have taken up frames and rings. The rest is as it was.

use framebeat_tokio as tokio;

// ANCHOR: all
use framebeat::{Priority, checkpoint, new_task, next_frame};
use tokio::runtime::Handle;
use tokio::sync::watch;
use tokio::task::spawn_with;

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    Handle::current().start_frames(120.0)?;

    // This was `tokio::spawn` around an `interval`.
    let (position, mut watcher) = watch::channel(0.0);
    spawn_with(new_task().name("physics").priority(Priority::High), async move {
        loop {
            let frame = next_frame().await;
            position.send_modify(|metres| *metres += 10.0 * frame.dt().as_secs_f32());
        }
    });

    // This was `tokio::spawn` with `yield_now`. Now it keeps out of the frames' way.
    let lightmap = spawn_with(new_task().priority(Priority::Low), async {
        let mut light = 0.0;
        for ray in 0..100_000 {
            light += f64::from(ray).sqrt();
            checkpoint().await;
        }
        light
    });

    let metres = *watcher.wait_for(|metres| *metres >= 1.0).await?;
    println!("moved {metres:.2} m and baked {:.0} lumens", lightmap.await?);
    Ok(())
}
// ANCHOR_END: all
