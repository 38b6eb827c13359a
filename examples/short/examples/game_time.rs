//! Game time is the sum of the frames' `dt`s, so a test can play a minute of it in a moment.

use framebeat::prelude::*;

struct Bomb {
    defused: bool,
    beeps: u32,
}

async fn beep(bomb: Local<Bomb>) {
    let mut second = every(Duration::from_secs(1));
    loop {
        second.tick().await;
        bomb.with(|bomb| bomb.beeps += 1);
    }
}

async fn countdown(bomb: Local<Bomb>) {
    let beeping = spawn_local(beep(bomb));
    let defused = within(Duration::from_secs(45), bomb.until(|bomb| bomb.defused)).await;
    beeping.abort();

    let beeps = bomb.with(|bomb| bomb.beeps);
    match defused {
        Some(()) => println!("defused after {beeps} beeps"),
        None => println!("boom"),
    }
}

async fn defuse(bomb: Local<Bomb>) {
    wait(Duration::from_millis(42_500)).await;
    bomb.with(|bomb| bomb.defused = true);
}

fn main() -> Result<(), Error> {
    let mut exec = Executor::<Bomb>::builder().exact_time(true).build()?;
    exec.spawn_local(countdown(exec.world()));
    exec.spawn_local(defuse(exec.world()));
    exec.advance(&mut Bomb { defused: false, beeps: 0 }, Duration::from_secs(60));
    Ok(())
}
