//! The import through which a guest copies the strings and bytes that it was called with.

use crate::view::sealed::Param;
use crate::view::{Views, range_of};

use super::imports::{Imports, bad_argument, parts};
use super::timing::MODULE;

const NAME: &str = "read_argument";

pub(super) fn define<C>(imports: &mut Imports<C>) {
    imports.define(MODULE, NAME, |caller, (argument, buffer): (u64, u64)| {
        let (memory, state) = parts(caller);
        let buffer = Views::new(memory, range_of::<u8>(buffer))
            .and_then(|mut views| <&mut [u8]>::view(buffer, &mut views))
            .map_err(|problem| bad_argument(NAME, problem))?;
        let source = range_of::<u8>(argument);
        if source.end > state.arguments.len() as u64 {
            return Err(bad_argument(NAME, "a number that is not an argument of this call"));
        }
        let count = buffer.len().min((source.end - source.start) as usize);
        state.charge_host_call(count as u64)?;
        buffer[..count].copy_from_slice(&state.arguments[source.start as usize..][..count]);
        Ok(count as u32)
    });
}
