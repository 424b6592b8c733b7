//! A structured answer while it streams: what has arrived, decoded from the wire form, and a list's items.
//!
//! The stream's reader keeps the wire value as a tree that grows only at its end. A watcher remembers, for each
//! level of that open end, how many children or bytes it has reported, and looks only at what lies beyond. So
//! each part is decoded and copied once, however often the host asks.

use super::values::Members;
use crate::guard::GuardedTool;
use crate::json::{Path, Segment, Value};
use crate::wire::{Inside, Unfinished, Wire, WirePlace};
use crate::{Level, Schema, object};

/// One change to the part of an answer that has arrived. **That part is for display:** it is decoded from the
/// wire form, but unchecked and unrepaired, in the version that the model was asked for, and may yet be refused.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PartialChange {
    /// The model is trying again, so all that came before is void.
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
                (Some(Segment::Key(key)), Some(parent)) => parent.set(&key, value),
                (Some(Segment::Index(_)), Some(parent)) => parent.list().push(value),
                (_, None) => {}
            },
            Self::Append { path, text } => {
                if let Some(string) = partial.at_mut(&path) {
                    string.append(&text);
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

/// An item of an answer that is a list. It is whole, and valid by the items' schema.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ListItem {
    /// Its place in the list.
    pub index: usize,
    /// Its value, decoded and repaired.
    pub value: Value,
    /// Whether an earlier try had another item here. That one is void, and so are all that came after it.
    pub is_replacement: bool,
}

/// The wire value so far, and how many of its levels are still open at its end.
#[derive(Clone, Copy)]
pub(super) struct Growing<'v> {
    pub(super) value: &'v Value,
    pub(super) open_levels: usize,
}

impl<'v> Growing<'v> {
    fn len(self) -> usize {
        self.value.as_object().map_or(self.value.items().len(), |members| members.len())
    }

    /// The item or member at `position`, with its key.
    fn child(self, position: usize) -> Option<(Option<&'v str>, Self)> {
        let (key, value) = match self.value {
            Value::Object(members) => {
                members.entries().get(position).map(|(key, it)| (Some(key.as_str()), it))?
            }
            other => (None, other.items().get(position)?),
        };
        let open_levels = if position + 1 == self.len() { self.open_levels.saturating_sub(1) } else { 0 };
        Some((key, Self { value, open_levels }))
    }

    fn is_open(self) -> bool {
        self.open_levels > 0
    }
}

/// Reports each change to one try's answer once.
#[derive(Debug, Default)]
pub(super) struct ChangeWatcher {
    /// For each open value, from the root down, how many of its children or bytes have been reported.
    reported: Vec<usize>,
    is_done: bool,
    changes: Vec<PartialChange>,
}

impl ChangeWatcher {
    pub(super) fn has_started(&self) -> bool {
        self.is_done || !self.reported.is_empty()
    }

    pub(super) fn changes(&mut self, wire: &Wire, root: Growing) -> Vec<PartialChange> {
        // A bracket with nothing in it yet may be prose, which the reader takes back.
        if !self.is_done && (root.len() > 0 || !root.is_open()) {
            self.walk(wire, 0, wire.root_place(), root, &mut Path::root());
            self.is_done = !root.is_open();
        }
        std::mem::take(&mut self.changes)
    }

    fn set(&mut self, path: &Path, value: Option<Value>) {
        // An item that cannot be decoded still takes its place.
        let value = value.or(matches!(path.last(), Some(Segment::Index(_))).then_some(Value::Null));
        self.changes.extend(value.map(|value| PartialChange::Set { path: path.clone(), value }));
    }

