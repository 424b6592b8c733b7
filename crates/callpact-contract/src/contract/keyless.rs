//! A version's schema for values from which the version key has been taken.
//!
//! Steps and proofs see values without that key, but a schema that declares it checks them with it.
//! So each rule for the whole value is decided as far as the key and its known value allow: a condition
//! on the key is settled, a count of keys goes down by one, and a branch that refuses the key is closed.

use std::collections::HashMap;

use callpact::schema::{Builder, Node, NodeId, ObjectRules, Step, Types, Undeclared, with_stack};
use callpact::{Schema, Value};

use super::version::finished;

/// A schema that takes an object without `key` exactly if `schema` takes it with `stamp` under that key.
pub(super) fn keyless(schema: &Schema, key: &str, stamp: &Value) -> Schema {
    let copies = HashMap::from([(NodeId::ANY, NodeId::ANY), (NodeId::NEVER, NodeId::NEVER)]);
    let builder = schema.graph().to_builder();
    let mut removal = KeyRemoval { schema, key, stamp, builder, copies, evaluators: HashMap::new() };
    let root = removal.copy(schema.graph().root());
    finished(removal.builder, root, schema)
}

/// The nodes for the whole value are copied, since they may recur deeper down, where there is no such key.
struct KeyRemoval<'a> {
    schema: &'a Schema,
    key: &'a str,
    stamp: &'a Value,
    builder: Builder,
    copies: HashMap<NodeId, NodeId>,
    evaluators: HashMap<NodeId, NodeId>,
}

impl KeyRemoval<'_> {
    fn copy(&mut self, id: NodeId) -> NodeId {
        if let Some(&known) = self.copies.get(&id) {
            return known;
        }
        let mut node = self.schema.graph()[id].clone();
        for part in parts_in_place(&mut node) {
            *part = with_stack(|| self.copy(*part));
        }
        if let Some(values) = node.values.take() {
            let kept: Vec<_> = values.iter().filter_map(|value| self.without_stamp(value)).collect();
            node.values = Some(Box::new(kept.into()));
        }
        if let Some(mut rules) = node.object.take() {
            if !self.takes_stamp(&rules) {
                node.types = node.types & !Types::OBJECT;
            }
            let refuses_unevaluated = rules.unevaluated.is_some_and(|it| !self.allows(it, self.stamp));
            if refuses_unevaluated && !self.is_evaluated_by(&rules) {
                let evaluating = self.evaluated_below(id);
                node.logic_mut().all_of.push(evaluating);
            }
            for part in self.remove_from(&mut rules) {
                node.logic_mut().all_of.push(part);
            }
            node.object = Some(rules);
        }
        *self.copies.entry(id).or_insert(self.builder.add(node))
    }

    fn allows(&self, node: NodeId, value: &Value) -> bool {
        self.schema.node_allows(node, value)
    }

    fn without_stamp(&self, value: &Value) -> Option<Value> {
        let mut members = value.as_object().filter(|it| it.get(self.key) == Some(self.stamp))?.clone();
        members.remove(self.key);
        Some(members.into())
    }

    fn takes_stamp(&self, rules: &ObjectRules) -> bool {
        let name = Value::from(self.key);
        let nodes = rules.nodes_for(self.key, |pattern| self.allows(pattern, &name));
        nodes.into_iter().all(|node| self.allows(node, self.stamp))
            && rules.names.is_none_or(|names| self.allows(names, &name))
            && rules.size.max != Some(0)
    }

    /// Takes the key out of `rules`, and gives the subschemas that its presence brings into force.
    fn remove_from(&self, rules: &mut ObjectRules) -> Vec<NodeId> {
        let key = self.key;
        rules.properties.remove(key);
        rules.size.min = rules.size.min.saturating_sub(1);
        rules.size.max = rules.size.max.map(|max| max.saturating_sub(1));
        for (cause, mut keys) in std::mem::take(&mut rules.dependent_required) {
            keys.retain(|other| other.as_str() != key);
            if cause == key {
                rules.also_required.extend(keys);
            } else {
                rules.dependent_required.push((cause, keys));
            }
        }
        rules.also_required.retain(|other| other.as_str() != key);
        rules
            .dependent_schemas
            .extract_if(.., |(cause, _)| cause.as_str() == key)
            .map(|(_, part)| part)
            .collect()
    }

    fn is_evaluated_by(&self, rules: &ObjectRules) -> bool {
        let name = Value::from(self.key);
        rules.undeclared != Undeclared::Unstated
            || !rules.declared_nodes(self.key, |pattern| self.allows(pattern, &name)).is_empty()
    }

    /// Among the values of `id`, those for which it evaluates the key, as `unevaluatedProperties` means it.
    fn evaluated(&mut self, id: NodeId) -> NodeId {
        if let Some(&known) = self.evaluators.get(&id) {
            return known;
        }
        let rules = self.schema.graph()[id].object.as_deref();
        let is_own = rules.is_some_and(|it| it.unevaluated.is_some() || self.is_evaluated_by(it));
        let found = if is_own { NodeId::ANY } else { with_stack(|| self.evaluated_below(id)) };
        self.evaluators.insert(id, found);
        found
    }

    /// Among the values of `id`, those for which a subschema that applies evaluates the key.
    fn evaluated_below(&mut self, id: NodeId) -> NodeId {
        let node = &self.schema.graph()[id];
        // Each subschema comes with the values to which it applies.
        let mut parts = Vec::new();
        if let Some(logic) = &node.logic {
            parts.extend(logic.conjuncts().map(|part| (NodeId::ANY, part)));
            for &branch in logic.unions().flat_map(|union| union.iter()) {
                parts.push((self.copy(branch), branch));
            }
            if let Some(condition) = logic.condition {
                let (holds, mut fails) = (self.copy(condition.test), Node::default());
                fails.logic_mut().not = Some(holds);
                parts.extend([(holds, condition.test), (holds, condition.then)]);
                parts.push((self.builder.add(fails), condition.otherwise));
            }
        }
        for (cause, part) in node.object.iter().flat_map(|rules| &rules.dependent_schemas) {
            let mut present = Node::default();
            present.object_mut().also_required.extend((cause.as_str() != self.key).then(|| cause.clone()));
            parts.push((self.builder.add(present), *part));
        }
        let mut ways = Vec::new();
        for (applies, part) in parts {
            let mut way = Node::default();
            way.logic_mut().all_of = vec![applies, self.evaluated(part)];
            ways.push(self.builder.add(way));
        }
        if ways.is_empty() { NodeId::NEVER } else { self.builder.add(Node::any_of(ways)) }
    }
}

/// The subschemas of `node` that are about the same value.
fn parts_in_place(node: &mut Node) -> Vec<&mut NodeId> {
    let mut parts = Vec::new();
    if let Some(logic) = &mut node.logic {
        let logic = &mut **logic;
        parts.extend(logic.reference.iter_mut().chain(&mut logic.all_of).chain(&mut logic.not));
        parts.extend(logic.any_of.iter_mut().chain(&mut logic.one_of).flat_map(|it| it.branches_mut()));
        parts.extend(
            logic.condition.iter_mut().flat_map(|it| [&mut it.test, &mut it.then, &mut it.otherwise]),
        );
    }
    parts.extend(node.object.iter_mut().flat_map(|it| &mut it.dependent_schemas).map(|(_, part)| part));
    for step in &mut node.steps {
        if let Step::Pipe(next) = step {
            parts.push(next);
        }
    }
    parts
}
