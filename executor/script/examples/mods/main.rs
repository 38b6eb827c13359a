//! A voxel world whose rules are a mod. The mod decides which faces show, on every worker at once,
//! spreads water on timers, and has an endless loop that harms nothing.

mod world;

use std::sync::Arc;

use framebeat::prelude::*;
use framebeat_script::{Callback, Error, Limits, Sandbox, Script};

use world::{AIR, Cell, World};

const NEIGHBOURS: [Cell; 6] = [[1, 0, 0], [-1, 0, 0], [0, 1, 0], [0, -1, 0], [0, 0, 1], [0, 0, -1]];

type FaceVisible = Callback<World, (u8, i32, i32, i32), bool>;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let world = Arc::new(World::new());
    let sandbox = Sandbox::new(&world::api(), Limits::default())?;
    let rules = sandbox.load(include_str!("rules.wat"), &world)?;
    let face_visible: FaceVisible = rules.callback("face_visible")?;
    let pour = rules.callback::<(i32, i32, i32, u32), ()>("pour")?;
    let think = rules.callback::<(), ()>("think")?;

    let on_join = rules.callback_with_slices::<&str, ()>("on_join")?;
    on_join.call_with_slices(&world, "Ada")?;

    if let Err(error) = think.call(&world, ()) {
        println!("as a plain call, {error}");
    }

    let game = async {
        // Dropping the group at the end unloads everything that the mod has running.
        let mods = Group::new();
        let (program, context) = (rules.clone(), world.clone());
        mods.spawn(async move { program.run_timers(&context, |error| eprintln!("{error}")).await });
        let context = world.clone();
        let thinking = async move { Script::new().call(&think, &context, ()).await };
        let thinker = new_task().group(&mods).priority(Priority::Low).spawn(thinking);

        println!("{} faces show when it is dry", count_faces(&world, &face_visible)?);
        pour.call(&world, (1, world::SIZE[1] - 1, 8, 5))?;
        while rules.pending_timers() > 0 {
            wait(Duration::from_millis(250)).await;
            let faces = count_faces(&world, &face_visible)?;
            println!("{faces} faces show, with {} cells still flowing", rules.pending_timers());
        }
        let frames = next_frame().await.index();
        println!("{world}{frames} frames ran; the endless task ended: {}", thinker.is_finished());
        Ok::<_, Error>(())
    };
    Ok(Executor::new().run(&mut (), game).expect("nothing shuts it down")?)
}

fn count_faces(world: &World, face_visible: &FaceVisible) -> Result<u32, Error> {
    let faces_of = |_, &[x, y, z]: &Cell| {
        let own = world.block([x, y, z]);
        let shows = |&[dx, dy, dz]: &Cell| face_visible.call(world, (own, x + dx, y + dy, z + dz));
        NEIGHBOURS.iter().map(|side| shows(side).map(u32::from)).sum::<Result<u32, Error>>()
    };
    let solid = Vec::from_iter(world::cells().filter(|&cell| world.block(cell) != AIR));
    parallel::map_reduce(&solid, faces_of, |left, right| Ok(left? + right?)).unwrap_or(Ok(0))
}
