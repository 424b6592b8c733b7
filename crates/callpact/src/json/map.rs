//! A string-keyed map that keeps insertion order.

use std::fmt;
use std::hash::BuildHasher;

use hashbrown::{DefaultHashBuilder, HashTable};

use super::Text;

/// Up to this many entries, a scan is quicker than hashing.
const SCAN_LIMIT: usize = 16;

/// A string-keyed map that keeps insertion order. Equality ignores that order.
#[derive(Clone)]
pub struct Map<V> {
    entries: Vec<(Text, V)>,
    index: Option<Box<Index>>,
}

#[derive(Clone, Default)]
struct Index {
    positions: HashTable<usize>,
    hasher: DefaultHashBuilder,
}

impl Index {
    fn add<V>(&mut self, entries: &[(Text, V)], position: usize) {
        let hash = |&at: &usize| self.hasher.hash_one(entries[at].0.as_str());
        self.positions.insert_unique(hash(&position), position, hash);
    }
}

impl<V> Map<V> {
    /// An empty map.
    pub const fn new() -> Self {
        Self { entries: Vec::new(), index: None }
    }

    /// An empty map with room for `capacity` entries.
    pub fn with_capacity(capacity: usize) -> Self {
        Self { entries: Vec::with_capacity(capacity), index: None }
    }

    /// The number of entries.
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// Whether there are no entries.
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// Where `key` stands in the order.
    #[inline]
    pub fn position(&self, key: &str) -> Option<usize> {
        match &self.index {
            None => self.entries.iter().position(|(name, _)| name == key),
            Some(index) => {
                let hash = index.hasher.hash_one(key);
                index.positions.find(hash, |&at| self.entries[at].0 == key).copied()
            }
        }
    }

    /// The value of `key`.
    #[inline]
    pub fn get(&self, key: &str) -> Option<&V> {
        self.position(key).map(|at| &self.entries[at].1)
    }

    /// The value of `key`, to change.
    pub fn get_mut(&mut self, key: &str) -> Option<&mut V> {
        self.position(key).map(|at| &mut self.entries[at].1)
    }

    /// The last entry's value, to change.
    pub(crate) fn last_mut(&mut self) -> Option<&mut V> {
        self.entries.last_mut().map(|(_, value)| value)
    }

    /// Whether `key` is present.
    pub fn contains_key(&self, key: &str) -> bool {
        self.position(key).is_some()
    }

    /// Sets `key` and returns its old value. A present key keeps its place.
    pub fn insert(&mut self, key: impl Into<Text>, value: V) -> Option<V> {
        let key = key.into();
        if let Some(old) = self.get_mut(&key) {
            return Some(std::mem::replace(old, value));
        }
        self.push_absent(key, value);
        None
    }

    /// Appends an entry whose key the caller knows to be absent.
    #[inline]
    pub(crate) fn push_absent(&mut self, key: Text, value: V) {
        self.entries.push((key, value));
        match &mut self.index {
            Some(index) => index.add(&self.entries, self.entries.len() - 1),
            None if self.entries.len() > SCAN_LIMIT => self.reindex(),
            None => {}
        }
    }

    /// Removes `key`, keeping the order of the rest. Takes time in proportion to the map's size:
    /// use [`retain`](Self::retain) for many keys.
    pub fn remove(&mut self, key: &str) -> Option<V> {
        let (_, value) = self.entries.remove(self.position(key)?);
        self.reindex();
        Some(value)
    }

    /// Keeps the entries that `keep` approves.
    pub fn retain(&mut self, mut keep: impl FnMut(&str, &mut V) -> bool) {
        let before = self.len();
        self.entries.retain_mut(|(key, value)| keep(key, value));
        if self.len() != before {
            self.reindex();
        }
    }

    /// Orders the entries by key.
    pub fn sort_keys(&mut self) {
        self.entries.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        self.reindex();
    }

    /// The entries in order.
    pub fn entries(&self) -> &[(Text, V)] {
        &self.entries
    }

    /// The keys and values in order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&str, &V)> + Clone {
        self.entries.iter().map(|(key, value)| (key.as_str(), value))
    }

    /// The keys and values in order, the values to change.
    pub fn iter_mut(&mut self) -> impl ExactSizeIterator<Item = (&str, &mut V)> {
        self.entries.iter_mut().map(|(key, value)| (key.as_str(), value))
    }

    /// The keys in order.
    pub fn keys(&self) -> impl ExactSizeIterator<Item = &str> + Clone {
        self.iter().map(|(key, _)| key)
    }

    /// The values in order.
    pub fn values(&self) -> impl ExactSizeIterator<Item = &V> + Clone {
        self.iter().map(|(_, value)| value)
    }

    fn reindex(&mut self) {
        self.index = (self.len() > SCAN_LIMIT).then(|| {
            // Room for all that the entries have room for spares hashing every key again as the table grows.
            let positions = HashTable::with_capacity(self.entries.capacity().min(self.len() * 3));
            let mut index = Box::new(Index { positions, ..Index::default() });
            for position in 0..self.len() {
                index.add(&self.entries, position);
            }
            index
        });
    }
}

impl<V> Default for Map<V> {
    fn default() -> Self {
        Self::new()
    }
}

impl<V: PartialEq> PartialEq for Map<V> {
    fn eq(&self, other: &Self) -> bool {
        self.len() == other.len() && self.iter().all(|(key, value)| other.get(key) == Some(value))
    }
}

impl<V: Eq> Eq for Map<V> {}

impl<V: fmt::Debug> fmt::Debug for Map<V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.iter()).finish()
    }
}

impl<K: Into<Text>, V> Extend<(K, V)> for Map<V> {
    fn extend<T: IntoIterator<Item = (K, V)>>(&mut self, entries: T) {
        for (key, value) in entries {
            self.insert(key, value);
        }
    }
}

impl<K: Into<Text>, V> FromIterator<(K, V)> for Map<V> {
    fn from_iter<T: IntoIterator<Item = (K, V)>>(entries: T) -> Self {
        let entries = entries.into_iter();
        let mut map = Self::with_capacity(entries.size_hint().0);
        map.extend(entries);
        map
    }
}

impl<V> IntoIterator for Map<V> {
    type Item = (Text, V);
    type IntoIter = std::vec::IntoIter<(Text, V)>;

    fn into_iter(self) -> Self::IntoIter {
        self.entries.into_iter()
    }
}
