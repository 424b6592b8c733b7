//! Running a migration step on a schema, to learn what it makes of all that schema's values.
//!
//! [`flat`] takes a node apart into alternatives that have no union or reference, so that each can say
//! plainly what one key holds: a [`Slot`]. [`walk`] follows the step's path through those alternatives,
//! and splits off the values that its `when` excludes. At the end of the path, [`carry`] does to the
//! slots what the step does to values, and the edited alternatives are joined into a union again.
//! Whatever lies off the path keeps its nodes, so recursion and conditions there are not disturbed.
//!
//! Where a set cannot be kept exactly it is made larger, never smaller. So what is proved of it holds,
//! and a value that is found in it must still be tried.

mod carry;
mod flat;
mod walk;

use callpact::json::Text;
use callpact::schema::{Builder, Node, NodeId, Notes, Property, Tests, Types, Undeclared};
use callpact::{Schema, Value};

pub(super) use carry::carry;
pub(crate) use carry::matching;
pub(crate) use walk::Others;

/// How many nodes one question may take apart. Past that, each counts as holding every value.
const NODE_BUDGET: usize = 50_000;

/// A schema, and the nodes that are made from it as steps are run on it.
pub(crate) struct SchemaEditor {
    base: Schema,
    nodes: Builder,
    nodes_left: usize,
}

/// What one key of an object can be.
#[derive(Clone, Copy)]
pub(crate) struct Slot {
    pub(crate) node: NodeId,
    pub(crate) may_be_absent: bool,
}

impl Slot {
    pub(crate) const ABSENT: Self = Self { node: NodeId::NEVER, may_be_absent: true };

    pub(crate) const fn present(node: NodeId) -> Self {
        Self { node, may_be_absent: false }
    }
}

impl SchemaEditor {
    pub(crate) fn new(schema: &Schema) -> Self {
        Self { base: schema.clone(), nodes: schema.graph().to_builder(), nodes_left: NODE_BUDGET }
    }

    /// The values that both schemas take.
    pub(crate) fn intersection(one: &Schema, other: &Schema) -> Schema {
        let mut editor = Self::new(one);
        let adopted = editor.nodes.adopt(other.graph(), other.graph().root());
        let both = editor.both(editor.root(), adopted);
        editor.schema(both)
    }

    pub(crate) fn root(&self) -> NodeId {
        self.base.graph().root()
    }

    /// Starts another question, which may take apart as many nodes as the first.
    pub(crate) fn renew_budget(&mut self) {
        self.nodes_left = NODE_BUDGET;
    }

    /// The node that `id` stands for, past references.
    pub(crate) fn resolved(&self, id: NodeId) -> NodeId {
        if id.index() < self.base.graph().size() { self.base.graph().resolve(id) } else { id }
    }

    /// The notes of `id` and of the nodes that apply to the same value, nearest first.
    pub(crate) fn notes(&self, id: NodeId) -> impl Iterator<Item = &Notes> {
        self.nodes
            .in_place(&[id], Tests::Skip)
            .into_iter()
            .filter_map(|part| self.nodes[part].notes.as_deref())
    }

    /// `id` as a schema of its own.
    pub(crate) fn schema(&self, id: NodeId) -> Schema {
        if id.index() < self.base.graph().size() {
            return self.base.part(id);
        }
        self.nodes.part(id).expect("a new node refers only to older ones").into()
    }

    pub(crate) fn add(&mut self, node: Node) -> NodeId {
        if node.types == Types::NONE { NodeId::NEVER } else { self.nodes.add(node) }
    }

    pub(crate) fn literals(&mut self, values: Vec<Value>) -> NodeId {
        self.add(Node::literals(values))
    }

    pub(crate) fn either(&mut self, ids: impl IntoIterator<Item = NodeId>) -> NodeId {
        let mut ids: Vec<_> = ids.into_iter().filter(|&id| id != NodeId::NEVER).collect();
        ids.sort_unstable();
        ids.dedup();
        match ids[..] {
            [] => NodeId::NEVER,
            [only] | [only @ NodeId::ANY, ..] => only,
            _ => self.add(Node::any_of(ids)),
        }
    }

    pub(crate) fn any_of(&mut self, nodes: impl IntoIterator<Item = Node>) -> NodeId {
        let ids: Vec<_> = nodes.into_iter().map(|node| self.add(node)).collect();
        self.either(ids)
    }

    fn both(&mut self, a: NodeId, b: NodeId) -> NodeId {
        match (a, b) {
            (NodeId::NEVER, _) | (_, NodeId::NEVER) => NodeId::NEVER,
            (NodeId::ANY, other) | (other, NodeId::ANY) => other,
            _ if a == b => a,
            _ => {
                let mut node = Node::default();
                node.logic_mut().all_of = vec![a, b];
                self.add(node)
            }
        }
    }

