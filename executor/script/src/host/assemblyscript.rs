//! What AssemblyScript's standard library imports to fail, to print and to seed `Math.random`.

use wasmtime::Caller;

use crate::error::Trap;
use crate::state::State;

use super::imports::{Imports, bad_argument, parts};
use super::wasi::Print;

const MODULE: &str = "env";
/// A string is cut here, so that its UTF-8 and a line end fit the 4 KiB of one print.
const MAX_UNITS: usize = 1024;

pub(super) fn define<C>(imports: &mut Imports<C>, print: Print<C>) {
    imports.define(MODULE, "abort", |caller, params: (u32, u32, u32, u32)| {
        let (message, file, line, column) = params;
        let (message, file) = (string(caller, "abort", message)?, string(caller, "abort", file)?);
        Err::<(), _>(Trap::Fault(format!("it aborted at {file}:{line}:{column}: {message}")))
    });

    imports.define(MODULE, "console.log", move |caller, (text,): (u32,)| {
        let line = string(caller, "console.log", text)? + "\n";
        let state = caller.data_mut();
        state.charge_host_call(line.len() as u64)?;
        print(state.context.get(), line.as_bytes());
        Ok(())
    });

    // It is fixed for the same reason as WASI's random bytes.
    imports
        .define(MODULE, "seed", |caller, ()| caller.data_mut().charge_host_call(0).map(|()| 1f64));
}

/// A string is UTF-16, and its length in bytes is stored just before it. Null reads as empty.
fn string<C>(
    caller: &mut Caller<'_, State<C>>,
    function: &str,
    address: u32,
) -> Result<String, Trap> {
    if address == 0 {
        return Ok(String::new());
    }
    let (memory, _) = parts(caller);
    let bytes = memory
        .split_at_checked(address as usize)
        .and_then(|(before, rest)| rest.get(..u32::from_le_bytes(*before.last_chunk()?) as usize));
    let bytes =
        bytes.ok_or_else(|| bad_argument(function, "a string that is outside its memory"))?;
    let units = bytes.as_chunks().0.iter().take(MAX_UNITS).copied().map(u16::from_le_bytes);
    Ok(String::from_utf16_lossy(&Vec::from_iter(units)))
}
