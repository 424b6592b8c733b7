//! A place inside a value.

use std::fmt;
use std::ops::Deref;

use compact_str::ToCompactString;

use super::{Text, Value, write_string};

/// One step of a [`Path`].
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Segment {
    /// A member of an object.
    Key(Text),
    /// An item of an array.
    Index(usize),
}

impl From<&str> for Segment {
    fn from(key: &str) -> Self {
        Self::Key(key.into())
    }
}

impl From<usize> for Segment {
    fn from(index: usize) -> Self {
        Self::Index(index)
    }
}

/// Keys and indexes from the root of a value. It displays as `a.b[1]`, and as nothing at the root.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Path(Vec<Segment>);

impl Path {
    /// The path of the whole value.
    pub const fn root() -> Self {
        Self(Vec::new())
    }

    /// Adds a step.
    pub fn push(&mut self, segment: impl Into<Segment>) {
        self.0.push(segment.into());
    }

    /// Takes off the last step.
    pub fn pop(&mut self) -> Option<Segment> {
        self.0.pop()
    }

    /// This path with one more step.
    #[must_use]
    pub fn join(&self, segment: impl Into<Segment>) -> Self {
        self.iter().cloned().chain([segment.into()]).collect()
    }

    /// The path as a JSON Pointer, such as `/a/b/1`.
    pub fn to_pointer(&self) -> String {
        self.iter()
            .map(|segment| match segment {
                Segment::Key(key) => format!("/{}", key.replace('~', "~0").replace('/', "~1")),
                Segment::Index(index) => format!("/{index}"),
            })
            .collect()
    }

    /// Appends the form that it displays as.
    pub(crate) fn write(&self, out: &mut String) {
        let is_word = |key: &str| {
            let in_ascii_word = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'$');
            !key.is_empty()
                && (key.bytes().all(in_ascii_word)
                    || key.chars().all(|c| c.is_alphanumeric() || matches!(c, '_' | '-' | '$')))
        };
        for (step, segment) in self.iter().enumerate() {
            match segment {
                Segment::Index(index) => out.extend(["[", &index.to_compact_string(), "]"]),
                Segment::Key(key) if is_word(key) => {
                    if step > 0 {
                        out.push('.');
                    }
                    out.push_str(key);
                }
                Segment::Key(key) => {
                    out.push('[');
                    write_string(key, out);
                    out.push(']');
                }
            }
        }
    }

    /// The path as a JSON list of keys and indexes.
    pub fn to_json(&self) -> Value {
        self.iter()
            .map(|segment| match segment {
                Segment::Key(key) => Value::String(key.clone()),
                Segment::Index(index) => Value::from(*index),
            })
            .collect()
    }
}

impl From<Vec<Segment>> for Path {
    fn from(segments: Vec<Segment>) -> Self {
        Self(segments)
    }
}

impl Deref for Path {
    type Target = [Segment];

    fn deref(&self) -> &[Segment] {
        &self.0
    }
}

impl<S: Into<Segment>> FromIterator<S> for Path {
    fn from_iter<T: IntoIterator<Item = S>>(segments: T) -> Self {
        Self(segments.into_iter().map(Into::into).collect())
    }
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = String::new();
        self.write(&mut text);
        f.pad(&text)
    }
}

crate::serialize_as_json!(Path);
