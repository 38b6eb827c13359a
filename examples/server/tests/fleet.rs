//! The server as its players and its operator see it: real processes, on loopback.
#![cfg(unix)]

use std::io::{BufRead, BufReader, Lines, Read, Write};
use std::net::TcpStream;
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

use framebeat_tests::{eventually, watchdog};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use tokio_tungstenite::tungstenite::{self, Message, WebSocket};

/// No test sees the end of a match of this many rounds.
const ENDLESS: u32 = 1_000_000;

struct Process {
    child: Child,
    lines: Lines<BufReader<ChildStdout>>,
}

impl Process {
    fn start(command: &mut Command) -> Self {
        let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
        Self { lines: BufReader::new(child.stdout.take().unwrap()).lines(), child }
    }

    /// What follows `text`, in the next line that has it.
    fn read_past(&mut self, text: &str) -> String {
        let after = |line: String| Some(line.split_once(text)?.1.to_owned());
        self.lines.by_ref().map(Result::unwrap).find_map(after).expect("the text is printed")
    }

    /// Returns whether it ended well.
    fn terminate(&mut self) -> bool {
        kill_process(Pid::from_child(&self.child), Signal::TERM).unwrap();
        self.child.wait().unwrap().success()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

fn program() -> Command {
    Command::new(env!("CARGO_BIN_EXE_server"))
}

/// Returns its address too.
fn serve(saves: &Path, rounds: u32) -> (Process, String) {
    let mut command = program();
    command.args(["serve", "--listen=127.0.0.1:0", "--rate=100", &format!("--rounds={rounds}")]);
    let mut server = Process::start(command.arg("--saves").arg(saves));
    let address = server.read_past("listening on ");
    (server, address)
}

fn metrics(address: &str) -> String {
    let (mut stream, mut page) = (TcpStream::connect(address).unwrap(), String::new());
    stream.write_all(b"GET /metrics HTTP/1.0\r\n\r\n").unwrap();
    stream.read_to_string(&mut page).unwrap();
    page
}

struct Client(WebSocket<TcpStream>);

impl Client {
    fn try_join(address: &str, path: &str) -> Result<Self, String> {
        let stream = TcpStream::connect(address).unwrap();
        let joined = tungstenite::client(format!("ws://{address}/{path}"), stream);
        joined.map(|(socket, _)| Self(socket)).map_err(|error| error.to_string())
    }

    fn join(address: &str, path: &str) -> Self {
        Self::try_join(address, path).unwrap()
    }

    fn send(&mut self, text: &str) {
        self.0.send(Message::text(text)).unwrap();
    }

    /// `None` once the server has hung up.
    fn next(&mut self) -> Option<Value> {
        match self.0.read() {
            Ok(Message::Text(text)) => Some(serde_json::from_str(&text).unwrap()),
            Ok(_) => self.next(),
            Err(_) => None,
        }
    }

    fn world_where(&mut self, holds: impl Fn(&Value) -> bool) -> Value {
        std::iter::from_fn(|| self.next()).map(|mut it| it["world"].take()).find(holds).unwrap()
    }

    fn rest(mut self) -> Vec<Value> {
        std::iter::from_fn(|| self.next()).collect()
    }
}

#[test]
fn a_match_that_is_drained_from_one_process_goes_on_in_another() {
    watchdog(|| {
        let saves = tempfile::tempdir().unwrap();
        let (mut first, address) = serve(saves.path(), ENDLESS);
        let mut ada = Client::join(&address, "final/ada");
        ada.send("[1, 1]");
        let corner = json!([31, 31]);
        let seen =
            ada.world_where(|it| it["round"] != 0 && it["players"]["ada"]["position"] == corner);
        let page = metrics(&address);
        assert!(page.contains("\nframebeat_rooms 1\n"), "{page}");
        assert!(
            page.contains("\nframebeat_room_cpu_microseconds_total{room=\"final\"} "),
            "{page}"
        );

        let rest = std::thread::spawn(|| ada.rest());
        assert!(first.terminate());
        let mut rest = rest.join().unwrap();
        assert_eq!(rest.pop().unwrap(), "moved");
        let last = rest.pop().map_or(seen, |mut notice| notice["world"].take());
        assert_eq!(first.read_past("final: saved at tick "), last["ticks"].to_string());

        // Its own matches have no rounds, so those of this one must come from the saved routine.
        let (mut second, address) = serve(saves.path(), 0);
        let mut ada = Client::join(&address, "final/ada");
        assert_eq!(second.read_past("final: opened at tick "), last["ticks"].to_string());
        let later = ada.world_where(|it| it["round"].as_u64() > last["round"].as_u64());
        assert_eq!(later["players"], last["players"]);
    });
}

/// A release wrote this file, so it must always open, and must never be written again.
#[test]
fn a_match_that_a_release_saved_goes_on() {
    watchdog(|| {
        let (saves, released) = (tempfile::tempdir().unwrap(), include_bytes!("version-2.save"));
        std::fs::write(saves.path().join("final.save"), released).unwrap();
        let (mut server, address) = serve(saves.path(), 0);
        let mut ada = Client::join(&address, "final/ada");
        assert_eq!(server.read_past("final: opened at tick "), "247");
        let later = ada.world_where(|it| it["round"].as_u64() > Some(4));
        assert_eq!(later["players"]["bot-0"], json!({ "position": [7, 25], "score": 12 }));
    });
}

#[test]
fn bots_play_matches_that_come_and_go() {
    watchdog(|| {
        let saves = tempfile::tempdir().unwrap();
        let (mut server, address) = serve(saves.path(), 1);
        let mut bots =
            Process::start(program().args(["bots", &address, "--rooms=5", "--players=1"]));
        (0..5).for_each(|_| assert!(bots.read_past("bot-0 scored ").ends_with(" in 1 rounds")));
        assert!(bots.child.wait().unwrap().success());
        eventually(|| metrics(&address).contains("\nframebeat_rooms 0\n"));
        assert!(server.terminate());
        assert_eq!(saves.path().read_dir().unwrap().count(), 0);
    });
}

#[test]
fn a_bad_name_message_or_save_harms_only_its_own_client() {
    watchdog(|| {
        let saves = tempfile::tempdir().unwrap();
        let damaged = saves.path().join("damaged.save");
        std::fs::write(&damaged, "not a save").unwrap();
        let (_server, address) = serve(saves.path(), ENDLESS);
        let mut ada = Client::join(&address, "final/ada");
        ada.world_where(|_| true);

        assert!(Client::try_join(&address, "..%2Ffinal/ada").err().unwrap().contains("400"));
        for (path, reason) in
            [("final/ada", "connected already"), ("damaged/ada", "cannot be read")]
        {
            let notices = Client::join(&address, path).rest();
            assert!(notices[0]["refused"].as_str().unwrap().contains(reason), "{notices:?}");
        }
        assert_eq!(std::fs::read(damaged).unwrap(), b"not a save");
        for (path, nonsense) in [("final/bob", "north".to_owned()), ("final/cy", " ".repeat(999))] {
            let mut client = Client::join(&address, path);
            client.send(&nonsense);
            client.rest();
        }
        ada.send("[2147483647, -2147483648]");
        ada.world_where(|world| world["players"]["ada"]["position"] == json!([31, 0]));
    });
}

#[test]
fn a_drain_that_cannot_save_says_so_to_the_players_and_in_its_exit_code() {
    watchdog(|| {
        let saves = tempfile::tempdir().unwrap();
        let (mut server, address) = serve(saves.path(), ENDLESS);
        let mut ada = Client::join(&address, "final/ada");
        ada.world_where(|_| true);
        saves.close().unwrap();
        let rest = std::thread::spawn(|| ada.rest());
        assert!(!server.terminate());
        assert_eq!(rest.join().unwrap().pop().unwrap(), "lost");
    });
}
