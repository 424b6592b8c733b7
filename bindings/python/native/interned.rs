//! Python strings that are made and hashed once: the keys and literals of a schema, and what one text repeats.
//!
//! Nothing that a model wrote outlives its call, so that no lock is needed and no private data is kept.

use std::borrow::Cow;

use callpact::Value;
use callpact::schema::Graph;
use pyo3::prelude::*;
use pyo3::types::PyString;

/// Two machine words hold every byte of a string up to this length.
const WHOLE: usize = 16;
/// How many slots are tried. A string that finds none free is left out, which bounds every search.
const PROBES: usize = 3;

#[derive(Clone, Copy, PartialEq, Eq)]
struct StringKey {
    head: u64,
    tail: u64,
    length: usize,
}

impl StringKey {
    #[inline(always)]
    fn of(text: &str) -> Self {
        let (bytes, length) = (text.as_bytes(), text.len());
        let (head, tail) = if let Some((head, tail)) = bytes.first_chunk().zip(bytes.last_chunk()) {
            (u64::from_le_bytes(*head), u64::from_le_bytes(*tail))
        } else if let Some((head, tail)) = bytes.first_chunk().zip(bytes.last_chunk()) {
            (u32::from_le_bytes(*head).into(), u32::from_le_bytes(*tail).into())
        } else {
            (bytes.iter().fold(0, |word, &byte| word << 8 | u64::from(byte)), 0)
        };
        Self { head, tail, length }
    }

    #[inline(always)]
    fn hash(self) -> usize {
        let mixed = self.head ^ self.tail.rotate_left(29) ^ self.length as u64;
        ((mixed ^ mixed >> 32).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 40) as usize
    }

    #[inline(always)]
    fn slots(self, count: usize) -> impl Iterator<Item = usize> {
        let first = self.hash();
        (0..PROBES).map(move |probe| (first + probe) & (count - 1))
    }
}

struct CachedString {
    key: StringKey,
    text: Box<str>,
    string: Py<PyString>,
}

/// An open hash table, whose length is a power of two.
pub(crate) struct SchemaStrings(Vec<Option<CachedString>>);

impl SchemaStrings {
    pub(crate) fn of(py: Python<'_>, graph: &Graph) -> Self {
        let nodes = || graph.ids().map(|id| &graph[id]);
        let keys = nodes().filter_map(|node| node.object.as_ref()).flat_map(|rules| rules.properties.keys());
        let literals = nodes().filter_map(|node| node.values.as_ref()).flat_map(|values| values.iter());
        let texts: Vec<_> = keys.chain(literals.filter_map(Value::as_str)).collect();
        let count = (texts.len() * 4).next_power_of_two();
        let mut known = Self(std::iter::repeat_with(|| None).take(count).collect());
        for text in texts {
            let key = StringKey::of(text);
            let free = key.slots(count).find(|&slot| known.0[slot].is_none());
            if let (Some(slot), None) = (free, known.get(text, key)) {
                known.0[slot] =
                    Some(CachedString { key, text: text.into(), string: PyString::new(py, text).unbind() });
            }
        }
        known
    }

    #[inline(always)]
    fn get(&self, text: &str, key: StringKey) -> Option<&Py<PyString>> {
        for slot in key.slots(self.0.len()) {
            let entry = self.0[slot].as_ref()?;
            if entry.key == key && (text.len() <= WHOLE || *entry.text == *text) {
                return Some(&entry.string);
            }
        }
        None
    }
}

/// Makes the strings of one text.
pub(crate) struct Strings<'a, 'py> {
    py: Python<'py>,
    known: Option<&'a SchemaStrings>,
    /// The last short string of each hash. Its length is a power of two, or none for a short text.
    recent: Vec<Option<(StringKey, Bound<'py, PyString>)>>,
}

impl<'a, 'py: 'a> Strings<'a, 'py> {
    #[inline]
    pub(crate) fn new(py: Python<'py>, known: Option<&'a SchemaStrings>, text_bytes: usize) -> Self {
        let slots = || vec![None; (text_bytes / 64).min(1024).next_power_of_two()];
        Self { py, known, recent: if text_bytes < 2048 { Vec::new() } else { slots() } }
    }

    /// A string of the schema is only lent, since counting a reference takes a call in the stable ABI.
    #[inline(always)]
    pub(crate) fn make(&mut self, text: &str) -> Cow<'a, Bound<'py, PyAny>> {
        let key = StringKey::of(text);
        if let Some(entry) = self.known.and_then(|known| known.get(text, key)) {
            return Cow::Borrowed(entry.bind(self.py).as_any());
        }
        let slot = key.hash() & self.recent.len().wrapping_sub(1);
        let string = match self.recent.get_mut(slot).filter(|_| text.len() <= WHOLE) {
            Some(Some((known, string))) if *known == key => string.clone(),
            Some(slot) => slot.insert((key, PyString::new(self.py, text))).1.clone(),
            None => PyString::new(self.py, text),
        };
        Cow::Owned(string.into_any())
    }
}
