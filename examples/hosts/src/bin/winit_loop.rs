//! A winit program with no frames, which sleeps until there is an event or a task needs it.
//!
//! Space counts primes in the background, and Escape quits. The title shows what is going on.

use anyhow::Result;
use framebeat::prelude::*;
use futures::StreamExt;
use winit::application::ApplicationHandler;
use winit::event::{KeyEvent, WindowEvent};
use winit::event_loop::{ActiveEventLoop, ControlFlow, EventLoop};
use winit::keyboard::{Key, NamedKey};
use winit::window::{Window, WindowId};

#[derive(Default)]
struct Ui {
    window: Option<Window>,
    keys: Signal<NamedKey>,
}

impl Ui {
    fn show(&mut self, status: &str) {
        self.window.iter().for_each(|window| window.set_title(status));
    }
}

async fn count_primes(below: u32) -> usize {
    let mut count = 0;
    for number in 2..below {
        count += usize::from((2..=number.isqrt()).all(|factor| number % factor != 0));
        checkpoint().await;
    }
    count
}

async fn converse(ui: Local<Ui>) {
    let mut keys = ui.with(|ui| ui.keys.subscribe());
    while let Some(key) = keys.next().await.filter(|&key| key != NamedKey::Escape) {
        if key == NamedKey::Space {
            ui.with(|ui| ui.show("counting"));
            let count = new_task().priority(Priority::Low).spawn(count_primes(100_000));
            let count = count.await.expect("counting does not panic");
            ui.with(|ui| ui.show(&format!("{count} primes")));
            time::sleep(Duration::from_secs(1)).await;
            ui.with(|ui| ui.show(&format!("{count} primes; press space again")));
        }
    }
}

struct App {
    exec: Executor<Ui>,
    ui: Ui,
    main: JoinHandle<()>,
}

impl ApplicationHandler for App {
    fn resumed(&mut self, events: &ActiveEventLoop) {
        let window = events.create_window(Window::default_attributes().with_title("press space"));
        self.ui.window = Some(window.expect("the window opens"));
    }

    fn window_event(&mut self, events: &ActiveEventLoop, _: WindowId, event: WindowEvent) {
        match event {
            WindowEvent::KeyboardInput {
                event: KeyEvent { logical_key: Key::Named(key), state, .. },
                ..
            } if state.is_pressed() => self.ui.keys.emit(key),
            WindowEvent::CloseRequested => events.exit(),
            _ => {}
        }
    }

    // ANCHOR: sleep
    fn about_to_wait(&mut self, events: &ActiveEventLoop) {
        self.exec.pump(&mut self.ui);
        let due = self.exec.next_wake();
        events.set_control_flow(due.map_or(ControlFlow::Wait, ControlFlow::WaitUntil));
        if self.main.is_finished() {
            events.exit();
        }
    }
    // ANCHOR_END: sleep

    fn exiting(&mut self, _: &ActiveEventLoop) {
        self.exec.shutdown(&mut self.ui, Duration::from_secs(1));
    }
}

fn main() -> Result<()> {
    // ANCHOR: wake
    let events = EventLoop::new()?;
    let proxy = events.create_proxy();
    // Any event will do, since `about_to_wait` follows it. Sending fails once the loop has ended.
    let exec = Executor::<Ui>::builder()
        .exact_time(true)
        .on_wake(move || _ = proxy.send_event(()))
        .build()?;
    // ANCHOR_END: wake
    let main = exec.spawn_local(converse(exec.world()));
    Ok(events.run_app(&mut App { exec, ui: Ui::default(), main })?)
}
