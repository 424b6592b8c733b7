//! The named values of an address's query or of a submitted form.

use std::collections::BTreeMap;
use std::fmt::Display;

use crate::text::{from_browser, visible};

/// Named values. Of two with one name, the later holds.
#[derive(Clone, Debug, Default)]
pub(crate) struct Params(BTreeMap<String, String>);

impl Params {
    pub(crate) fn read(encoded: &[u8]) -> Self {
        Self(
            form_urlencoded::parse(encoded)
                .map(|(name, value)| (name.into(), from_browser(&value)))
                .collect(),
        )
    }

    /// The value as it was sent, even if it is empty.
    pub(crate) fn sent(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    /// The value, unless its control was left empty.
    pub(crate) fn get(&self, name: &str) -> Option<&str> {
        self.sent(name).filter(|value| !value.is_empty())
    }

    /// The value, or the empty text.
    pub(crate) fn text(&self, name: &str) -> &str {
        self.sent(name).unwrap_or_default()
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn with(&self, name: &str, value: impl Display) -> Self {
        let mut changed = self.clone();
        changed.0.insert(name.into(), value.to_string());
        changed
    }

    pub(crate) fn without(&self, name: &str) -> Self {
        self.only(|other| other != name)
    }

    /// The values that are not empty, and whose names are `wanted`.
    pub(crate) fn only(&self, wanted: impl Fn(&str) -> bool) -> Self {
        let kept = self.iter().filter(|(name, value)| wanted(name) && !value.is_empty());
        Self(kept.map(|(name, value)| (name.into(), value.into())).collect())
    }

    /// The address of `page` with these as its query, relative to any other page.
    pub(crate) fn link(&self, page: &str) -> String {
        let pairs = self.iter().map(|(name, value)| (name, visible(value)));
        let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish();
        if query.is_empty() { format!("./{page}") } else { format!("./{page}?{query}") }
    }
}
