//! The pieces that an encoded state is made of.

use rmp::Marker;

use super::error::EncodingError;

/// What follows the one byte that MessagePack leaves unused.
#[derive(Clone, Copy)]
pub(super) enum Mark {
    /// The option's value follows. Only a value that could be taken for `None` needs it.
    Some,
    UnitStruct,
    /// Sixteen bytes follow each of these two, the most significant first.
    U128,
    I128,
}

impl Mark {
    const ALL: [Self; 4] = [Self::Some, Self::UnitStruct, Self::U128, Self::I128];

    #[inline]
    pub(super) fn to_bytes(self) -> [u8; 2] {
        [Marker::Reserved.to_u8(), self as u8]
    }
}

/// A value that holds no others, or the start of one that does.
#[derive(Clone, Copy)]
pub(super) enum Token<'a> {
    Nil,
    Bool(bool),
    U8(u8),
    U16(u16),
    U32(u32),
    U64(u64),
    I8(i8),
    I16(i16),
    I32(i32),
    I64(i64),
    F32(f32),
    F64(f64),
    U128(&'a [u8; 16]),
    I128(&'a [u8; 16]),
    Text(&'a [u8]),
    Bytes(&'a [u8]),
    /// One of MessagePack's extensions, with its marker and length.
    Extension(&'a [u8]),
    UnitStruct,
    Some,
    Array(u32),
    Map(u32),
}

impl<'a> Token<'a> {
    /// Takes one off the front of `bytes`.
    pub(super) fn take(bytes: &mut &'a [u8]) -> Result<Self, EncodingError> {
        Self::parse(bytes).ok_or_else(|| EncodingError::new("a value is cut short or unknown"))
    }

    #[inline]
    fn parse(bytes: &mut &'a [u8]) -> Option<Self> {
        let start = *bytes;
        let marker = Marker::from_u8(*bytes.split_off_first()?);
        let length = match marker {
            Marker::FixStr(length) | Marker::FixArray(length) | Marker::FixMap(length) => {
                length.into()
            }
            Marker::Str8 | Marker::Bin8 | Marker::Ext8 => u8::from_be_bytes(*chunk(bytes)?).into(),
            Marker::Str16 | Marker::Bin16 | Marker::Ext16 | Marker::Array16 | Marker::Map16 => {
                u16::from_be_bytes(*chunk(bytes)?).into()
            }
            Marker::Str32 | Marker::Bin32 | Marker::Ext32 | Marker::Array32 | Marker::Map32 => {
                u32::from_be_bytes(*chunk(bytes)?)
            }
            Marker::FixExt1 => 1,
            Marker::FixExt2 => 2,
            Marker::FixExt4 => 4,
            Marker::FixExt8 => 8,
            Marker::FixExt16 => 16,
            _ => 0,
        };
        Some(match marker {
            Marker::Null => Self::Nil,
            Marker::False => Self::Bool(false),
            Marker::True => Self::Bool(true),
            Marker::FixPos(number) => Self::U8(number),
            Marker::FixNeg(number) => Self::I8(number),
            Marker::U8 => Self::U8(u8::from_be_bytes(*chunk(bytes)?)),
            Marker::U16 => Self::U16(u16::from_be_bytes(*chunk(bytes)?)),
            Marker::U32 => Self::U32(u32::from_be_bytes(*chunk(bytes)?)),
            Marker::U64 => Self::U64(u64::from_be_bytes(*chunk(bytes)?)),
            Marker::I8 => Self::I8(i8::from_be_bytes(*chunk(bytes)?)),
            Marker::I16 => Self::I16(i16::from_be_bytes(*chunk(bytes)?)),
            Marker::I32 => Self::I32(i32::from_be_bytes(*chunk(bytes)?)),
            Marker::I64 => Self::I64(i64::from_be_bytes(*chunk(bytes)?)),
            Marker::F32 => Self::F32(f32::from_be_bytes(*chunk(bytes)?)),
            Marker::F64 => Self::F64(f64::from_be_bytes(*chunk(bytes)?)),
            Marker::FixStr(_) | Marker::Str8 | Marker::Str16 | Marker::Str32 => {
                Self::Text(bytes.split_off(..length as usize)?)
            }
            Marker::Bin8 | Marker::Bin16 | Marker::Bin32 => {
                Self::Bytes(bytes.split_off(..length as usize)?)
            }
            Marker::FixArray(_) | Marker::Array16 | Marker::Array32 => Self::Array(length),
            Marker::FixMap(_) | Marker::Map16 | Marker::Map32 => Self::Map(length),
            Marker::FixExt1
            | Marker::FixExt2
            | Marker::FixExt4
            | Marker::FixExt8
            | Marker::FixExt16
            | Marker::Ext8
            | Marker::Ext16
            | Marker::Ext32 => {
                // Its length leaves out the byte that gives its type.
                bytes.split_off(..(length as usize).checked_add(1)?)?;
                Self::Extension(&start[..start.len() - bytes.len()])
            }
            Marker::Reserved => match Mark::ALL.get(usize::from(*bytes.split_off_first()?))? {
                Mark::Some => Self::Some,
                Mark::UnitStruct => Self::UnitStruct,
                Mark::U128 => Self::U128(chunk(bytes)?),
                Mark::I128 => Self::I128(chunk(bytes)?),
            },
        })
    }
}

#[inline]
fn chunk<'a, const N: usize>(bytes: &mut &'a [u8]) -> Option<&'a [u8; N]> {
    let chunk;
    (chunk, *bytes) = bytes.split_first_chunk()?;
    Some(chunk)
}

/// Takes a whole value off the front of `bytes`. It does not recurse, so any depth is safe.
pub(in crate::durable) fn skip_value(bytes: &mut &[u8]) -> Result<(), EncodingError> {
    let mut values_left = 1_u64;
    while values_left > 0 {
        let inside = match Token::take(bytes)? {
            Token::Some => 1,
            Token::Array(length) => u64::from(length),
            Token::Map(length) => 2 * u64::from(length),
            _ => 0,
        };
        values_left = (values_left - 1).saturating_add(inside);
    }
    Ok(())
}
