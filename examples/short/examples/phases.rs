//! Phases order the work of a frame, and `Fixed` repeats to keep physics at its own rate.

use framebeat::prelude::*;

#[derive(Default)]
struct Ball {
    height: f32,
    previous_height: f32,
    speed: f32,
}

async fn physics(ball: Local<Ball>) {
    loop {
        let step = next_phase(Phase::Fixed).await;
        let dt = step.dt().as_secs_f32();
        ball.with(|ball| {
            ball.previous_height = ball.height;
            ball.speed -= 9.8 * dt;
            ball.height += ball.speed * dt;
        });
        println!("  fixed step {}", step.fixed_index());
    }
}

async fn input() {
    loop {
        let frame = next_phase(Phase::Input).await;
        println!("frame {} ({:?})", frame.index(), frame.dt());
    }
}

async fn render(ball: Local<Ball>) {
    loop {
        // A frame falls between two fixed steps, and `alpha` says where.
        let alpha = next_phase(Phase::Render).await.alpha();
        let height = ball.with(|b| b.previous_height + (b.height - b.previous_height) * alpha);
        println!("  drawn at {height:.3} m (alpha {alpha:.1})");
    }
}

fn main() -> Result<(), Error> {
    let mut exec = Executor::<Ball>::builder()
        .exact_time(true)
        .fixed_step(Duration::from_millis(10))
        .build()?;
    exec.spawn_local(render(exec.world()));
    exec.spawn_local(physics(exec.world()));
    exec.spawn_local(input());

    let mut ball = Ball { speed: 5.0, ..Ball::default() };
    for millis in [16, 3, 33] {
        exec.tick(&mut ball, Duration::from_millis(millis));
    }
    Ok(())
}
