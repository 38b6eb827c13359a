//! Plays the scene of one seed.

use std::sync::Arc;

use framebeat::prelude::*;
use framebeat_tests::{DT, ms};

use super::actor::Actor;
use super::dice::Dice;
use super::family::Topic;
use super::stage::Stage;

/// Begins the lines of a trace that hold `FrameReport::poll_order`.
pub const POLL_ORDER: &str = "poll order";
const FRAMES: u64 = 36;

/// Returns all that happened before the shutdown.
pub fn play(seed: u64, topics: Vec<Topic>) -> Vec<String> {
    let builder = Executor::builder().deterministic(seed).fixed_step(DT).frame_rate(1000.0);
    let mut exec = builder.build().unwrap();
    let _entered = exec.handle().enter();
    let mut dice = Dice::new(seed);
    let stage = Stage::new(topics, &exec, &mut dice);
    let mut director = Actor::new(&stage, &mut dice, 3, true);
    let crowd = stage.has(Topic::Crowd).then(|| Crowd::gather(&stage, &mut dice));

    for _ in 0..8 + dice.below(24) {
        director.spawn(4 + dice.below(24));
    }
    for frame in 0..FRAMES {
        if dice.one_in(2) {
            director.spawn(dice.below(12));
        }
        for &topic in &stage.topics {
            if dice.one_in(2) {
                stage.meddle("host", topic, &mut dice);
            }
        }
        crowd.iter().for_each(|crowd| crowd.direct(frame));
        if stage.has(Topic::OtherDrivers) && dice.one_in(5) {
            drive_without_tick(&mut exec, &stage, &mut dice);
        }
        tick(&mut exec, &stage, ms(*dice.pick(&[0, 4, 10, 10, 10, 16, 16, 16, 33, 70])));
    }

    stage.executor.resume();
    stage.all_groups().iter().for_each(|group| group.cancel());
    (0..4).for_each(|_| tick(&mut exec, &stage, DT));
    stage.trace.take()
}

fn tick(exec: &mut Executor, stage: &Stage, dt: Duration) {
    stage.begin_frame();
    let report = exec.tick(&mut (), dt);
    let (index, steps, panics) = (report.index, report.fixed_steps, report.panics.len());
    stage.note("host", format!("ends frame {index}: {steps} fixed steps, {panics} panics"));
    stage.note(POLL_ORDER, format!("{:016x}", report.poll_order.unwrap()));
}

fn drive_without_tick(exec: &mut Executor, stage: &Stage, dice: &mut Dice) {
    let driver = dice.below(4);
    match driver {
        0 => exec.pump(&mut ()),
        1 => exec.block_on(async { time::sleep(ms(3)).await }),
        2 => drop(exec.advance(&mut (), ms(3))),
        _ => exec.run(&mut (), wait_frames(2)).unwrap(),
    }
    stage.note("host", format!("has used driver {driver}"));
}

/// Half of its tasks share a group, and the others have one each.
struct Crowd {
    level: Group,
    shared: Group,
    own: Vec<Group>,
    is_cancelled_by_a_task: bool,
}

impl Crowd {
    fn gather(stage: &Arc<Stage>, dice: &mut Dice) -> Self {
        let level = Group::root();
        let shared = level.child();
        let own = Vec::from_iter((0..1500 + dice.below(1500)).map(|_| level.child()));
        for group in own.iter().flat_map(|own| [own, &shared]) {
            let life = Actor::new(stage, dice, 0, false).mill_about();
            if dice.one_in(4) {
                group.spawn_local(life)
            } else {
                group.spawn(life)
            };
        }
        Self { level, shared, own, is_cancelled_by_a_task: dice.one_in(2) }
    }

    fn direct(&self, frame: u64) {
        match frame {
            1 => self.own.iter().step_by(3).for_each(|group| group.set_time_scale(2.0)),
            2 | 3 => self.level.set_time_scale(1.0 - 0.2 * frame as f64),
            4 => self.level.pause(),
            5 => self.shared.pause(),
            6 => self.level.resume(),
            8 if self.is_cancelled_by_a_task => {
                let level = self.level.handle();
                spawn(async move {
                    next_frame().await;
                    level.cancel();
                });
            }
            8 => self.level.cancel(),
            _ => {}
        }
    }
}
