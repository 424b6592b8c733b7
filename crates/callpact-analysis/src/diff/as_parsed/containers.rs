//! Closing one object or array, given all the parts that apply to it.

use callpact::Value;
use callpact::json::Map;
use callpact::schema::{ArrayRules, KeyRule, Node, NodeId, ObjectRules, Property, Types, Undeclared};

use super::{Closing, Part, all_of};
use crate::diff::declared::{drops_keys, is_opened, member, named_keys, other_member};

/// Up to this many conditional subschemas for one key or item are taken in every combination.
const COMBINED: usize = 3;

impl<'s> Closing<'s> {
    /// Closes the value at one key or position, whose nodes are `inner`, each under its condition.
    ///
    /// It gives the node for that value. If that depends on a condition, it gives `ANY`, and adds to
    /// `node` a rule that `wrap` makes for each case.
    fn close_inner(
        &mut self,
        node: &mut Node,
        inner: Vec<(NodeId, NodeId)>,
        wrap: impl Fn(NodeId) -> Node,
    ) -> NodeId {
        let must: Vec<_> = inner.iter().filter(|it| it.1 == NodeId::ANY).map(|it| it.0).collect();
        let mut cases: Vec<(NodeId, Vec<NodeId>)> = Vec::new();
        for &(id, when) in inner
            .iter()
            .filter(|it| it.1 != NodeId::ANY && self.graph.kinds(it.0).overlaps(Types::OBJECT | Types::ARRAY))
        {
            let id = self.graph.resolve(id);
            match cases.iter_mut().find(|case| case.0 == id) {
                Some(case) => case.1.push(when),
                None => cases.push((id, vec![when])),
            }
        }
        if cases.is_empty() || !inner.iter().any(|it| self.drops.contains(&it.0)) {
            return self.close(must);
        }
        let cases: Vec<_> = cases.into_iter().map(|(id, conditions)| (id, self.any(conditions))).collect();

        let mut options = Vec::new();
        for chosen in combinations(cases.len()) {
            let mut rules: Vec<_> = chosen.iter().map(|&at| cases[at].1).collect();
            if cases.len() <= COMBINED || chosen.is_empty() {
                rules.extend(
                    (0..cases.len()).filter(|at| !chosen.contains(at)).map(|at| self.not(cases[at].1)),
                );
            }
            let closed =
                self.close(must.iter().copied().chain(chosen.iter().map(|&at| cases[at].0)).collect());
            rules.push(self.builder.add(wrap(closed)));
            options.push(self.all(rules));
        }
        node.logic_mut().all_of.push(self.any(options));
        NodeId::ANY
    }

    /// The node for the values to which one of the parts that pass `test` applies.
    fn where_some(
        &mut self,
        objects: &[(&ObjectRules, NodeId)],
        test: impl Fn(&ObjectRules) -> bool,
    ) -> NodeId {
        self.any(objects.iter().filter(|it| test(it.0)).map(|it| it.1).collect())
    }

