//! The items of a structured answer that is a list, while it streams.

use crate::guard::GuardedTool;
use crate::json::Value;
use crate::reply::Growing;
use crate::wire::{Inside, Unfinished, Wire, WirePlace};
use crate::{Level, Schema};

/// An item of an answer that is a list. It is whole, and valid by the items' schema.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ListItem {
    /// Its place in the list.
    pub index: usize,
    /// Its value, decoded and repaired.
    pub value: Value,
    /// Whether another item was given for this place. That one is void, and so are all that came after it.
    pub is_replacement: bool,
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
    /// The revision of the text in which they were looked at.
    revision: usize,
    /// The items' schema, once it has been looked for.
    schema: Option<Option<Schema>>,
}

impl ItemWatcher {
    pub(super) fn start_over(&mut self) {
        (self.seen, self.is_stuck) = (0, false);
    }

    /// The items that have become whole in a stream, up to the first that is refused.
    pub(super) fn streamed(&mut self, answer: &GuardedTool, root: Growing) -> Vec<ListItem> {
        // Text that the provider has replaced may differ in items that have been given.
        if std::mem::replace(&mut self.revision, root.revision) != root.revision {
            self.start_over();
        }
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
