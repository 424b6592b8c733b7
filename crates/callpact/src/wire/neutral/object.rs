//! Merging objects, and closing those from which `parse` would drop a key.
//!
//! The rule for keys is the view's. `parse` applies it to one value, and so knows which conditions
//! hold. A wire form is for all values: it lists each key that any of them may keep, and stays open if
//! any of them is. Where that allows more than `parse` keeps, it reports a [`Gap`].

use hashbrown::HashSet;

use super::conditional::Conditional;
use super::rules::takes_every_key;
use super::{Conjunct, Gap, Neutralizer};
use crate::json::{Map, Text, Value};
use crate::schema::view::Policy;
use crate::schema::{Count, KeyRule, Node, NodeId, ObjectRules, Property, Types, Undeclared};

/// The rules that always hold for one object, and those that may.
struct ObjectParts<'a, 'c> {
    own: Vec<&'a ObjectRules>,
    conditional: &'c Conditional<'a>,
}

impl<'a> Neutralizer<'a> {
    /// Gives `node` the object rules of `parts`, of which `own` are the nodes that always hold.
    pub(super) fn add_objects(
        &mut self,
        node: &mut Node,
        parts: &[Conjunct],
        own: &[NodeId],
        conditional: &Conditional<'a>,
    ) {
        let graph = self.graph;
        let (ids, rules): (Vec<_>, Vec<_>) =
            own.iter().filter_map(|&id| Some((id, graph[id].object.as_deref()?))).unzip();
        let object = ObjectParts { own: rules, conditional };
        if ids.is_empty() && !conditional.objects.iter().copied().any(declares_or_strips) {
            let inner = conditional.key_rules.iter().map(|rule| &rule.value).chain(&conditional.other_values);
            self.leave_open(inner.copied());
            return;
        }
        let mut merged = ObjectRules { properties: self.properties(&object), ..ObjectRules::default() };
        let mut names = Vec::new();
        for rules in &object.own {
            merged.size = merged.size.intersect(rules.size);
            names.extend(rules.names.filter(|&names| !takes_every_key(graph, names)));
            merged.dependent_required.extend(rules.dependent_required.iter().cloned());
            for (key, dependent) in &rules.dependent_schemas {
                merged.dependent_schemas.push((key.clone(), self.copy(*dependent, None)));
            }
        }
        merged.names = (!names.is_empty()).then(|| self.all_of(&names, None));
        if !self.other_keys(&object, &mut merged) || !self.unevaluated_merges(&ids, &object) {
            let copies: Vec<_> = ids.iter().map(|&id| self.copy(id, None)).collect();
            node.logic_mut().all_of.extend(copies);
            self.leave_open(ids.iter().chain(&conditional.nodes).copied());
        } else if merged.undeclared == Undeclared::Unstated {
            match object.own.iter().find_map(|rules| rules.unevaluated) {
                Some(rest) => self.add_unevaluated(rest, conditional, &mut merged),
                None => self.close(parts, own, &object, &mut merged),
            }
        }
        if merged.undeclared == Undeclared::Closed && merged.key_rules.is_empty() {
            merged.properties.retain(|_, property| property.required || property.node != NodeId::NEVER);
        } else {
            // These apply to keys that the merged object does not list.
            let unlisted = conditional.keys.iter().filter(|(key, _)| !merged.properties.contains_key(key));
            let values = unlisted.flat_map(|(_, values)| values).chain(&conditional.other_values);
            self.leave_open(values.chain(conditional.key_rules.iter().map(|rule| &rule.value)).copied());
        }
        node.object = Some(Box::new(merged));
    }

    /// Reports that `nodes` stay as written, if `parse` may drop a key from them.
    pub(super) fn leave_open(&mut self, nodes: impl IntoIterator<Item = NodeId>) {
        if nodes.into_iter().any(|id| self.drops_keys(id)) {
            self.gaps.push(Gap::ConditionalKeys);
        }
    }

    /// Whether `unevaluatedProperties`, whose meaning depends on where it stands, can move to the merger.
    fn unevaluated_merges(&self, ids: &[NodeId], object: &ObjectParts) -> bool {
        let mut holders = ids.iter().zip(&object.own).filter(|(_, rules)| rules.unevaluated.is_some());
        let Some((&holder, _)) = holders.next() else { return true };
        // The merger makes a property of a key that is only required, which would then count as evaluated.
        let is_property = |key: &Text| object.own.iter().any(|rules| rules.properties.contains_key(key));
        let conditional = object.conditional.nodes.iter().filter(|&&id| self.graph[id].object.is_some());
        holders.next().is_none()
            && object.own.iter().flat_map(|rules| &rules.also_required).all(is_property)
            && self.sees_all(holder, ids.iter().chain(conditional).copied())
    }

