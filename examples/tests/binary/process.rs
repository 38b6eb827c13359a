//! A child process that fails its test rather than hang it, and never outlives it.

use std::io::{BufRead, BufReader, Read};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

const PATIENCE: Duration = Duration::from_secs(180);
/// Where `arena` runs, and so where its screenshots go.
pub const FOLDER: &str = env!("CARGO_TARGET_TMPDIR");

pub struct Arena {
    child: Child,
    deadline: Instant,
    stdout: Receiver<String>,
    stderr: Receiver<String>,
    printed: Vec<String>,
}

#[derive(Debug)]
pub struct Run {
    pub code: Option<i32>,
    pub stdout: Vec<String>,
    pub stderr: String,
}

/// Runs `arena` to its end, which must be a good one.
pub fn play(args: &str) -> Run {
    Arena::start(args).finish().expect_success()
}

/// It opens a window if it can.
pub fn command(args: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_arena"));
    command.args(args.split_whitespace()).current_dir(FOLDER);
    command.stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

impl Arena {
    pub fn start(args: &str) -> Self {
        Self::start_with_stdout(args, Stdio::piped())
    }

    pub fn start_with_stdout(args: &str, stdout: impl Into<Stdio>) -> Self {
        Self::spawn(command(args).arg("--headless").stdout(stdout))
    }

    pub fn spawn(command: &mut Command) -> Self {
        let mut child = command.spawn().expect("arena starts");
        let (stdout, stderr) = (lines(child.stdout.take()), lines(child.stderr.take()));
        Self { child, deadline: Instant::now() + PATIENCE, stdout, stderr, printed: Vec::new() }
    }

    #[cfg(unix)]
    pub fn wait_for(&mut self, text: &str) {
        while !self.printed.last().is_some_and(|line| line.contains(text)) {
            self.printed.push(self.next(&self.stdout).expect("arena prints the text"));
        }
    }

    #[cfg(unix)]
    pub fn interrupt_on(&mut self, text: &str) {
        use nix::{sys::signal, unistd::Pid};
        self.wait_for(text);
        let child = Pid::from_raw(self.child.id().try_into().unwrap());
        signal::kill(child, signal::SIGINT).expect("arena is running");
    }

    pub fn finish(mut self) -> Run {
        let mut stdout = std::mem::take(&mut self.printed);
        stdout.extend(std::iter::from_fn(|| self.next(&self.stdout)));
        let stderr: Vec<_> = std::iter::from_fn(|| self.next(&self.stderr)).collect();
        let code = self.child.wait().expect("arena ends").code();
        Run { code, stdout, stderr: stderr.join("\n") }
    }

    fn next(&self, lines: &Receiver<String>) -> Option<String> {
        match lines.recv_timeout(self.deadline.saturating_duration_since(Instant::now())) {
            Err(RecvTimeoutError::Disconnected) => None,
            Ok(line) if Instant::now() < self.deadline => Some(line),
            _ => panic!("arena is still running after {PATIENCE:?}"),
        }
    }
}

impl Drop for Arena {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

fn lines(pipe: Option<impl Read + Send + 'static>) -> Receiver<String> {
    let (sender, receiver) = mpsc::channel();
    if let Some(pipe) = pipe {
        let mut lines = BufReader::new(pipe).lines().map_while(Result::ok);
        thread::spawn(move || lines.try_for_each(|line| sender.send(line)));
    }
    receiver
}

impl Run {
    pub fn expect_success(self) -> Self {
        assert_eq!((self.code, self.stderr.as_str()), (Some(0), ""), "{self:#?}");
        self
    }

    /// The value on the summary's `name: value` line.
    pub fn field(&self, name: &str) -> &str {
        let value = self.stdout.iter().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "));
        value.unwrap_or_else(|| panic!("no `{name}` line in {self:#?}"))
    }

    /// The lines printed during play.
    pub fn commentary(&self) -> Vec<&str> {
        self.stdout.iter().map(String::as_str).take_while(|line| !line.is_empty()).collect()
    }
}
