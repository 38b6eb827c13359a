//! A game is frozen to a file in the middle of a wait, and a new executor goes on from there.

use framebeat::durable::{Jobs, LocalJob, Next, Save, SavedWorld, Step};
use framebeat::prelude::*;
use serde::{Deserialize, Serialize};

#[derive(Default, Serialize, Deserialize)]
struct World {
    bugs: u32,
}

impl SavedWorld for World {
    const KIND: &str = "siege";
}

/// Summons three waves of bugs, two seconds apart.
#[derive(Serialize, Deserialize)]
struct Siege {
    wave: u32,
}

impl LocalJob for Siege {
    const KIND: &str = "siege";
    type Context = Local<World>;

    async fn step(&mut self, world: &Local<World>, _: &Step) -> Next {
        self.wave += 1;
        world.with(|w| w.bugs += 10 * self.wave);
        if self.wave < 3 { Next::Wait(Duration::from_secs(2)) } else { Next::Done }
    }
}

fn start() -> Result<(Executor<World>, Jobs), Error> {
    let exec = Executor::builder().exact_time(true).build()?;
    let jobs = Jobs::builder(&exec).local_kind::<Siege>(exec.world()).build();
    Ok((exec, jobs))
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let path = std::env::temp_dir().join(format!("siege-{}.save", std::process::id()));

    let ((mut exec, jobs), mut world) = (start()?, World::default());
    jobs.spawn_local(Siege { wave: 0 });
    exec.advance(&mut world, Duration::from_secs(3));
    exec.freeze(&mut world, &jobs, Duration::from_secs(1))?.save.write(&path)?;

    let (mut exec, jobs) = start()?;
    let mut world = exec.thaw(&jobs, &Save::read(&path)?)?;
    println!("thawed with {} bugs", world.bugs);
    exec.advance(&mut world, Duration::from_millis(1100));
    println!("a second later there are {}", world.bugs);
    assert_eq!(world.bugs, 60);
    Ok(std::fs::remove_file(path)?)
}
