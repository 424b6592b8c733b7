//! Working out, once, what the interpreter or `parse` would put in place of an absent key.

use std::cell::OnceCell;

use super::Clean;
use crate::check::Run;
use crate::json::{Text, Value, write_string};
use crate::schema::{Fill, Graph, Node, NodeId, ObjectRules, Property, Types};
use crate::{Limits, Schema};

/// A default that nests deeper than this is left to the interpreter.
const MOST_NESTING: usize = 16;

/// The output for one absent key.
#[derive(Debug)]
pub(super) struct KeyDefault {
    pub(super) key: Text,
    pub(super) value: Value,
    /// The key and the value as JSON text.
    pub(super) member: String,
    /// How many levels of the limit on nesting it takes.
    pub(super) nesting: usize,
}

/// What becomes of an optional key that is absent.
pub(super) enum WhenAbsent {
    Nothing,
    Fill(KeyDefault),
    /// It has a default that only the interpreter or `parse` can work out.
    Unsure,
}

pub(super) struct DefaultFinder<'g> {
    graph: &'g Graph,
    clean: Clean,
    /// For each node, whether it leads to one that is not [`is_foreseeable`].
    unforeseeable: OnceCell<Vec<bool>>,
}

impl<'g> DefaultFinder<'g> {
    pub(super) fn new(graph: &'g Graph, clean: Clean) -> Self {
        Self { graph, clean, unforeseeable: OnceCell::new() }
    }

    /// Whether every node that `id` leads to [is foreseeable](is_foreseeable).
    pub(super) fn foresees(&self, id: NodeId) -> bool {
        !self.unforeseeable.get_or_init(|| self.graph.reaching(|node| !is_foreseeable(node)))[id.index()]
    }

    /// `takes_more_keys` is [`takes_stated_defaults`] for the object that declares `key`.
    pub(super) fn when_absent(&self, key: &str, property: &Property, takes_more_keys: bool) -> WhenAbsent {
        match &property.default {
            Some(Fill::Value(default)) if self.may_try(property.node, default) => {
                match self.output(property.node, default) {
                    Some(output) => fill(key, default, output.as_ref().unwrap_or(default)),
                    None => WhenAbsent::Unsure,
                }
            }
            Some(_) => WhenAbsent::Unsure,
            None if self.clean == Clean::FittingWithDefaults => {
                self.stated(key, property.node, takes_more_keys)
            }
            None => WhenAbsent::Nothing,
        }
    }

    /// JSON Schema's `default`, which `parse` fills only if it fits with no repair. A valid value needs none, unless it
    /// holds an object.
    fn stated(&self, key: &str, node: NodeId, takes_more_keys: bool) -> WhenAbsent {
        let stated = |id: NodeId| self.graph[id].notes.as_ref()?.default.as_ref();
        let Some(default) = self.graph.conjuncts(node).into_iter().find_map(stated) else {
            return WhenAbsent::Nothing;
        };
        if !takes_more_keys || !self.may_try(node, default) || holds_object(default) {
            return WhenAbsent::Unsure;
        }
        match self.output(node, default) {
            None => WhenAbsent::Nothing,
            Some(None) => fill(key, default, default),
            Some(Some(_)) => WhenAbsent::Unsure,
        }
    }

    fn may_try(&self, node: NodeId, default: &Value) -> bool {
        self.foresees(node) && nesting(default) <= MOST_NESTING
    }

    fn output(&self, node: NodeId, default: &Value) -> Option<Option<Value>> {
        Run::new(self.graph, Limits::default()).verdict(node, default)
    }
}

impl Schema {
    /// A schema whose own defaults are those that `parse` fills under the option `defaults`, if they can all be
    /// foreseen. A required key gets none, so a value that lacks one fails.
    #[doc(hidden)]
    pub fn with_stated_defaults(&self) -> Option<Self> {
        let graph = self.graph();
        let states_one = |id: NodeId| graph[id].notes.as_ref().is_some_and(|notes| notes.default.is_some());
        if !graph.ids().any(states_one) {
            return Some(self.clone());
        }
        let finder = DefaultFinder::new(graph, Clean::FittingWithDefaults);
        let mut is_sure = finder.foresees(graph.root());
        let schema = self.map_nodes(|id, builder| {
            let Some(rules) = &mut builder[id].object else { return };
            is_sure &= rules.properties.is_empty() || takes_stated_defaults(rules);
            for (key, property) in rules.properties.iter_mut() {
                if property.required || !is_sure {
                    continue;
                }
                match finder.when_absent(key, property, true) {
                    WhenAbsent::Nothing => {}
                    WhenAbsent::Fill(default) => property.default = Some(Fill::Value(default.value)),
                    WhenAbsent::Unsure => is_sure = false,
                }
            }
        });
        is_sure.then_some(schema)
    }
}

/// Whether JSON Schema's defaults leave a valid object valid, and are the only ones that it gets.
pub(super) fn takes_stated_defaults(rules: &ObjectRules) -> bool {
    rules.size.max.is_none()
        && rules.names.is_none()
        && rules.key_rules.is_empty()
        && rules.properties.values().all(|property| property.default.is_none())
}

/// Whether a node runs no callback or step, and means the same to `parse`, which pools the keys of an intersection.
fn is_foreseeable(node: &Node) -> bool {
    let parts = node.logic.as_ref().map_or(0, |logic| {
        logic.conjuncts().count() + logic.unions().count() + usize::from(logic.condition.is_some())
    });
    let own = usize::from(node.object.is_some() || node.array.is_some());
    node.steps.is_empty()
        && node.converter().is_none()
        && node.defaults().all(|default| matches!(default, Fill::Value(_)))
        && (own + parts <= 1 || !node.types.overlaps(Types::CONTAINER))
}

fn fill(key: &str, default: &Value, output: &Value) -> WhenAbsent {
    let mut member = String::new();
    write_string(key, &mut member);
    member.push(':');
    output.write(&mut member);
    let nesting = nesting(default).max(nesting(output));
    WhenAbsent::Fill(KeyDefault { key: key.into(), value: output.clone(), member, nesting })
}

fn nesting(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(nesting).max().unwrap_or(0),
        Value::Object(members) => 1 + members.values().map(nesting).max().unwrap_or(0),
        _ => 0,
    }
}

fn holds_object(value: &Value) -> bool {
    value.as_object().is_some() || value.as_array().is_some_and(|items| items.iter().any(holds_object))
}
