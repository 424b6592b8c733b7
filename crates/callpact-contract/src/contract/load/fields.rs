//! Reading the parts of a contract file, each with its place.

use callpact::json::{Object, Segment};
use callpact::{Path, SchemaError, Value};

use crate::contract::{Pointer, excerpt};

pub(super) type Read<T> = Result<T, SchemaError>;

/// A value in a contract, and where it is.
#[derive(Clone)]
pub(super) struct Field<'a> {
    pub(super) value: &'a Value,
    pub(super) path: Path,
}

impl<'a> Field<'a> {
    pub(super) fn mistake(&self, message: impl Into<String>) -> SchemaError {
        SchemaError::new(self.path.clone(), message)
    }

    pub(super) fn must_be(&self, expected: &str) -> SchemaError {
        self.mistake(format!("must be {expected} (was {})", excerpt(self.value)))
    }

    fn inner(&self, segment: impl Into<Segment>, value: &'a Value) -> Self {
        Self { value, path: self.path.join(segment) }
    }

    pub(super) fn get(&self, key: &str) -> Option<Self> {
        Some(self.inner(key, self.value.get(key)?))
    }

    /// The member `key`, unless it is absent or left empty.
    pub(super) fn given(&self, key: &str) -> Option<Self> {
        self.get(key).filter(|field| !field.value.is_null())
    }

    pub(super) fn required(&self, key: &str) -> Read<Self> {
        self.get(key).ok_or_else(|| self.mistake(format!("needs `{key}`")))
    }

    fn object(&self) -> Read<&'a Object> {
        self.value.as_object().ok_or_else(|| self.must_be("a mapping"))
    }

    pub(super) fn members(&self) -> Read<Vec<(&'a str, Self)>> {
        Ok(self.object()?.iter().map(|(key, value)| (key, self.inner(key, value))).collect())
    }

    /// A mistake for each key that is not among `known`.
    pub(super) fn strangers(&self, known: &[&str]) -> Read<Vec<SchemaError>> {
        let unknown = self.members()?.into_iter().filter(|(key, _)| !known.contains(key));
        let mistake = |(key, field): (&str, Self)| {
            field.mistake(format!("unknown key `{key}`")).with_hint(suggestion(key, known))
        };
        Ok(unknown.map(mistake).collect())
    }

    pub(super) fn only_keys(&self, known: &[&str]) -> Read<()> {
        self.strangers(known)?.into_iter().next().map_or(Ok(()), Err)
    }

    pub(super) fn items(&self) -> Read<Vec<Self>> {
        let items = self.value.as_array().ok_or_else(|| self.must_be("a list"))?;
        Ok(items.iter().enumerate().map(|(index, item)| self.inner(index, item)).collect())
    }

    pub(super) fn text(&self) -> Read<&'a str> {
        self.value.as_str().ok_or_else(|| self.must_be("a string"))
    }

    /// A string that can be shown on one line.
    pub(super) fn name(&self) -> Read<&'a str> {
        let is_name = |text: &&str| !text.trim().is_empty() && !text.contains(char::is_control);
        self.value.as_str().filter(is_name).ok_or_else(|| self.must_be("a name"))
    }

    pub(super) fn pointer(&self) -> Read<Pointer> {
        self.text()?.parse().map_err(|why: String| self.mistake(why))
    }

    /// Whether this mapping says `otherwise: review`.
    pub(super) fn goes_to_review(&self) -> Read<bool> {
        match self.get("otherwise") {
            Some(field) if field.value.as_str() != Some("review") => Err(field.must_be("`review`")),
            field => Ok(field.is_some()),
        }
    }
}

/// The nearest of `known` to `word`, or else all of them.
pub(super) fn suggestion(word: &str, known: &[&str]) -> String {
    match callpact::check::likely_meant(word, known.iter().copied()) {
        Some(nearest) => format!("did you mean `{nearest}`?"),
        None => format!("expected one of: {}", known.join(", ")),
    }
}
