//! State that is bound to one thread: the world, the frame thread's modules, and those with a
//! thread of their own.

mod local;
mod local_spawn;
mod remote;
mod state;
mod thread;

pub use local::Local;
pub use remote::Module;
pub(crate) use state::{StateId, remove_state};
