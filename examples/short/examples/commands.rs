//! Any thread records draw commands. They are merged in order of their keys, and a module draws
//! them while the next frame is simulated.

use framebeat::prelude::*;

const OPAQUE: SortKey = SortKey::from_fields(0, 0, 0, 0);
const GLASS: SortKey = SortKey::from_fields(0, 0, 1, 0);

/// Each has a name, a position along the camera's path, and whether it is see-through.
const PROPS: [(&str, f32, bool); 4] =
    [("window", 1.5, true), ("hill", 9.0, false), ("mist", 6.0, true), ("hero", 2.5, false)];

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut exec = Executor::new();
    let render = exec.handle().module("render", || 0)?;
    let commands = CommandBuffers::new();

    let game = async {
        let mut pipeline = Pipeline::new(&render, [vec![], vec![]], |frames, sorted| {
            *frames += 1;
            let names: Vec<&str> = sorted.iter().map(|&(_, name)| name).collect();
            println!("frame {frames}: {}", names.join(", "));
        });
        for camera in [0.0, 2.0, 4.0] {
            next_phase(Phase::Render).await;
            parallel::for_each(&PROPS, |_, &(name, position, is_glass)| {
                let depth = position - camera;
                if depth > 0.0 {
                    let key =
                        if is_glass { GLASS.far_first(depth) } else { OPAQUE.near_first(depth) };
                    commands.push(key.into(), name);
                }
            });
            let mut slot = pipeline.acquire().await?;
            commands.merge_into(&mut slot);
            slot.submit();
        }
        pipeline.flush().await
    };
    exec.run(&mut (), game).transpose()?;
    Ok(())
}
