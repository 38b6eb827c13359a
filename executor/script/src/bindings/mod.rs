//! The guest's side of an [`Api`], as source code.

mod cpp;
mod rust;

use crate::host::Api;

impl<C> Api<C> {
    /// A C++20 header for guests. It has these functions in a namespace of the API's name, and
    /// waits, timers, `Text` and `Bytes` in the namespace `framebeat`. It also has the macro
    /// `FRAMEBEAT_EXPORT`.
    #[must_use]
    pub fn cpp_header(&self) -> String {
        cpp::header(&self.name, &self.signatures)
    }

    /// A Rust module for guests, which needs only `core`. It has these functions, and waits,
    /// timers, `Text` and `Bytes` in its module `framebeat`.
    #[must_use]
    pub fn rust_module(&self) -> String {
        rust::module(&self.name, &self.signatures)
    }
}

fn escape(name: &str, keywords: &str) -> String {
    // `type_` is escaped too, or it would meet the escaped `type`.
    let is_taken = keywords.split_whitespace().any(|word| word == name.trim_end_matches('_'));
    if is_taken { format!("{name}_") } else { name.to_owned() }
}

fn list(items: impl Iterator<Item = String>) -> String {
    items.collect::<Vec<_>>().join(", ")
}
