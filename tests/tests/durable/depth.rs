//! A state that is too deep is refused, and never overflows the stack.

use framebeat::durable::{Jobs, SaveError, SavedWorld};
use framebeat::prelude::*;
use framebeat_tests::*;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::single::{file_of_state, load, round_trip};

const TOO_DEEP: &str = "it is nested more than 512 deep";

/// Runs `body` with the stack of a main thread on Windows.
fn on_a_small_stack(body: impl FnOnce() + Send + 'static) {
    // A sanitizer's frames are many times larger, and need not be on the stack at all.
    if option_env!("SANITIZED").is_none() {
        std::thread::Builder::new().stack_size(1 << 20).spawn(body).unwrap().join().unwrap();
    }
}

#[derive(PartialEq, Serialize, Deserialize)]
enum Doll {
    Last,
    Holds(Box<Doll>),
}

#[derive(PartialEq, Serialize, Deserialize)]
enum Tree {
    Leaf,
    Branch { children: Vec<Tree> },
}

/// Serde reads it into a buffer, and recurses again where the decoder cannot see.
#[derive(PartialEq, Serialize, Deserialize)]
#[serde(tag = "type")]
enum Tagged {
    Last,
    Holds { inner: Box<Tagged> },
}

#[derive(Serialize, Deserialize)]
struct List {
    next: Option<Box<List>>,
}

impl SavedWorld for List {
    const KIND: &str = "list";
}

impl Drop for List {
    fn drop(&mut self) {
        while let Some(mut next) = self.next.take() {
            self.next = next.next.take();
        }
    }
}

/// Reading one level of it takes no bytes.
#[derive(PartialEq, Serialize, Deserialize)]
struct Chain(Option<Box<Chain>>);

#[test]
fn the_deepest_value_that_is_saved_comes_back() {
    fn assert_limit<T: Serialize + DeserializeOwned + PartialEq>(
        deepest: usize,
        last: fn() -> T,
        wrap: fn(T) -> T,
    ) {
        let value = (0..deepest).fold(last(), |inner, _| wrap(inner));
        match round_trip(&value) {
            Ok(loaded) => assert!(loaded == value),
            // How much stack a level takes depends on the target, so on others that limit may come first.
            Err(error) if !cfg!(all(target_os = "linux", target_arch = "x86_64")) => {
                return assert!(error.to_string().ends_with("768 KiB of stack"), "{error}");
            }
            Err(error) => panic!("{error}"),
        }
        assert!(round_trip(&wrap(value)).err().unwrap().to_string().ends_with(TOO_DEEP));
    }

    on_a_small_stack(|| {
        assert_limit(512, || Doll::Last, |inner| Doll::Holds(Box::new(inner)));
        assert_limit(170, || Tree::Leaf, |inner| Tree::Branch { children: vec![inner] });
        assert_limit(511, || Tagged::Last, |inner| Tagged::Holds { inner: Box::new(inner) });
        assert_limit(255, || Chain(None), |inner| Chain(Some(Box::new(inner))));
    });
}

#[test]
fn a_list_that_is_far_too_deep_is_refused_when_it_is_frozen() {
    on_a_small_stack(|| {
        let mut exec = Executor::<List>::builder().workers(0).build().unwrap();
        let jobs = Jobs::builder(&exec).build();
        let link = |next, _| List { next: Some(Box::new(next)) };
        let mut list = (0..100_000).fold(List { next: None }, link);
        let error = exec.freeze(&mut list, &jobs, LONG).unwrap_err();
        assert_eq!(error.to_string(), format!(r#"cannot save the state of "list": {TOO_DEEP}"#));
    });
}

#[test]
fn a_file_that_is_far_too_deep_is_refused_in_either_format() {
    fn assert_refused<T: DeserializeOwned>(level: &[u8], last: &[u8], cause: &str) {
        for format in [1, 2] {
            let file = file_of_state(format, &[&level.repeat(100_000), last].concat());
            let error = load::<T>(&file).err().unwrap();
            assert!(matches!(error, SaveError::BadState { .. }), "{error}");
            assert!(error.to_string().contains(cause), "{error}");
        }
    }

    #[derive(Deserialize)]
    #[serde(untagged)]
    #[expect(dead_code)]
    enum Buffered {
        Items(Vec<Buffered>),
    }

    /// A level of it takes some kilobytes of stack.
    #[derive(Deserialize)]
    #[expect(dead_code)]
    struct Heavy {
        #[serde(default)]
        tiles: [[u32; 32]; 8],
        next: Option<Box<Heavy>>,
    }

    on_a_small_stack(|| {
        assert_refused::<Doll>(b"\x81\xA5Holds", b"\xA4Last", TOO_DEEP);
        assert_refused::<List>(b"\x81\xA4next", b"\xC0", TOO_DEEP);
        assert_refused::<Chain>(b"\xC1\x00", b"\xC0", TOO_DEEP);
        assert_refused::<Chain>(b"", b"\x01", TOO_DEEP);
        assert_refused::<Buffered>(b"\x91", b"\x90", "it is nested");
        assert_refused::<serde_json::Value>(b"\x91", b"\x90", "it is nested");
        assert_refused::<Heavy>(b"\x81\xA4next", b"\xC0", "more than 768 KiB of stack");
    });
}
