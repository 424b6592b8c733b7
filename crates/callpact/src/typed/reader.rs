//! A deserializer for text that is known to be strict JSON. It checks no syntax.

use std::borrow::Cow;

use serde::de::value::CowStrDeserializer;
use serde::de::{Deserialize, Deserializer, Error as _, Visitor};

use super::access::{Items, Members, Variant};
use super::mismatch::TypeMismatch;
use crate::check::Code;
use crate::json::{MAX_DEPTH, Scanner, token, vector};

/// What a number such as `1.0` is to a type that does not say what it wants.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum WholeFloats {
    AsFloats,
    AsIntegers,
}

/// The numbers that were handed to a type which did not say what it wants, and may have cast them.
#[derive(Clone, Copy, Default)]
pub(super) struct UntypedNumbers {
    pub(super) beyond_f32: bool,
    pub(super) beyond_f64: bool,
}

pub(super) struct TypedReader<'de> {
    pub(super) text: &'de str,
    pub(super) at: usize,
    pub(super) whole_floats: WholeFloats,
    pub(super) seen: UntypedNumbers,
}

impl<'de> TypedReader<'de> {
    #[inline]
    pub(super) fn new(text: &'de str, whole_floats: WholeFloats) -> Self {
        Self { text, at: 0, whole_floats, seen: UntypedNumbers::default() }
    }

    /// The value, or the mismatch and the offset at which reading stopped.
    #[inline]
    pub(super) fn read<T: Deserialize<'de>>(
        text: &'de str,
        whole_floats: WholeFloats,
    ) -> Result<(T, UntypedNumbers), (TypeMismatch, usize)> {
        let mut reader = Self::new(text, whole_floats);
        match T::deserialize(&mut reader) {
            Ok(value) => Ok((value, reader.seen)),
            Err(mismatch) => Err((mismatch, reader.at)),
        }
    }

    /// The byte at `at`, or zero past the end.
    #[inline(always)]
    pub(super) fn byte(&self, at: usize) -> u8 {
        self.text.as_bytes().get(at).copied().unwrap_or(0)
    }

    /// Passes white space and shows the next byte.
    #[inline(always)]
    pub(super) fn peek(&mut self) -> u8 {
        match self.byte(self.at) {
            byte @ b'!'.. => byte,
            _ => self.peek_after_space(),
        }
    }

    fn peek_after_space(&mut self) -> u8 {
        self.at = token::skip_space(self.text.as_bytes(), self.at);
        self.byte(self.at)
    }

    /// Reads the string that starts here, if it has no escape.
    #[inline(always)]
    pub(super) fn plain_string(&mut self) -> Option<&'de str> {
        let start = self.at + 1;
        let end = vector::next_special(self.text.as_bytes(), start);
        if self.byte(end) != b'"' {
            return None;
        }
        self.at = end + 1;
        self.text.get(start..end)
    }

    /// Reads the string that starts here.
    pub(super) fn string(&mut self) -> Result<Cow<'de, str>, TypeMismatch> {
        self.scanning(Scanner::string)
    }

    fn scanning<T>(
        &mut self,
        scan: impl FnOnce(&mut Scanner<'de>) -> Result<T, crate::json::SyntaxError>,
    ) -> Result<T, TypeMismatch> {
        let mut scanner = Scanner::starting_at(self.text, self.at);
        let found = scan(&mut scanner).map_err(TypeMismatch::custom)?;
        self.at = scanner.offset();
        Ok(found)
    }

    #[inline(always)]
    pub(super) fn visit_string<V: Visitor<'de>>(&mut self, visitor: V) -> Result<V::Value, TypeMismatch> {
        match self.plain_string() {
            Some(text) => visitor.visit_borrowed_str(text),
            None => self.visit_escaped(visitor),
        }
    }

    #[inline(never)]
    fn visit_escaped<V: Visitor<'de>>(&mut self, visitor: V) -> Result<V::Value, TypeMismatch> {
        visitor.visit_string(self.string()?.into_owned())
    }

    /// Reads the key that starts here. Where it is `length` bytes long, as the next field's name is,
    /// the processor can go on to the value without waiting for the search.
    #[inline(always)]
    pub(super) fn visit_key<V: Visitor<'de>>(
        &mut self,
        length: usize,
        visitor: V,
    ) -> Result<V::Value, TypeMismatch> {
        let (start, end) = (self.at + 1, self.at + 1 + length);
        if self.byte(end) == b'"'
            && vector::next_special(self.text.as_bytes(), start) >= end
            && let Some(key) = self.text.get(start..end)
        {
            self.at = end + 1;
            return visitor.visit_borrowed_str(key);
        }
        self.visit_other_key(visitor)
    }

    #[inline(never)]
    fn visit_other_key<V: Visitor<'de>>(&mut self, visitor: V) -> Result<V::Value, TypeMismatch> {
        self.visit_string(visitor)
    }

    /// Reads the closing bracket, which a visitor must have come to.
    #[inline(always)]
    pub(super) fn close(&mut self, bracket: u8) -> Result<(), TypeMismatch> {
        if self.peek() != bracket {
            return Err(self.surplus());
        }
        self.at += 1;
        Ok(())
    }

    /// Stops inside the first member or item that was left unread, which the error then names.
    #[cold]
    fn surplus(&mut self) -> TypeMismatch {
        self.at += 1 + usize::from(self.peek() == b',');
        TypeMismatch::new(Code::Undeclared, "removed", "")
    }

    #[inline(always)]
    fn visit_array<V: Visitor<'de>>(&mut self, visitor: V) -> Result<V::Value, TypeMismatch> {
        self.at += 1;
        let mut open = true;
        let value = visitor.visit_seq(Items { reader: self, open: &mut open })?;
        if open {
            self.close(b']')?;
        }
        Ok(value)
    }

    #[inline(always)]
    fn visit_object<V: Visitor<'de>>(&mut self, visitor: V) -> Result<V::Value, TypeMismatch> {
        self.visit_struct(&[], visitor)
    }

    #[inline(always)]
    fn visit_struct<V: Visitor<'de>>(
        &mut self,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, TypeMismatch> {
        self.at += 1;
        let mut open = true;
        let value = visitor.visit_map(Members { reader: self, open: &mut open, fields: fields.iter() })?;
        if open {
            self.close(b'}')?;
        }
        Ok(value)
    }

    /// This is not inlined, since a type that says what it wants comes here only with an error.
    #[inline(never)]
    pub(super) fn visit_other<V: Visitor<'de>>(&mut self, visitor: V) -> Result<V::Value, TypeMismatch> {
        self.deserialize_any(visitor)
    }

    #[inline(always)]
    fn literal(&mut self, word: &str) {
        self.at += word.len();
    }
}

