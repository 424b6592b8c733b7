//! A finite set of allowed values.

use std::collections::HashSet;
use std::ops::Deref;
use std::sync::OnceLock;

use crate::json::Value;

/// Up to this many values, a scan is quicker than hashing.
const SCAN_LIMIT: usize = 16;

/// The values of an `enum` or `const`, in the author's order.
#[derive(Clone, Debug)]
pub struct Literals {
    values: Vec<Value>,
    index: OnceLock<Box<LiteralSet>>,
    phrase: OnceLock<Box<str>>,
}

#[derive(Clone, Debug)]
struct LiteralSet(HashSet<Value>);

impl Literals {
    /// Whether `value` is one of them, in constant time for a long list.
    pub fn contains(&self, value: &Value) -> bool {
        if self.values.len() <= SCAN_LIMIT {
            return self.values.contains(value);
        }
        self.index
            .get_or_init(|| Box::new(LiteralSet(self.values.iter().cloned().collect())))
            .0
            .contains(value)
    }

    /// Keeps those that `other` has too.
    pub fn meet(&mut self, other: &Self) {
        self.values.retain(|value| other.contains(value));
        self.index.take();
        self.phrase.take();
    }

    /// The values as an error lists them, which `write` works out on first use.
    pub(crate) fn phrase(&self, write: fn(&[Value]) -> String) -> &str {
        self.phrase.get_or_init(|| write(&self.values).into())
    }

    /// Whether the string `text` is one of them.
    pub(crate) fn contains_str(&self, text: &str) -> bool {
        if self.values.len() <= SCAN_LIMIT {
            return self.values.iter().any(|value| value.as_str() == Some(text));
        }
        self.contains(&text.into())
    }
}

impl From<Vec<Value>> for Literals {
    fn from(values: Vec<Value>) -> Self {
        Self { values, index: OnceLock::new(), phrase: OnceLock::new() }
    }
}

impl Deref for Literals {
    type Target = [Value];

    fn deref(&self) -> &[Value] {
        &self.values
    }
}
