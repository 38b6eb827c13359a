//! A profile as text.

use std::fmt::{self, Write};

use crate::runtime::observe::Activity;

use super::{Profile, Usage};

const MOST_KINDS: usize = 20;

impl fmt::Display for Profile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (frames, over) = (self.frames.len(), self.frames_over_budget());
        write!(f, "{frames} frames in {:.1?}, {over} over budget, ", self.duration())?;
        writeln!(f, "{:.1}% efficiency", 100.0 * self.efficiency())?;

        writeln!(f, "\n    polls     total      mean     worst mean wait  kind")?;
        for kind in self.kinds.iter().take(MOST_KINDS) {
            write!(f, "{:>9}", kind.polls.count)?;
            for time in [kind.polls.total, kind.polls.mean(), kind.polls.worst, kind.waits.mean()] {
                write!(f, " {time:>9.1?}")?;
            }
            write!(f, "  {}{}", OneLine(&kind.label), suffix(kind.activity))?;
            kind.worst_group
                .iter()
                .try_for_each(|path| write!(f, ", worst in `{}`", OneLine(path)))?;
            writeln!(f)?;
        }
        if self.kinds.len() > MOST_KINDS {
            writeln!(f, "and {} more", self.kinds.len() - MOST_KINDS)?;
        }

        let threads = self.threads.iter().map(|row| (row.name.clone(), row.usage));
        let rings = self.rings.iter().map(|row| (format!("{:?}", row.ring), row.usage));
        let phases = self.phases.iter().map(|row| (row.stage.to_string(), row.usage));
        write_usage(f, "thread", threads)?;
        write_usage(f, "ring", rings)?;
        write_usage(f, "phase", phases)
    }
}

fn write_usage(
    f: &mut fmt::Formatter<'_>,
    heading: &str,
    mut rows: impl Iterator<Item = (String, Usage)>,
) -> fmt::Result {
    writeln!(f, "\n   active      idle efficiency  {heading}")?;
    rows.try_for_each(|(name, usage)| {
        let (Usage { active, idle }, percent) = (usage, 100.0 * usage.efficiency());
        writeln!(f, "{active:>9.1?} {idle:>9.1?} {percent:>9.1}%  {}", OneLine(&name))
    })
}

/// What follows a kind's label.
pub(super) fn suffix(activity: Activity) -> &'static str {
    match activity {
        Activity::Poll => "",
        Activity::Call => " (call)",
        Activity::Blocking => " (blocking)",
        Activity::Job => " (parallel)",
        Activity::Routine => " (routine)",
    }
}

/// Shows a name with its control characters escaped, so that it cannot drive a terminal.
pub(super) struct OneLine<'a>(pub(super) &'a str);

impl fmt::Display for OneLine<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.chars().try_for_each(|c| {
            if c.is_control() { c.escape_default().fmt(f) } else { f.write_char(c) }
        })
    }
}
