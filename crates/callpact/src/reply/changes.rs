//! What has changed in a partial value since a host last asked.
//!
//! The stream's reader keeps the value as a tree that grows only at its end. A watcher remembers, for each level
//! of that open end, how many children or bytes it has reported, and looks only at what lies beyond. So each part
//! is decoded and copied once, however often the host asks.

use super::pace::{CopyBudget, OpenValue, Pace};
use crate::json::{Path, Segment, Value};
use crate::object;
use crate::wire::{Inside, Unfinished, Wire, WirePlace};

/// One change to the part of a value that has arrived. **That part is for display:** it is unchecked and
/// unrepaired, in the version that the model was asked for, and may yet be refused.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PartialChange {
    /// All that came before is void, as when the model tries again.
    Restart,
    /// A new value: the root, a new member, or the item after the last.
    Set {
        /// Where it goes.
        path: Path,
        /// The value, which later changes may add to.
        value: Value,
    },
    /// More of a string.
    Append {
        /// Where the string is.
        path: Path,
        /// What goes on its end.
        text: String,
    },
}

impl PartialChange {
    /// Makes this change to `partial`, which starts as `null`.
    pub fn apply(self, partial: &mut Value) {
        match self {
            Self::Restart => *partial = Value::Null,
            Self::Set { mut path, value } => match (path.pop(), partial.at_mut(&path)) {
                (None, Some(root)) => *root = value,
                (Some(Segment::Key(key)), Some(Value::Object(members))) => _ = members.insert(key, value),
                (Some(Segment::Index(_)), Some(Value::Array(items))) => items.push(value),
                _ => {}
            },
            Self::Append { path, text } => {
                if let Some(Value::String(string)) = partial.at_mut(&path) {
                    string.push_str(&text);
                }
            }
        }
    }

    /// `{"restart": true}`, `{"path": […], "set": …}` or `{"path": […], "append": …}`.
    pub fn to_json(&self) -> Value {
        match self {
            Self::Restart => object! { "restart" => true },
            Self::Set { path, value } => object! { "path" => path.to_json(), "set" => value.clone() },
            Self::Append { path, text } => object! { "path" => path.to_json(), "append" => text.as_str() },
        }
    }
}

/// The value so far, as the model writes it.
#[derive(Clone, Copy)]
pub(crate) struct Growing<'v> {
    pub(crate) value: &'v Value,
    /// How many of its levels are still open at its end.
    pub(super) open_levels: usize,
    /// How much of the stream's text has been read.
    pub(super) bytes_read: usize,
    /// How often the provider has taken that text back, and so replaced the value.
    pub(crate) revision: usize,
    /// Whether it is known that no more will be read.
    pub(super) has_ended: bool,
}

impl<'v> Growing<'v> {
    fn len(self) -> usize {
        match self.value {
            Value::Object(members) => members.len(),
            other => other.as_array().map_or(0, <[Value]>::len),
        }
    }

    /// The item or member at `position`, with its key.
    pub(crate) fn child(self, position: usize) -> Option<(Option<&'v str>, Self)> {
        let (key, value) = match self.value {
            Value::Object(members) => {
                members.entries().get(position).map(|(key, it)| (Some(key.as_str()), it))?
            }
            other => (None, other.as_array()?.get(position)?),
        };
        let open_levels = if position + 1 == self.len() { self.open_levels.saturating_sub(1) } else { 0 };
        Some((key, Self { value, open_levels, ..self }))
    }

    pub(crate) fn is_open(self) -> bool {
        self.open_levels > 0
    }

    /// Whether it is only an opening bracket, which may be prose that the reader takes back.
    pub(crate) fn may_be_prose(self) -> bool {
        self.len() == 0 && self.is_open()
    }
}

/// The wire form that a value is decoded from. With none, the value is shown as it is written.
#[derive(Clone, Copy)]
struct Decoding<'w>(Option<&'w Wire>);

impl Decoding<'_> {
    fn unfinished(self, place: WirePlace, value: &Value) -> Unfinished {
        self.0.map_or(Unfinished::Same(place), |wire| wire.unfinished(place, value))
    }

    fn inside(self, place: WirePlace, key: Option<&str>, index: usize) -> Inside {
        self.0.map_or(Inside::Value(place, None), |wire| wire.inside(place, key, index))
    }

    fn decode_at(self, place: WirePlace, value: Value) -> Option<Value> {
        match self.0 {
            Some(wire) => wire.decode_at(place, value),
            None => Some(value),
        }
    }
}

