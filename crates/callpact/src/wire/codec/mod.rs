//! Turning values into wire values and back.

mod decode;
mod encode;
mod growing;
mod parse;

pub(crate) use growing::{Inside, Unfinished, WirePlace};
use hashbrown::HashSet;

use super::neutral::bare_union;
use crate::Schema;
use crate::json::{Map, Object, Text};
use crate::schema::{Builder, Graph, Node, NodeId, Types};

/// The members of one entry of a map that travels as a list.
pub(super) const KEY: &str = "key";
pub(super) const VALUE: &str = "value";

/// What a value of one wire node stands for.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) enum Encoding {
    /// Itself, once its items and members are decoded.
    #[default]
    Same,
    /// The JSON that the string holds.
    Text,
    /// No value: the key is left out.
    Absent,
    /// `null`, in a place where a plain null means [`Absent`](Self::Absent).
    Null,
    /// The object whose entries the list holds.
    Pairs,
    /// The object's only member.
    Wrapped,
    /// The object with `renamed` keys put back and the entries under `others` spread in.
    Keys { renamed: Map<Text>, others: Option<Text> },
}

/// What is known of a wire node beside its rules.
#[derive(Clone, Debug)]
pub(super) struct Coding {
    pub(super) encoding: Encoding,
    /// It carries the values of this neutral node that have one of the types `takes`.
    pub(super) source: NodeId,
    pub(super) takes: Types,
    /// Constraints to write for it. They are not rules of the node, so that decoding goes by shape alone
    /// and a value out of range gets the original schema's error.
    pub(super) keywords: Object,
}

impl Coding {
    pub(super) fn new(encoding: Encoding, source: NodeId, takes: Types) -> Self {
        Self { encoding, source, takes, keywords: Object::new() }
    }
}

/// Wire nodes under construction, each with its coding.
pub(super) struct WireBuilder {
    pub(super) nodes: Builder,
    pub(super) codings: Vec<Coding>,
    /// The nodes that were added, in order.
    pub(super) ids: Vec<NodeId>,
}

impl WireBuilder {
    pub(super) fn new() -> Self {
        let codings = [(NodeId::ANY, Types::JSON), (NodeId::NEVER, Types::NONE)];
        let codings = codings.map(|(id, types)| Coding::new(Encoding::Same, id, types)).into();
        Self { nodes: Builder::default(), codings, ids: Vec::new() }
    }

    pub(super) fn add(&mut self, node: Node, coding: Coding) -> NodeId {
        self.codings.push(coding);
        let id = self.nodes.add(node);
        self.ids.push(id);
        id
    }

    /// For each node, whether it or one that it leads to has an encoding that `counts`.
    pub(super) fn reaches(&self, counts: impl Fn(&Encoding) -> bool) -> Vec<bool> {
        let mut reaches: Vec<_> = self.codings.iter().map(|coding| counts(&coding.encoding)).collect();
        let mut todo: Vec<_> = (0..reaches.len()).filter(|&at| reaches[at]).collect();
        if todo.is_empty() {
            return reaches;
        }
        let mut edges = Vec::with_capacity(reaches.len());
        for &id in &self.ids {
            edges.extend(self.nodes[id].children().into_iter().map(|child| (child.index(), id.index())));
        }
        edges.sort_unstable();
        while let Some(child) = todo.pop() {
            let from = edges.partition_point(|edge| edge.0 < child);
            for &(_, parent) in edges[from..].iter().take_while(|edge| edge.0 == child) {
                if !std::mem::replace(&mut reaches[parent], true) {
                    todo.push(parent);
                }
            }
        }
        reaches
    }
}

/// The two directions between a schema's values and their wire values.
#[derive(Debug)]
pub(super) struct Codec {
    neutral: Schema,
    pub(super) wire: Schema,
    pub(super) codings: Vec<Coding>,
    /// Whether decoding can change a value of the node.
    coded: Vec<bool>,
    /// Whether it can change more than a null into an absent key, which `parse` does anyway.
    hides: Vec<bool>,
}

impl Codec {
    pub(super) fn new(neutral: Schema, builder: WireBuilder, root: NodeId) -> Self {
        let coded = builder.reaches(|encoding| *encoding != Encoding::Same);
        let hides = builder.reaches(|encoding| !matches!(encoding, Encoding::Same | Encoding::Absent));
        let graph = builder.nodes.finish(root).expect("fitting adds no chain that applies in place");
        let wire = Schema::from(graph).with_limits(neutral.limits());
        Self { neutral, wire, codings: builder.codings, coded, hides }
    }

    pub(super) fn graph(&self) -> &Graph {
        self.wire.graph()
    }

    fn encoding(&self, id: NodeId) -> &Encoding {
        &self.codings[id.index()].encoding
    }

    /// An object's renamed keys, and the key that holds its other entries.
    fn keys(&self, id: NodeId) -> (Option<&Map<Text>>, Option<&str>) {
        match self.encoding(id) {
            Encoding::Keys { renamed, others } => (Some(renamed), others.as_deref()),
            _ => (None, None),
        }
    }

    /// The node for the values of a map that travels as `list`.
    fn entry_value(&self, list: NodeId) -> NodeId {
        let graph = self.graph();
        let entry = graph[list].array.as_ref().and_then(|rules| graph[rules.rest?].object.as_ref());
        entry.and_then(|rules| rules.properties.get(VALUE)).map_or(NodeId::ANY, |value| value.node)
    }
}

/// The nodes that `id` is a choice of, past aliases and nested unions, each once and in order.
pub(super) fn choices(nodes: &impl std::ops::Index<NodeId, Output = Node>, id: NodeId) -> Vec<NodeId> {
    if nodes[id].logic.is_none() {
        return vec![id];
    }
    let (mut found, mut seen, mut todo) = (Vec::new(), HashSet::new(), vec![id]);
    while let Some(id) = todo.pop() {
        match (nodes[id].alias_of(), bare_union(&nodes[id])) {
            _ if !seen.insert(id) => {}
            (Some(target), _) => todo.push(target),
            (_, Some(union)) => todo.extend(union.iter().rev()),
            _ => found.push(id),
        }
    }
    found
}
