//! Heavy loops borrow their data and run on the executor's own threads, with no second pool.

use framebeat::prelude::*;

#[derive(Clone)]
struct Spark {
    height: f32,
    speed: f32,
}

fn main() -> Result<(), framebeat::Error> {
    let mut exec = Executor::<Vec<Spark>>::builder().build()?;
    let world = exec.world();
    let mut sparks = vec![Spark { height: 0.0, speed: 0.0 }; 20_000];

    exec.run(&mut sparks, async {
        world.with(|sparks| {
            parallel::for_each_mut(sparks, |index, spark| spark.speed = (index % 50) as f32);
        });
        for _ in 0..5 {
            let dt = next_frame().await.dt().as_secs_f32();
            world.with(|sparks| {
                parallel::for_each_mut(sparks, |_, spark| {
                    spark.speed -= 9.8 * dt;
                    spark.height += spark.speed * dt;
                });
                // Calls nest: each half of the join is a parallel loop.
                let (top, rising) = parallel::join(
                    || parallel::map_reduce(sparks, |_, spark| spark.height, f32::max),
                    || parallel::map_reduce(sparks, |_, s| u32::from(s.speed > 0.0), |a, b| a + b),
                );
                println!("{} rising, up to {:.2} m", rising.unwrap_or(0), top.unwrap_or(0.0));
            });
        }
    });
    Ok(())
}
