//! The game: two fencers on a line. It knows nothing of the network.

use framebeat::routine;
use framebeat::routine::{Catalog, Control, Kinds, Routines, next_frame, race, until, wait};
use serde::{Deserialize, Serialize};
use std::time::Duration;

const DT: Duration = Duration::from_nanos(16_666_667);
const REACH: i32 = 12;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Input {
    #[default]
    Rest,
    Advance,
    Retreat,
    Parry,
    Throw,
}

#[derive(Clone, Copy, Default, Serialize)]
struct Fencer {
    input: Input,
    /// How far it is from the middle of the line.
    distance: i32,
    is_parrying: bool,
    score: u32,
}

#[derive(Clone, Default, Serialize)]
struct World {
    fencers: [Fencer; 2],
}

/// An event: the fencer with this number was hit.
#[derive(Clone, Serialize, Deserialize)]
struct Hit(usize);

/// All that a rollback must put back. A snapshot is a clone.
#[derive(Clone, Serialize)]
pub struct Duel {
    world: World,
    routines: Routines<World>,
}

impl Duel {
    pub fn new() -> Self {
        let mut routines = Routines::new();
        (0..2).for_each(|me| _ = routines.start(fencer(me)));
        Self { world: World::default(), routines }
    }

    pub fn advance(&mut self, inputs: impl IntoIterator<Item = Input>) {
        self.world.fencers.iter_mut().zip(inputs).for_each(|(fencer, input)| fencer.input = input);
        let report = self.routines.step(&mut self.world, DT);
        assert_eq!(report.panics, []);
    }

    /// Covers where each routine is, and its locals, as well as the world.
    pub fn checksum(&self) -> u128 {
        xxhash_rust::xxh3::xxh3_128(&postcard::to_allocvec(self).expect("all kinds are listed"))
    }

    pub fn score(&self) -> [u32; 2] {
        self.world.fencers.map(|fencer| fencer.score)
    }
}

impl Catalog<Routines<World>> for World {
    fn list(kinds: &mut Kinds<Routines<World>>) {
        kinds.routine(fencer).routine(dart).event::<Hit>("hit");
    }
}

/// Fences until it is hit, wherever it has got to, and then reels for a moment.
#[routine]
async fn fencer(_: &mut World, control: &mut Control<World>, me: usize) {
    loop {
        let mut hits = control.subscribe::<Hit>();
        race(async { while hits.recv(control).await.0 != me {} }, fence(me)).await;
        wait(Duration::from_millis(250)).await;
    }
}

#[routine]
async fn fence(w: &mut World, control: &mut Control<World>, me: usize) {
    loop {
        next_frame().await;
        match w.fencers[me].input {
            Input::Rest => {}
            Input::Advance => w.fencers[me].distance = (w.fencers[me].distance - 1).max(0),
            Input::Retreat => w.fencers[me].distance += 1,
            Input::Parry => {
                w.fencers[me].is_parrying = true;
                #[cleanup]
                {
                    w.fencers[me].is_parrying = false;
                }
                until(|| w.fencers[me].input != Input::Parry).await;
            }
            Input::Throw => {
                wait(Duration::from_millis(100)).await;
                control.start(dart(me));
                wait(Duration::from_millis(150)).await;
            }
        }
    }
}

#[routine]
async fn dart(w: &mut World, control: &mut Control<World>, thrower: usize) {
    let (target, start) = (1 - thrower, w.fencers[thrower].distance);
    for flown in 0..REACH {
        next_frame().await;
        if flown * 3 >= start + w.fencers[target].distance {
            if !w.fencers[target].is_parrying {
                w.fencers[thrower].score += 1;
                control.emit(Hit(target));
            }
            return;
        }
    }
}
