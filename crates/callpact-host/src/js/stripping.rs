//! Foreseeing what a library drops, where only its JSON Schema is at hand.
//!
//! Zod takes the first branch of a union that fits once its undeclared keys are stripped. A framework
//! exports such an object as a closed one, so that the core may have accepted a later branch.

use callpact::schema::{NodeId, Undeclared, with_stack};
use callpact::{Code, Error, Path, Quotes, Refusal, Schema, Value};

/// The schema with its closed objects open, if it has a union.
pub(super) fn opened(schema: &Schema) -> Option<Schema> {
    let graph = schema.graph();
    graph.ids().find(|&id| graph[id].logic.as_ref().is_some_and(|logic| logic.any_of.is_some()))?;
    Some(schema.map_nodes(|id, builder| {
        if let Some(rules) = builder[id].object.as_mut().filter(|it| it.undeclared == Undeclared::Closed) {
            rules.undeclared = Undeclared::Unstated;
        }
    }))
}

/// Refuses a key that the first fitting branch of a union does not declare.
pub(super) fn check(schema: &Schema, opened: &Schema, value: &Value) -> Result<(), Refusal> {
    let mut search = LostKeySearch { closed: schema, opened, path: Path::root() };
    if !search.finds(schema.graph().root(), value) {
        return Ok(());
    }
    let expected = "removed, and only if the call is still meant without it";
    let actual = "undeclared in the part of the schema that reads it";
    Err(Error::new(Code::Undeclared, search.path, expected, actual).quoting(Quotes::Nothing).into())
}

/// Both schemas number their nodes alike.
struct LostKeySearch<'a> {
    closed: &'a Schema,
    opened: &'a Schema,
    path: Path,
}

impl LostKeySearch<'_> {
    /// Whether a key is lost, which `path` then leads to.
    fn finds(&mut self, id: NodeId, value: &Value) -> bool {
        let node = &self.closed.graph()[id];
        let members = value.as_object().zip(node.object.as_ref());
        let items = value.as_array().zip(node.array.as_ref());
        if let Some((members, rules)) = members {
            for (key, member) in members.iter() {
                self.path.push(key);
                let nodes = rules.nodes_for(key, |rule| self.closed.node_allows(rule, &Value::from(key)));
                let is_lost =
                    nodes.into_iter().any(|id| id == NodeId::NEVER || with_stack(|| self.finds(id, member)));
                if is_lost {
                    return true;
                }
                self.path.pop();
            }
        }
        if let Some((items, rules)) = items {
            for (index, item) in items.iter().enumerate() {
                self.path.push(index);
                let inner = rules.item(index, items.len());
                if inner.is_some_and(|inner| with_stack(|| self.finds(inner, item))) {
                    return true;
                }
                self.path.pop();
            }
        }
        let Some(logic) = &node.logic else { return false };
        let first = logic
            .unions()
            .filter_map(|union| union.iter().copied().find(|&branch| self.opened.node_allows(branch, value)));
        // The parts of an intersection pool their keys.
        let parts: Vec<_> =
            first.chain(logic.conjuncts().filter(|_| logic.conjuncts().count() == 1)).collect();
        parts.into_iter().any(|part| with_stack(|| self.finds(part, value)))
    }
}
