//! The game's parts, in this process.

use arena::game::{Game, Snapshot};
use arena::present::mixer::Mixer;
use arena::rewind::TimeMachine;
use arena::script::bugs::Swarm;
use arena::sim::*;
use framebeat::routine::{Catalog, Routines};
use framebeat::{Executor, prelude::Duration};
use glam::Vec2;
use winit::keyboard::KeyCode;

const DT: Duration = Duration::from_millis(16);

/// A game in which the player stands still.
struct Match {
    world: World,
    game: Game,
    exec: Executor<World>,
}

impl Match {
    fn new(agents: usize) -> Self {
        let exec = Executor::builder().workers(0).build().unwrap();
        let handle = exec.handle();
        let _executor = handle.enter();
        let Snapshot { world, minds } = Snapshot::new(1, agents, true);
        let game = Game::start(exec.world(), minds, |_| Input::default());
        Self { world, game, exec }
    }

    fn play(&mut self, frames: u32) {
        for _ in 0..frames {
            while self.game.lockstep.is_behind() {
                self.exec.pump(&mut self.world);
            }
            assert!(self.exec.tick(&mut self.world, DT).panics.is_empty());
        }
    }

    /// Keeps the player alive until the story reaches `chapter`.
    fn skip_to(&mut self, chapter: Chapter) {
        while self.world.chapter != chapter {
            assert!(self.world.frame < 5000, "{chapter} never came");
            self.world.player.health = Player::MAX_HEALTH;
            self.play(1);
        }
    }
}

#[test]
fn the_flow_field_leads_round_rocks_to_the_goal() {
    let world = World::new(3, 0);
    let mut search = Search::new(world.terrain.clone(), Terrain::CENTRE);
    while search.advance(1000) {}
    let flow = search.into_field();

    let nests = world.packs.iter().map(|pack| pack.nest + 0.5);
    for mut walker in nests.filter(|nest| nest.distance(Terrain::CENTRE) < 60.0) {
        for _ in 0..100 {
            let Some(heading) = flow.heading(walker) else { break };
            walker += heading.round();
            assert!(world.terrain.is_open(walker));
        }
        assert_eq!(walker, Terrain::CENTRE + 0.5);
    }
}

#[test]
fn the_crowd_finds_the_same_bugs_as_a_scan() {
    let world = World::new(5, 5000);
    let crowd = Crowd::of(&world.bugs);
    for centre in [Vec2::new(1.0, 1.0), Vec2::new(111.3, 140.9), Vec2::new(250.0, 240.0)] {
        let mut found: Vec<_> = crowd.within(centre, 17.5).map(|(id, _)| id).collect();
        found.sort_unstable();
        let is_near = |bug: &Bug| bug.body.position.distance(centre) <= 17.5;
        let scanned: Vec<_> =
            (0..5000).filter(|&id| world.bugs[id].as_ref().is_some_and(is_near)).collect();
        assert!(!found.is_empty());
        assert_eq!(found, scanned);
    }
}

#[test]
fn slow_motion_slows_the_bugs() {
    let distance_covered = |scale| {
        let mut game = Match::new(0);
        game.world.enemy_time_scale = scale;
        game.world.summon(Species::Drone, 1, Terrain::CENTRE, 9.0);
        game.play(30);
        9.0 - game.world.bugs[0].as_ref().unwrap().body.position.distance(Terrain::CENTRE)
    };
    let (slow, normal) = (distance_covered(0.25), distance_covered(1.0));
    assert!(slow > 0.0 && slow < normal / 4.0, "{slow} against {normal}");
}

#[test]
fn death_in_the_boss_fight_calls_off_her_attacks_and_starts_a_new_round() {
    let mut game = Match::new(0);
    game.skip_to(Chapter::BossStage(1));
    game.world.player.health = 0.0;
    // An attack that outlived the fight would panic, for want of a boss.
    game.play(60);
    assert_eq!(game.world.outcomes, [Outcome::Defeat]);
    assert!(game.world.boss.is_none() && game.world.player.is_alive());
}

#[test]
fn a_boss_that_is_left_alone_escapes() {
    Match::new(0).skip_to(Chapter::Over(Outcome::Escape));
}

#[test]
fn a_quick_load_or_a_rewind_in_the_boss_fight_plays_the_same_frames_again() {
    let mut game = Match::new(200);
    game.skip_to(Chapter::BossStage(1));
    game.play(7);
    let mut machine = TimeMachine::new(game.game.state.clone());
    let mut play = |keys: &[KeyCode], frames| {
        keys.iter().for_each(|&key| machine.press(key, &mut game.world));
        let frame = |_| {
            machine.remember(&game.world);
            game.play(1);
            (game.world.frame, game.world.checksum())
        };
        Vec::from_iter((0..frames).map(frame))
    };
    let first = play(&[KeyCode::F9, KeyCode::F5], 100);
    assert_eq!(play(&[KeyCode::F9], 100), first);
    assert_eq!(play(&[KeyCode::KeyR], 70), first[30..]);
    assert_eq!(play(&[KeyCode::KeyR; 3], 10), first[..10]);
}

/// If this fails, each reason says how to keep the saves that players have.
#[test]
fn no_edit_of_a_script_has_broken_released_saves() {
    let (scripts, bugs) =
        (<World as Catalog<Routines<World>>>::outline(), <Body as Catalog<Swarm>>::outline());
    for (outline, released) in [(scripts, "scripts"), (bugs, "bugs")] {
        let released = std::fs::read_to_string(format!("tests/fixtures/{released}.outline.json"));
        outline.check(&released.unwrap()).unwrap_or_else(|broken| panic!("{broken}"));
    }
}

#[test]
fn the_mixer_pans_limits_and_falls_silent() {
    let loudest = |block: &[[f32; 2]], side: usize| {
        block.iter().map(|sample| sample[side].abs()).fold(0.0, f32::max)
    };
    let (mut mixer, mut second) = (Mixer::default(), vec![[0.0; 2]; 48_000]);
    for _ in 0..100 {
        mixer.play(Sound::Blast, Vec2::new(-40.0, 0.0));
    }
    mixer.mix(&mut second);
    assert!((0.5..1.0).contains(&loudest(&second, 0)));
    assert_eq!(loudest(&second, 1), 0.0);

    mixer.mix(&mut second);
    assert_eq!(loudest(&second, 0), 0.0);
}
