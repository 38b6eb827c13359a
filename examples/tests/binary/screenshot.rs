use crate::process::{Arena, FOLDER, play};
use std::{collections::HashSet, fs, io::Cursor};

/// The width of a PNG file's picture, and its pixels.
fn load(name: &str) -> (usize, Vec<[u8; 3]>) {
    let file = fs::read(format!("{FOLDER}/{name}")).unwrap();
    fs::remove_file(format!("{FOLDER}/{name}")).unwrap();
    let mut reader = png::Decoder::new(Cursor::new(file)).read_info().unwrap();
    let mut bytes = vec![0; reader.output_buffer_size().unwrap()];
    let info = reader.next_frame(&mut bytes).unwrap();
    (info.width as usize, bytes.as_chunks().0.to_vec())
}

#[test]
fn the_screenshot_is_a_picture_of_the_game_and_leaves_the_checksum_alone() {
    let args = "--unpaced --agents 2000 --frames 30";
    let drawn = play(&format!("{args} --workers 2 --screenshot game.png"));
    assert_eq!(drawn.field("checksum"), play(&format!("{args} --workers 0")).field("checksum"));

    let (width, pixels) = load("game.png");
    assert_eq!((width, pixels.len()), (1024, 1024 * 576));
    assert!(pixels.iter().collect::<HashSet<_>>().len() > 2000, "too few colours");
    let [red, green, blue] = pixels[27 * width + 100];
    assert!(green > 200 && red < 120 && blue < 160, "the health bar is not green");
    let is_drone = |&&[r, g, b]: &&[u8; 3]| r > 90 && g < r / 5 * 3 && b < g / 4 * 3;
    assert!(pixels.iter().filter(is_drone).count() > 300, "no swarm");
}

#[test]
fn there_is_a_screenshot_even_of_no_frames() {
    play("--agents 0 --frames 0 --screenshot start.png");
    assert_eq!(load("start.png").0, 1024);
}

#[test]
fn an_unwritable_path_is_a_one_line_error_before_the_match() {
    for path in ["no/such/folder.png", "."] {
        let run = Arena::start(&format!("--agents 0 --screenshot {path}")).finish();
        let start = format!("error: cannot write the screenshot \"{path}\": ");
        assert!(run.stderr.starts_with(&start) && !run.stderr.contains('\n'), "{run:#?}");
        assert_eq!((run.code, run.stdout.len()), (Some(1), 0), "{run:#?}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn with_no_display_it_says_so_and_runs_headless() {
    let args = "--unpaced --agents 50 --frames 5";
    let run = Arena::spawn(crate::process::command(args).env_remove("DISPLAY")).finish();
    assert_eq!((run.code, run.stderr.as_str()), (Some(0), "arena: no display; running headless"));
    assert_eq!(run.field("checksum"), play(args).field("checksum"));
}
