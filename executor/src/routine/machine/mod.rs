//! What the code that the macro writes is made of. Like every hidden item, it may change in any
//! release; this crate asks for one exact version of the macro.

mod body;
mod checks;
mod closures;
mod locals;
mod loops;
mod point;
mod saving;
mod site;

use std::marker::PhantomData;

pub use erased_serde::{Deserializer, Error};

pub use super::lent::{Lent, Mut, Ref};
pub use super::outline::Outline;
pub use body::{body, function};
pub use checks::{
    FromFailure, ProbeContainer, ProbeGuard, ProbePlain, ProbeWrappedGuard, Try, harmless, probe,
};
pub use closures::{cleanup, no_progress, poll_repeated, repeat, run_cleanup};
pub use locals::{keep, keep_migrated};
pub use loops::cursor;
pub use point::{Awaiting, Description, Point, Start, State, View, begin, borrow, resume};
pub(super) use saving::{With, quoted};
pub use site::{AwaitInfo, LocalInfo, Site};

use super::outline::LocalOutline;
use locals::Locals;

/// Stands for a type, without holding a value of it.
pub type Type<T> = PhantomData<fn() -> T>;

#[inline(always)]
pub fn type_of<T>() -> Type<T> {
    PhantomData
}

#[cold]
pub fn vacant() -> ! {
    panic!("a routine was resumed after it had ended")
}

fn describe_locals<K: Locals>(names: &[LocalInfo]) -> Vec<LocalOutline> {
    let mut types = Vec::new();
    K::types(&mut types);
    let describe = |(local, [now, old]): (&LocalInfo, [&str; 2])| {
        LocalOutline::new((local.name, now), local.was.map(|was| (was, old)), local.has_default)
    };
    names.iter().zip(types).map(describe).collect()
}
