//! A graph says once which work waits for which, and then runs every frame.

use framebeat::prelude::*;

fn main() -> Result<(), Error> {
    let mut exec = Executor::new();
    let renderer = exec.handle().module("render", || 0u32)?;

    let mut graph = Graph::new();
    let [physics, particles, animation] = ["physics", "particles", "animation"]
        .map(|name| graph.add(name, move || async move { println!("  {name}") }));
    let draw = graph.add_on("draw", &renderer, |pictures| async move {
        pictures.with(|count| {
            *count += 1;
            println!("  picture {count}, on the render thread");
        });
    });
    graph.node(particles).after_start(physics);
    graph.node(animation).after_finish(physics);
    graph.node(draw).after_finish(animation).after_finish(particles);

    let frames = exec.run(&mut (), async {
        for _ in 0..2 {
            println!("frame {}", next_frame().await.index());
            graph.run().await?;
        }

        graph.node(physics).after_finish(draw);
        println!("{}", graph.run().await.expect_err("a cycle cannot run"));
        Ok(())
    });
    frames.expect("nothing shuts the executor down")
}
