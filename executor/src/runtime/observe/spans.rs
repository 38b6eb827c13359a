//! The spans of the feature `tracing`. Without it, all of this compiles to nothing.
#![cfg_attr(not(feature = "tracing"), allow(unused_variables))]

use crate::phase::{Phase, Stage};
use crate::runtime::Core;

#[cfg(feature = "tracing")]
use crate::runtime::seam::guarded;

use super::Subject;

/// A subscriber is the user's code, and its panic must not unwind through a scheduling loop.
#[cfg(feature = "tracing")]
const SUBSCRIBER: &str = "a tracing subscriber";

#[must_use]
#[derive(Default)]
pub(crate) struct OpenSpan(#[cfg(feature = "tracing")] Option<tracing::span::EnteredSpan>);

impl OpenSpan {
    #[inline(always)]
    pub(crate) fn exit(self, core: &Core) {
        #[cfg(feature = "tracing")]
        guarded(core, SUBSCRIBER, || drop(self.0));
    }
}

macro_rules! enter {
    ($core:expr, $level:ident, $($name_and_fields:tt)*) => {{
        #[allow(unused_mut)]
        let mut entered = OpenSpan::default();
        #[cfg(feature = "tracing")]
        guarded($core, SUBSCRIBER, || {
            let span = tracing::span!(target: "framebeat", tracing::Level::$level, $($name_and_fields)*);
            entered.0 = Some(span.entered());
        });
        entered
    }};
}

/// Whether any subscriber may want the spans of polls. It asks none of them.
#[inline(always)]
pub(super) fn wants_polls() -> bool {
    #[cfg(feature = "tracing")]
    return tracing::level_filters::STATIC_MAX_LEVEL >= tracing::Level::TRACE
        && tracing::level_filters::LevelFilter::current() >= tracing::Level::TRACE;
    #[cfg(not(feature = "tracing"))]
    false
}

pub(crate) fn frame(core: &Core, index: u64) -> OpenSpan {
    enter!(core, INFO, "frame", index)
}

/// Each phase has a name of its own, since profilers colour and sum spans by name.
pub(crate) fn stage<R>(core: &Core, stage: Stage, run: impl FnOnce() -> R) -> R {
    let span = match stage {
        Stage::CatchUp => enter!(core, DEBUG, "catch_up"),
        Stage::Phase(Phase::Input) => enter!(core, DEBUG, "input"),
        Stage::Phase(Phase::Fixed) => enter!(core, DEBUG, "fixed"),
        Stage::Phase(Phase::Update) => enter!(core, DEBUG, "update"),
        Stage::Phase(Phase::Late) => enter!(core, DEBUG, "late"),
        Stage::Phase(Phase::Render) => enter!(core, DEBUG, "render"),
    };
    let result = run();
    span.exit(core);
    result
}

#[inline(always)]
pub(super) fn poll(core: &Core, subject: &Subject) -> OpenSpan {
    enter!(
        core,
        TRACE,
        "poll",
        task = subject.name.as_deref(),
        site = subject.site.map(tracing::field::display),
        ring = ?subject.ring,
        activity = ?subject.activity,
    )
}