/// Reports each change to one growing value once.
#[derive(Clone, Debug, Default)]
pub(crate) struct ChangeWatcher {
    /// What has been reported of each open value, from the root down.
    open: Vec<OpenValue>,
    is_done: bool,
    /// The revision of the value that has been reported.
    revision: usize,
    budget: CopyBudget,
    changes: Vec<PartialChange>,
}

impl ChangeWatcher {
    pub(crate) fn has_started(&self) -> bool {
        self.is_done || !self.open.is_empty()
    }

    /// The changes since the last call, decoded from `wire` if there is one.
    pub(crate) fn changes(&mut self, wire: Option<&Wire>, root: Growing, pace: Pace) -> Vec<PartialChange> {
        if root.revision != self.revision {
            let changes = Vec::from_iter(self.has_started().then_some(PartialChange::Restart));
            *self = Self { revision: root.revision, changes, ..Self::default() };
        }
        if self.is_done {
            return Vec::new();
        }
        let is_affordable = self.budget.allows(&self.open, root.bytes_read);
        if is_affordable || root.has_ended || pace == Pace::Immediate {
            let place = wire.map_or(WirePlace::ANY, Wire::root_place);
            self.walk(Decoding(wire), 0, place, root, &mut Path::root());
            self.is_done = !root.is_open();
        }
        if !self.changes.is_empty() {
            self.budget.charge(&self.open);
        }
        std::mem::take(&mut self.changes)
    }

    fn set(&mut self, path: &Path, value: Option<Value>) {
        // An item that cannot be decoded still takes its place.
        let value = value.or(matches!(path.last(), Some(Segment::Index(_))).then_some(Value::Null));
        self.changes.extend(value.map(|value| PartialChange::Set { path: path.clone(), value }));
    }

    /// Reports what is new in the value at `depth`, whose decoded value belongs at `path`.
    fn walk(&mut self, wire: Decoding, depth: usize, place: WirePlace, growing: Growing, path: &mut Path) {
        let is_new = self.open.len() <= depth;
        if is_new && !growing.is_open() {
            return self.set(path, wire.decode_at(place, growing.value.clone()));
        }
        let meaning = wire.unfinished(place, growing.value);
        if is_new {
            let empty = match (meaning, growing.value) {
                (Unfinished::Unknown, _) => return,
                (Unfinished::Wrapper(_), _) => None,
                (Unfinished::Same(_), Value::String(_)) => Some("".into()),
                (Unfinished::Same(_), Value::Array(_)) => Some(Value::Array(Vec::new())),
                _ => Some(object! {}),
            };
            self.open.push(OpenValue::starting_as(empty.as_ref()));
            self.changes.extend(empty.map(|value| PartialChange::Set { path: path.clone(), value }));
        }
        if let Some(text) = growing.value.as_str() {
            let start = std::mem::replace(&mut self.open[depth].reported, text.len());
            let new = text.get(start..).filter(|new| !new.is_empty());
            self.changes
                .extend(new.map(|new| PartialChange::Append { path: path.clone(), text: new.into() }));
        }
        while let Some((key, child)) = growing.child(self.open[depth].reported) {
            let index = self.open[depth].reported;
            match meaning {
                Unfinished::Same(place) => match wire.inside(place, key, index) {
                    Inside::Value(place, renamed) => {
                        path.push(renamed.as_deref().or(key).map_or(Segment::Index(index), Segment::from));
                        self.walk(wire, depth + 1, place, child, path);
                        path.pop();
                    }
                    Inside::Members(_) if child.is_open() => {}
                    Inside::Members(place) => self.spread(path, wire.decode_at(place, child.value.clone())),
                },
                Unfinished::Entries(place) if !child.is_open() => {
                    self.spread(path, wire.decode_at(place, vec![child.value.clone()].into()));
                }
                Unfinished::Wrapper(place) if index == 0 => self.walk(wire, depth + 1, place, child, path),
                _ => {}
            }
            if child.is_open() {
                break;
            }
            self.open[depth].reported += 1;
        }
        if !growing.is_open() {
            self.open.truncate(depth);
        }
    }

    /// Reports the members of `object` as members of the object at `path`.
    fn spread(&mut self, path: &Path, object: Option<Value>) {
        if let Some(Value::Object(members)) = object {
            for (key, value) in members {
                self.set(&path.join(key.as_str()), Some(value));
            }
        }
    }
}

crate::serialize_as_json!(PartialChange);