    /// Every key that a part declares or requires, with all that the parts say about its value.
    fn properties(&mut self, object: &ObjectParts) -> Map<Property> {
        let mut required = Map::<bool>::with_capacity(object.own.first().map_or(0, |it| it.properties.len()));
        for rules in &object.own {
            let declared = rules.properties.iter().map(|(key, property)| (key, property.required));
            for (key, needed) in declared.chain(rules.also_required.iter().map(|key| (key.as_str(), true))) {
                let earlier = required.get(key) == Some(&true);
                required.insert(key, needed || earlier);
            }
        }
        let property = |(key, required): (Text, bool)| {
            let node = self.value_of(object, &key, Conjunct::Maybe);
            let default = object.own.iter().find_map(|rules| rules.properties.get(&key)?.default.as_ref());
            let property = self.property(node, required, default);
            (key, property)
        };
        required.into_iter().map(property).collect()
    }

    /// The merged node for the value of `key`. `conjunct` says how its conditional nodes apply.
    fn value_of(&mut self, object: &ObjectParts, key: &str, conjunct: fn(NodeId) -> Conjunct) -> NodeId {
        let lists = object.own.iter().map(|rules| rules.nodes_for(key, |rule| self.matches(rule, key)));
        let nodes = lists
            .reduce(|mut all, more| {
                all.extend(more);
                all
            })
            .unwrap_or_default();
        let conditional = object.conditional;
        let mut maybe = conditional.keys.get(key).cloned().unwrap_or_default();
        maybe.extend(
            conditional.key_rules.iter().filter(|rule| self.matches(rule.key, key)).map(|rule| rule.value),
        );
        maybe.extend(&conditional.other_values);
        maybe.retain(|&value| self.is_structured(value) && !nodes.contains(&value));
        self.all_of_beside(&nodes, maybe.into_iter().map(conjunct), Some(key))
    }

    fn matches(&self, rule: NodeId, key: &str) -> bool {
        self.source.node_allows(rule, &Value::from(key))
    }

    /// Says what becomes of keys that no part declares. False if one set of rules cannot say it.
    fn other_keys(&mut self, object: &ObjectParts, merged: &mut ObjectRules) -> bool {
        // A key that is no property may match several rules, each of which declares keys for its value.
        let conditional = object.conditional;
        let unlisted = conditional.keys.iter().filter(|(key, _)| !merged.properties.contains_key(key));
        let mut maybe: Vec<_> =
            unlisted.flat_map(|(_, values)| values).chain(&conditional.other_values).copied().collect();
        maybe.extend(conditional.key_rules.iter().map(|rule| rule.value));
        maybe.retain(|&value| self.is_structured(value));
        let mut ruled: Vec<_> =
            object.own.iter().flat_map(|rules| &rules.key_rules).map(|rule| rule.value).collect();
        if object.own.len() > 1 {
            ruled.extend(object.own.iter().filter_map(|rules| rules.undeclared_node()));
        }
        ruled.retain(|&value| self.is_structured(value));

        let mut others = Vec::new();
        let mut limiting = 0;
        for rules in &object.own {
            let before = others.len();
            for rule in &rules.key_rules {
                if takes_every_key(self.graph, rule.key) && rules.key_rules.len() == 1 {
                    others.push(rule.value);
                    continue;
                }
                // A rule also runs on the declared keys that it covers, whose own keys it must not close off.
                let value = if merged.properties.keys().any(|key| self.matches(rule.key, key)) {
                    self.leave_open([rule.value]);
                    self.copy(rule.value, None)
                } else {
                    self.beside_rules(&[rule.value], &[&maybe, &ruled])
                };
                merged.key_rules.push(KeyRule { key: self.copy(rule.key, None), value });
            }
            if others.len() == before {
                others.extend(rules.undeclared_node());
            }
            if rules.undeclared == Undeclared::Keep {
                merged.undeclared = Undeclared::Keep;
            }
            limiting += usize::from(others.len() > before || !rules.key_rules.is_empty());
        }
        if !others.is_empty() {
            merged.undeclared = policy(self.beside_rules(&others, &[&maybe]));
        }
        merged.key_rules.is_empty() || others.is_empty() || limiting == 1
    }

    /// One node for `values`, which allows the keys of the nodes in `maybe` too.
    fn beside_rules(&mut self, values: &[NodeId], maybe: &[&[NodeId]]) -> NodeId {
        if !values.iter().any(|&value| self.is_structured(value)) {
            return self.all_of(values, None);
        }
        let count: usize = maybe.iter().map(|nodes| nodes.len()).sum();
        if count > self.search_work {
            let node = self.as_written(&values.iter().copied().map(Conjunct::Whole).collect::<Vec<_>>());
            return self.builder.add(node);
        }
        self.search_work -= count;
        let maybe = maybe.concat().into_iter().filter(|other| !values.contains(other));
        self.all_of_beside(values, maybe.map(Conjunct::Maybe), None)
    }

