//! An axum server and a reqwest client, both built on real tokio, inside framebeat's tasks.

use framebeat_tokio as tokio;

// ANCHOR: all
use axum::{Router, routing::get};
use tokio::net::TcpListener;

/// With the rename, axum calls this on the reactor. The task that it spawns runs on framebeat.
async fn frame_number() -> String {
    let task = tokio::spawn(async { framebeat::next_frame().await.index() });
    task.await.map_or_else(|error| error.to_string(), |frame| frame.to_string())
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    tokio::runtime::Handle::current().start_frames(60.0)?;
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let url = format!("http://{}/frame", listener.local_addr()?);
    let routes = Router::new().route("/frame", get(frame_number));
    tokio::spawn(async { axum::serve(listener, routes).await });

    let client = reqwest::Client::builder().no_proxy().build()?;
    let mut frames = Vec::new();
    for _ in 0..3 {
        let request = client.get(&url);
        let reply = tokio::spawn(async { request.send().await?.text().await });
        frames.push(reply.await??.parse::<u64>()?);
    }
    println!("answered in frames {frames:?}");
    assert!(frames.is_sorted_by(|earlier, later| earlier < later));
    Ok(())
}
// ANCHOR_END: all
