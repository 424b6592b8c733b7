//! How serde walks through arrays, objects, keys and variants.

use serde::de::{
    Deserialize, DeserializeSeed, Deserializer, EnumAccess, MapAccess, SeqAccess, VariantAccess, Visitor,
};

use super::mismatch::TypeMismatch;
use super::reader::TypedReader;
use crate::check::Code;
use crate::json::{Number, Value};

pub(super) struct Items<'r, 'de> {
    pub(super) reader: &'r mut TypedReader<'de>,
    /// Whether the closing bracket is still to be read.
    pub(super) open: &'r mut bool,
}

pub(super) struct Members<'r, 'de> {
    pub(super) reader: &'r mut TypedReader<'de>,
    pub(super) open: &'r mut bool,
    /// The keys that most likely come next.
    pub(super) fields: std::slice::Iter<'static, &'static str>,
}

/// An object of one member, whose key names the variant.
pub(super) struct Variant<'r, 'de>(pub(super) &'r mut TypedReader<'de>);

/// A key, which is text but may stand for a number, a boolean or a variant; and its likely length.
struct Key<'r, 'de>(&'r mut TypedReader<'de>, Option<usize>);

impl TypedReader<'_> {
    /// Moves to the next member or item. False at `bracket`, which is read too.
    #[inline(always)]
    fn advance(&mut self, bracket: u8, open: &mut bool) -> bool {
        if !*open {
            return false;
        }
        match self.peek() {
            b',' => self.at += 1,
            byte if byte == bracket => {
                self.at += 1;
                *open = false;
            }
            _ => {}
        }
        *open
    }

    #[inline(always)]
    fn pass_colon(&mut self) {
        self.peek();
        self.at += 1;
    }
}

impl<'de> SeqAccess<'de> for Items<'_, 'de> {
    type Error = TypeMismatch;

    #[inline(always)]
    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, TypeMismatch> {
        if self.reader.advance(b']', self.open) {
            seed.deserialize(&mut *self.reader).map(Some)
        } else {
            Ok(None)
        }
    }

    #[inline(always)]
    fn next_element<T: Deserialize<'de>>(&mut self) -> Result<Option<T>, TypeMismatch> {
        self.next_element_seed(std::marker::PhantomData)
    }
}

impl<'de> MapAccess<'de> for Members<'_, 'de> {
    type Error = TypeMismatch;

    #[inline(always)]
    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, TypeMismatch> {
        if self.reader.advance(b'}', self.open) {
            seed.deserialize(Key(self.reader, self.fields.next().map(|field| field.len()))).map(Some)
        } else {
            Ok(None)
        }
    }

    #[inline(always)]
    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, TypeMismatch> {
        self.reader.pass_colon();
        seed.deserialize(&mut *self.reader)
    }

    #[inline(always)]
    fn next_key<K: Deserialize<'de>>(&mut self) -> Result<Option<K>, TypeMismatch> {
        self.next_key_seed(std::marker::PhantomData)
    }

    #[inline(always)]
    fn next_value<T: Deserialize<'de>>(&mut self) -> Result<T, TypeMismatch> {
        self.next_value_seed(std::marker::PhantomData)
    }
}

impl<'de> EnumAccess<'de> for Variant<'_, 'de> {
    type Error = TypeMismatch;
    type Variant = Self;

    fn variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<(S::Value, Self), TypeMismatch> {
        if self.0.peek() != b'"' {
            return Err(TypeMismatch::new(Code::Min, "an object with exactly 1 key", 0));
        }
        let variant = seed.deserialize(Key(self.0, None))?;
        self.0.pass_colon();
        Ok((variant, self))
    }
}

impl<'de> VariantAccess<'de> for Variant<'_, 'de> {
    type Error = TypeMismatch;

    fn unit_variant(self) -> Result<(), TypeMismatch> {
        Deserialize::deserialize(self.0)
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value, TypeMismatch> {
        seed.deserialize(self.0)
    }

    fn tuple_variant<V: Visitor<'de>>(self, _: usize, visitor: V) -> Result<V::Value, TypeMismatch> {
        self.0.deserialize_seq(visitor)
    }

    fn struct_variant<V: Visitor<'de>>(
        self,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, TypeMismatch> {
        self.0.deserialize_struct("", fields, visitor)
    }
}

impl<'de> Key<'_, 'de> {
    /// A reader of the key's text, if `is_literal` finds that to be the JSON that the type wants.
    fn literal(self, expected: &str, is_literal: fn(&str) -> bool) -> Result<TypedReader<'de>, TypeMismatch> {
        self.0.peek();
        match self.0.string()? {
            std::borrow::Cow::Borrowed(text) if is_literal(text) => {
                Ok(TypedReader::new(text, self.0.whole_floats))
            }
            text => Err(TypeMismatch::new(
                Code::Key,
                format!("under a key that is {expected}"),
                Value::from(&*text),
            )),
        }
    }
}

fn is_number(text: &str) -> bool {
    text.parse::<Number>().is_ok()
}

/// Only one spelling of each integer, so that two keys cannot become one.
fn is_integer(text: &str) -> bool {
    is_number(text) && text != "-0" && !text.contains(['.', 'e', 'E'])
}

macro_rules! literal_keys {
    ($expected:literal, $test:expr, $($method:ident)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, TypeMismatch> {
            self.literal($expected, $test)?.$method(visitor)
        }
    )*};
}

impl<'de> Deserializer<'de> for Key<'_, 'de> {
    type Error = TypeMismatch;

    #[inline(always)]
    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, TypeMismatch> {
        self.0.peek();
        match self.1 {
            Some(length) => self.0.visit_key(length, visitor),
            None => self.0.visit_string(visitor),
        }
    }

    #[inline(always)]
    fn deserialize_identifier<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, TypeMismatch> {
        self.deserialize_any(visitor)
    }

    literal_keys!("an integer", is_integer, deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64);
    literal_keys!("an integer", is_integer, deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64);
    literal_keys!("an integer", is_integer, deserialize_u128 deserialize_i128);
    literal_keys!("a number", is_number, deserialize_f32 deserialize_f64);
    literal_keys!("true or false", |text| matches!(text, "true" | "false"), deserialize_bool);

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, TypeMismatch> {
        visitor.visit_some(self)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        visitor: V,
    ) -> Result<V::Value, TypeMismatch> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        name: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, TypeMismatch> {
        self.0.deserialize_enum(name, variants, visitor)
    }

    fn deserialize_bytes<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, TypeMismatch> {
        self.0.deserialize_bytes(visitor)
    }

    fn deserialize_byte_buf<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, TypeMismatch> {
        self.0.deserialize_bytes(visitor)
    }

    serde::forward_to_deserialize_any!(char str string unit unit_struct seq tuple tuple_struct map struct ignored_any);
}
