//! Everything that a guest can import.

mod api;
mod arguments;
mod assemblyscript;
mod function;
mod imports;
mod timing;
mod wasi;

pub use api::Api;
pub use function::{HostFn, HostOutput};

pub(crate) use api::Signature;
pub(crate) use imports::{Imports, describe, describe_type};