    /// Writes `unevaluatedProperties` as a policy, unless a condition decides which keys it leaves.
    fn add_unevaluated(&mut self, rest: NodeId, conditional: &Conditional, merged: &mut ObjectRules) {
        let evaluates_more = |rules: &&ObjectRules| {
            Policy::stated(rules) == Policy::Open
                || !rules.key_rules.is_empty()
                || rules.properties.keys().any(|key| !merged.properties.contains_key(key))
        };
        let rest = self.all_of(&[rest], None);
        if conditional.objects.iter().any(evaluates_more) {
            merged.unevaluated = Some(rest);
        } else {
            merged.undeclared = policy(rest);
        }
    }

    /// Lists the further keys of an object that states no policy, and closes it unless it may be a map.
    fn close(&mut self, parts: &[Conjunct], own: &[NodeId], object: &ObjectParts, merged: &mut ObjectRules) {
        let (graph, conditional) = (self.graph, object.conditional);
        let all_rules = || object.own.iter().chain(&conditional.objects).copied();
        if !all_rules().any(declares_or_strips) {
            return;
        }
        let mentioned = graph.mentioned_keys(own.iter().map(|&id| &graph[id]));
        let added =
            mentioned.iter().filter(|key| !merged.properties.contains_key(key)).collect::<HashSet<_>>();
        let least = all_rules().map(|rules| rules.size.min).max().unwrap_or(0);
        let may_need_more =
            least > (merged.properties.len() + added.len()) as u64 && merged.key_rules.is_empty();
        let strips = object.own.iter().any(|rules| rules.undeclared == Undeclared::Strip);
        let is_closed = strips
            || !(may_need_more
                || conditional.objects.iter().any(|rules| Policy::stated(rules) == Policy::Open))
                && self.is_never_a_map(parts);

        let mut is_exact = if is_closed {
            conditional.key_rules.is_empty()
        } else {
            may_need_more && conditional.objects.is_empty()
        };
        let forbidden = self.forbidden_keys(own);
        for key in conditional.keys.keys().chain(mentioned.iter().copied()) {
            if merged.properties.contains_key(key) || forbidden.contains(key) {
                continue;
            }
            is_exact &= added.contains(&key);
            // Where only properties declare the key, it is there only if one of them applies.
            let has_schemas = is_closed
                && !added.contains(&key)
                && !conditional.mentioned.contains(key)
                && merged.key_rules.len() + conditional.key_rules.len() == 0
                && conditional.keys.get(key).is_some_and(|values| {
                    values
                        .iter()
                        .all(|&value| self.is_structured(value) || !self.kinds(value).overlaps(Types::OBJECT))
                });
            let node =
                self.value_of(object, key, if has_schemas { Conjunct::Alternative } else { Conjunct::Maybe });
            merged.properties.insert(key, Property::optional(node));
        }
        if is_closed {
            merged.undeclared = Undeclared::Closed;
            for rule in &conditional.key_rules {
                merged.key_rules.push(KeyRule { key: self.copy(rule.key, None), value: NodeId::ANY });
            }
        }
        // With no node that must hold, the object is a conditional key's, whose holder reports the gap.
        if !is_exact && parts.iter().any(|part| !matches!(part, Conjunct::Alternative(_))) {
            self.gaps.push(Gap::ConditionalKeys);
        }
    }

    /// The keys that `not: {required: [key]}` forbids. Listing one would invite a model to send it.
    fn forbidden_keys(&self, own: &[NodeId]) -> HashSet<&'a str> {
        let graph = self.graph;
        let only_required = |id: NodeId| {
            let node = &graph[id];
            let rules = node.object.as_deref().filter(|_| node.types.contains(Types::OBJECT))?;
            let is_bare = node.in_place().is_empty() && node.steps.is_empty() && node.values.is_none();
            let says_no_more = node.children().is_empty()
                && rules.undeclared_node().is_none()
                && rules.dependent_required.is_empty()
                && rules.size == Count::ANY;
            let [key] = &rules.also_required[..] else { return None };
            (is_bare && says_no_more).then_some(key.as_str())
        };
        let excluded = own.iter().filter_map(|&id| Some(graph.resolve(graph[id].logic.as_ref()?.not?)));
        let branches = |id: NodeId| match (super::bare_union(&graph[id]), &graph[id].logic) {
            (Some(union), Some(logic)) if logic.any_of.is_some() => union.to_vec(),
            _ => vec![id],
        };
        excluded.flat_map(branches).filter_map(only_required).collect()
    }
}

/// Whether `parse` drops undeclared keys where `rules` apply, unless another part keeps them.
fn declares_or_strips(rules: &ObjectRules) -> bool {
    !rules.properties.is_empty() || rules.undeclared == Undeclared::Strip
}

fn policy(others: NodeId) -> Undeclared {
    match others {
        NodeId::ANY => Undeclared::Keep,
        NodeId::NEVER => Undeclared::Closed,
        node => Undeclared::Match(node),
    }
}
