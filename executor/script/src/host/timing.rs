//! The imports that every guest has: waits and timers. Times are in nanoseconds.

use std::time::Duration;

use wasmtime::Caller;

use crate::error::Trap;
use crate::state::State;
use crate::suspend::{Reply, Sleep};
use crate::timers::nanos;
use crate::view::sealed::Param;
use crate::view::{Views, range_of};

use super::imports::{Imports, SHADOWS, bad_argument, parts};

pub(super) const MODULE: &str = "framebeat";

pub(super) fn define<C>(imports: &mut Imports<C>) {
    define_waits(imports).expect(SHADOWS);

    for (name, repeats) in [("timer_after", false), ("timer_every", true)] {
        imports.define(MODULE, name, move |caller, (delay, entry, captures): (i64, u32, u64)| {
            let (memory, state) = parts(caller);
            state.charge_host_call(0)?;
            let captures = Views::new(memory, 0..0)
                .and_then(|views| views.read(range_of::<u8>(captures)))
                .map_err(|problem| bad_argument(name, problem))?;
            state.timers.set(at_least_zero(delay), repeats, entry, captures)
        });
    }

    imports.define(MODULE, "timer_cancel", |caller, (id,): (u64,)| {
        caller.data_mut().charge_host_call(0)?;
        Ok(u32::from(caller.data().timers.cancel(id)))
    });

    imports.define(MODULE, "timer_captures", |caller, (buffer,): (u64,)| {
        let (memory, state) = parts(caller);
        state.charge_host_call(0)?;
        let buffer = Views::new(memory, range_of::<u8>(buffer))
            .and_then(|mut views| <&mut [u8]>::view(buffer, &mut views))
            .map_err(|problem| bad_argument("timer_captures", problem))?;
        let captures = state.captures.as_deref().unwrap_or_default();
        let count = captures.len().min(buffer.len());
        buffer[..count].copy_from_slice(&captures[..count]);
        Ok(count as u32)
    });
}

fn at_least_zero(nanos: i64) -> u64 {
    nanos.try_into().unwrap_or(0)
}

fn define_waits<C>(imports: &mut Imports<C>) -> wasmtime::Result<()> {
    fn refuse<T>() -> wasmtime::Result<T> {
        Err(Trap::CannotWait.into())
    }

    imports.plain.func_wrap(MODULE, "next_frame", refuse::<u64>)?;
    imports.plain.func_wrap(MODULE, "wait", |_: i64| refuse::<()>())?;
    imports.suspending.func_wrap_async(MODULE, "next_frame", |caller, ()| {
        Box::new(async { sleep(caller, Sleep::NextFrame).await.map(nanos) })
    })?;
    imports.suspending.func_wrap_async(MODULE, "wait", |caller, (delay,): (i64,)| {
        let delay = Duration::from_nanos(at_least_zero(delay));
        Box::new(async move { sleep(caller, Sleep::For(delay)).await.map(drop) })
    })?;
    Ok(())
}

/// Runs the script's timers, inside its wait, until that ends.
async fn sleep<C>(mut caller: Caller<'_, State<C>>, sleep: Sleep) -> wasmtime::Result<Duration> {
    let state = caller.data();
    let (Some(mailbox), None) = (state.mailbox.clone(), &state.captures) else {
        return Err(Trap::CannotWait.into());
    };
    loop {
        match mailbox.request(sleep).await {
            Reply::Woke(dt) => return Ok(dt),
            Reply::Timer(tick) => {
                let export = caller.data_mut().begin_timer(tick.captures);
                export.call_async(&mut caller, tick.entry).await?;
                caller.data_mut().captures = None;
            }
        }
    }
}
