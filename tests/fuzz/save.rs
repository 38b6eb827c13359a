//! Feeds libFuzzer's input to the reader twice: as a file, and as a body with checksums that match.
//! A save that thaws must play, and must save again.
#![no_main]

#[expect(dead_code)]
#[path = "../tests/durable/theatre.rs"]
mod theatre;
#[path = "../tests/durable/wire.rs"]
mod wire;

use theatre::Theatre;
use wire::{HEADER, SAMPLE, bytes_of, read, seal};

libfuzzer_sys::fuzz_target!(
    init: std::fs::write("corpus/sample", &*SAMPLE).expect("`run` makes the folder"),
    |file: &[u8]| {
        let _ = read(file);
        let sealed = seal(file.get(HEADER..).unwrap_or_default());
        match read(&sealed).and_then(|save| Theatre::thawed(0, &save)) {
            Ok(mut theatre) => {
                theatre.play(0..3);
                Theatre::thawed(0, &read(&bytes_of(&theatre.save())).unwrap()).unwrap();
            }
            Err(error) => assert!(!error.to_string().contains(char::is_control), "{error:?}"),
        }
    }
);
