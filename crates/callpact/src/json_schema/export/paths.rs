//! Naming the place in a value at which a node applies.

use std::collections::VecDeque;

use crate::SchemaError;
use crate::json::{Path, Segment};
use crate::schema::{Graph, Node, NodeId};

/// For each node, its parent on a shortest way from the root, and the step in the value between them.
pub(super) struct NodePaths(Vec<Option<(NodeId, Option<Segment>)>>);

impl NodePaths {
    pub(super) fn new(graph: &Graph) -> Self {
        let mut ways = vec![None; graph.size()];
        let mut open = VecDeque::from([graph.root()]);
        while let Some(id) = open.pop_front() {
            for (child, step) in steps(&graph[id]) {
                if child != graph.root() && ways[child.index()].is_none() {
                    ways[child.index()] = Some((id, step));
                    open.push_back(child);
                }
            }
        }
        Self(ways)
    }

    /// The steps from the node's place back to the root.
    pub(super) fn back_from(&self, id: NodeId) -> impl Iterator<Item = Option<&Segment>> {
        let way = |id: NodeId| self.0[id.index()].as_ref();
        std::iter::successors(way(id), move |(parent, _)| way(*parent)).map(|(_, step)| step.as_ref())
    }
}

/// Each child with the step to its value. The first item stands for all, and `*` for any key.
fn steps(node: &Node) -> Vec<(NodeId, Option<Segment>)> {
    let mut found: Vec<_> = node.in_place().into_iter().map(|child| (child, None)).collect();
    if let Some(rules) = &node.array {
        let items = rules
            .prefix
            .iter()
            .map(|element| element.node)
            .chain(rules.rest)
            .chain(rules.suffix.iter().copied());
        found.extend(items.enumerate().map(|(index, child)| (child, Some(index.into()))));
    }
    let properties = node.object.iter().flat_map(|rules| rules.properties.iter());
    found.extend(properties.map(|(key, property)| (property.node, Some(key.into()))));
    found.extend(node.children().into_iter().map(|child| (child, Some("*".into()))));
    found
}

/// The error `message` at the first place that `id` applies to.
#[cold]
pub(super) fn error_at(graph: &Graph, id: NodeId, message: &str, hint: &str) -> SchemaError {
    let places = NodePaths::new(graph);
    let steps: Vec<_> = places.back_from(id).flatten().cloned().collect();
    SchemaError::new(steps.into_iter().rev().collect::<Path>(), message).with_hint(hint)
}
