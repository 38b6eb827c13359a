//! Writing a profile for other programs to show.

mod html;
mod trace;

use std::io::{self, BufWriter, Write};

use super::Profile;

impl Profile {
    /// Writes Chrome's trace-event JSON, which Perfetto and `chrome://tracing` open.
    ///
    /// It needs the feature `profile-export`.
    ///
    /// # Errors
    ///
    /// Those of `writer`.
    pub fn write_trace(&self, writer: impl Write) -> io::Result<()> {
        buffered(writer, |writer| trace::write(self, writer))
    }

    /// Writes a page with a chart of frame times, a timeline of each thread, the worst frames and
    /// the tables. The page is one file, and loads nothing.
    ///
    /// It needs the feature `profile-export`.
    ///
    /// ```no_run
    /// # let exec = framebeat::Executor::new();
    /// exec.handle().profile().write_html(std::fs::File::create("profile.html")?)?;
    /// # Ok::<(), std::io::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Those of `writer`.
    pub fn write_html(&self, writer: impl Write) -> io::Result<()> {
        buffered(writer, |writer| html::write(self, writer))
    }
}

fn buffered(
    writer: impl Write,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    let mut writer = BufWriter::new(writer);
    write(&mut writer)?;
    writer.flush()
}
