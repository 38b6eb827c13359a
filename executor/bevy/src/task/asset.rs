//! Waiting for assets.

use bevy_asset::{
    Asset, AssetPath, AssetServer, Assets, Handle, LoadState, RecursiveDependencyLoadState,
    WaitForAssetError,
};
use bevy_ecs::world::World;

use crate::error::AccessError;

use super::TaskWorld;
use super::world::find;

/// Waiting for assets, with the feature `asset`.
impl TaskWorld {
    /// Starts to load an asset now, and waits until it and all that it depends on have loaded.
    pub fn load<'a, A: Asset>(
        self,
        path: impl Into<AssetPath<'a>>,
    ) -> impl Future<Output = Result<Handle<A>, AccessError>> {
        let handle = self.resource(|server: &AssetServer| server.load(path));
        async move {
            let handle = handle?;
            self.loaded(&handle).await?;
            Ok(handle)
        }
    }

    /// Waits until an asset and all that it depends on have loaded. One that was added to `Assets`
    /// directly has. It is checked as [`until`](Self::until) is.
    pub async fn loaded<A: Asset>(self, handle: &Handle<A>) -> Result<(), AccessError> {
        // The server's own `wait_for_asset` is not woken when a dependency fails.
        self.local().until_some(|world| outcome(world, handle).transpose()).await
    }
}

/// `None` while the asset is on its way.
fn outcome<A: Asset>(world: &World, handle: &Handle<A>) -> Result<Option<()>, AccessError> {
    use RecursiveDependencyLoadState as Dependencies;

    let failure = match find::<AssetServer>(world)?.get_load_states(handle) {
        Some((LoadState::Loaded, _, Dependencies::Loaded)) => return Ok(Some(())),
        Some((LoadState::Failed(cause), ..)) => WaitForAssetError::Failed(cause),
        Some((.., Dependencies::Failed(cause))) => WaitForAssetError::DependencyFailed(cause),
        Some((LoadState::Loading | LoadState::Loaded, ..)) => return Ok(None),
        _ if find::<Assets<A>>(world)?.contains(handle) => return Ok(Some(())),
        _ => WaitForAssetError::NotLoaded,
    };
    Err(failure.into())
}
