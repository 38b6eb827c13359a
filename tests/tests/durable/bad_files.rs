//! Every way in which a file can be wrong gets an error that names it.

use std::io::{self, Read};

use framebeat::durable::{Save, SaveError};
use rmpv::Value;

use crate::theatre::Theatre;
use crate::wire::{HEADER, SAMPLE, header, read, seal};

#[test]
fn every_prefix_is_truncated() {
    for length in 0..SAMPLE.len() {
        let error = read(&SAMPLE[..length]).unwrap_err();
        let SaveError::Truncated { found, needed, .. } = error else { panic!("{length}: {error}") };
        let whole = if length < HEADER { HEADER } else { SAMPLE.len() };
        assert_eq!((found, needed), (length as u64, whole as u64));
    }
}

#[test]
fn every_flipped_bit_is_damage() {
    for bit in 0..8 * SAMPLE.len() {
        let mut bytes = SAMPLE.to_vec();
        bytes[bit / 8] ^= 1 << (bit % 8);
        let expected = match bit / 8 {
            0..8 => "not a framebeat save",
            8..HEADER => "the save is damaged: the header's checksum does not match",
            _ => "the save is damaged: the body's checksum does not match",
        };
        assert_eq!(read(&bytes).unwrap_err().to_string(), expected);
    }
}

#[test]
fn other_formats_are_foreign() {
    for bytes in [&b"{}"[..], b"\x89PNG\r\n\x1a\n", &[0; 100], &SAMPLE[1..]] {
        assert!(matches!(read(bytes), Err(SaveError::Foreign)));
    }
}

#[test]
fn a_later_format_is_newer() {
    assert_eq!(
        read(&header(3, 100, 0)).unwrap_err().to_string(),
        "the save is in a newer format: version 3, and this program reads up to 2"
    );
    assert!(matches!(read(&header(0, 0, 0)), Err(SaveError::Damaged { .. })));
}

#[test]
fn the_size_is_checked_before_the_body_is_read() {
    struct Unread;

    impl Read for Unread {
        fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
            Err(io::Error::other("the body was read"))
        }
    }

    let outcome =
        |length, limit| Save::read_from(header(1, length, 0).chain(Unread), limit).unwrap_err();
    for length in [Save::MAX_SIZE - HEADER as u64 + 1, u64::MAX] {
        assert!(matches!(
            outcome(length, u64::MAX),
            SaveError::TooLarge { limit: Save::MAX_SIZE, .. }
        ));
    }
    assert_eq!(
        outcome(73, 100).to_string(),
        "the save is too large: 101 bytes, and the limit is 100"
    );
    assert_eq!(outcome(72, 100).to_string(), "the body was read");
}

#[test]
fn a_stream_may_go_on_after_a_save_and_a_file_may_not() {
    let bytes = [&SAMPLE[..], b"more"].concat();
    let mut stream = &bytes[..];
    Save::read_from(&mut stream, Save::MAX_SIZE).unwrap();
    assert_eq!(stream, b"more");

    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("save");
    assert!(
        matches!(Save::read(&path), Err(SaveError::Io(error)) if error.kind() == io::ErrorKind::NotFound)
    );
    std::fs::write(&path, bytes).unwrap();
    assert!(Save::read(&path).unwrap_err().to_string().contains("longer than its header says"));
    assert!(matches!(read(&SAMPLE).unwrap().write(path.join("below")), Err(SaveError::Io(_))));
}

/// Thaws the sample with the value at `path` replaced, or added if it is a new key of a map.
fn thaw_with(path: &str, new: Value) -> Result<Theatre, SaveError> {
    let mut body = &SAMPLE[HEADER..];
    let values = std::iter::from_fn(|| rmpv::decode::read_value(&mut body).ok());
    let mut values = Value::Array(values.collect());
    *path.split('.').fold(&mut values, |value, key| match value {
        Value::Array(items) => &mut items[key.parse::<usize>().unwrap()],
        Value::Map(entries) => {
            if entries.iter().all(|(name, _)| name.as_str() != Some(key)) {
                entries.push((key.into(), Value::Nil));
            }
            &mut entries.iter_mut().find(|(name, _)| name.as_str() == Some(key)).unwrap().1
        }
        other => panic!("{other} has no {key}"),
    }) = new;
    let mut body = Vec::new();
    values
        .as_array()
        .unwrap()
        .iter()
        .for_each(|value| rmpv::encode::write_value(&mut body, value).unwrap());
    Theatre::thawed(0, &read(&seal(&body))?)
}

