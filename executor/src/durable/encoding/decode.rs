//! Serde's `Deserializer` for a state.
//!
//! It reads a value as any type that the value fits, because a program's types change between
//! releases: a number as a wider one or as an option, bytes as an array, an array as a struct.

use serde::de::value::SeqDeserializer;
use serde::de::{self, DeserializeOwned, DeserializeSeed, Deserializer, Unexpected, Visitor};
use serde::forward_to_deserialize_any;

use super::depth::Depth;
use super::error::EncodingError;
use super::token::{Token, skip_value};

type Decoded<T> = Result<T, EncodingError>;

/// Reads the value at the front of `bytes`.
pub(in crate::durable) fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Decoded<T> {
    T::deserialize(&mut Decoder { rest: bytes, depth: Depth::new() })
}

struct Decoder<'de> {
    rest: &'de [u8],
    depth: Depth,
}

impl<'de> Decoder<'de> {
    /// Takes the next token if `wanted` makes something of it.
    #[inline]
    fn take_if<T>(&mut self, wanted: impl FnOnce(Token<'de>) -> Option<T>) -> Option<T> {
        let mut rest = self.rest;
        let found = wanted(Token::take(&mut rest).ok()?)?;
        self.rest = rest;
        Some(found)
    }

    /// Every call that can recurse goes through here, even one that takes no bytes.
    #[inline]
    fn nested<T>(&mut self, visit: impl FnOnce(&mut Self) -> Decoded<T>) -> Decoded<T> {
        self.depth.descend()?;
        let value = visit(self);
        self.depth.ascend();
        value
    }

    fn visit<V: Visitor<'de>>(&mut self, token: Token<'de>, visitor: V) -> Decoded<V::Value> {
        let (Token::Array(length) | Token::Map(length)) = token else {
            return match token {
                Token::Some => self.nested(|inner| visitor.visit_some(inner)),
                _ => visit_leaf(token, visitor),
            };
        };
        let mut left = length;
        let value = self.nested(|decoder| match token {
            Token::Map(_) => visitor.visit_map(Items { decoder, left: &mut left }),
            _ => visitor.visit_seq(Items { decoder, left: &mut left }),
        });
        if left > 0 && value.is_ok() { Err(too_many(length, left)) } else { value }
    }

    /// For a type that is made from an array, or from a map if it is a struct.
    fn visit_items<V: Visitor<'de>>(&mut self, visitor: V) -> Decoded<V::Value> {
        match Token::take(&mut self.rest)? {
            Token::Bytes(bytes) => visitor.visit_seq(SeqDeserializer::new(bytes.iter().copied())),
            // A unit struct may since have gained fields that have defaults.
            Token::UnitStruct => self.visit(Token::Array(0), visitor),
            token => self.visit(token, visitor),
        }
    }

    /// Format 1 has a 128-bit number as sixteen bytes, which `from_bytes` gives their sign.
    fn visit_wide<V: Visitor<'de>>(
        &mut self,
        from_bytes: fn(&'de [u8; 16]) -> Token<'de>,
        visitor: V,
    ) -> Decoded<V::Value> {
        let token = match Token::take(&mut self.rest)? {
            Token::Bytes(bytes) => bytes.try_into().map_or(Token::Bytes(bytes), from_bytes),
            token => token,
        };
        self.visit(token, visitor)
    }
}

#[cold]
fn too_many(length: u32, left: u32) -> EncodingError {
    EncodingError::new(format_args!("found {length} items, expected {}", length - left))
}

/// It is apart from [`Decoder::visit`] so that its many cases take no stack in a recursion.
fn visit_leaf<'de, V: Visitor<'de>>(token: Token<'de>, visitor: V) -> Decoded<V::Value> {
    match token {
        Token::Nil | Token::UnitStruct => visitor.visit_unit(),
        Token::Bool(value) => visitor.visit_bool(value),
        Token::U8(number) => visitor.visit_u8(number),
        Token::U16(number) => visitor.visit_u16(number),
        Token::U32(number) => visitor.visit_u32(number),
        Token::U64(number) => visitor.visit_u64(number),
        Token::I8(number) => visitor.visit_i8(number),
        Token::I16(number) => visitor.visit_i16(number),
        Token::I32(number) => visitor.visit_i32(number),
        Token::I64(number) => visitor.visit_i64(number),
        Token::F32(number) => visitor.visit_f32(number),
        Token::F64(number) => visitor.visit_f64(number),
        Token::U128(bytes) => visitor.visit_u128(u128::from_be_bytes(*bytes)),
        Token::I128(bytes) => visitor.visit_i128(i128::from_be_bytes(*bytes)),
        Token::Text(bytes) => match str::from_utf8(bytes) {
            Ok(text) => visitor.visit_borrowed_str(text),
            Err(_) => visitor.visit_borrowed_bytes(bytes),
        },
        Token::Bytes(bytes) => visitor.visit_borrowed_bytes(bytes),
        Token::Extension(bytes) => {
            let mut plain = rmp_serde::Deserializer::from_read_ref(bytes);
            plain.deserialize_any(visitor).map_err(EncodingError::new)
        }
        Token::Some | Token::Array(_) | Token::Map(_) => unreachable!("`visit` takes these"),
    }
}

