//! Taking a node apart into flat alternatives.
//!
//! A flat node has no union or reference. What cannot be merged into it (`not`, `if`, dependent
//! schemas) stays in its `all_of` until a step changes something that this looks at.

use callpact::Value;
use callpact::schema::view::Policy;
use callpact::schema::{Count, Node, NodeId, Tests, Types, Undeclared, with_stack};

use super::{SchemaEditor, Slot, narrowed};

/// The most integers in a range that is treated as a list of its values.
const LISTED_INTEGERS: i128 = 256;

impl SchemaEditor {
    /// Flat nodes that together hold every value of `id`.
    pub(crate) fn alternatives(&mut self, id: NodeId) -> Vec<Node> {
        if id == NodeId::NEVER {
            return Vec::new();
        }
        let Some(nodes_left) = self.nodes_left.checked_sub(1) else { return vec![Node::default()] };
        self.nodes_left = nodes_left;
        let mut own = Node { steps: Vec::new(), notes: None, ..self.nodes[id].clone() };
        let mut logic = own.logic.take().unwrap_or_default();
        let mut rest = Node::default();
        if logic.not.is_some() || logic.condition.is_some() {
            (rest.logic_mut().not, rest.logic_mut().condition) = (logic.not.take(), logic.condition.take());
        }
        if let Some(rules) = own.object.as_mut().filter(|rules| !rules.dependent_schemas.is_empty()) {
            rest.object_mut().dependent_schemas = std::mem::take(&mut rules.dependent_schemas);
        }
        let has_unmerged_rules = rest.logic.is_some() || rest.object.is_some();
        let unmerged = has_unmerged_rules.then(|| self.add(rest));
        let unevaluated = own.object.as_mut().and_then(|rules| rules.unevaluated.take());
        if let Some(rules) = &mut own.array {
            rules.unevaluated = None;
        }
        own.logic_mut().all_of.extend(unmerged);

        let mut flat: Vec<_> = narrowed(&own, Types::ANY).into_iter().collect();
        let conjuncts = logic.conjuncts().map(|part| vec![part]);
        for choices in conjuncts.chain(logic.unions().map(|union| union.to_vec())) {
            let parts: Vec<_> =
                choices.into_iter().flat_map(|it| with_stack(|| self.alternatives(it))).collect();
            let Some(nodes_left) = self.nodes_left.checked_sub(flat.len() * parts.len()) else {
                return vec![Node::default()];
            };
            self.nodes_left = nodes_left;
            let pairs = flat.iter().flat_map(|a| parts.iter().map(move |b| (a, b)));
            flat = pairs.filter_map(|(a, b)| self.merged(a, b)).collect();
        }
        if unevaluated == Some(NodeId::NEVER) {
            for node in &mut flat {
                self.close(node, id);
            }
        }
        for node in &mut flat {
            node.logic = node.logic.take().filter(|logic| !logic.all_of.is_empty());
        }
        flat
    }

    /// Puts the `unevaluatedProperties: false` of `origin` into a flat alternative of it.
    fn close(&mut self, node: &mut Node, origin: NodeId) {
        // Another part that the value also satisfies may declare more keys.
        let parts = self.nodes.in_place(&[origin], Tests::Include);
        let mut keys = Vec::new();
        for rules in parts.iter().filter_map(|&part| self.nodes[part].object.as_deref()) {
            if Policy::stated(rules) == Policy::Open || !rules.key_rules.is_empty() {
                return;
            }
            if !self.excludes(node, rules) {
                keys.extend(rules.properties.entries().iter().map(|(key, _)| key.clone()));
            }
        }
        let rules = node.object_mut();
        if rules.undeclared == Undeclared::Unstated {
            rules.undeclared = Undeclared::Closed;
            for key in keys {
                if !rules.properties.contains_key(&key) {
                    rules.properties.insert(key, callpact::schema::Property::optional(NodeId::ANY));
                }
            }
        }
    }

    /// Whether a tag shows that no object satisfies both the flat `node` and `other`.
    fn excludes(&self, node: &Node, other: &callpact::schema::ObjectRules) -> bool {
        let graph = self.base.graph();
        let listed = |id: NodeId| (id.index() < graph.size()).then(|| graph.literals(id)).flatten();
        let mut own = node.object.iter().flat_map(|rules| rules.properties.iter());
        own.any(|(key, property)| {
            let both = other.properties.get(key).and_then(|it| listed(it.node).zip(listed(property.node)));
            property.required && both.is_some_and(|(a, b)| a.iter().all(|value| !b.contains(value)))
        })
    }

