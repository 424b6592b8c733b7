//! What one of the two compared schemas says of a place.

use std::collections::HashSet;

use callpact::json::{Map, Text};
use callpact::schema::{Node, NodeId, Types};
use callpact::{Schema, Value};

use crate::contract::{SchemaEditor, narrowed};

/// The old values as the steps so far leave them, or the values of the new version.
pub(super) struct Side {
    editor: SchemaEditor,
}

/// A key that some object at a place declares.
#[derive(Clone, Copy)]
pub(super) struct Member {
    pub(super) node: NodeId,
    /// Whether every object there has it.
    pub(super) required: bool,
    /// Whether it stands for several kinds of object, so that what one says of it need not hold for all.
    pub(super) is_pooled: bool,
}

/// The keys of all the objects at a place.
pub(super) struct Members {
    pub(super) declared: Map<Member>,
    /// What the value of any other key can be.
    pub(super) others: NodeId,
}

impl Side {
    pub(super) fn new(schema: &Schema) -> Self {
        Self { editor: SchemaEditor::new(schema) }
    }

    pub(super) fn root(&self) -> NodeId {
        self.editor.root()
    }

    pub(super) fn schema(&self, id: NodeId) -> Schema {
        self.editor.schema(id)
    }

    pub(super) fn resolved(&self, id: NodeId) -> NodeId {
        self.editor.resolved(id)
    }

    fn alternatives(&mut self, id: NodeId, types: Types) -> Vec<Node> {
        self.editor.renew_budget();
        self.editor.alternatives(id).iter().filter_map(|node| narrowed(node, types)).collect()
    }

    pub(super) fn types(&mut self, id: NodeId) -> Types {
        let types_of = |node: &Node| match &node.values {
            Some(values) => values.iter().fold(Types::NONE, |all, value| all | Types::of(value)),
            None => node.types,
        };
        self.alternatives(id, Types::JSON).iter().fold(Types::NONE, |all, node| all | types_of(node))
    }

    /// The kinds of object that `id` can be.
    pub(super) fn objects(&mut self, id: NodeId) -> Vec<Node> {
        self.alternatives(id, Types::OBJECT)
    }

    pub(super) fn members(&mut self, objects: &[Node]) -> Members {
        let mut nodes: Map<Vec<NodeId>> = Map::new();
        for object in objects {
            let rules = object.object.iter();
            let also_required = rules.clone().flat_map(|it| it.also_required.iter().map(Text::as_str));
            for key in rules.flat_map(|it| it.properties.keys()).chain(also_required) {
                let node = self.editor.slot(object, key).node;
                match nodes.get_mut(key) {
                    _ if node == NodeId::NEVER => {}
                    Some(known) => known.push(node),
                    None => _ = nodes.insert(key, vec![node]),
                }
            }
        }
        let mut declared = Map::new();
        for (key, nodes) in nodes {
            let required = objects.iter().all(|object| !self.editor.slot(object, &key).may_be_absent);
            declared.insert(
                key,
                Member { node: self.editor.either(nodes), required, is_pooled: objects.len() > 1 },
            );
        }
        let others: Vec<_> = objects.iter().map(|object| self.editor.other_members(object)).collect();
        Members { declared, others: self.editor.either(others) }
    }

    pub(super) fn members_of(&mut self, id: NodeId) -> Members {
        let objects = self.objects(id);
        self.members(&objects)
    }

    /// What each position of a tuple can be, and what all other items can.
    pub(super) fn items(&mut self, id: NodeId) -> (Vec<NodeId>, NodeId) {
        let arrays: Vec<_> = self.alternatives(id, Types::ARRAY).into_iter().map(|it| it.array).collect();
        if let [Some(rules)] = &arrays[..]
            && !rules.prefix.is_empty()
        {
            return (rules.prefix.iter().map(|element| element.node).collect(), NodeId::NEVER);
        }
        let mut items = Vec::new();
        for rules in arrays.into_iter().map(Option::unwrap_or_default) {
            items.extend(rules.prefix.iter().map(|element| element.node).chain(rules.suffix.iter().copied()));
            items.push(rules.rest.unwrap_or(NodeId::ANY));
        }
        (Vec::new(), self.editor.either(items))
    }

    /// What any item can be.
    pub(super) fn item(&mut self, id: NodeId) -> NodeId {
        let (positions, others) = self.items(id);
        self.editor.either(positions.into_iter().chain([others]))
    }

    /// Every value of `id`, if there is a short list of them.
    pub(super) fn listed(&mut self, id: NodeId) -> Option<Vec<Value>> {
        let lists: Option<Vec<_>> =
            self.alternatives(id, Types::JSON).iter().map(SchemaEditor::listed).collect();
        let (mut values, mut seen) = (lists?.concat(), HashSet::new());
        values.retain(|value| seen.insert(value.clone()));
        Some(values)
    }

    /// Whether the author has named each value of `id`, unlike those of a range of integers.
    pub(super) fn is_enum(&mut self, id: NodeId) -> bool {
        let is_named = |it: &Node| it.values.is_some() || (Types::BOOLEAN | Types::NULL).contains(it.types);
        self.alternatives(id, Types::JSON).iter().all(is_named)
    }

    /// The values that `key` has in `object`, if it is required and has a short list of them.
    pub(super) fn tag_values(&mut self, object: &Node, key: &str) -> Option<Vec<Value>> {
        let slot = self.editor.slot(object, key);
        if slot.may_be_absent { None } else { self.listed(slot.node) }
    }

    pub(super) fn description(&self, id: NodeId) -> Option<Text> {
        self.editor.notes(id).find_map(|notes| notes.description.clone()).filter(|it| !it.trim().is_empty())
    }

    pub(super) fn aliases(&self, id: NodeId) -> Vec<Text> {
        self.editor.notes(id).flat_map(|notes| notes.aliases.clone()).collect()
    }

    /// JSON Schema's `default`, if it is a valid value.
    pub(super) fn default(&self, id: NodeId) -> Option<Value> {
        self.editor.notes(id).find_map(|notes| notes.default.clone()).filter(|it| self.schema(id).allows(it))
    }
}
