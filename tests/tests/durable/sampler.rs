//! A value with every part of serde's data model that format 1 could hold.
//!
//! The first release saved it as `fixtures/version-1-sampler.save`, so it must never change.

use std::collections::BTreeMap;
use std::ffi::CString;
use std::net::IpAddr;
use std::time::Duration;

use framebeat::durable::SavedWorld;
use serde::{Deserialize, Serialize};

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Sampler {
    unsigned: (u8, u16, u32, u64, u128),
    signed: (i8, i16, i32, i64, i128),
    floats: (f32, f64),
    text: (char, String, String),
    bytes: CString,
    options: Vec<Option<bool>>,
    units: ((), Marker),
    newtype: Metres,
    variants: Vec<Shape>,
    map: BTreeMap<(u8, i8), Duration>,
    long: Vec<u16>,
    address: IpAddr,
    tagged: Vec<Tagged>,
    adjacent: Adjacent,
    untagged: Vec<Untagged>,
    extension: rmpv::Value,
    #[serde(flatten)]
    rest: BTreeMap<String, i32>,
}

impl SavedWorld for Sampler {
    const KIND: &str = "sampler";
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Marker;

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Metres(f32);

#[derive(Debug, PartialEq, Serialize, Deserialize)]
enum Shape {
    Point,
    Circle(Metres),
    Box(u8, u8),
    Path { closed: bool },
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type")]
enum Tagged {
    Idle,
    Drawing { shape: Shape, layer: Option<u8>, marker: Marker },
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", content = "data")]
enum Adjacent {
    Pair(u8, String),
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
enum Untagged {
    Number(i64),
    Word(String),
}

pub fn sampler() -> Sampler {
    let drawing = Tagged::Drawing { shape: Shape::Box(1, 2), layer: Some(3), marker: Marker };
    Sampler {
        unsigned: (u8::MAX, u16::MAX, u32::MAX, u64::MAX, u128::MAX - 1),
        signed: (-1, i16::MIN, i32::MIN, i64::MIN, i128::MIN + 1),
        floats: (0.1, f64::MIN_POSITIVE),
        text: ('é', "x".repeat(40), "y".repeat(300)),
        bytes: c"\xff\x01".into(),
        options: vec![None, Some(false), Some(true)],
        units: ((), Marker),
        newtype: Metres(2.5),
        variants: vec![
            Shape::Point,
            Shape::Circle(Metres(1.0)),
            Shape::Box(3, 4),
            Shape::Path { closed: true },
        ],
        map: [((1, -100), Duration::new(5, 6))].into(),
        long: (120..140).collect(),
        address: [10, 0, 0, 1].into(),
        tagged: vec![Tagged::Idle, drawing],
        adjacent: Adjacent::Pair(7, "seven".into()),
        untagged: vec![Untagged::Number(-8), Untagged::Word("nine".into())],
        extension: rmpv::Value::Ext(5, vec![1, 2, 3]),
        rest: [("extra".into(), 10)].into(),
    }
}
