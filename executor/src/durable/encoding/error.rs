//! Why a state could not be encoded or decoded.

use std::fmt::Display;

/// It is small, because every level of a nested state has room for several on the stack.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(in crate::durable) struct EncodingError(Box<str>);

impl EncodingError {
    #[cold]
    pub(in crate::durable) fn new(message: impl Display) -> Self {
        Self(message.to_string().into())
    }
}

impl serde::ser::Error for EncodingError {
    fn custom<T: Display>(message: T) -> Self {
        Self::new(message)
    }
}

impl serde::de::Error for EncodingError {
    fn custom<T: Display>(message: T) -> Self {
        Self::new(message)
    }
}
