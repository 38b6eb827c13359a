//! A program that needs all the crates, and needs them to share one executor.

use framebeat_script::{Api, Limits, Sandbox, Script};

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    tokio::runtime::Handle::current().start_frames(240.0)?;
    let _ = framebeat_bevy::FramebeatPlugin::default()
        .configure(|executor: framebeat::Builder<_>| executor.workers(0));
    let guest = r#"(module (func (export "double") (param i32) (result i32)
                     (i32.add (local.get 0) (local.get 0))))"#;
    let program = Sandbox::new(&Api::new("game"), Limits::default())?.load(guest, &())?;
    let double = program.callback::<i32, i32>("double")?;
    let answer = tokio::spawn(async move {
        framebeat::next_frame().await;
        Script::new().call(&double, &(), 21).await
    });
    assert_eq!(answer.await??, 42);
    println!("it works");
    Ok(())
}
