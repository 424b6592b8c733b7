//! Finding the parts that were written out more than once.

use std::collections::HashMap;

use super::keywords;
use super::plan::verbatim;
use super::write::annotate;
use crate::SchemaError;
use crate::json::Value;
use crate::schema::{Graph, NodeId, with_stack};

/// A part of fewer bytes than this is no shorter as a reference.
const WORTH_SHARING: usize = 48;

struct DuplicateFinder<'g> {
    graph: &'g Graph,
    /// By node: the first that is written alike, and about how many bytes that takes.
    first: Vec<Option<(NodeId, usize)>>,
    by_text: HashMap<(Option<&'g str>, String), NodeId>,
}

/// The graph with every use of a repeated part leading to its first copy.
pub(super) fn share(graph: &Graph) -> Result<Graph, SchemaError> {
    let mut finder = DuplicateFinder { graph, first: vec![None; graph.size()], by_text: HashMap::new() };
    finder.visit(graph.root());
    let mut builder = graph.to_builder();
    let shared = |id: NodeId| finder.first[id.index()].filter(|&(_, size)| size >= WORTH_SHARING);
    for id in graph.ids().filter(|&id| id > NodeId::NEVER) {
        builder[id].map_children(|child| shared(child).map_or(child, |(first, _)| first));
    }
    super::finish(builder, graph.root())
}

impl DuplicateFinder<'_> {
    fn visit(&mut self, id: NodeId) -> (NodeId, usize) {
        if let Some(known) = self.first[id.index()] {
            return known;
        }
        // While this node is being visited, a reference back to it equals no other node.
        self.first[id.index()] = Some((id, 0));
        let (graph, mut children, mut inner) = (self.graph, Vec::new(), 0_usize);
        let node = &graph[id];
        let mut own = keywords(graph, node, &mut |child| {
            let (first, size) = with_stack(|| self.visit(child));
            inner = inner.saturating_add(size);
            children.push(first.index());
            Value::Null
        });
        annotate(&mut own, node);
        let text = format!("{}{children:?}", Value::from(own));
        let size = inner.saturating_add(text.len());
        let name = node.notes.as_ref().and_then(|notes| notes.name.as_deref());
        let is_opaque = !node.steps.is_empty() || verbatim(node).is_some();
        let first = if is_opaque { id } else { *self.by_text.entry((name, text)).or_insert(id) };
        *self.first[id.index()].insert((first, size))
    }
}