    /// Drops those unmerged rules of a flat node that look at `key`, or all of them if there is no key.
    /// They held for the value before the step, and need not hold after it.
    pub(super) fn forget_about(&self, node: &mut Node, key: Option<&str>) {
        let looks = |part: &Node, key: &str| {
            part.values.is_some()
                || part.object.as_ref().is_some_and(|rules| {
                    rules.properties.contains_key(key)
                        || rules.also_required.iter().any(|other| other == key)
                        || rules.dependent_schemas.iter().any(|(cause, _)| cause == key)
                        || !(rules.key_rules.is_empty() && rules.dependent_required.is_empty())
                        || !matches!(rules.undeclared, Undeclared::Unstated | Undeclared::Keep)
                        || rules.names.or(rules.unevaluated).is_some()
                        || rules.size != Count::ANY
                })
        };
        let ignores_key = |&id: &NodeId| {
            key.is_some_and(|key| {
                self.nodes
                    .in_place(&[id], Tests::Include)
                    .into_iter()
                    .all(|part| !looks(&self.nodes[part], key))
            })
        };
        if let Some(logic) = &mut node.logic {
            logic.all_of.retain(ignores_key);
        }
        node.logic = node.logic.take().filter(|logic| !logic.all_of.is_empty());
    }

    /// A flat node that holds what both do; `None` if they plainly share nothing.
    fn merged(&mut self, a: &Node, b: &Node) -> Option<Node> {
        let mut node = a.clone();
        node.meet_scalars(b);
        node.array = match (a.array.clone(), &b.array) {
            (Some(mut rules), Some(more)) => {
                (rules.length, rules.unique) =
                    (rules.length.intersect(more.length), rules.unique || more.unique);
                if let Some(rest) = more.rest.filter(|_| more.prefix.is_empty() && more.suffix.is_empty()) {
                    rules.rest = Some(self.both(rules.rest.unwrap_or(NodeId::ANY), rest));
                }
                Some(rules)
            }
            (a, b) => a.or_else(|| b.clone()),
        };
        if a.object.is_none() {
            node.object.clone_from(&b.object);
        } else if b.object.is_some() {
            node.object = self.merged_object(a, b).and_then(|merged| merged.object);
            if node.object.is_none() {
                node.types = node.types & !Types::OBJECT;
            }
        }
        node.logic_mut().all_of.extend(b.logic.iter().flat_map(|logic| &logic.all_of));
        narrowed(&node, Types::ANY)
    }

    fn merged_object(&mut self, a: &Node, b: &Node) -> Option<Node> {
        let (a, b) = if self.other_members(a) == NodeId::ANY { (b, a) } else { (a, b) };
        let rules = a.object.iter().chain(&b.object);
        let mut merged = a.clone();
        for key in rules.flat_map(|rules| rules.properties.keys().chain(rules.required())) {
            let (first, second) = (self.slot(a, key), self.slot(b, key));
            let node = self.both(first.node, second.node);
            let slot = Slot { node, may_be_absent: first.may_be_absent && second.may_be_absent };
            let rules = merged.object_mut();
            if node == NodeId::NEVER && !slot.may_be_absent {
                return None;
            }
            let property = callpact::schema::Property { node, required: !slot.may_be_absent, default: None };
            rules.properties.insert(key, property);
        }
        Some(merged)
    }

    /// A list that holds every value of the flat `node`, where there is a short one.
    pub(crate) fn listed(node: &Node) -> Option<Vec<Value>> {
        let mut values = Vec::new();
        if let Some(literals) = &node.values {
            values = literals.to_vec();
        } else if !(Types::NULL | Types::BOOLEAN | Types::INTEGER).contains(node.types & Types::JSON) {
            return None;
        } else {
            values.extend([Value::Null, true.into(), false.into()]);
            if node.types.overlaps(Types::INTEGER) {
                let rules = node.number.as_ref()?;
                let [min, max] = [&rules.min, &rules.max].map(|end| end.as_ref()?.limit.to_integer::<i64>());
                let (min, max) = (i128::from(min?), i128::from(max?));
                values.extend((max - min <= LISTED_INTEGERS).then_some(min..=max)?.map(Value::from));
            }
        }
        values.retain(|value| Self::may_hold(node, value));
        Some(values)
    }

    /// False only if `value` is not among those of the flat `node`.
    pub(crate) fn may_hold(node: &Node, value: &Value) -> bool {
        node.types.contains(Types::of(value))
            && node.values.as_ref().is_none_or(|values| values.contains(value))
            && value.as_number().zip(node.number.as_ref()).is_none_or(|(number, rules)| rules.allows(number))
            && value
                .as_str()
                .zip(node.string.as_ref())
                .is_none_or(|(text, rules)| rules.length.contains(text.chars().count()))
    }
}
