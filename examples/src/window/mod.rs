//! The window and its keyboard. The executor keeps the loop, and a task asks winit for events.

mod screen;

pub use screen::Screen;

use crate::controls::Controls;
use crate::render::SIZE;
use anyhow::{Context, Result, anyhow};
use framebeat::prelude::*;
use std::{collections::HashSet, sync::Arc};
use winit::application::ApplicationHandler;
use winit::dpi::LogicalSize;
use winit::error::OsError;
use winit::event::{KeyEvent, WindowEvent};
use winit::event_loop::{ActiveEventLoop, EventLoop};
use winit::keyboard::{KeyCode, PhysicalKey};
use winit::platform::pump_events::EventLoopExtPumpEvents;
use winit::window::WindowId;

/// It must stay on the main thread. Its [`Screen`] need not.
pub struct Window {
    events: EventLoop<()>,
    inbox: Inbox,
    size: Arc<screen::Size>,
    /// On macOS only the main thread can close it, so the screen must not be its last owner.
    _window: Arc<winit::window::Window>,
}

impl Window {
    pub fn open() -> Result<(Self, Screen)> {
        let mut events = EventLoop::new().map_err(|_| anyhow!("no display"))?;
        let mut inbox = Inbox::default();
        events.pump_app_events(Some(Duration::ZERO), &mut inbox);
        let window = Arc::new(inbox.opened.take().context("no window")?.context("no window")?);
        let size = Arc::new(screen::Size::new(window.inner_size()));
        let screen = Screen::new(window.clone(), size.clone())
            .map_err(|error| anyhow!("cannot draw on this display: {error}"))?;
        Ok((Self { events, inbox, size, _window: window }, screen))
    }

    fn poll(&mut self, controls: &mut Controls, presses: &Signal<KeyCode>) {
        // A key that was tapped between two frames counts as down for one.
        controls.keys.clone_from(&self.inbox.held);
        self.events.pump_app_events(Some(Duration::ZERO), &mut self.inbox);
        for key in self.inbox.pressed.drain(..) {
            controls.keys.insert(key);
            presses.emit(key);
        }
        if let Some(size) = self.inbox.resized.take() {
            *self.size.lock() = size;
        }
        if self.inbox.is_closed {
            Handle::current().request_shutdown();
        }
    }
}

/// Reads the window's events at the start of every frame.
pub async fn listen(window: Local<Window>, controls: Local<Controls>, presses: Signal<KeyCode>) {
    loop {
        next_phase(Phase::Input).await;
        window.with(|window| controls.with(|controls| window.poll(controls, &presses)));
    }
}

/// What winit has told us.
#[derive(Default)]
struct Inbox {
    opened: Option<Result<winit::window::Window, OsError>>,
    held: HashSet<KeyCode>,
    pressed: Vec<KeyCode>,
    resized: Option<winit::dpi::PhysicalSize<u32>>,
    is_closed: bool,
}

impl ApplicationHandler for Inbox {
    fn resumed(&mut self, events: &ActiveEventLoop) {
        let attributes = winit::window::Window::default_attributes()
            .with_title("arena")
            .with_inner_size(LogicalSize::new(SIZE.x, SIZE.y));
        self.opened = Some(events.create_window(attributes));
    }

    fn window_event(&mut self, _: &ActiveEventLoop, _: WindowId, event: WindowEvent) {
        match event {
            WindowEvent::KeyboardInput {
                event: KeyEvent { physical_key: PhysicalKey::Code(key), state, .. },
                ..
            } => {
                if !state.is_pressed() {
                    self.held.remove(&key);
                } else if self.held.insert(key) {
                    self.pressed.push(key);
                }
            }
            WindowEvent::Focused(false) => self.held.clear(),
            WindowEvent::Resized(size) => self.resized = Some(size),
            WindowEvent::CloseRequested | WindowEvent::Destroyed => self.is_closed = true,
            _ => {}
        }
    }
}
