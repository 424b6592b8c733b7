//! The keys that a schema declares anywhere, which tell its values from other JSON.

use hashbrown::{HashMap, HashSet};

use crate::json::{Text, Value};
use crate::schema::Graph;
use crate::schema::spelling::{fold, unquoted};

/// Every key that a schema declares, at any depth.
#[derive(Debug, Default)]
pub(crate) struct Vocabulary {
    exact: HashSet<Text>,
    /// For each folded key, the first of its declared spellings in alphabetical order.
    folded: HashMap<Text, Text>,
}

impl Vocabulary {
    pub(crate) fn of(graph: &Graph) -> Self {
        let mut exact = HashSet::new();
        for node in graph.reachable(graph.root()).into_iter().map(|id| &graph[id]) {
            let keys = node.object.iter().flat_map(|rules| rules.properties.keys().chain(rules.required()));
            exact.extend(keys.map(Text::from));
            exact.extend(node.notes.iter().flat_map(|notes| notes.aliases.iter().cloned()));
        }
        let mut sorted: Vec<&Text> = exact.iter().collect();
        sorted.sort_unstable_by(|left, right| right.as_str().cmp(left.as_str()));
        let folded = sorted.into_iter().map(|key| (fold(key), key.clone())).collect();
        Self { exact, folded }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.exact.is_empty()
    }

    pub(super) fn has_exactly(&self, key: &str) -> bool {
        self.exact.contains(key)
    }

    /// The declared key that `words` spell, whatever their case and separators.
    pub(super) fn key_spelled(&self, words: &str) -> Option<&str> {
        self.exact.get(words).or_else(|| self.folded.get(&fold(&words.replace(' ', "_")))).map(Text::as_str)
    }

    /// Whether `key` is a declared one in any spelling, or a flattened path that starts with one.
    pub(super) fn has(&self, key: &str) -> bool {
        let key = unquoted(key);
        let head = key.split(['.', '[']).next().unwrap_or(key);
        self.folded.contains_key(&fold(key)) || (head != key && self.folded.contains_key(&fold(head)))
    }

    /// Whether `value` uses a declared key at any depth.
    pub(super) fn is_used_in(&self, value: &Value) -> bool {
        match value {
            Value::Object(members) => members.iter().any(|(key, it)| self.has(key) || self.is_used_in(it)),
            Value::Array(items) => items.iter().any(|item| self.is_used_in(item)),
            _ => false,
        }
    }
}
