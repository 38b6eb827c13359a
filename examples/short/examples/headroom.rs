//! Trades quality for frame rate: the number of sparks follows the frame's headroom.
//! Halfway through, each spark costs three times as much, and their number falls to fit the frame.

use std::hint::black_box;

use framebeat::prelude::*;

/// The share of the frame to keep free.
const RESERVE: f32 = 0.4;

struct Scene {
    sparks: f32,
    bounces: u32,
}

impl Scene {
    fn simulate(&self) {
        for spark in 0..self.sparks as u32 {
            black_box((0..self.bounces).fold(spark as f32, |height, _| height.sin()));
        }
    }
}

fn main() -> Result<(), Error> {
    let mut exec = Executor::<Scene>::builder().exact_time(true).frame_rate(120.0).build()?;
    let (scene, handle) = (exec.world(), exec.handle());
    exec.run(&mut Scene { sparks: 1000.0, bounces: 20 }, async {
        for frame in 1..=160 {
            next_frame().await;
            let headroom = handle.headroom();
            scene.with(|scene| {
                // Going by where the headroom is heading eases off before the frame is full.
                let spare = headroom.in_frames(8) - RESERVE;
                scene.sparks = (scene.sparks * (1.0 + spare / 6.0)).max(100.0);
                scene.bounces = if frame <= 80 { 20 } else { 60 };
                scene.simulate();
                if frame % 10 == 0 {
                    let (sparks, free) = (scene.sparks, 100.0 * headroom.average);
                    println!("frame {frame:3}: {sparks:6.0} sparks, {free:3.0}% of the frame free");
                }
            });
        }
    });
    Ok(())
}
