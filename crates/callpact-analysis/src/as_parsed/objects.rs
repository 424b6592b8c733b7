//! Closing one object, given all the subschemas that may apply to it.
//!
//! Its keys fall into groups that `parse` treats alike: each key that a subschema names, each
//! combination of key rules that an unnamed key can match, and the keys that match none.

use callpact::Value;
use callpact::json::Map;
use callpact::schema::view::Policy;
use callpact::schema::{KeyRule, Node, NodeId, ObjectRules, Property, Undeclared};

use super::members::{Position, Selector};
use super::{Closer, Estimate, Subschema};

/// The most key rules that are taken in every combination.
const COMBINED_KEY_RULES: usize = 4;

/// What is known about the object that is being closed.
struct ObjectParts<'s, 'p> {
    subschemas: &'p [Subschema],
    /// The rules for objects, each with its guard.
    rules: Vec<(&'s ObjectRules, NodeId)>,
    /// The guard under which `parse` keeps no undeclared key.
    dropping: NodeId,
}

impl ObjectParts<'_, '_> {
    /// The nodes that `pick` takes from each set of rules, under that set's guard.
    fn nodes<I: IntoIterator<Item = NodeId>>(&self, pick: impl Fn(&ObjectRules) -> I) -> Vec<Subschema> {
        let guarded = |&(rules, guard)| pick(rules).into_iter().map(move |id| Subschema { id, guard });
        self.rules.iter().flat_map(guarded).collect()
    }

    fn guards(&self, test: impl Fn(&ObjectRules) -> bool) -> Vec<NodeId> {
        self.rules.iter().filter(|(rules, _)| test(rules)).map(|&(_, guard)| guard).collect()
    }
}

impl<'s> Closer<'s> {
    pub(super) fn close_object(
        &mut self,
        node: &mut Node,
        subschemas: &[Subschema],
        position: &mut Position,
    ) {
        let (schema, graph) = (self.schema, self.graph);
        let rules = subschemas.iter().filter_map(|it| Some((graph[it.id].object.as_deref()?, it.guard)));
        let mut object = ObjectParts { subschemas, rules: rules.collect(), dropping: NodeId::NEVER };
        if object.rules.is_empty() {
            return;
        }
        let mut named: Map<Vec<NodeId>> = Map::new();
        for subschema in subschemas {
            for key in graph.named_keys(&graph[subschema.id]) {
                match named.get_mut(key) {
                    Some(guards) => guards.push(subschema.guard),
                    None => _ = named.insert(key, vec![subschema.guard]),
                }
            }
        }
        object.dropping = self.dropping(&object, &named);

        let own = node.object_mut();
        for (key, naming) in named.iter() {
            let (name, selector) = (Value::from(key), Selector::Key(key.into()));
            let matches = |rule: NodeId| schema.node_allows(rule, &name);
            let sources = object.nodes(|rules| rules.nodes_for(key, matches));
            let closed = self.close_members(&object, position, &selector, &sources);
            let required = own.also_required.iter().any(|it| it == key);
            let known = own.properties.get(key).cloned();
            let known = known.unwrap_or(Property { required, ..Property::optional(closed) });
            own.properties.insert(key, Property { node: closed, ..known });

            let matching = object.guards(|rules| rules.key_rules.iter().any(|rule| matches(rule.key)));
            self.forbid_unless(&object, position, &selector, [&naming[..], &matching].concat());
        }
        own.also_required.clear();

        let names = self.builder.add(Node::literals(named.keys().map(Value::from).collect()));
        let unnamed = if named.is_empty() { NodeId::ANY } else { self.not(names) };
        let unmatched = self.close_matched_keys(own, &object, position, unnamed);
        let others = Selector::Keys(unmatched);
        if object.dropping == NodeId::ANY {
            if own.undeclared != Undeclared::Reject {
                own.undeclared = Undeclared::Closed;
            }
            return;
        }
        self.forbid_unless(&object, position, &others, Vec::new());
        match self.close_members(&object, position, &others, &object.nodes(ObjectRules::undeclared_node)) {
            NodeId::ANY => {}
            closed => own.undeclared = Undeclared::Match(closed),
        }
    }