    /// The values of `id` that are of one of `types`.
    pub(crate) fn of_types(&mut self, id: NodeId, types: Types) -> NodeId {
        let kept: Vec<_> = self.alternatives(id).iter().filter_map(|node| narrowed(node, types)).collect();
        self.any_of(kept)
    }

    /// What `key` can be in the flat node `object`.
    pub(crate) fn slot(&mut self, object: &Node, key: &str) -> Slot {
        let Some(rules) = &object.object else { return Slot { node: NodeId::ANY, may_be_absent: true } };
        let property = rules.properties.get(key);
        let required =
            property.is_some_and(|it| it.required) || rules.also_required.iter().any(|it| it == key);
        let node = property.map_or_else(|| self.other_members(object), |property| property.node);
        Slot { node, may_be_absent: !required }
    }

    /// What the values of the keys that `object` does not name can be.
    pub(crate) fn other_members(&mut self, object: &Node) -> NodeId {
        let Some(rules) = &object.object else { return NodeId::ANY };
        // These are outputs, from which a stripped key is gone.
        let undeclared = match rules.undeclared {
            Undeclared::Strip => NodeId::NEVER,
            _ => rules.undeclared_node().unwrap_or(NodeId::ANY),
        };
        self.either(rules.key_rules.iter().map(|rule| rule.value).chain([undeclared]))
    }

    /// The flat node `object` after `key` has become `slot`; `None` if no object is left.
    pub(crate) fn with_slot(&mut self, object: &Node, key: &str, slot: Slot) -> Option<Node> {
        if slot.node == NodeId::NEVER && !slot.may_be_absent {
            return None;
        }
        let others = self.other_members(object);
        let mut object = Node { types: Types::OBJECT, values: None, ..object.clone() };
        self.forget_about(&mut object, Some(key));
        let rules = object.object_mut();
        if !rules.key_rules.is_empty() {
            (rules.key_rules, rules.undeclared) = (Vec::new(), Undeclared::Match(others));
        }
        if !rules.properties.contains_key(key) {
            rules.names = None;
        }
        rules.size = Default::default();
        rules.also_required.retain(|other| other != key);
        rules
            .dependent_required
            .retain(|(cause, keys)| cause != key && keys.iter().all(|other| other != key));
        if slot.node == NodeId::NEVER && others == NodeId::NEVER {
            rules.properties.remove(key);
        } else {
            rules
                .properties
                .insert(key, Property { node: slot.node, required: !slot.may_be_absent, default: None });
        }
        Some(object)
    }

    /// The values of `id` in which `keys` lead to something, with that replaced by what `edit` gives.
    pub(crate) fn having(
        &mut self,
        id: NodeId,
        keys: &[Text],
        edit: &mut dyn FnMut(&mut Self, NodeId) -> NodeId,
    ) -> NodeId {
        let Some((key, rest)) = keys.split_first() else {
            return if id == NodeId::NEVER { id } else { edit(self, id) };
        };
        self.edit_key(id, key, Others::LeftOut, &mut |editor, slot| {
            Slot::present(editor.having(slot.node, rest, edit))
        })
    }

    /// The values of `id` in which `keys` lead to nothing, or to what `edit` leaves of what was there.
    pub(crate) fn lacking(
        &mut self,
        id: NodeId,
        keys: &[Text],
        edit: &mut dyn FnMut(&mut Self, NodeId) -> NodeId,
    ) -> NodeId {
        let Some((key, rest)) = keys.split_first() else { return edit(self, id) };
        self.edit_key(id, key, Others::Kept, &mut |editor, slot| Slot {
            node: editor.lacking(slot.node, rest, edit),
            ..slot
        })
    }

    /// `id` with the slot of `key` replaced in each of its objects.
    pub(crate) fn edit_key(
        &mut self,
        id: NodeId,
        key: &str,
        others: Others,
        edit: &mut dyn FnMut(&mut Self, Slot) -> Slot,
    ) -> NodeId {
        let mut result = Vec::new();
        for node in self.alternatives(id) {
            result.extend(narrowed(&node, !Types::OBJECT).filter(|_| others == Others::Kept));
            if let Some(object) = narrowed(&node, Types::OBJECT) {
                let slot = self.slot(&object, key);
                let slot = edit(self, slot);
                result.extend(self.with_slot(&object, key, slot));
            }
        }
        self.any_of(result)
    }
}

/// The flat `node` without its values of other types than `types`; `None` if none is left.
pub(crate) fn narrowed(node: &Node, types: Types) -> Option<Node> {
    let types = node.types & types;
    if !types.overlaps(Types::JSON) {
        return None;
    }
    let mut node = Node { types, ..node.clone() };
    if let Some(values) = node.values.take() {
        let kept: Vec<_> = values.iter().filter(|value| types.contains(Types::of(value))).cloned().collect();
        node.values = Some(Box::new((!kept.is_empty()).then_some(kept)?.into()));
    }
    node.object = node.object.filter(|_| types.overlaps(Types::OBJECT));
    node.array = node.array.filter(|_| types.overlaps(Types::ARRAY));
    Some(node)
}
