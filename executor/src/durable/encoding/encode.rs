//! Serde's `Serializer` for a state.

use rmp::Marker;
use serde::ser::{self, Serialize};

use super::depth::Depth;
use super::error::EncodingError;
use super::token::Mark;

type Encoded = Result<(), EncodingError>;

/// Appends `value` to `out`. After an error, `out` ends with a part of it.
#[inline]
pub(in crate::durable) fn encode(value: &impl Serialize, out: &mut Vec<u8>) -> Encoded {
    value.serialize(&mut Encoder { out, depth: Depth::new() })
}

struct Encoder<'a> {
    out: &'a mut Vec<u8>,
    depth: Depth,
}

impl<'a> Encoder<'a> {
    #[inline]
    fn nested<T: Serialize + ?Sized>(&mut self, value: &T) -> Encoded {
        self.depth.descend()?;
        let encoded = value.serialize(&mut *self);
        self.depth.ascend();
        encoded
    }

    #[inline]
    fn mark(&mut self, mark: Mark, bytes: &[u8]) -> Encoded {
        self.out.extend(mark.to_bytes());
        self.out.extend(bytes);
        Ok(())
    }

    /// Marks the value at `start` as `Some` if it would otherwise be read as `None`. A unit struct
    /// would be, once serde has buffered it for `flatten` or `tag`.
    #[inline]
    fn mark_some_at(&mut self, start: usize) {
        let value = &self.out[start..];
        if value.starts_with(&[Marker::Null.to_u8()])
            || value.starts_with(&Mark::Some.to_bytes())
            || value.starts_with(&Mark::UnitStruct.to_bytes())
        {
            self.out.splice(start..start, Mark::Some.to_bytes());
        }
    }

    /// Begins the map of one entry that holds a variant's data.
    #[inline]
    fn name_variant(&mut self, variant: &str) -> Encoded {
        self.out.push(Marker::FixMap(1).to_u8());
        ser::Serializer::serialize_str(self, variant)
    }

    #[inline]
    fn open<'b>(&'b mut self, form: Form, length: usize) -> Result<Items<'a, 'b>, EncodingError> {
        self.depth.descend()?;
        let start = self.out.len();
        form.write_length(self.out, length)?;
        let header = start..self.out.len();
        Ok(Items { encoder: self, form, header, stated: length, count: 0, is_variant: false })
    }

    #[inline]
    fn open_variant<'b>(
        &'b mut self,
        variant: &str,
        form: Form,
        length: usize,
    ) -> Result<Items<'a, 'b>, EncodingError> {
        self.depth.descend()?;
        self.name_variant(variant)?;
        Ok(Items { is_variant: true, ..self.open(form, length)? })
    }
}

#[inline]
fn written<T>(outcome: Result<T, impl std::fmt::Display>) -> Encoded {
    outcome.map(drop).map_err(EncodingError::new)
}

#[inline]
fn fitting(length: usize) -> Result<u32, EncodingError> {
    u32::try_from(length).map_err(|_| EncodingError::new("it holds 2³² items or more"))
}

#[derive(Clone, Copy)]
enum Form {
    Array,
    Map,
}

impl Form {
    #[inline]
    fn write_length(self, out: &mut Vec<u8>, length: usize) -> Encoded {
        match self {
            Self::Array => written(rmp::encode::write_array_len(out, fitting(length)?)),
            Self::Map => written(rmp::encode::write_map_len(out, fitting(length)?)),
        }
    }
}

/// An array or a map that is being written.
struct Items<'a, 'b> {
    encoder: &'b mut Encoder<'a>,
    form: Form,
    /// Where its length is written. That is corrected at the end if it was unknown or wrong.
    header: std::ops::Range<usize>,
    stated: usize,
    count: usize,
    is_variant: bool,
}

impl Items<'_, '_> {
    #[inline]
    fn close(self) -> Encoded {
        self.encoder.depth.ascend();
        if self.is_variant {
            self.encoder.depth.ascend();
        }
        if self.count != self.stated {
            let mut header = Vec::new();
            self.form.write_length(&mut header, self.count)?;
            self.encoder.out.splice(self.header, header);
        }
        Ok(())
    }
}

/// Methods that hand a number to one of `rmp`'s functions.
macro_rules! numbers {
    ($write:ident: $($method:ident($type:ty)),+) => {$(
        #[inline]
        fn $method(self, number: $type) -> Encoded {
            written(rmp::encode::$write(self.out, number.into()))
        }
    )+};
}

impl<'a, 'b> ser::Serializer for &'b mut Encoder<'a> {
    type Ok = ();
    type Error = EncodingError;
    type SerializeSeq = Items<'a, 'b>;
    type SerializeTuple = Items<'a, 'b>;
    type SerializeTupleStruct = Items<'a, 'b>;
    type SerializeTupleVariant = Items<'a, 'b>;
    type SerializeMap = Items<'a, 'b>;
    type SerializeStruct = Items<'a, 'b>;
    type SerializeStructVariant = Items<'a, 'b>;

    numbers!(write_uint: serialize_u8(u8), serialize_u16(u16), serialize_u32(u32), serialize_u64(u64));
    numbers!(write_sint: serialize_i8(i8), serialize_i16(i16), serialize_i32(i32), serialize_i64(i64));
    numbers!(write_f32: serialize_f32(f32));
    numbers!(write_f64: serialize_f64(f64));
    numbers!(write_bool: serialize_bool(bool));

