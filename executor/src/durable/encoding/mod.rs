//! How a state becomes bytes, and comes back. The book specifies the bytes.
//!
//! They are MessagePack, plus a [mark](token::Mark) wherever that would lose a part of serde's data
//! model. The serde crates for MessagePack and CBOR, and others that describe themselves, all read
//! `Some(None)` as `None`, and formats that do not describe themselves cannot be migrated by field
//! name. Format 1 had no marks, so one decoder reads both formats.

mod decode;
mod encode;

mod depth;
mod token;

mod error;

pub(super) use decode::decode;
pub(super) use encode::encode;
pub(super) use error::EncodingError;
pub(super) use token::skip_value;