    /// The guard under which `parse` keeps no undeclared key: [`Policy::of`] as a formula.
    fn dropping(&mut self, object: &ObjectParts, named: &Map<Vec<NodeId>>) -> NodeId {
        let has_no_union =
            |it: &Subschema| self.graph[it.id].logic.as_ref().is_none_or(|it| it.unions().count() == 0);
        if object.subschemas.iter().all(|it| it.guard == NodeId::ANY && has_no_union(it)) {
            let ids: Vec<_> = object.subschemas.iter().map(|it| it.id).collect();
            let has_properties = object.rules.iter().any(|(rules, _)| !rules.properties.is_empty());
            let keeps = Policy::of(self.graph, &ids).keeps_undeclared(has_properties);
            return if keeps { NodeId::NEVER } else { NodeId::ANY };
        }
        let mut opening = object.guards(|rules| Policy::stated(rules) == Policy::Open);
        // An object that needs more keys than it names is open, and how many it names depends on the guards.
        let named_under = |guard| {
            named.values().filter(|naming| naming.contains(&NodeId::ANY) || naming.contains(&guard)).count()
        };
        let needing_more: Vec<_> = (object.rules.iter())
            .filter(|&&(rules, guard)| rules.size.min > 0 && rules.size.min > named_under(guard) as u64)
            .map(|&(_, guard)| guard)
            .collect();
        if !needing_more.is_empty() {
            self.is_exact = false;
            if self.estimate == Estimate::Upper {
                opening.extend(needing_more);
            }
        }
        let declares = |it: &ObjectRules| !it.properties.is_empty() || it.unevaluated == Some(NodeId::NEVER);
        let (declaring, opening) = (self.any(object.guards(declares)), self.any(opening));
        let mut closing = object.guards(|rules| Policy::stated(rules) >= Policy::Closed);
        closing.push(self.except(declaring, opening));
        self.any(closing)
    }

    fn close_members(
        &mut self,
        object: &ObjectParts,
        position: &mut Position,
        selector: &Selector,
        sources: &[Subschema],
    ) -> NodeId {
        let unevaluated = object.nodes(|rules| rules.unevaluated);
        let evaluated = self.close_member(position, selector, sources, &[]);
        let keeping = object.nodes(|rules| (rules.undeclared == Undeclared::Keep).then_some(NodeId::ANY));
        let sources = [sources, &keeping].concat();
        let other =
            self.close_unevaluated(position, selector, object.subschemas, &unevaluated, [&sources, &[]]);
        self.all([evaluated, other])
    }

    /// Forbids the selected keys where `parse` drops undeclared keys and none of `declaring` holds.
    fn forbid_unless(
        &mut self,
        object: &ObjectParts,
        position: &mut Position,
        selector: &Selector,
        declaring: Vec<NodeId>,
    ) {
        if object.dropping != NodeId::NEVER {
            let declared = self.any(declaring);
            let guard = self.except(object.dropping, declared);
            self.require_of(position, guard, selector, NodeId::NEVER);
        }
    }

    /// Gives `own` key rules for the `unnamed` keys, and returns the node for those that match no rule.
    fn close_matched_keys(
        &mut self,
        own: &mut ObjectRules,
        object: &ObjectParts,
        position: &mut Position,
        unnamed: NodeId,
    ) -> NodeId {
        let guarded = object.nodes(|rules| rules.key_rules.iter().map(|rule| rule.key).collect::<Vec<_>>());
        let mut patterns: Vec<_> = guarded.iter().map(|it| it.id).collect();
        patterns.sort_unstable();
        patterns.dedup();
        let unguarded = object.rules.iter().filter(|(_, guard)| *guard == NodeId::ANY);
        let unguarded: Vec<_> = unguarded.flat_map(|(rules, _)| rules.key_rules.clone()).collect();
        let values = object.nodes(|rules| {
            let matched = rules.key_rules.iter().map(|rule| rule.value);
            matched.chain(rules.undeclared_node()).chain(rules.unevaluated).collect::<Vec<_>>()
        });
        let matched = self.any(patterns.iter().copied());
        let unmatched = self.except(unnamed, matched);
        // Which rules a key matches together matters only if it decides whether something is dropped.
        if unguarded.len() == guarded.len() && !values.iter().any(|it| self.reaches_a_drop(it.id)) {
            own.key_rules = unguarded;
            return unmatched;
        }
        own.key_rules.clear();
        for case in self.cases(&patterns, COMBINED_KEY_RULES) {
            let key = self.all([case.guard, unnamed]);
            let Some(holding) = case.holding else {
                own.key_rules.push(KeyRule { key, value: self.undecided() });
                for rule in &unguarded {
                    own.key_rules.push(KeyRule { key: self.all([key, rule.key]), value: rule.value });
                }
                continue;
            };
            if holding.is_empty() {
                continue;
            }
            let is_matched = |rule: &&KeyRule| holding.iter().any(|&at| patterns[at] == rule.key);
            let sources = object.nodes(|rules| {
                let values: Vec<_> = rules.key_rules.iter().filter(is_matched).map(|it| it.value).collect();
                if values.is_empty() { Vec::from_iter(rules.undeclared_node()) } else { values }
            });
            let selector = Selector::Keys(key);
            own.key_rules
                .push(KeyRule { key, value: self.close_members(object, position, &selector, &sources) });
            let declaring = object.guards(|rules| rules.key_rules.iter().any(|rule| is_matched(&rule)));
            self.forbid_unless(object, position, &selector, declaring);
        }
        unmatched
    }
}
