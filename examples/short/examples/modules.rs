//! A module keeps state on one thread, so the state need not be `Send`. Any task can call it.

use framebeat::prelude::*;
use std::{rc::Rc, thread};

/// Stands in for a graphics context, which must stay on the thread that made it.
#[derive(Default)]
struct Renderer {
    textures: Vec<Rc<str>>,
}

impl Renderer {
    fn upload(&mut self, name: &str) -> usize {
        println!("uploading {name} on thread {:?}", thread::current().name().unwrap_or("?"));
        self.textures.push(name.into());
        self.textures.len() - 1
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut exec = Executor::new();
    let renderer = exec.handle().module("render", Renderer::default)?;

    exec.block_on(async {
        // One caller's calls run in the order in which they were made, awaited or not.
        renderer.call(|renderer| renderer.upload("grass"));
        let stone = renderer.call(|renderer| renderer.upload("stone")).await?;
        println!("stone is texture {stone}");

        // A task on the module may keep what is not `Send` across an await.
        let fade = renderer.spawn(move |renderer| async move {
            let texture = renderer.with(|renderer| renderer.textures[stone].clone());
            time::sleep(Duration::from_millis(10)).await;
            format!("{texture} has faded in")
        });
        println!("{}", fade.await?);
        Ok(())
    })
}
