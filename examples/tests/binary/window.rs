//! Plays in a real window. It needs `xdotool` and an X server with nothing else on it:
//! `xvfb-run -a -s "-screen 0 1280x720x24" cargo test -p framebeat-examples --test binary -- --ignored`.

use crate::process::{Arena, command, play};
use std::process::Command;
use std::time::{Duration, Instant};
use x11rb::protocol::xproto::{ClientMessageEvent, ConnectionExt, EventMask, ImageFormat};
use x11rb::rust_connection::RustConnection;

/// Left, top, width and height.
type Area = (i16, i16, u16, u16);
const HINT_AND_GROUND: Area = (250, 480, 520, 90);
const MENU_TITLE: Area = (400, 180, 220, 50);
const WHOLE: Area = (0, 0, 1024, 576);

#[test]
#[ignore = "needs an X server and xdotool"]
fn a_person_can_play_pause_resize_and_close() {
    let args = "--unpaced --agents 200 --frames 40";
    let watched = Arena::spawn(&mut command(args)).finish().expect_success();
    assert_eq!(watched.field("checksum"), play(args).field("checksum"));

    let mut arena = Arena::spawn(&mut command("--agents 200 --frames 9999999999"));
    arena.wait_for("landing");
    let window = Window::find();

    // The hint for a person is the longer one, so its white letters reach further left.
    let is_manual = || window.look((296, 554, 40, 8)).contains(&[0xee, 0xf4, 0xff]);
    assert!(!is_manual());
    xdotool("keydown d keydown Shift_L keydown Up");
    eventually("the autopilot gives way", is_manual);
    eventually("the dash bar drains", || window.pixel(200, 57)[2] < 128);
    xdotool("keyup d keyup Shift_L keyup Up");

    xdotool("key Escape");
    eventually("the game stands still while the menu moves", || {
        let ground = window.look(HINT_AND_GROUND);
        (0..5).for_each(|_| window.await_change(MENU_TITLE));
        window.pixel(80, 27)[1] < 128 && window.look(HINT_AND_GROUND) == ground
    });
    xdotool("key Return");
    eventually("the menu goes", || window.pixel(80, 27)[1] > 128);
    arena.wait_for("wave 2");
    window.await_change(WHOLE);

    xdotool(&format!("windowsize {} 512 400", window.id));
    eventually("the picture shrinks between black bars", || {
        window.look((0, 0, 512, 56)).iter().all(|&pixel| pixel == [0; 3])
            && window.pixel(256, 200) != [0; 3]
    });

    window.close();
    assert_eq!(arena.finish().expect_success().field("interrupted"), "shut down cleanly");

    let mut arena = Arena::spawn(&mut command("--unpaced --agents 200 --frames 9999999999"));
    arena.wait_for("landing");
    Window::find();
    for (key, banner) in [("F5", "quick-saved"), ("F9", "quick-loaded"), ("r", "rewound")] {
        xdotool(&format!("key {key}"));
        arena.wait_for(banner);
    }
    xdotool("key p key Up key Return");
    assert_eq!(arena.finish().expect_success().field("interrupted"), "shut down cleanly");
}

fn xdotool(args: &str) -> String {
    let output = Command::new("xdotool").args(args.split(' ')).output().expect("xdotool runs");
    assert!(output.status.success(), "xdotool {args}: {output:?}");
    String::from_utf8(output.stdout).unwrap()
}

fn eventually(what: &str, mut is_so: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !is_so() {
        assert!(Instant::now() < deadline, "never saw that {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

struct Window {
    server: RustConnection,
    id: u32,
}

impl Window {
    /// Also gives it the keyboard, as a window manager would.
    fn find() -> Self {
        let id = xdotool("search --onlyvisible --name ^arena$").trim().parse().unwrap();
        xdotool(&format!("windowmove {id} 0 0 windowfocus --sync {id}"));
        Self { server: x11rb::connect(None).unwrap().0, id }
    }

    /// Red, green and blue.
    fn look(&self, (x, y, width, height): Area) -> Vec<[u8; 3]> {
        let image = self.server.get_image(ImageFormat::Z_PIXMAP, self.id, x, y, width, height, !0);
        let bytes = image.unwrap().reply().expect("the area is on the screen").data;
        bytes.as_chunks().0.iter().map(|&[b, g, r, _]| [r, g, b]).collect()
    }

    fn pixel(&self, x: i16, y: i16) -> [u8; 3] {
        self.look((x, y, 1, 1))[0]
    }

    fn await_change(&self, area: Area) {
        let before = self.look(area);
        eventually("the picture moves", || self.look(area) != before);
    }

    /// Sends what a click on the close button would.
    fn close(&self) {
        let atom = |name| self.server.intern_atom(false, name).unwrap().reply().unwrap().atom;
        let data = [atom(b"WM_DELETE_WINDOW".as_slice()), 0, 0, 0, 0];
        let message = ClientMessageEvent::new(32, self.id, atom(b"WM_PROTOCOLS"), data);
        let sent = self.server.send_event(false, self.id, EventMask::NO_EVENT, message);
        sent.unwrap().check().unwrap();
    }
}
