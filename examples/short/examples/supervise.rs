//! A panic ends only its own task, and a supervised task gets a fresh start.

use framebeat::prelude::*;

async fn shopkeeper(life: u32) -> &'static str {
    next_frame().await;
    assert!(life > 2, "stuck in a wall");
    "open for business"
}

fn main() -> Result<(), Error> {
    // The frame's report has every panic, so the usual message would only say it twice.
    std::panic::set_hook(Box::new(|_| {}));
    let log_panics = |report: &FrameReport| {
        for panic in &report.panics {
            println!("frame {}: {} panicked: {}", report.index, panic.task, panic.message);
        }
    };
    let mut exec = Executor::<()>::builder().on_frame(log_panics).build()?;

    let mut life = 0;
    let shop = exec.new_task().name("shopkeeper").supervise(3, move || {
        life += 1;
        shopkeeper(life)
    });
    match exec.run(&mut (), shop) {
        Some(Ok(sign)) => println!("{sign}"),
        _ => println!("closed for good"),
    }
    Ok(())
}
