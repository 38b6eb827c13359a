//! Running a test again, in a child process.

use std::env;
use std::ops::{Deref, DerefMut};
use std::process::{Child, Command, Stdio};

/// Names the emulator that this program runs under, if its children need that too.
pub(crate) const EMULATOR: &str = "FRAMEBEAT_EMULATOR";

/// A command that starts this test program again.
pub fn this_program() -> Command {
    let program = env::current_exe().unwrap().into_os_string();
    let mut words = env::var_os(EMULATOR).into_iter().chain([program]);
    let mut command = Command::new(words.next().unwrap());
    command.args(words);
    command
}

/// A child that runs one test of this program. Dropping it kills the child, even if the test fails.
pub struct Rerun(Child);

impl Rerun {
    /// Starts the test with the full name `test`, with its output piped. The test can tell from the
    /// `variables` of its environment that it is the child.
    pub fn start(test: &str, variables: &[(&str, &str)]) -> Self {
        let mut command = this_program();
        command.args(["--exact", test, "--nocapture"]).envs(variables.iter().copied());
        Self(command.stdout(Stdio::piped()).spawn().unwrap())
    }
}

impl Deref for Rerun {
    type Target = Child;

    fn deref(&self) -> &Child {
        &self.0
    }
}

impl DerefMut for Rerun {
    fn deref_mut(&mut self) -> &mut Child {
        &mut self.0
    }
}

impl Drop for Rerun {
    fn drop(&mut self) {
        let _ = (self.0.kill(), self.0.wait());
    }
}
