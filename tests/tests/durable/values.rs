//! A value that was written comes back equal, and one that could not is refused.

use std::fmt::Debug;

use framebeat::durable::{Job, Jobs, Next, Save, SaveError, SavedWorld, Step};
use framebeat::prelude::*;
use framebeat_tests::*;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::probe::{Behaviour, Probe};
use crate::shapes::{Kind, Shape, Specimen, specimen};
use crate::single::{file_of_state, load, round_trip};
use crate::wire::{HEADER, bytes_of, read};

#[track_caller]
fn assert_comes_back<T: Serialize + DeserializeOwned + PartialEq + Debug>(value: T) {
    assert_eq!(round_trip(&value).unwrap(), value);
}

/// Whether serde itself cannot read some values of this shape, whatever the encoding.
fn is_beyond_serde(Shape(kinds): &Shape) -> bool {
    let has = |any: &[Kind]| kinds.iter().any(|kind| any.contains(kind));
    let is_buffered = has(&[Kind::Flattened, Kind::Internal, Kind::Untagged]);
    has(&[Kind::Skipping]) || is_buffered && has(&[Kind::U128, Kind::I128, Kind::Address])
}

#[test]
fn a_value_of_any_generated_type_is_refused_or_comes_back_equal() {
    let (mut equal, mut refused) = (0, 0);
    for seed in 0..10_000 {
        let specimen = specimen(seed);
        in_case((seed, &specimen), || match round_trip(&specimen) {
            Ok(back) => {
                assert_eq!(back, specimen);
                equal += 1;
            }
            Err(error) => {
                assert!(matches!(error, SaveError::Unsavable { .. }), "{error}");
                assert!(is_beyond_serde(&specimen.0), "{error}");
                refused += 1;
            }
        });
    }
    assert!(equal > 8000 && refused > 200, "{equal} came back and {refused} were refused");
}

