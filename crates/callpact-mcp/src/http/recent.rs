//! A map of bounded size.

use std::collections::{BTreeMap, HashMap};

/// A keyed hash, which stands for headers that may be long or secret.
pub(super) type Key = [u64; 2];

/// A map that forgets the entries that were used least recently, once all together weigh too much.
pub(super) struct Recent<V> {
    entries: HashMap<Key, Entry<V>>,
    by_use: BTreeMap<u64, Key>,
    uses: u64,
    weight: usize,
    most_weight: usize,
}

struct Entry<V> {
    value: V,
    last_use: u64,
    weight: usize,
}

impl<V: Clone> Recent<V> {
    pub(super) fn new(most_weight: usize) -> Self {
        Self { entries: HashMap::new(), by_use: BTreeMap::new(), uses: 0, weight: 0, most_weight }
    }

    pub(super) fn get(&mut self, key: Key) -> Option<V> {
        let Entry { value, weight, .. } = self.remove_entry(key)?;
        self.insert(key, value.clone(), weight);
        Some(value)
    }

    pub(super) fn insert(&mut self, key: Key, value: V, weight: usize) {
        self.remove(key);
        while self.weight + weight > self.most_weight
            && let Some((_, &oldest)) = self.by_use.first_key_value()
        {
            self.remove(oldest);
        }
        self.uses += 1;
        self.weight += weight;
        self.by_use.insert(self.uses, key);
        self.entries.insert(key, Entry { value, last_use: self.uses, weight });
    }

    pub(super) fn remove(&mut self, key: Key) {
        self.remove_entry(key);
    }

    fn remove_entry(&mut self, key: Key) -> Option<Entry<V>> {
        let entry = self.entries.remove(&key)?;
        self.by_use.remove(&entry.last_use);
        self.weight -= entry.weight;
        Some(entry)
    }
}

#[cfg(test)]
mod tests {
    use super::Recent;

    #[test]
    fn it_forgets_what_was_used_least_recently() {
        let mut recent = Recent::new(3);
        for number in 0..3 {
            recent.insert([number; 2], number, 1);
        }
        recent.get([0; 2]);
        recent.insert([3; 2], 3, 2);
        assert_eq!([0, 1, 2, 3].map(|number| recent.get([number; 2])), [Some(0), None, None, Some(3)]);
    }
}
