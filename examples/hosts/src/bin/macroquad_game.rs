//! A game on macroquad: catch the apples, which fall to a rhythm that a task loads from a file.
//!
//! The arrows move, Space starts, P pauses and Escape quits. An argument names another level.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
// ANCHOR: imports
use framebeat::prelude::*;
use macroquad::prelude::*;
// Both preludes have a `next_frame`. A name that is imported by itself wins.
use framebeat::{next_frame, poll_each_frame};
// ANCHOR_END: imports

const LEVEL: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/assets/orchard.txt");
const LANES: u8 = 5;
const FALL: Duration = Duration::from_millis(1200);

#[derive(Default)]
struct Orchard {
    basket: u8,
    /// The lane of each falling apple and the share of its fall that is done, by its number.
    apples: BTreeMap<usize, (u8, f32)>,
    caught: usize,
    message: String,
    is_paused: bool,
}

impl Orchard {
    fn say(&mut self, message: String) {
        println!("{message}");
        self.message = message;
    }
}

struct Apple {
    delay: Duration,
    lane: u8,
}

fn parse_apple(line: &str) -> Option<Apple> {
    let (millis, lane) = line.split_once(' ')?;
    let lane = lane.parse().ok().filter(|&lane| lane < LANES)?;
    Some(Apple { delay: Duration::from_millis(millis.parse().ok()?), lane })
}

// ANCHOR: load
async fn load_level(path: &str) -> Result<Vec<Apple>> {
    let text = poll_each_frame(load_string(path)).await?;
    let lines = text.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    let parse = |line| parse_apple(line).with_context(|| format!("bad line `{line}`"));
    lines.map(parse).collect()
}
// ANCHOR_END: load

async fn play(world: Local<Orchard>, path: String) {
    let level = match load_level(&path).await {
        Ok(level) => level,
        Err(error) => return world.with(|w| w.say(format!("{path}: {error}"))),
    };
    world.with(|w| w.say(format!("{} apples. Space starts.", level.len())));
    loop {
        world.until(|_| is_key_pressed(KeyCode::Space)).await;
        world.with(|w| {
            w.caught = 0;
            w.say("Arrows move. P pauses.".into());
        });
        let falling = Group::new();
        for (number, apple) in level.iter().enumerate() {
            // Under exact time each wait counts from the last one's moment, so the rhythm holds.
            wait(apple.delay).await;
            falling.spawn_local(fall(world, number, apple.lane));
        }
        falling.join().await;
        world.with(|w| w.say(format!("Caught {} of {}. Space starts.", w.caught, level.len())));
    }
}

async fn fall(world: Local<Orchard>, number: usize, lane: u8) {
    tween(FALL, |t| world.with(|w| _ = w.apples.insert(number, (lane, t * t)))).await;
    world.with(|w| {
        w.apples.remove(&number);
        w.caught += usize::from(w.basket == lane);
    });
}

async fn steer(world: Local<Orchard>) {
    loop {
        next_phase(Phase::Input).await;
        let step =
            i8::from(is_key_pressed(KeyCode::Right)) - i8::from(is_key_pressed(KeyCode::Left));
        world.with(|w| w.basket = w.basket.saturating_add_signed(step).min(LANES - 1));
    }
}

async fn pause_menu(world: Local<Orchard>) {
    let executor = Handle::current();
    loop {
        next_frame().await;
        if is_key_pressed(KeyCode::P) {
            world.with(|w| {
                w.is_paused = !w.is_paused;
                if w.is_paused {
                    executor.pause()
                } else {
                    executor.resume()
                }
                println!("{}", if w.is_paused { "Paused" } else { "Resumed" });
            });
        }
    }
}

fn draw(orchard: &Orchard) {
    let (width, ground) = (screen_width(), screen_height() - 60.0);
    let middle_of = |lane: u8| width * (f32::from(lane) + 0.5) / f32::from(LANES);
    clear_background(SKYBLUE);
    draw_rectangle(0.0, ground, width, 60.0, DARKGREEN);
    for &(lane, fallen) in orchard.apples.values() {
        draw_circle(middle_of(lane), 40.0.lerp(ground - 20.0, fallen), 16.0, RED);
    }
    (0..LANES).for_each(|lane| draw_circle(middle_of(lane), -30.0, width / 8.0, LIME));
    draw_rectangle(middle_of(orchard.basket) - 45.0, ground - 36.0, 90.0, 36.0, BROWN);
    let message = if orchard.is_paused { "Paused" } else { &orchard.message };
    draw_text(message, 20.0, ground + 40.0, 32.0, WHITE);
    draw_text(orchard.caught.to_string(), width - 60.0, ground + 40.0, 32.0, YELLOW);
}

// ANCHOR: main
#[macroquad::main("orchard")]
async fn main() -> Result<()> {
    let mut exec = Executor::<Orchard>::builder().exact_time(true).build()?;
    let (world, level) = (exec.world(), std::env::args().nth(1));
    exec.spawn_local(play(world, level.unwrap_or(LEVEL.into())));
    exec.spawn_local(steer(world));
    exec.new_task().while_paused().spawn_local(pause_menu(world));

    let mut orchard = Orchard { basket: LANES / 2, ..Orchard::default() };
    // Closing the window now ends the loop, so that the tasks can clean up.
    prevent_quit();
    while !is_quit_requested() && !is_key_pressed(KeyCode::Escape) {
        // macroquad reads the system's date, which can be set back.
        let dt = Duration::try_from_secs_f32(get_frame_time()).unwrap_or_default();
        exec.tick(&mut orchard, dt);
        draw(&orchard);
        macroquad::window::next_frame().await;
    }
    exec.shutdown(&mut orchard, Duration::from_secs(1));
    Ok(())
}
// ANCHOR_END: main
