//! Types that are made up as a test runs, from serde's derives and attributes.
//!
//! A [`Shape`] is a stack of layers around a leaf. Each layer is a derived type with a [`Value`]
//! inside. A `Value` adds nothing to what is written, and asks the shape what to read, so serde
//! does just what it would for the same layers nested in source code.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ffi::CString;
use std::net::IpAddr;

use fastrand::Rng;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

macro_rules! derived {
    ($($item:item)+) => { $(#[derive(Debug, PartialEq, Serialize, Deserialize)] $item)+ };
}

derived! {
    pub struct Unit;
    pub struct Newtype(Value);
    pub struct Pair(u8, Value);
    pub struct Field { field: Value }

    #[serde(rename_all = "UPPERCASE", deny_unknown_fields)]
    pub struct Renamed { #[serde(alias = "old")] field: Value }

    pub struct Skipping { #[serde(skip_serializing_if = "Vec::is_empty")] items: Vec<Value> }
    pub struct Defaulting {
        #[serde(default, skip_serializing_if = "Option::is_none")]
        item: Option<Value>,
    }
    pub struct Flattened { own: u8, #[serde(flatten)] inner: Field }

    pub enum External { Unit, Newtype(Value), Tuple(u8, Value), Struct { field: Value } }

    #[serde(tag = "type")]
    pub enum Internal { Unit, Newtype(Field), Struct { field: Value } }

    #[serde(tag = "type", content = "data")]
    pub enum Adjacent { Unit, Newtype(Value), Tuple(u8, Value), Struct { field: Value } }

    #[serde(untagged)]
    pub enum Untagged { Other { other: Decoy }, Newtype(Value) }
    pub enum Decoy { Decoy }
}

/// Declares each kind of value, with its type and how to make one from dice and an inner value.
macro_rules! kinds {
    ($dice:ident, $inner:ident; $($kind:ident($type:ty) = $make:expr,)+) => {
        #[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
        pub enum Kind { $($kind),+ }

        const KINDS: &[Kind] = &[$(Kind::$kind),+];

        #[derive(Debug, PartialEq)]
        pub enum Value { $($kind(Box<$type>)),+ }

        impl Value {
            fn random(shape: &[Kind], $dice: &mut Rng) -> Self {
                let mut inner_dice = $dice.fork();
                let mut $inner = || Self::random(&shape[1..], &mut inner_dice);
                match shape[0] { $(Kind::$kind => Self::$kind(Box::new($make))),+ }
            }
        }

        impl Serialize for Value {
            fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
                match self { $(Self::$kind(value) => value.serialize(to)),+ }
            }
        }

        impl<'de> Deserialize<'de> for Value {
            fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
                let kind = EXPECTED.with_borrow_mut(Vec::pop).expect("a shape ends in a leaf");
                let value = match kind { $(Kind::$kind => Box::deserialize(from).map(Self::$kind)),+ };
                EXPECTED.with_borrow_mut(|expected| expected.push(kind));
                value
            }
        }
    };
}

thread_local! {
    /// The kinds that are yet to be entered, the outermost last.
    static EXPECTED: RefCell<Vec<Kind>> = const { RefCell::new(Vec::new()) };
}

/// How many of [`KINDS`] hold no other value. They come first.
const LEAVES: usize = 13;

kinds! {
    dice, inner;
    Nothing(()) = (),
    UnitStruct(Unit) = Unit,
    Bool(bool) = dice.bool(),
    U64(u64) = dice.u64(..) >> dice.u8(..64),
    I64(i64) = dice.i64(..) >> dice.u8(..64),
    U128(u128) = dice.u128(..) >> dice.u8(..128),
    I128(i128) = dice.i128(..) >> dice.u8(..128),
    F32(f32) = dice.f32() * 1e30,
    F64(f64) = dice.f64() - 0.5,
    Char(char) = dice.char(..),
    Text(String) = "é".repeat(dice.usize(..200)),
    Bytes(CString) = CString::new(vec![dice.u8(1..); dice.usize(..300)]).unwrap(),
    Address(IpAddr) = dice.u32(..).to_be_bytes().into(),

    Option(Option<Value>) = (dice.u8(..3) > 0).then(inner),
    Sequence(Vec<Value>) = (0..dice.u8(..3)).map(|_| inner()).collect(),
    Tuple((Value, Value)) = (inner(), inner()),
    Map(BTreeMap<Option<i8>, Value>) =
        (0..dice.u8(..3)).map(|_| (dice.bool().then(|| dice.i8(..)), inner())).collect(),
    Newtype(Newtype) = Newtype(inner()),
    Pair(Pair) = Pair(dice.u8(..), inner()),
    Field(Field) = Field { field: inner() },
    Renamed(Renamed) = Renamed { field: inner() },
    Skipping(Skipping) = Skipping { items: Vec::from_iter(dice.bool().then(inner)) },
    Defaulting(Defaulting) = Defaulting { item: dice.bool().then(inner) },
    Flattened(Flattened) = Flattened { own: dice.u8(..), inner: Field { field: inner() } },
    External(External) = match dice.u8(..4) {
        0 => External::Unit,
        1 => External::Newtype(inner()),
        2 => External::Tuple(1, inner()),
        _ => External::Struct { field: inner() },
    },
    Internal(Internal) = match dice.u8(..3) {
        0 => Internal::Unit,
        1 => Internal::Newtype(Field { field: inner() }),
        _ => Internal::Struct { field: inner() },
    },
    Adjacent(Adjacent) = match dice.u8(..4) {
        0 => Adjacent::Unit,
        1 => Adjacent::Newtype(inner()),
        2 => Adjacent::Tuple(1, inner()),
        _ => Adjacent::Struct { field: inner() },
    },
    Untagged(Untagged) = match dice.u8(..4) {
        0 => Untagged::Other { other: Decoy::Decoy },
        _ => Untagged::Newtype(inner()),
    },
}

/// The layers from the outside in, and then the leaf.
#[derive(Debug, PartialEq, Serialize)]
pub struct Shape(pub Vec<Kind>);

/// Reading a shape prepares this thread to read a value of it.
impl<'de> Deserialize<'de> for Shape {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let kinds = Vec::<Kind>::deserialize(from)?;
        EXPECTED.set(kinds.iter().rev().copied().collect());
        Ok(Self(kinds))
    }
}

pub type Specimen = (Shape, Value);

pub fn specimen(seed: u64) -> Specimen {
    let (mut dice, (leaves, layers)) = (Rng::with_seed(seed), KINDS.split_at(LEAVES));
    // Options are the likeliest to be confused, so they come up most.
    let mut layer =
        |_| if dice.u8(..5) == 0 { Kind::Option } else { *dice.choice(layers).unwrap() };
    let mut kinds = Vec::from_iter((0..seed % 6).map(&mut layer));
    // With two of these, different values can serialise alike, and no encoding could part them.
    let untagged = kinds.iter_mut().filter(|kind| **kind == Kind::Untagged);
    untagged.skip(1).for_each(|kind| *kind = Kind::Field);
    kinds.extend(dice.choice(leaves));
    let value = Value::random(&kinds, &mut dice);
    (Shape(kinds), value)
}
