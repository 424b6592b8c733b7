//! Symbols as keys of objects.
//!
//! The core's keys are text, so `symbols.ts` gives each symbol a text that [`foreign_key_name`] knows. Only a schema
//! that speaks of symbol keys is shown them, and it runs in the interpreter. JSON has no such keys.

use callpact::check::foreign_key_name;
use callpact::schema::{Graph, Node, NodeId, Types};

use super::callback::Callback;

pub(crate) fn is_symbol(key: &str) -> bool {
    foreign_key_name(key).is_some()
}

fn takes_symbols(graph: &Graph, key: NodeId) -> bool {
    graph[key].steps.first().and_then(Callback::test_in).is_some()
}

/// Whether the schema has a symbol as a key, or an index signature for symbols.
pub(crate) fn occur_in(graph: &Graph) -> bool {
    graph.ids().filter_map(|id| graph[id].object.as_ref()).any(|rules| {
        rules.properties.keys().any(is_symbol)
            || rules.key_rules.iter().any(|rule| takes_symbols(graph, rule.key))
    })
}

/// Whether the node has a symbol as a key.
pub(crate) fn is_declared_by(node: &Node) -> bool {
    node.object.as_ref().is_some_and(|rules| rules.properties.keys().any(is_symbol))
}

/// Leaves out what `node`, a copy of a node of `graph`, says of symbol keys. No JSON object has one that is required.
pub(crate) fn leave_out(graph: &Graph, node: &mut Node) {
    let Some(rules) = &mut node.object else { return };
    if rules.required().any(is_symbol) {
        node.types = node.types & !Types::OBJECT;
    }
    rules.properties.retain(|key, _| !is_symbol(key));
    rules.key_rules.retain(|rule| !takes_symbols(graph, rule.key));
}
