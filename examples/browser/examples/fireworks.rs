//! Fireworks in a web page: each rocket and each spark is a task. `pages/fireworks.html` calls
//! [`Show::frame`] from `requestAnimationFrame`, and draws the dots that it returns.
#![cfg(target_family = "wasm")]

use std::f32::consts::TAU;

use framebeat::prelude::*;
use wasm_bindgen::prelude::*;

const GROUND: f32 = 400.0;
const SPARKS: u16 = 60;

/// This frame's dots: x, y, hue and brightness.
type Sky = Vec<[f32; 4]>;

async fn rocket(sky: Local<Sky>, x: f32, y: f32, hue: f32) {
    let climb = |t: f32| GROUND + (y - GROUND) * t * (2.0 - t);
    tween(Duration::from_millis(700), |t| sky.with(|sky| sky.push([x, climb(t), hue, 1.0]))).await;
    for spark in 0..SPARKS {
        let (down, across) = (f32::from(spark) / f32::from(SPARKS) * TAU).sin_cos();
        let reach = 40.0 + f32::from(spark % 3) * 25.0;
        spawn_local(tween(Duration::from_millis(1500), move |t| {
            let (out, fall) = (reach * t.sqrt(), 40.0 * t * t);
            sky.with(|sky| sky.push([x + across * out, y + down * out + fall, hue, 1.0 - t]));
        }));
    }
}

async fn programme(sky: Local<Sky>) {
    for number in (0..360_u16).cycle() {
        let scatter = |step: u16, span: u16| f32::from(number * step % span);
        spawn_local(rocket(
            sky,
            100.0 + scatter(173, 440),
            90.0 + scatter(47, 120),
            scatter(67, 360),
        ));
        wait(Duration::from_millis(600)).await;
    }
}

// ANCHOR: show
#[wasm_bindgen]
pub struct Show {
    exec: Executor<Sky>,
    last_frame: Option<f64>,
}

#[wasm_bindgen]
impl Show {
    #[wasm_bindgen(constructor)]
    pub fn new() -> Result<Show, JsError> {
        console_error_panic_hook::set_once();
        let exec = Executor::builder().exact_time(true).build()?;
        exec.spawn_local(programme(exec.world()));
        Ok(Self { exec, last_frame: None })
    }

    /// `now` is the time that `requestAnimationFrame` gave, in milliseconds.
    pub fn frame(&mut self, now: f64) -> Vec<f32> {
        let dt = now - self.last_frame.replace(now).unwrap_or(now);
        let mut sky = Sky::new();
        self.exec.tick(&mut sky, Duration::from_secs_f64(dt.max(0.0) / 1000.0));
        sky.into_flattened()
    }
    // ANCHOR_END: show

    pub fn launch(&self, x: f32, y: f32) {
        self.exec.spawn_local(rocket(self.exec.world(), x, y, 50.0));
    }
}
