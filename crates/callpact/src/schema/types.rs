//! Sets of JSON types.

use std::ops::{BitAnd, BitOr, Not};

use crate::json::Value;

/// A set of JSON types. Numbers are split in two, so that `integer` is a subset of `number`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Types(u8);

impl Types {
    /// No value.
    pub const NONE: Self = Self(0);
    /// `null`.
    pub const NULL: Self = Self(1);
    /// `true` and `false`.
    pub const BOOLEAN: Self = Self(2);
    /// Numbers with no fractional part.
    pub const INTEGER: Self = Self(4);
    /// Numbers with a fractional part.
    pub const FRACTION: Self = Self(8);
    /// All numbers.
    pub const NUMBER: Self = Self(12);
    /// Strings.
    pub const STRING: Self = Self(16);
    /// Arrays.
    pub const ARRAY: Self = Self(32);
    /// Objects.
    pub const OBJECT: Self = Self(64);
    /// Every JSON value.
    pub const JSON: Self = Self(127);
    /// A host language's values that JSON has no form for.
    pub const FOREIGN: Self = Self(128);
    /// Every value.
    pub const ANY: Self = Self(255);

    /// Objects and arrays.
    pub const CONTAINER: Self = Self(96);

    const NAMES: [(&'static str, Self); 7] = [
        ("string", Self::STRING),
        ("number", Self::NUMBER),
        ("integer", Self::INTEGER),
        ("boolean", Self::BOOLEAN),
        ("object", Self::OBJECT),
        ("array", Self::ARRAY),
        ("null", Self::NULL),
    ];

    /// The type of `value`.
    pub fn of(value: &Value) -> Self {
        match value {
            Value::Null => Self::NULL,
            Value::Bool(_) => Self::BOOLEAN,
            Value::Number(number) if number.is_integer() => Self::INTEGER,
            Value::Number(_) => Self::FRACTION,
            Value::String(_) => Self::STRING,
            Value::Array(_) => Self::ARRAY,
            Value::Object(_) => Self::OBJECT,
        }
    }

    /// The type that JSON Schema calls `name`.
    pub fn named(name: &str) -> Option<Self> {
        Self::NAMES.iter().find(|(known, _)| *known == name).map(|&(_, types)| types)
    }

    /// JSON Schema's names for the set, with `null` last.
    pub fn names(self) -> impl Iterator<Item = &'static str> + Clone {
        let shown = move |types| match types {
            Self::NUMBER => self.overlaps(Self::FRACTION),
            Self::INTEGER => self & Self::NUMBER == Self::INTEGER,
            _ => self.overlaps(types),
        };
        Self::NAMES.into_iter().filter(move |&(_, types)| shown(types)).map(|(name, _)| name)
    }

    /// Whether the set holds all of `other`.
    #[inline]
    pub const fn contains(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }

    /// Whether the set holds any of `other`.
    #[inline]
    pub const fn overlaps(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}

impl BitOr for Types {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitAnd for Types {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl Not for Types {
    type Output = Self;

    fn not(self) -> Self {
        Self(!self.0)
    }
}
