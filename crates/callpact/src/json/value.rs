//! The JSON value.

use std::hash::{DefaultHasher, Hash, Hasher};

use super::{Map, Number, Path, Segment, Text};

/// A JSON object, in the order its keys were written.
pub type Object = Map<Value>;

/// A JSON value that keeps key order and exact numbers.
///
/// Read one with [`str::parse`]. `{}` writes it compactly and `{:#}` with indentation. Equality is
/// JSON Schema's: it ignores key order and the spelling of numbers.
///
/// ```
/// let value: callpact::Value = r#"{"id": 12345678901234567890123, "price": 3.10}"#.parse()?;
/// assert_eq!(value["price"].to_string(), "3.10");
/// # Ok::<(), callpact::json::SyntaxError>(())
/// ```
#[derive(Clone, Default, PartialEq, Eq)]
pub enum Value {
    /// `null`.
    #[default]
    Null,
    /// `true` or `false`.
    Bool(bool),
    /// A number.
    Number(Number),
    /// A string.
    String(Text),
    /// An array.
    Array(Vec<Value>),
    /// An object.
    Object(Object),
}

/// Builds a [`Value::Object`] from keys and anything that converts into a [`Value`].
///
/// ```
/// let call = callpact::object! { "city" => "Oslo", "days" => 3, "tags" => vec!["a", "b"] };
/// assert_eq!(call.to_string(), r#"{"city":"Oslo","days":3,"tags":["a","b"]}"#);
/// ```
#[macro_export]
macro_rules! object {
    () => { $crate::Value::Object($crate::json::Object::new()) };
    ($($key:expr => $value:expr),+ $(,)?) => {
        $crate::Value::Object(<$crate::json::Object as ::core::iter::FromIterator<_>>::from_iter([
            $(($crate::json::Text::from($key), $crate::Value::from($value))),+
        ]))
    };
}

impl Value {
    /// Whether this is `null`.
    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    /// The boolean, if this is one.
    pub fn as_bool(&self) -> Option<bool> {
        if let Self::Bool(flag) = self { Some(*flag) } else { None }
    }

    /// The number, if this is one.
    pub fn as_number(&self) -> Option<&Number> {
        if let Self::Number(number) = self { Some(number) } else { None }
    }

    /// The integer, if this is one in the range of `T`.
    pub fn as_integer<T: TryFrom<i128>>(&self) -> Option<T> {
        self.as_number()?.to_integer()
    }

    /// The string, if this is one.
    pub fn as_str(&self) -> Option<&str> {
        if let Self::String(text) = self { Some(text) } else { None }
    }

    /// The items, if this is an array.
    pub fn as_array(&self) -> Option<&[Value]> {
        if let Self::Array(items) = self { Some(items) } else { None }
    }

    /// The items to change, if this is an array.
    pub fn as_array_mut(&mut self) -> Option<&mut Vec<Value>> {
        if let Self::Array(items) = self { Some(items) } else { None }
    }

    /// The members, if this is an object.
    pub fn as_object(&self) -> Option<&Object> {
        if let Self::Object(members) = self { Some(members) } else { None }
    }

    /// The members to change, if this is an object.
    pub fn as_object_mut(&mut self) -> Option<&mut Object> {
        if let Self::Object(members) = self { Some(members) } else { None }
    }

    /// The member `key`, if this is an object that has it.
    pub fn get(&self, key: &str) -> Option<&Value> {
        self.as_object()?.get(key)
    }

    /// The value at `path`.
    pub fn at(&self, path: &Path) -> Option<&Value> {
        path.iter().try_fold(self, |value, segment| match segment {
            Segment::Key(key) => value.get(key),
            Segment::Index(index) => value.as_array()?.get(*index),
        })
    }

    /// The value at `path`, to change.
    pub fn at_mut(&mut self, path: &Path) -> Option<&mut Value> {
        path.iter().try_fold(self, |value, segment| match segment {
            Segment::Key(key) => value.as_object_mut()?.get_mut(key),
            Segment::Index(index) => value.as_array_mut()?.get_mut(*index),
        })
    }
}

/// Gives `null` where there is no such member.
impl std::ops::Index<&str> for Value {
    type Output = Value;

    fn index(&self, key: &str) -> &Value {
        self.get(key).unwrap_or(&Value::Null)
    }
}

/// Gives `null` where there is no such item.
impl std::ops::Index<usize> for Value {
    type Output = Value;

    fn index(&self, index: usize) -> &Value {
        self.as_array().and_then(|items| items.get(index)).unwrap_or(&Value::Null)
    }
}

impl Hash for Value {
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::mem::discriminant(self).hash(state);
        match self {
            Self::Null => {}
            Self::Bool(flag) => flag.hash(state),
            Self::Number(number) => number.hash(state),
            Self::String(text) => text.hash(state),
            Self::Array(items) => items.hash(state),
            // A sum, because equal objects may order their keys differently.
            Self::Object(members) => state.write_u64(members.iter().fold(0, |sum, member| {
                let mut hasher = DefaultHasher::new();
                member.hash(&mut hasher);
                hasher.finish().wrapping_add(sum)
            })),
        }
    }
}
