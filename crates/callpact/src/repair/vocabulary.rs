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
    /// For each first letter of a folded key, a bit for each second letter.
    starts: [u32; 26],
}

/// The places in the alphabet of the first two characters, if both are ASCII letters. Folding keeps those.
fn first_letters(text: &str) -> Option<(usize, usize)> {
    let place =
        |letter: &u8| letter.is_ascii_alphabetic().then(|| usize::from(letter.to_ascii_lowercase() - b'a'));
    let [first, second, ..] = text.as_bytes() else { return None };
    Some((place(first)?, place(second)?))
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
        let folded: HashMap<_, _> = sorted.into_iter().map(|key| (fold(key), key.clone())).collect();
        let mut starts = [0; 26];
        for (first, second) in folded.keys().filter_map(|key| first_letters(key)) {
            starts[first] |= 1 << second;
        }
        Self { exact, folded, starts }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.exact.is_empty()
    }

    pub(super) fn has_exactly(&self, key: &str) -> bool {
        self.exact.contains(key)
    }

    /// The declared key that `words` spell, whatever their case and separators.
    pub(super) fn key_spelled(&self, words: &str) -> Option<&str> {
        // Every word of the prose comes here, and most are told from all keys without being folded.
        if first_letters(words).is_some_and(|(first, second)| self.starts[first] >> second & 1 == 0) {
            return None;
        }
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