impl<'de> Deserializer<'de> for &mut Decoder<'de> {
    type Error = EncodingError;

    forward_to_deserialize_any! {
        bool u8 u16 u32 u64 i8 i16 i32 i64 f32 f64 char str string bytes byte_buf unit map identifier
    }

    fn is_human_readable(&self) -> bool {
        false
    }

    #[inline]
    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Decoded<V::Value> {
        let token = Token::take(&mut self.rest)?;
        self.visit(token, visitor)
    }

    fn deserialize_u128<V: Visitor<'de>>(self, visitor: V) -> Decoded<V::Value> {
        self.visit_wide(Token::U128, visitor)
    }

    fn deserialize_i128<V: Visitor<'de>>(self, visitor: V) -> Decoded<V::Value> {
        self.visit_wide(Token::I128, visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Decoded<V::Value> {
        let is_none = self.take_if(|token| match token {
            Token::Nil => Some(true),
            Token::Some => Some(false),
            _ => None,
        });
        if is_none == Some(true) {
            return visitor.visit_none();
        }
        self.nested(|inner| visitor.visit_some(inner))
    }

    fn deserialize_unit_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Decoded<V::Value> {
        match Token::take(&mut self.rest)? {
            // This is how format 1 has it.
            Token::Array(0) => visitor.visit_unit(),
            token => self.visit(token, visitor),
        }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        name: &str,
        visitor: V,
    ) -> Decoded<V::Value> {
        if name == rmp_serde::MSGPACK_EXT_STRUCT_NAME {
            return self.deserialize_any(visitor);
        }
        self.nested(|inner| visitor.visit_newtype_struct(inner))
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Decoded<V::Value> {
        self.visit_items(visitor)
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, _: usize, visitor: V) -> Decoded<V::Value> {
        self.visit_items(visitor)
    }

    fn deserialize_tuple_struct<V: Visitor<'de>>(
        self,
        _: &str,
        _: usize,
        visitor: V,
    ) -> Decoded<V::Value> {
        self.visit_items(visitor)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &str,
        _: &[&str],
        visitor: V,
    ) -> Decoded<V::Value> {
        self.visit_items(visitor)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        _: &[&str],
        visitor: V,
    ) -> Decoded<V::Value> {
        if self.take_if(|token| matches!(token, Token::Map(1)).then_some(())).is_some() {
            self.nested(|decoder| visitor.visit_enum(Variant { decoder, has_data: true }))
        } else {
            visitor.visit_enum(Variant { decoder: self, has_data: false })
        }
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Decoded<V::Value> {
        skip_value(&mut self.rest)?;
        visitor.visit_unit()
    }
}

/// The rest of an array or a map.
struct Items<'a, 'de> {
    decoder: &'a mut Decoder<'de>,
    left: &'a mut u32,
}

impl<'de> de::SeqAccess<'de> for Items<'_, 'de> {
    type Error = EncodingError;

    #[inline]
    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Decoded<Option<S::Value>> {
        let Some(left) = self.left.checked_sub(1) else { return Ok(None) };
        *self.left = left;
        seed.deserialize(&mut *self.decoder).map(Some)
    }

    fn size_hint(&self) -> Option<usize> {
        Some(*self.left as usize)
    }
}

impl<'de> de::MapAccess<'de> for Items<'_, 'de> {
    type Error = EncodingError;

    #[inline]
    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Decoded<Option<S::Value>> {
        de::SeqAccess::next_element_seed(self, seed)
    }

    #[inline]
    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Decoded<S::Value> {
        seed.deserialize(&mut *self.decoder)
    }

    fn size_hint(&self) -> Option<usize> {
        Some(*self.left as usize)
    }
}

/// A variant's name, which its data follows if it has any.
struct Variant<'a, 'de> {
    decoder: &'a mut Decoder<'de>,
    has_data: bool,
}

impl<'a, 'de> Variant<'a, 'de> {
    fn data(self) -> Decoded<&'a mut Decoder<'de>> {
        let missing = || de::Error::invalid_type(Unexpected::UnitVariant, &"a variant with data");
        self.has_data.then_some(self.decoder).ok_or_else(missing)
    }
}

impl<'de> de::EnumAccess<'de> for Variant<'_, 'de> {
    type Error = EncodingError;
    type Variant = Self;

    fn variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Decoded<(S::Value, Self)> {
        Ok((seed.deserialize(&mut *self.decoder)?, self))
    }
}

impl<'de> de::VariantAccess<'de> for Variant<'_, 'de> {
    type Error = EncodingError;

    fn unit_variant(self) -> Decoded<()> {
        if self.has_data { de::Deserialize::deserialize(self.decoder) } else { Ok(()) }
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Decoded<S::Value> {
        seed.deserialize(self.data()?)
    }

    fn tuple_variant<V: Visitor<'de>>(self, _: usize, visitor: V) -> Decoded<V::Value> {
        self.data()?.visit_items(visitor)
    }

    fn struct_variant<V: Visitor<'de>>(self, _: &[&str], visitor: V) -> Decoded<V::Value> {
        self.data()?.visit_items(visitor)
    }
}