#[test]
fn a_body_that_breaks_a_rule_is_refused_although_its_checksum_matches() {
    let huge = || Value::from(u64::MAX);
    let map = |key: &str, value| Value::Map(vec![(key.into(), value)]);
    let deep = (0..129).fold(Value::Nil, |inner, _| map("Deeper", inner));
    let zero = Value::Array(vec![0.into(); 2]);
    let twin = [("name", "twin".into()), ("paused", false.into()), ("scale", 1.0.into())];
    let twin = twin.into_iter().chain([("anchor", Value::Array(vec![zero; 2]))]);
    let twin = Value::Map(twin.map(|(key, value)| (key.into(), value)).collect());
    // The head is value 0 and the world 1. The first job's record is 2, and its state 3.
    for (path, value, expected) in [
        ("0", 5.into(), "the head is malformed"),
        ("0.jobs", huge(), "a job's record is malformed"),
        ("0.jobs", 1.into(), "bytes follow the last job"),
        ("0.time.steady.1", huge(), "a count of frames is out of range"),
        ("0.time.fixed_steps", huge(), "a count of frames is out of range"),
        ("0.time.game.1", huge(), "game time is ahead of steady time"),
        ("0.kinds.0.name", "x".repeat(256).into(), "a kind's name is too long"),
        ("0.kinds.0.name", "a\nb".into(), r#"the unknown kind "a\nb""#),
        ("0.kinds.0.version", 2.into(), r#"a newer "actor""#),
        ("0.world.name", "chess".into(), "of another game"),
        ("0.groups.0.parent", 0.into(), "a group precedes its parent"),
        ("0.groups", Value::Array(vec![twin.clone(), twin]), "two groups have one name"),
        ("0.groups.0.scale", f64::NAN.into(), "a time scale is out of range"),
        ("0.groups.0.scale", (-1.0).into(), "a time scale is out of range"),
        ("0.groups.0.scale", f64::INFINITY.into(), "a time scale is out of range"),
        ("0.groups.0.anchor.1.1", huge(), "a count of frames is out of range"),
        ("0.groups.0.anchor.0.0", huge(), "a group's clock is ahead of game time"),
        ("1", 5.into(), r#"cannot read version 1 of "theatre""#),
        ("2.0", 2.into(), "a job's kind is not listed"),
        ("2.1", huge(), "a job's number is out of range"),
        ("2.2", 3.into(), "a job's standing is out of range"),
        ("2.3", huge(), "a job's number is out of range"),
        ("2.4", 5.into(), "a job's ring is out of range"),
        ("2.5", 99.into(), "a job's group is not listed"),
        ("2.6", 5.into(), "it uses the fixed clock without exact time"),
        ("2.6", 6.into(), "a job's wait is out of range"),
        ("2.8", map("parent", huge()), "a job is older than its parent"),
        ("3", "\u{1b}[2J\n".into(), r#"cannot read version 1 of "actor""#),
        ("0.later", deep, "the head is nested more than 128 deep"),
    ] {
        let error =
            thaw_with(path, value).err().unwrap_or_else(|| panic!("{path} passed")).to_string();
        assert!(error.contains(expected) && !error.contains(char::is_control), "{path}: {error}");
    }
    let duplicates = (0..40).filter_map(|serial| thaw_with("2.1", serial.into()).err());
    assert!(
        duplicates.into_iter().any(|error| error.to_string().contains("two jobs have one number"))
    );
}

#[test]
fn keys_that_a_later_release_adds_are_passed_over() {
    for path in ["0.later", "0.time.later", "0.groups.0.later", "0.kinds.0.later"] {
        thaw_with(path, Value::Array(vec![1.into()])).unwrap();
    }
    thaw_with("2.8", Value::Map(vec![("later".into(), 1.into())])).unwrap();
}

#[cfg(unix)]
#[test]
fn a_save_to_a_symbolic_link_replaces_the_file_that_it_names() {
    let folder = tempfile::tempdir().unwrap();
    let (file, link) = (folder.path().join("synced"), folder.path().join("save"));
    std::fs::write(&file, "older").unwrap();
    std::os::unix::fs::symlink(&file, &link).unwrap();
    read(&SAMPLE).unwrap().write(&link).unwrap();
    assert!(link.is_symlink());
    Save::read(&file).unwrap();
}