/// The first release wrote and read its states with just these two calls.
#[test]
fn a_state_of_format_1_is_read_as_the_first_release_read_it() {
    let mut compared = 0;
    for seed in 0..10_000 {
        let state = rmp_serde::to_vec_named(&specimen(seed)).unwrap();
        if let Ok(expected) = rmp_serde::from_slice::<Specimen>(&state) {
            let found = load::<Specimen>(&file_of_state(1, &state));
            in_case(seed, || assert_eq!(found.unwrap(), expected));
            compared += 1;
        }
    }
    assert!(compared > 8000, "{compared}");
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Marker;

#[test]
fn the_marks_are_as_the_book_specifies() {
    let value = (Some(()), Some(None::<u8>), Some(5), None::<u8>, Marker, 1_u128, -1_i128);
    let start = [0x97, 0xC1, 0, 0xC0, 0xC1, 0, 0xC0, 5, 0xC0, 0xC1, 1, 0xC1, 2];
    let state = [&start[..], &[0; 15], &[1, 0xC1, 3], &[0xFF; 16]].concat();
    let file = bytes_of(&Save::from_value("value", 1, &value).unwrap());
    assert!(file[HEADER..].ends_with(&state));
    assert_eq!(file[8], 2);
    assert_comes_back(value);
}

#[test]
fn a_collection_of_unknown_length_comes_back_at_every_size_of_header() {
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    struct Open {
        #[serde(flatten)]
        entries: std::collections::BTreeMap<String, u8>,
    }

    for length in [0, 15, 16, 65_535, 65_536] {
        let entries = (0..length).map(|key| (key.to_string(), 1)).collect();
        assert_comes_back((Open { entries }, "after".to_owned()));
    }
}

#[test]
fn a_type_may_grow_without_a_new_version() {
    #[derive(Serialize, Deserialize)]
    struct Before {
        narrow: u8,
        plain: u8,
        optional: Option<u8>,
        marker: Marker,
        dropped: (Option<()>, u128),
    }

    #[derive(Debug, Default, PartialEq, Deserialize)]
    #[serde(default)]
    struct After {
        narrow: u128,
        plain: Option<u8>,
        optional: u8,
        marker: Option<Box<After>>,
    }

    let before =
        Before { narrow: 1, plain: 2, optional: Some(3), marker: Marker, dropped: (Some(()), 4) };
    let file = bytes_of(&Save::from_value("value", 1, &before).unwrap());
    let after = After { narrow: 1, plain: Some(2), optional: 3, marker: Some(Box::default()) };
    assert_eq!(load::<After>(&file).unwrap(), after);
}

#[test]
fn a_value_has_a_kind_and_versions_as_a_world_does() {
    let save = read(&bytes_of(&Save::from_value("gold", 2, &7_u8).unwrap())).unwrap();
    let open = |kind, version| {
        let outcome = save.to_value(kind, version, |old| match version {
            3 => Ok(u32::from(old.read::<u8>()?) * 100 + old.version()),
            _ => Err(old.unsupported()),
        });
        outcome.map_or_else(|error| error.to_string(), |value| value.to_string())
    };
    assert_eq!((open("gold", 2), open("gold", 3)), ("7".into(), "702".into()));
    assert_eq!(open("gold", 4), r#"cannot read version 2 of "gold": it has no migration"#);
    assert!(open("gold", 1).contains(r#"a newer "gold": version 2"#));
    assert!(open("silver", 2).contains("of another game"));

    Save::from_value(&"x".repeat(255), 1, &()).unwrap();
    let error = Save::from_value(&"x".repeat(256), 1, &()).unwrap_err();
    assert!(error.to_string().contains("longer than 255 bytes"));
}

/// It loads only if it has an item.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Bag {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    items: Vec<u8>,
}

impl SavedWorld for Bag {
    const KIND: &str = "world bag";
}

impl Job for Bag {
    const KIND: &str = "job bag";
    type Context = ();

    async fn step(&mut self, _: &(), _: &Step) -> Next {
        Next::Frame
    }
}

fn bag(count: usize) -> Bag {
    Bag { items: vec![1; count] }
}

fn freeze(workers: usize, mut world: Bag, job: Bag) -> Save {
    let mut exec = Executor::builder().workers(workers).build().unwrap();
    // Another kind comes first, so that each must be tried as its own type.
    let unused: Behaviour = std::sync::Arc::new(|_, _| unreachable!());
    let jobs = Jobs::builder(&exec).kind::<Probe>(unused).kind::<Bag>(()).build();
    jobs.spawn(job);
    exec.freeze(&mut world, &jobs, LONG).unwrap().save
}

#[test]
fn a_save_that_would_not_load_names_its_kind_and_leaves_the_old_file() {
    at_each_worker_count(|workers| {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("save");
        freeze(workers, bag(1), bag(1)).write(&path).unwrap();
        let good = std::fs::read(&path).unwrap();
        for (kind, save) in [
            ("world bag", freeze(workers, bag(0), bag(1))),
            ("job bag", freeze(workers, bag(1), bag(0))),
            ("value", Save::from_value("value", 1, &bag(0)).unwrap()),
        ] {
            assert_eq!(
                save.clone().write(&path).unwrap_err().to_string(),
                format!(
                    "cannot save the state of {kind:?}: it would not load: missing field `items`"
                )
            );
            let mut stream = Vec::new();
            assert!(save.write_to(&mut stream).is_err() && stream.is_empty());
        }
        assert_eq!(std::fs::read(&path).unwrap(), good);
        assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 1);
    });
}

#[test]
fn a_world_and_a_value_are_saved_alike() {
    watchdog(|| {
        let game = freeze(0, bag(2), bag(1));
        assert_eq!(game.to_value("world bag", 1, <Bag as SavedWorld>::migrate).unwrap(), bag(2));

        let mut exec = Executor::<Bag>::builder().workers(0).build().unwrap();
        let jobs = Jobs::builder(&exec).build();
        let value = Save::from_value("world bag", 1, &bag(3)).unwrap();
        assert_eq!(exec.thaw(&jobs, &value).unwrap(), bag(3));
    });
}
