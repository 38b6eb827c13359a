//! futures' `LocalSpawn`, for libraries that work with any executor.

use futures::task::{LocalFutureObj, LocalSpawn, Spawn, SpawnError};

use crate::task::Handle;

use super::Local;
use super::state::State;

/// Spawns a detached task on the state's thread: for [`Executor::world`](crate::Executor::world),
/// the frame thread. It fails once the executor takes no more tasks, or the state is gone.
///
/// ```
/// use framebeat::prelude::*;
/// use futures::task::LocalSpawnExt;
///
/// let mut exec = Executor::new();
/// let name = std::rc::Rc::new("door");
/// let length = exec.world().spawn_local_with_handle(async move { name.len() })?;
/// assert_eq!(exec.block_on(length), 4);
/// # Ok::<(), futures::task::SpawnError>(())
/// ```
impl<S: 'static> LocalSpawn for Local<S> {
    fn spawn_local_obj(&self, future: LocalFutureObj<'static, ()>) -> Result<(), SpawnError> {
        open_executor(*self)?.new_task().spawn_local(future);
        Ok(())
    }

    fn status_local(&self) -> Result<(), SpawnError> {
        open_executor(*self).map(drop)
    }
}

fn open_executor<S: 'static>(state: Local<S>) -> Result<Handle, SpawnError> {
    let state = State::<S>::find(state.id).map_err(|_| SpawnError::shutdown())?;
    state.executor.status()?;
    Ok(state.executor.clone())
}