    fn is_human_readable(&self) -> bool {
        false
    }

    fn serialize_u128(self, number: u128) -> Encoded {
        self.mark(Mark::U128, &number.to_be_bytes())
    }

    fn serialize_i128(self, number: i128) -> Encoded {
        self.mark(Mark::I128, &number.to_be_bytes())
    }

    fn serialize_char(self, letter: char) -> Encoded {
        self.serialize_str(letter.encode_utf8(&mut [0; 4]))
    }

    #[inline]
    fn serialize_str(self, text: &str) -> Encoded {
        written(rmp::encode::write_str_len(self.out, fitting(text.len())?))?;
        self.out.extend(text.as_bytes());
        Ok(())
    }

    fn serialize_bytes(self, bytes: &[u8]) -> Encoded {
        written(rmp::encode::write_bin_len(self.out, fitting(bytes.len())?))?;
        self.out.extend(bytes);
        Ok(())
    }

    #[inline]
    fn serialize_none(self) -> Encoded {
        self.serialize_unit()
    }

    #[inline]
    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Encoded {
        let start = self.out.len();
        self.nested(value)?;
        self.mark_some_at(start);
        Ok(())
    }

    #[inline]
    fn serialize_unit(self) -> Encoded {
        self.out.push(Marker::Null.to_u8());
        Ok(())
    }

    fn serialize_unit_struct(self, _: &'static str) -> Encoded {
        self.mark(Mark::UnitStruct, &[])
    }

    #[inline]
    fn serialize_unit_variant(self, _: &'static str, _: u32, variant: &'static str) -> Encoded {
        self.serialize_str(variant)
    }

    #[inline]
    fn serialize_newtype_struct<T: Serialize + ?Sized>(
        self,
        name: &'static str,
        value: &T,
    ) -> Encoded {
        if name == rmp_serde::MSGPACK_EXT_STRUCT_NAME {
            let mut plain = rmp_serde::Serializer::new(&mut *self.out);
            return written(plain.serialize_newtype_struct(name, value));
        }
        self.nested(value)
    }

    #[inline]
    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: &'static str,
        _: u32,
        variant: &'static str,
        value: &T,
    ) -> Encoded {
        self.name_variant(variant)?;
        self.nested(value)
    }

    #[inline]
    fn serialize_seq(self, length: Option<usize>) -> Result<Items<'a, 'b>, EncodingError> {
        self.open(Form::Array, length.unwrap_or(0))
    }

    #[inline]
    fn serialize_tuple(self, length: usize) -> Result<Items<'a, 'b>, EncodingError> {
        self.open(Form::Array, length)
    }

    #[inline]
    fn serialize_tuple_struct(
        self,
        _: &'static str,
        length: usize,
    ) -> Result<Items<'a, 'b>, EncodingError> {
        self.open(Form::Array, length)
    }

    #[inline]
    fn serialize_tuple_variant(
        self,
        _: &'static str,
        _: u32,
        variant: &'static str,
        length: usize,
    ) -> Result<Items<'a, 'b>, EncodingError> {
        self.open_variant(variant, Form::Array, length)
    }

    #[inline]
    fn serialize_map(self, length: Option<usize>) -> Result<Items<'a, 'b>, EncodingError> {
        self.open(Form::Map, length.unwrap_or(0))
    }

    #[inline]
    fn serialize_struct(
        self,
        _: &'static str,
        length: usize,
    ) -> Result<Items<'a, 'b>, EncodingError> {
        self.open(Form::Map, length)
    }

    #[inline]
    fn serialize_struct_variant(
        self,
        _: &'static str,
        _: u32,
        variant: &'static str,
        length: usize,
    ) -> Result<Items<'a, 'b>, EncodingError> {
        self.open_variant(variant, Form::Map, length)
    }
}

/// Serde has a trait for each kind of array and struct, and they differ only in their names.
macro_rules! items {
    ($($trait:ident::$method:ident($($key:ident)?)),+) => {$(
        impl ser::$trait for Items<'_, '_> {
            type Ok = ();
            type Error = EncodingError;

            #[inline]
            fn $method<T: Serialize + ?Sized>(
                &mut self,
                $($key: &'static str,)?
                value: &T,
            ) -> Encoded {
                self.count += 1;
                $($key.serialize(&mut *self.encoder)?;)?
                value.serialize(&mut *self.encoder)
            }

            #[inline]
            fn end(self) -> Encoded {
                self.close()
            }
        }
    )+};
}

items!(
    SerializeSeq::serialize_element(),
    SerializeTuple::serialize_element(),
    SerializeTupleStruct::serialize_field(),
    SerializeTupleVariant::serialize_field(),
    SerializeStruct::serialize_field(key),
    SerializeStructVariant::serialize_field(key)
);

impl ser::SerializeMap for Items<'_, '_> {
    type Ok = ();
    type Error = EncodingError;

    #[inline]
    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Encoded {
        self.count += 1;
        key.serialize(&mut *self.encoder)
    }

    #[inline]
    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Encoded {
        value.serialize(&mut *self.encoder)
    }

    #[inline]
    fn end(self) -> Encoded {
        self.close()
    }
}