    /// Reports what is new in the value at `depth`, whose decoded value belongs at `path`.
    fn walk(&mut self, wire: &Wire, depth: usize, place: WirePlace, growing: Growing, path: &mut Path) {
        let is_new = self.reported.len() <= depth;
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
            self.changes.extend(empty.map(|value| PartialChange::Set { path: path.clone(), value }));
            self.reported.push(0);
        }
        if let Some(text) = growing.value.as_str() {
            let start = std::mem::replace(&mut self.reported[depth], text.len());
            let new = text.get(start..).filter(|new| !new.is_empty());
            self.changes
                .extend(new.map(|new| PartialChange::Append { path: path.clone(), text: new.into() }));
        }
        while let Some((key, child)) = growing.child(self.reported[depth]) {
            let index = self.reported[depth];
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
            self.reported[depth] += 1;
        }
        if !growing.is_open() {
            self.reported.truncate(depth);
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

/// Gives each item of a list once, across all tries.
#[derive(Debug, Default)]
pub(super) struct ItemWatcher {
    /// The items that the host holds.
    given: Vec<Value>,
    /// How many items of this try have been looked at.
    seen: usize,
    /// Whether an item of this try was refused, so that the try will be.
    is_stuck: bool,
    /// The items' schema, once it has been looked for.
    schema: Option<Option<Schema>>,
}

impl ItemWatcher {
    pub(super) fn start_over(&mut self) {
        (self.seen, self.is_stuck) = (0, false);
    }

    /// The items that have become whole in a stream, up to the first that is refused.
    pub(super) fn streamed(&mut self, answer: &GuardedTool, root: Growing) -> Vec<ListItem> {
        let mut items = Vec::new();
        let schema = self.schema.get_or_insert_with(|| item_schema(answer)).clone();
        let (Some(schema), Some(wire)) = (schema, answer.wire()) else { return items };
        let Some((place, list)) = list_in(wire, wire.root_place(), root) else { return items };
        while let Some((_, item)) =
            list.child(self.seen).filter(|(_, item)| !item.is_open() && !self.is_stuck)
        {
            let Inside::Value(place, _) = wire.inside(place, None, self.seen) else { break };
            let decoded = wire.decode_at(place, item.value.clone());
            match decoded.and_then(|value| schema.parse_value(value, answer.options()).ok()) {
                Some(accepted) => items.extend(self.take(accepted.into_value())),
                None => self.is_stuck = true,
            }
        }
        items
    }

    /// The items of the accepted `list` that the host does not hold.
    pub(super) fn accepted(&mut self, list: &[Value]) -> Vec<ListItem> {
        self.seen = 0;
        list.iter().filter_map(|value| self.take(value.clone())).collect()
    }

    fn take(&mut self, value: Value) -> Option<ListItem> {
        let index = self.seen;
        self.seen += 1;
        if self.given.get(index) == Some(&value) {
            return None;
        }
        let is_replacement = index < self.given.len();
        self.given.truncate(index);
        self.given.push(value.clone());
        Some(ListItem { index, value, is_replacement })
    }
}

/// The one schema of all the answer's items, if they can be judged one by one. A contract migrates only a whole
/// value, and nothing that cannot be undone may start before its reply has ended well.
fn item_schema(answer: &GuardedTool) -> Option<Schema> {
    let graph = answer.schema().graph();
    let rules = graph[graph.resolve(graph.root())].array.as_deref()?;
    let is_uniform = rules.prefix.is_empty() && rules.suffix.is_empty();
    let can_be_early = answer.offer().contract.is_none() && answer.level() != Level::Destructive;
    rules.rest.filter(|_| is_uniform && can_be_early).map(|node| answer.schema().part(node))
}

/// The list that the wire value at `place` is or wraps.
fn list_in<'v>(wire: &Wire, place: WirePlace, growing: Growing<'v>) -> Option<(WirePlace, Growing<'v>)> {
    match wire.unfinished(place, growing.value) {
        Unfinished::Same(place) if growing.value.as_array().is_some() => Some((place, growing)),
        Unfinished::Wrapper(place) => list_in(wire, place, growing.child(0)?.1),
        _ => None,
    }
}

crate::serialize_as_json!(PartialChange);