    pub(super) fn close_object(&mut self, node: &mut Node, parts: &[Part<'s>]) {
        let objects: Vec<_> =
            parts.iter().filter_map(|it| Some((it.node.object.as_deref()?, it.when))).collect();
        if objects.is_empty() {
            return;
        }
        let mut named: Map<Vec<NodeId>> = Map::new();
        for (key, when) in
            parts.iter().flat_map(|it| named_keys(self.graph, it.node).into_iter().map(|key| (key, it.when)))
        {
            match named.get_mut(key) {
                Some(conditions) => conditions.push(when),
                None => _ = named.insert(key, vec![when]),
            }
        }
        let mut own = node.object.take().map_or_else(ObjectRules::default, |rules| *rules);
        for key in named.keys() {
            let inner = objects.iter().flat_map(|&(rules, when)| {
                member(self.schema, rules, key).into_iter().map(move |it| (it, when))
            });
            let closed = self.close_inner(node, inner.collect(), |closed| {
                let mut node = Node::default();
                node.object_mut().properties.insert(key, Property::optional(closed));
                node
            });
            let required = own.also_required.iter().any(|it| it == key);
            let known = own
                .properties
                .get(key)
                .cloned()
                .unwrap_or(Property { required, ..Property::optional(closed) });
            own.properties.insert(key, Property { node: closed, ..known });
        }
        own.also_required.clear();
        own.key_rules.clear();
        // The keys that a property names are settled above, where all their nodes are taken together.
        let names = self.builder.add(Node::literals(named.keys().map(Value::from).collect()));
        let unnamed = self.not(names);
        for (rule, when) in
            objects.iter().flat_map(|(rules, when)| rules.key_rules.iter().map(move |it| (it, *when)))
        {
            let value = if when == NodeId::ANY { self.close(vec![rule.value]) } else { NodeId::ANY };
            let key = if value == rule.value || named.is_empty() {
                rule.key
            } else {
                self.all([rule.key, unnamed])
            };
            own.key_rules.push(KeyRule { key, value });
        }
        let always = || objects.iter().filter(|it| it.1 == NodeId::ANY).map(|it| it.0);
        let mut others: Vec<_> = always().filter_map(other_member).collect();
        if others.is_empty() && !objects.iter().any(|it| it.1 != NodeId::ANY && is_opened(it.0)) {
            others.extend(always().filter_map(|rules| rules.unevaluated).filter(|&it| it != NodeId::NEVER));
        }
        if !others.is_empty() {
            own.undeclared = Undeclared::Match(self.close(others));
        }
        self.forbid_undeclared(node, own, &objects, named);
    }

    /// Gives `node` the rules `own`, closed for the values from which `parse` drops undeclared keys.
    fn forbid_undeclared(
        &mut self,
        node: &mut Node,
        mut own: ObjectRules,
        objects: &[(&ObjectRules, NodeId)],
        named: Map<Vec<NodeId>>,
    ) {
        let stripping = self.where_some(objects, |rules| rules.undeclared == Undeclared::Strip);
        let (opened, declaring) =
            (self.where_some(objects, is_opened), self.where_some(objects, |it| drops_keys([it])));
        let always = stripping == NodeId::ANY || (opened == NodeId::NEVER && declaring == NodeId::ANY);
        let never = stripping == NodeId::NEVER && (opened == NodeId::ANY || declaring == NodeId::NEVER);
        let mut closed = own.clone();
        if closed.undeclared != Undeclared::Reject {
            closed.undeclared = Undeclared::Closed;
        }
        let ties = if never { Vec::new() } else { self.tie_key_rules(objects, &named) };
        for (key, mut conditions) in named.into_iter().filter(|it| !never && !it.1.contains(&NodeId::ANY)) {
            let matches = |rules: &ObjectRules| {
                rules.key_rules.iter().any(|it| self.schema.node_allows(it.key, &Value::from(key.as_str())))
            };
            conditions.extend(objects.iter().filter(|it| matches(it.0)).map(|it| it.1));
            closed.dependent_schemas.push((key, self.any(conditions)));
        }
        if always {
            own = closed;
            ties.into_iter().for_each(|tie| node.logic_mut().all_of.push(tie));
        } else if !never {
            let not_opened = self.not(opened);
            let drops = vec![stripping, self.all([declaring, not_opened])];
            let drops = self.any(drops);
            let either = vec![
                self.not(drops),
                self.builder.add(Node { object: Some(Box::new(closed)), ..all_of(ties) }),
            ];
            node.logic_mut().all_of.push(self.any(either));
        }
        node.object = Some(Box::new(own));
    }

    /// Lets a key that only conditional key rules declare stand only where one of their conditions holds.
    fn tie_key_rules(&mut self, objects: &[(&ObjectRules, NodeId)], named: &Map<Vec<NodeId>>) -> Vec<NodeId> {
        let mut ties = Vec::new();
        let rules =
            objects.iter().flat_map(|(rules, when)| rules.key_rules.iter().map(move |it| (it.key, *when)));
        let (always, conditional): (Vec<_>, Vec<_>) = rules.partition(|it| it.1 == NodeId::ANY);
        for chosen in combinations(conditional.len()).into_iter().filter(|it| !it.is_empty()) {
            let others = (0..conditional.len()).filter(|at| !chosen.contains(at)).map(|at| conditional[at]);
            let mut declared: Vec<_> = always.iter().copied().chain(others).map(|it| it.0).collect();
            declared.push(self.builder.add(Node::literals(named.keys().map(Value::from).collect())));
            let mut without = Node::default();
            without.object_mut().names = Some(self.any(declared));
            let mut options: Vec<_> = chosen.iter().map(|&at| conditional[at].1).collect();
            options.push(self.builder.add(without));
            ties.push(self.any(options));
        }
        ties
    }

    pub(super) fn close_array(&mut self, node: &mut Node, parts: &[Part<'s>]) {
        let arrays: Vec<_> =
            parts.iter().filter_map(|it| Some((it.node.array.as_deref()?, it.when))).collect();
        let Some(front) = arrays.iter().map(|it| it.0.prefix.len()).max() else { return };
        let mut own = node.array.take().map_or_else(ArrayRules::default, |rules| *rules);
        if own.suffix.is_empty() && arrays.iter().any(|it| !it.0.suffix.is_empty()) {
            // Positions from the end cannot be lined up with another part's.
            self.complete = false;
            return;
        }
        own.suffix.iter_mut().for_each(|item| *item = self.close(vec![*item]));
        own.prefix.resize(front, NodeId::ANY.into());
        for index in 0..=front {
            let item = |rules: &ArrayRules| rules.prefix.get(index).map(|it| it.node).or(rules.rest);
            let mut inner: Vec<_> =
                arrays.iter().filter_map(|&(rules, when)| Some((item(rules)?, when))).collect();
            let wanted = arrays
                .iter()
                .filter(|it| it.1 == NodeId::ANY)
                .filter_map(|it| Some(it.0.contains.as_ref()?.node));
            let wanted: Vec<_> = wanted.collect();
            let is_unevaluated = inner.is_empty();
            if is_unevaluated {
                inner.extend(arrays.iter().filter_map(|&(rules, when)| Some((rules.unevaluated?, when))));
            }
            if inner.is_empty() {
                continue;
            }
            let closed = if is_unevaluated && !wanted.is_empty() {
                // An item that `contains` takes is evaluated, and stays as free as it was.
                let others =
                    self.close(inner.iter().filter(|it| it.1 == NodeId::ANY).map(|it| it.0).collect());
                self.any([wanted, vec![others]].concat())
            } else if wanted.is_empty() || inner.iter().any(|it| it.1 != NodeId::ANY) {
                self.close_inner(node, inner, |closed| {
                    let mut node = Node::default();
                    node.array_mut().prefix.resize(index, NodeId::ANY.into());
                    set_item(node.array_mut(), index, index < front, closed);
                    node
                })
            } else {
                // What `contains` asks for declares keys for the items that match it.
                let mut item = Node::default();
                inner.extend(wanted.iter().map(|&id| (id, self.builder.add(Node::reference(id)))));
                let closed = self.close_inner(&mut item, inner, Node::reference);
                item.logic_mut().all_of.push(closed);
                self.builder.add(item)
            };
            set_item(&mut own, index, index < front, closed);
        }
        node.array = Some(Box::new(own));
    }
}

/// Every subset of `0..count`, or for a large count those with at most one member.
fn combinations(count: usize) -> Vec<Vec<usize>> {
    match count {
        ..=COMBINED => {
            (0..1 << count).map(|bits| (0..count).filter(|at| bits >> at & 1 == 1).collect()).collect()
        }
        _ => (0..count).map(|at| vec![at]).chain([Vec::new()]).collect(),
    }
}

/// Sets the node for position `index`, or for all from there on.
fn set_item(rules: &mut ArrayRules, index: usize, only_there: bool, node: NodeId) {
    match rules.prefix.get_mut(index) {
        Some(element) => element.node = node,
        None if only_there => rules.prefix.push(node.into()),
        None => rules.rest = Some(node),
    }
}
