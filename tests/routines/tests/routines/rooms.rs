//! Routines inside rooms.

use framebeat::durable::Save;
use framebeat::room::Room;
use framebeat::routine::{Catalog, Kinds, Routines, next_frame, wait};
use framebeat::{Executor, routine};
use framebeat_tests::{Drive, LONG, PLANNED, ms, on_each_executor, planned_panic};
use serde::{Deserialize, Serialize};

#[derive(Default, Serialize, Deserialize)]
struct Game {
    routines: Routines<Vec<u32>, Self>,
    waves: Vec<u32>,
    ticks: u32,
    /// How many waves there had been in each tick.
    history: Vec<usize>,
}

#[routine]
async fn waves(waves: &mut Vec<u32>) {
    for wave in 1..100 {
        wait(ms(wave.into())).await;
        waves.push(wave);
    }
}

impl Catalog<Routines<Vec<u32>, Self>> for Game {
    fn list(kinds: &mut Kinds<Routines<Vec<u32>, Self>>) {
        kinds.routine(waves);
    }
}

impl Game {
    fn new() -> Self {
        let mut game = Self::default();
        game.routines.start(waves());
        game
    }

    fn note_tick(&mut self) {
        self.ticks += 1;
        self.history.push(self.waves.len());
    }

    fn host(self, last_tick: u32) -> Room<Self> {
        let room = Room::<Self>::builder("siege").rate(1000.0);
        let room = room.routines(|game| (&mut game.routines, &mut game.waves));
        let room = room.start(self, move |game, tick| {
            game.note_tick();
            if game.ticks == last_tick {
                tick.close();
            }
        });
        room.unwrap()
    }

    async fn play(self, last_tick: u32) -> Self {
        let room = self.host(last_tick);
        room.closed().await;
        room.drain(LONG).await.unwrap()
    }
}

#[test]
fn a_room_that_moves_to_another_executor_plays_as_a_client_does() {
    let mut client = Game::new();
    for _ in 0..30 {
        client.routines.step(&mut client.waves, ms(1));
        client.note_tick();
    }
    assert_eq!(client.waves.len(), 7);

    on_each_executor(move |exec| {
        let save = Save::from_value("siege", 1, &exec.block_on(Game::new().play(12))).unwrap();
        let game: Game = save.to_value("siege", 1, |old| Err(old.unsupported())).unwrap();
        assert_eq!(Executor::new().block_on(game.play(30)).history, client.history);
    });
}

#[test]
fn a_routines_panic_is_reported_even_in_the_last_tick_and_ends_only_that_routine() {
    #[routine]
    async fn fail() {
        next_frame().await;
        planned_panic();
    }
    on_each_executor(|exec| {
        let mut game = Game::new();
        game.routines.start(fail());
        let game = exec.block_on(game.play(1));
        assert_eq!((game.routines.len(), game.waves.len()), (1, 1));
        let panics = exec.step().panics;
        assert_eq!(
            Vec::from_iter(panics.iter().map(|it| (&*it.task, &*it.message))),
            [("fail", PLANNED)]
        );
    });
}

#[test]
fn the_dump_shows_a_room_with_its_routines() {
    on_each_executor(|exec| {
        let handle = exec.handle();
        exec.block_on(async {
            let room = Game::new().host(u32::MAX);
            while room.call(|game| game.ticks).await == Ok(0) {
                framebeat::time::sleep(ms(1)).await;
            }
            room.pause();
            room.call(|_| ()).await.unwrap();
            let dump = handle.dump_tasks();
            let task =
                dump.tasks.iter().find(|task| task.name.as_deref() == Some("siege")).unwrap();
            assert_eq!(task.group.as_ref(), Some(room.group()));
            assert_eq!((task.routines[0][0].routine, task.site.file()), ("waves", file!()));
        });
    });
}
