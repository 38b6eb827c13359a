//! Turning the file that a user gives into a binary module.

use std::borrow::Cow;

use crate::error::Error;

/// The first bytes of a precompiled program.
pub(crate) const PRECOMPILED_MAGIC: &[u8] = b"\0framebeat-script precompiled\n";

pub(crate) fn to_binary(file: &[u8]) -> Result<Cow<'_, [u8]>, Error> {
    if file.starts_with(PRECOMPILED_MAGIC) {
        return Err(Error::invalid("it is precompiled, and only `load_precompiled` takes that"));
    }
    #[cfg(feature = "wat")]
    if !file.starts_with(b"\0asm") {
        // A byte-order mark is dropped, and may select UTF-16.
        let (text, encoding, is_malformed) = encoding_rs::UTF_8.decode(file);
        if is_malformed {
            let line = text.split('\u{fffd}').next().unwrap_or_default().split('\n').count();
            return Err(Error::invalid(format_args!(
                "it is not a binary module, and line {line} is not {}: save text as UTF-8",
                encoding.name()
            )));
        }
        return wat::parse_str(text).map(Cow::Owned).map_err(Error::invalid);
    }
    Ok(Cow::Borrowed(file))
}
