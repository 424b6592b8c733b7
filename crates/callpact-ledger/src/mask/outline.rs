//! What a schema declares at one place, over all its branches.

use std::collections::{HashMap, HashSet};
use std::sync::OnceLock;

use callpact::json::{Map, Text};
use callpact::repair::fold;
use callpact::schema::{KeyRule, NodeId, Types, Undeclared};
use callpact::{Schema, Value};
use callpact_analysis::sample::sample_of;

pub(super) fn distinct<T: Ord>(mut items: Vec<T>) -> Vec<T> {
    items.sort_unstable();
    items.dedup();
    items
}

#[derive(Default)]
pub(super) struct Outline {
    pub(super) members: Map<Vec<NodeId>>,
    /// The declared keys that each folded spelling or alias may stand for.
    pub(super) spellings: HashMap<Text, Vec<Text>>,
    /// What a map's keys and values must be.
    pub(super) entries: Vec<KeyRule>,
    items: Vec<NodeId>,
    pub(super) literals: HashSet<Value>,
    sample: OnceLock<Option<Value>>,
}

/// A schema with the outline of each node, worked out when first needed.
pub(super) struct Outlines {
    pub(super) schema: Schema,
    nodes: Vec<OnceLock<Outline>>,
}

impl Outlines {
    pub(super) fn new(schema: &Schema) -> Self {
        Self { schema: schema.clone(), nodes: schema.graph().ids().map(|_| OnceLock::new()).collect() }
    }

    pub(super) fn of(&self, node: NodeId) -> &Outline {
        self.nodes[node.index()].get_or_init(|| self.outline(node))
    }

    pub(super) fn allow(&self, nodes: &[NodeId], types: Types) -> bool {
        nodes.iter().any(|&node| self.schema.graph().kinds(node).overlaps(types))
    }

    /// What any item of an array at `nodes` may have to satisfy.
    pub(super) fn items(&self, nodes: &[NodeId]) -> Vec<NodeId> {
        distinct(nodes.iter().flat_map(|&node| &self.of(node).items).copied().collect())
    }

    /// A value that satisfies `node`, if one can be found.
    pub(super) fn sample(&self, node: NodeId) -> Option<&Value> {
        let find = || sample_of(&self.schema, node);
        self.of(node).sample.get_or_init(find).as_ref()
    }

    /// `node` and every node that applies to the same value.
    fn parts(&self, node: NodeId) -> Vec<NodeId> {
        let (mut parts, mut seen, mut next) = (vec![node], HashSet::from([node]), 0);
        while let Some(&part) = parts.get(next) {
            parts.extend(self.schema.graph()[part].in_place().into_iter().filter(|&id| seen.insert(id)));
            next += 1;
        }
        parts
    }

    fn outline(&self, node: NodeId) -> Outline {
        let (graph, mut outline) = (self.schema.graph(), Outline::default());
        for part in self.parts(node).into_iter().map(|part| &graph[part]) {
            outline.literals.extend(part.values.iter().flat_map(|values| values.iter().cloned()));
            if let Some(rules) = &part.array {
                outline.items.extend(rules.prefix.iter().map(|element| element.node).chain(rules.rest));
                outline.items.extend(rules.suffix.iter().copied().chain(rules.unevaluated));
            }
            let Some(rules) = &part.object else { continue };
            for (key, property) in rules.properties.iter() {
                match outline.members.get_mut(key) {
                    Some(nodes) => nodes.push(property.node),
                    None => _ = outline.members.insert(key, vec![property.node]),
                }
                let notes = self.parts(property.node).into_iter().filter_map(|id| graph[id].notes.as_ref());
                for spelling in notes.flat_map(|notes| &notes.aliases).map(Text::as_str).chain([key]) {
                    outline.spellings.entry(fold(spelling)).or_default().push(key.into());
                }
            }
            outline.entries.extend(rules.key_rules.iter().cloned());
            if let Undeclared::Match(value) = rules.undeclared {
                outline.entries.push(KeyRule { key: NodeId::ANY, value });
            }
        }
        // A rule that says nothing of the values declares nothing.
        outline.entries.retain(|rule| ![NodeId::ANY, NodeId::NEVER].contains(&graph.resolve(rule.value)));
        outline
    }
}
