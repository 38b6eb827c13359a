//! Just enough of WASI for the standard libraries of C++ and Rust to link and start.
//!
//! A guest sees no arguments, environment or directories. It can print and exit, and its random
//! bytes are always the same. Every other call, files, sockets and clocks among them, fails with
//! `ENOTCAPABLE`.

use std::sync::Arc;

use wasmtime::{Caller, Extern, Func, FuncType, Store, Val, ValType};

use crate::error::Trap;
use crate::state::State;

use super::imports::{Imports, parts};

pub(super) const MODULE: &str = "wasi_snapshot_preview1";

pub(super) type Print<C> = Arc<dyn Fn(&C, &[u8]) + Send + Sync>;

const SUCCESS: i32 = 0;
const BAD_DESCRIPTOR: i32 = 8;
const BAD_ADDRESS: i32 = 21;
const NOT_CAPABLE: i32 = 76;

/// One write takes no more than this, and the guest's library comes back with the rest.
const MAX_WRITE: usize = 4096;
const MAX_BUFFERS: usize = 16;
/// 2³² divided by the golden ratio, whose multiples are spread evenly.
const SCRAMBLE: u32 = 0x9e37_79b9;

pub(super) fn define<C>(imports: &mut Imports<C>, print: Print<C>) {
    for name in ["args_sizes_get", "environ_sizes_get"] {
        imports.define(MODULE, name, |caller, (count, bytes): (u32, u32)| {
            with_memory(caller, |memory, _| {
                write(memory, count, &[0; 4]).and_then(|()| write(memory, bytes, &[0; 4]))
            })
        });
    }
    for (name, code) in
        [("args_get", SUCCESS), ("environ_get", SUCCESS), ("fd_prestat_get", BAD_DESCRIPTOR)]
    {
        imports.define(MODULE, name, move |caller, _: (u32, u32)| {
            caller.data_mut().charge_host_call(0).map(|()| code)
        });
    }
    imports.define(MODULE, "proc_exit", |_, (status,): (i32,)| Err::<(), _>(Trap::Exit(status)));

    // Hash maps need a seed. A real one would make their order, and so the game, differ by run.
    imports.define(MODULE, "random_get", |caller, (address, length): (u32, u32)| {
        caller.data_mut().charge_bytes(length.into())?;
        with_memory(caller, |memory, _| {
            for (index, byte) in (1u32..).zip(writable(memory, address, length as usize)?) {
                *byte = (index.wrapping_mul(SCRAMBLE) >> 24) as u8;
            }
            Ok(())
        })
    });

    imports.define(MODULE, "fd_fdstat_get", |caller, (descriptor, status): (u32, u32)| {
        // A character device that cannot seek is a terminal, so the guest flushes each line.
        let mut terminal = [0; 24];
        terminal[0] = 2;
        with_memory(caller, |memory, _| {
            check_is_output(descriptor).and_then(|()| write(memory, status, &terminal))
        })
    });

    imports.define(MODULE, "fd_write", move |caller, params: (u32, u32, u32, u32)| {
        let (descriptor, buffers, count, written) = params;
        let mut total = 0;
        let code = with_memory(caller, |memory, context| {
            check_is_output(descriptor)?;
            let buffers = read(memory, buffers, (count as usize).min(MAX_BUFFERS) * 8)?;
            for buffer in buffers.as_chunks::<8>().0 {
                let [address, length] = bytemuck::cast::<_, [u32; 2]>(*buffer);
                let length = (length as usize).min(MAX_WRITE - total);
                if length > 0 {
                    print(context, read(memory, address, length)?);
                    total += length;
                }
            }
            write(memory, written, &(total as u32).to_le_bytes())
        })?;
        caller.data_mut().charge_bytes(total as u64).map(|()| code)
    });
}

/// The stand-in for any other function of WASI, all of which return an error code.
pub(super) fn denied<C>(
    store: &mut Store<State<C>>,
    module: &str,
    wanted: &FuncType,
) -> Option<Extern> {
    let returns_code = matches!(wanted.results().collect::<Vec<_>>()[..], [ValType::I32]);
    (module == MODULE && returns_code).then(|| {
        Extern::Func(Func::new(store, wanted.clone(), |mut caller, _, results| {
            caller.data_mut().charge_host_call(0)?;
            results[0] = Val::I32(NOT_CAPABLE);
            Ok(())
        }))
    })
}

fn with_memory<C>(
    caller: &mut Caller<'_, State<C>>,
    body: impl FnOnce(&mut [u8], &C) -> Result<(), i32>,
) -> Result<i32, Trap> {
    let (memory, state) = parts(caller);
    state.charge_host_call(0)?;
    Ok(body(memory, state.context.get()).err().unwrap_or(SUCCESS))
}

fn check_is_output(descriptor: u32) -> Result<(), i32> {
    if matches!(descriptor, 1 | 2) { Ok(()) } else { Err(BAD_DESCRIPTOR) }
}

fn read(memory: &[u8], address: u32, length: usize) -> Result<&[u8], i32> {
    memory.get(address as usize..).and_then(|rest| rest.get(..length)).ok_or(BAD_ADDRESS)
}

fn writable(memory: &mut [u8], address: u32, length: usize) -> Result<&mut [u8], i32> {
    memory.get_mut(address as usize..).and_then(|rest| rest.get_mut(..length)).ok_or(BAD_ADDRESS)
}

fn write(memory: &mut [u8], address: u32, bytes: &[u8]) -> Result<(), i32> {
    writable(memory, address, bytes.len()).map(|target| target.copy_from_slice(bytes))
}
