//! Finding the task that makes frames late. Given `FILE.html`, it writes the page too.

use std::fs::File;
use std::thread::sleep;

use framebeat::prelude::*;

async fn guard() {
    loop {
        next_frame().await;
    }
}

async fn autosave() {
    wait_frames(20).await;
    sleep(Duration::from_millis(40)); // A write that belongs in `spawn_blocking`.
}

fn main() -> anyhow::Result<()> {
    let mut exec = Executor::<()>::builder().frame_rate(120.0).profile(true).build()?;
    let handle = exec.handle();
    let _watchdog = handle.watchdog(Duration::from_millis(20), |stall| println!("{stall}"))?;

    for _ in 0..3 {
        exec.new_task().name("guard").spawn(guard());
    }
    exec.new_task().name("autosave").spawn(autosave());
    exec.run(&mut (), wait_frames(30));

    let profile = handle.profile();
    let worst = profile.worst_frames()[0];
    for cause in &worst.causes {
        let label = &profile.kinds()[cause.kind].label;
        println!("frame {} spent {:.1?} in {label}", worst.index, cause.time);
    }
    println!("\n{profile}\n{}", handle.dump_tasks());
    if let Some(path) = std::env::args().nth(1).filter(|path| path.ends_with(".html")) {
        profile.write_html(File::create(path)?)?;
    }
    Ok(())
}
