//! Waiting for assets that load, and that fail.

use std::path::Path;

use bevy_asset::io::memory::{Dir, MemoryAssetReader};
use bevy_asset::io::{AssetSourceBuilder, AssetSourceId, Reader};
use bevy_asset::{AssetLoader, LoadContext};
use bevy_reflect::TypePath;
use framebeat_tests::eventually;

use crate::support::*;

/// Its text is the path of the map that it leads to, or nothing.
#[derive(Asset, TypePath, Default)]
struct Map {
    #[dependency]
    next: Option<Handle<Map>>,
}

#[derive(TypePath)]
struct MapLoader;

impl AssetLoader for MapLoader {
    type Asset = Map;
    type Settings = ();
    type Error = BevyError;

    async fn load(&self, file: &mut dyn Reader, (): &(), cx: &mut LoadContext<'_>) -> Result<Map> {
        let mut text = Vec::new();
        file.read_to_end(&mut text).await?;
        let path = String::from_utf8(text)?;
        Ok(Map { next: (!path.is_empty()).then(|| cx.load(path)) })
    }
}

#[test]
fn a_task_waits_for_an_asset_with_its_dependencies_and_hears_why_one_fails() {
    on_each_app(|app| {
        let root = Dir::default();
        for (name, text) in [("town", "inn"), ("inn", ""), ("cave", "lost")] {
            root.insert_asset_text(Path::new(name), text);
        }
        let source =
            AssetSourceBuilder::new(move || Box::new(MemoryAssetReader { root: root.clone() }));
        app.register_asset_source(AssetSourceId::Default, source)
            .add_plugins(AssetPlugin::default())
            .init_asset::<Map>()
            .register_asset_loader(MapLoader);

        app.spawn_task(async |world| {
            let _town = world.load::<Map>("town").await?;
            say(world, world.resource(|maps: &Assets<Map>| maps.len())?);
            for (path, cause) in [("nowhere", "nowhere"), ("cave", "lost")] {
                say(world, world.load::<Map>(path).await.unwrap_err().to_string().contains(cause));
            }
            let made = world.resource_mut(|maps: &mut Assets<Map>| maps.add(Map::default()))?;
            say(world, world.loaded(&made).await.is_ok());
            Ok(())
        });
        let mut said = Vec::new();
        eventually(|| {
            said.extend(app.play(1));
            said.len() == 4
        });
        assert_eq!(said, ["2", "true", "true", "true"]);
    });
}