macro_rules! expecting {
    ($($method:ident($($unused:ty),*) $first:literal $visit:ident;)*) => {$(
        #[inline]
        fn $method<V: Visitor<'de>>(self, $(_: $unused,)* visitor: V) -> Result<V::Value, TypeMismatch> {
            if self.peek() == $first { self.$visit(visitor) } else { self.visit_other(visitor) }
        }
    )*};
}

macro_rules! numbers {
    ($($method:ident $visit:ident $number:ty;)*) => {$(
        #[inline]
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, TypeMismatch> {
            match self.peek() {
                b'-' | b'0'..=b'9' => self.$visit::<$number, V>(visitor),
                _ => self.visit_other(visitor),
            }
        }
    )*};
}

impl<'de> Deserializer<'de> for &mut TypedReader<'de> {
    type Error = TypeMismatch;

    #[inline]
    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, TypeMismatch> {
        match self.peek() {
            b'"' => self.visit_string(visitor),
            b'{' => self.visit_object(visitor),
            b'[' => self.visit_array(visitor),
            b't' | b'f' => self.deserialize_bool(visitor),
            b'n' => {
                self.literal("null");
                visitor.visit_unit()
            }
            b'-' | b'0'..=b'9' => self.visit_number(visitor),
            _ => Err(TypeMismatch::custom("the type read past the end of its value")),
        }
    }

    expecting! {
        deserialize_str() b'"' visit_string;
        deserialize_string() b'"' visit_string;
        deserialize_char() b'"' visit_string;
        deserialize_identifier() b'"' visit_string;
        deserialize_seq() b'[' visit_array;
        deserialize_tuple(usize) b'[' visit_array;
        deserialize_tuple_struct(&'static str, usize) b'[' visit_array;
        deserialize_map() b'{' visit_object;
    }

    #[inline]
    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, TypeMismatch> {
        if self.peek() == b'{' { self.visit_struct(fields, visitor) } else { self.visit_other(visitor) }
    }

    numbers! {
        deserialize_u8 visit_integer u8;
        deserialize_u16 visit_integer u16;
        deserialize_u32 visit_integer u32;
        deserialize_u64 visit_integer u64;
        deserialize_u128 visit_integer u128;
        deserialize_i8 visit_integer i8;
        deserialize_i16 visit_integer i16;
        deserialize_i32 visit_integer i32;
        deserialize_i64 visit_integer i64;
        deserialize_i128 visit_integer i128;
        deserialize_f32 visit_float f32;
        deserialize_f64 visit_float f64;
    }

    #[inline]
    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, TypeMismatch> {
        let first @ (b't' | b'f') = self.peek() else { return self.visit_other(visitor) };
        self.literal(if first == b't' { "true" } else { "false" });
        visitor.visit_bool(first == b't')
    }

    #[inline]
    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, TypeMismatch> {
        if self.peek() != b'n' {
            return visitor.visit_some(self);
        }
        self.literal("null");
        visitor.visit_none()
    }

    #[inline]
    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        visitor: V,
    ) -> Result<V::Value, TypeMismatch> {
        visitor.visit_newtype_struct(self)
    }

    #[inline]
    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, TypeMismatch> {
        match self.peek() {
            b'"' => match self.plain_string() {
                Some(name) => visitor.visit_enum(serde::de::value::BorrowedStrDeserializer::new(name)),
                None => visitor.visit_enum(CowStrDeserializer::new(self.string()?)),
            },
            b'{' => {
                self.at += 1;
                let value = visitor.visit_enum(Variant(self))?;
                self.close(b'}').map(|()| value)
            }
            _ => self.visit_other(visitor),
        }
    }

    fn deserialize_bytes<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, TypeMismatch> {
        if self.peek() != b'"' {
            return self.visit_other(visitor);
        }
        match self.string()? {
            Cow::Borrowed(text) => visitor.visit_borrowed_bytes(text.as_bytes()),
            Cow::Owned(text) => visitor.visit_byte_buf(text.into_bytes()),
        }
    }

    fn deserialize_byte_buf<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, TypeMismatch> {
        self.deserialize_bytes(visitor)
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, TypeMismatch> {
        self.scanning(|scanner| scanner.skip(MAX_DEPTH))?;
        visitor.visit_unit()
    }

    serde::forward_to_deserialize_any!(unit unit_struct);
}
