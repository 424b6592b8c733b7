//! JSON Pointers in which `*` stands for every element.

use std::fmt;
use std::ops::Deref;
use std::str::FromStr;

use crate::json::{DEFAULT_DEPTH, Path, Segment, Text, Value};

/// One step of a [`Pointer`].
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Part {
    /// The member with this key, or the item with this index.
    Key(Text),
    /// Every item of an array, or every member of an object.
    Every,
}

impl Part {
    pub(super) fn matches(&self, segment: &Segment) -> bool {
        match (self, segment) {
            (Self::Every, _) => true,
            (Self::Key(key), Segment::Key(other)) => key == other,
            (Self::Key(key), Segment::Index(index)) => index_of(key) == Some(*index),
        }
    }
}

/// The array index that `key` spells.
#[doc(hidden)]
pub fn index_of(key: &str) -> Option<usize> {
    key.parse().ok().filter(|_| key == "0" || !key.starts_with(['0', '+']))
}

/// A JSON Pointer in which `*` stands for every element. `~2` spells a key that is a star.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Pointer(Vec<Part>);

impl Pointer {
    /// Whether `path` is a place that this pointer names, or lies inside one.
    pub fn covers(&self, path: &Path) -> bool {
        self.len() <= path.len() && self.overlaps(path)
    }

    /// Whether `path` is, lies inside, or holds a place that this pointer names.
    pub fn overlaps(&self, path: &Path) -> bool {
        self.iter().zip(path.iter()).all(|(part, segment)| part.matches(segment))
    }

    /// Reads one pointer, or several with commas between them, as in `/password,/token`.
    pub fn list(text: &str) -> Result<Vec<Self>, String> {
        let mut pointers: Vec<String> = Vec::new();
        for piece in text.split(',') {
            match pointers.last_mut() {
                // A comma that no path follows is part of a key.
                Some(last) if !piece.trim_start().starts_with('/') => last.extend([",", piece]),
                _ => pointers.push(piece.trim_start().into()),
            }
        }
        pointers.iter().map(|pointer| pointer.parse()).collect()
    }

    /// The places in `value` that this pointer names.
    pub fn find(&self, value: &Value) -> Vec<Path> {
        let mut found = vec![(Path::root(), value)];
        for part in self.iter() {
            found = found
                .into_iter()
                .flat_map(|(path, value)| {
                    let inner = members(value).filter(|(segment, _)| part.matches(segment));
                    inner.map(move |(segment, member)| (path.join(segment), member))
                })
                .collect();
        }
        found.into_iter().map(|(path, _)| path).collect()
    }

    /// Whether the two name places of which one may be, or lie inside, the other.
    #[doc(hidden)]
    pub fn meets(&self, other: &[Part]) -> bool {
        self.iter().zip(other).all(|(a, b)| a == b || *a == Part::Every || *b == Part::Every)
    }

    /// This pointer with more steps.
    #[doc(hidden)]
    pub fn join(&self, more: impl IntoIterator<Item = Part>) -> Self {
        self.iter().cloned().chain(more).collect()
    }

    /// This pointer with more keys.
    #[doc(hidden)]
    pub fn with_keys(&self, keys: &[Text]) -> Self {
        self.join(keys.iter().cloned().map(Part::Key))
    }

    /// The number of steps up to and including the last `*`.
    #[doc(hidden)]
    pub fn starred(&self) -> usize {
        self.iter().rposition(|part| *part == Part::Every).map_or(0, |last| last + 1)
    }

    /// The first `depth` steps, and the keys after them. No `*` may be among the latter.
    #[doc(hidden)]
    pub fn split(&self, depth: usize) -> (Self, Vec<Text>) {
        debug_assert!(depth >= self.starred());
        let key = |part: &Part| if let Part::Key(key) = part { Some(key.clone()) } else { None };
        (self[..depth].iter().cloned().collect(), self[depth..].iter().filter_map(key).collect())
    }

    /// The pointer for a sentence, where an empty one would be lost.
    #[doc(hidden)]
    pub fn shown(&self) -> String {
        if self.is_empty() { "the whole value".to_owned() } else { self.to_string() }
    }
}

/// The items or members of `value`.
#[doc(hidden)]
pub fn members(value: &Value) -> impl Iterator<Item = (Segment, &Value)> {
    let items = value.as_array().into_iter().flatten().enumerate();
    let members = value.as_object().into_iter().flat_map(|object| object.iter());
    items.map(|(index, item)| (index.into(), item)).chain(members.map(|(key, member)| (key.into(), member)))
}

impl Deref for Pointer {
    type Target = [Part];

    fn deref(&self) -> &[Part] {
        &self.0
    }
}

impl FromIterator<Part> for Pointer {
    fn from_iter<T: IntoIterator<Item = Part>>(parts: T) -> Self {
        Self(parts.into_iter().collect())
    }
}

impl FromStr for Pointer {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut tokens = text.split('/');
        if tokens.next() != Some("") {
            return Err(format!("a path starts with `/`, as in `/{}`", text.replace('.', "/")));
        }
        if text.matches('/').count() > DEFAULT_DEPTH {
            return Err(format!("a path has at most {DEFAULT_DEPTH} steps"));
        }
        tokens
            .map(|token| match token {
                "*" => Ok(Part::Every),
                _ if token.split('~').skip(1).all(|rest| rest.starts_with(['0', '1', '2'])) => {
                    Ok(Part::Key(token.replace("~1", "/").replace("~2", "*").replace("~0", "~").into()))
                }
                _ => Err("in a path, `~` is written `~0`".to_owned()),
            })
            .collect()
    }
}

impl fmt::Display for Pointer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for part in self.iter() {
            match part {
                Part::Every => f.write_str("/*")?,
                Part::Key(key) if key == "*" => f.write_str("/~2")?,
                Part::Key(key) => write!(f, "/{}", key.replace('~', "~0").replace('/', "~1"))?,
            }
        }
        Ok(())
    }
}
