//! A game that owns its frames and its world, and uses tokio's sockets in its tasks.

use framebeat_tokio as tokio;

// ANCHOR: all
use framebeat::{Executor, next_frame};
use tokio::net::UdpSocket;

#[derive(Default)]
struct World {
    chat: Vec<String>,
}

fn main() -> std::io::Result<()> {
    let mut runtime = tokio::runtime::Builder::new_multi_thread()
        .enable_all()
        .build_with_executor(Executor::<World>::builder().frame_rate(60.0))?;

    let mut state = World::default();
    let ending = runtime.drive(|executor| {
        let world = executor.world();
        executor.run(&mut state, async move {
            let socket = UdpSocket::bind("127.0.0.1:0").await?;
            socket.send_to(b"hello", socket.local_addr()?).await?;
            let line = tokio::spawn(async move {
                let mut packet = [0; 64];
                let length = socket.recv(&mut packet).await?;
                std::io::Result::Ok(String::from_utf8_lossy(&packet[..length]).into_owned())
            });
            let line = line.await??;
            next_frame().await;
            world.with(|world| world.chat.push(line));
            Ok(())
        })
    });
    assert_eq!(state.chat, ["hello"]);
    ending.expect("nothing has shut the executor down")
}
// ANCHOR_END: all
