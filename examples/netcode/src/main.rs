//! Two players on ggrs, over loopback with 30 ms of delay and 10% loss.
//!
//! Each guesses the other's input, and rolls its routines back when a guess was wrong. Both must end
//! in the state that the same inputs give with no network. Run it with `cargo run -p framebeat-netcode`.

mod duel;
mod link;

use anyhow::{Result, bail, ensure};
use duel::{Duel, Input};
use ggrs::{
    GgrsError, GgrsEvent, GgrsRequest, P2PSession, PlayerType, SessionBuilder, SessionState,
};
use link::BadLink;
use std::net::SocketAddr;
use std::time::{Duration, Instant};

const FRAMES: i32 = 400;

struct Rules;

impl ggrs::Config for Rules {
    type Input = Input;
    type InputPredictor = ggrs::PredictRepeatLast;
    type State = Duel;
    type Address = SocketAddr;
}

/// Stands in for a person, who changes their mind every few frames.
fn input(player: usize, frame: i32) -> Input {
    let choices = [Input::Rest, Input::Advance, Input::Retreat, Input::Parry, Input::Throw];
    choices[fastrand::Rng::with_seed((frame as u64 / 7) * 2 + player as u64).usize(..choices.len())]
}

/// One machine's copy of the game.
struct Machine {
    duel: Duel,
    rollbacks: u32,
    /// The latest checksum for the start of the frame [`FRAMES`].
    last_checksum: Option<u128>,
}

impl Machine {
    fn new() -> Self {
        Self { duel: Duel::new(), rollbacks: 0, last_checksum: None }
    }

    /// All that ggrs asks of a game.
    fn serve(&mut self, requests: Vec<GgrsRequest<Rules>>) {
        for request in requests {
            match request {
                GgrsRequest::SaveGameState { cell, frame } => {
                    let checksum = Some(self.duel.checksum());
                    cell.save(frame, Some(self.duel.clone()), checksum);
                    if frame == FRAMES {
                        self.last_checksum = checksum;
                    }
                }
                GgrsRequest::LoadGameState { cell, .. } => {
                    self.duel.clone_from(&cell.data().expect("ggrs loads only what was saved"));
                    self.rollbacks += 1;
                }
                GgrsRequest::AdvanceFrame { inputs } => {
                    self.duel.advance(inputs.into_iter().map(|(input, _)| input));
                }
            }
        }
    }
}

fn connect(me: usize, link: BadLink, other: SocketAddr) -> Result<P2PSession<Rules>> {
    Ok(SessionBuilder::new()
        .with_desync_detection_mode(ggrs::DesyncDetection::On { interval: 10 })
        .with_disconnect_timeout(Duration::from_secs(60))
        .add_player(PlayerType::Local, me)?
        .add_player(PlayerType::Remote(other), 1 - me)?
        .start_p2p_session(link)?)
}

fn play_a_frame(me: usize, session: &mut P2PSession<Rules>, machine: &mut Machine) -> Result<()> {
    session.poll_remote_clients();
    for event in session.events() {
        match event {
            GgrsEvent::DesyncDetected { frame, .. } => bail!("the players differ at frame {frame}"),
            GgrsEvent::Disconnected { .. } => bail!("the other player is gone"),
            _ => {}
        }
    }
    if session.current_state() == SessionState::Running {
        session.add_local_input(me, input(me, session.current_frame()))?;
        match session.advance_frame() {
            Err(GgrsError::PredictionThreshold) => {}
            requests => machine.serve(requests?),
        }
    }
    Ok(())
}

fn main() -> Result<()> {
    let (first, second) = (BadLink::open(1)?, BadLink::open(2)?);
    let addresses = [first.address()?, second.address()?];
    let mut sessions = [connect(0, first, addresses[1])?, connect(1, second, addresses[0])?];
    let (mut machines, start) = ([Machine::new(), Machine::new()], Instant::now());
    // No session gets 20 frames ahead of what it knows, so by then the last frame is settled.
    while sessions.iter().any(|session| session.current_frame() < FRAMES + 20) {
        ensure!(start.elapsed() < Duration::from_secs(120), "the match is stuck");
        for (me, (session, machine)) in sessions.iter_mut().zip(&mut machines).enumerate() {
            play_a_frame(me, session, machine)?;
        }
        // This is faster than a person could play, which makes the rollbacks deep.
        std::thread::sleep(Duration::from_millis(4));
    }

    let mut offline = Duel::new();
    (0..FRAMES).for_each(|frame| offline.advance([input(0, frame), input(1, frame)]));
    ensure!(offline.score() != [0, 0], "nobody was hit, so the match shows little");
    for (me, Machine { rollbacks, last_checksum, .. }) in machines.iter().enumerate() {
        ensure!(*last_checksum == Some(offline.checksum()), "player {me} ended in another state");
        ensure!(*rollbacks > 0, "player {me} never rolled back");
        println!("player {me} rolled back {rollbacks} times");
    }
    println!("both agree on {FRAMES} frames, and on the score {:?}", offline.score());
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_players_on_a_bad_link_end_in_the_same_state() -> Result<()> {
        main()
    }

    /// ggrs rolls back 7 frames in every frame, and fails if a checksum comes out another way.
    #[test]
    fn the_duel_passes_the_sync_test() -> Result<()> {
        let mut session = SessionBuilder::new().with_check_distance(7).start_synctest_session()?;
        let mut machine = Machine::new();
        for frame in 0..FRAMES {
            (0..2).try_for_each(|player| session.add_local_input(player, input(player, frame)))?;
            machine.serve(session.advance_frame()?);
        }
        assert!(machine.rollbacks > 300 && machine.duel.score() != [0, 0]);
        Ok(())
    }
}
