//! What the samples of a schema must reach, as sets of whole values.

use std::collections::VecDeque;
use std::rc::Rc;

use callpact::Value;
use callpact::json::Text;
use callpact::schema::{ArrayRules, Bound, Count, Node, NodeId, NumberRules, ObjectRules, Types, Undeclared};
use hashbrown::HashSet;

use crate::solve::{ItemRange, KINDS, SchemaSets, Set, Sets, exactly, shifted};

/// What a goal costs beside its search.
pub(super) const STEPS_EACH: u64 = 100;
/// The longest string that is built to reach a bound.
const LONGEST_STRING: u64 = 1 << 17;
/// The largest array or object that is built to reach a bound.
const LARGEST_CONTAINER: u64 = 1 << 10;

/// How a node's value lies in its parent's.
enum Nesting {
    /// It is the same value, and is in this set.
    Within(Set),
    Key(Text),
    SomeKey(Set),
    Item(ItemRange),
}

struct NodeUse {
    node: NodeId,
    parent: Option<(Rc<NodeUse>, Nesting)>,
}

impl NodeUse {
    fn ancestry(&self) -> impl Iterator<Item = &(Rc<Self>, Nesting)> {
        std::iter::successors(self.parent.as_ref(), |(parent, _)| parent.parent.as_ref())
    }

    /// The whole values that have a value of `set` here.
    fn whole(&self, sets: &mut Sets, set: Set) -> Set {
        self.ancestry().fold(set, |set, (_, way)| match way {
            Nesting::Within(outer) => sets.all([*outer, set]),
            Nesting::Key(key) => sets.key(key, set),
            Nesting::SomeKey(keys) => sets.some_key(*keys, set),
            Nesting::Item(span) => sets.items(*span, set, 1),
        })
    }
}

/// A walk over the places of a schema: each node once, and then its other uses.
pub(super) struct Goals {
    first_uses: VecDeque<Rc<NodeUse>>,
    later_uses: VecDeque<Rc<NodeUse>>,
    seen: HashSet<NodeId>,
    /// The nodes that have been visited inside themselves, which is done once.
    unrolled: HashSet<NodeId>,
    ready: Option<(Rc<NodeUse>, std::vec::IntoIter<Set>)>,
}

/// The goals for one node's value, and the nodes that it leads to.
struct NodeGoals<'a> {
    sets: &'a mut Sets,
    schema_sets: &'a mut SchemaSets,
    goals: Vec<Set>,
    inner: Vec<(NodeId, Nesting)>,
}

impl Goals {
    pub(super) fn new(root: NodeId) -> Self {
        let first_uses = [Rc::new(NodeUse { node: root, parent: None })].into();
        Self {
            first_uses,
            later_uses: VecDeque::new(),
            seen: [root].into(),
            unrolled: HashSet::new(),
            ready: None,
        }
    }

    pub(super) fn next(&mut self, sets: &mut Sets, schema_sets: &mut SchemaSets) -> Option<Set> {
        loop {
            if let Some((place, goals)) = &mut self.ready
                && let Some(goal) = goals.next()
            {
                return Some(place.whole(sets, goal));
            }
            let place = self.first_uses.pop_front().or_else(|| self.later_uses.pop_front())?;
            let schema = schema_sets.schema.clone();
            let mut visit = NodeGoals { sets, schema_sets, goals: vec![Set::ALL], inner: Vec::new() };
            visit.node(&schema.graph()[place.node], schema.graph().kinds(place.node));
            // No valid value nests this deep. The factor allows for steps that stay on the same value.
            let too_deep = place.ancestry().count() >= 2 * schema.limits().depth;
            for (node, way) in visit.inner.into_iter().filter(|_| !too_deep) {
                let inner = Rc::new(NodeUse { node, parent: Some((Rc::clone(&place), way)) });
                if self.seen.insert(node) {
                    self.first_uses.push_back(inner);
                } else if inner.ancestry().all(|(it, _)| it.node != node) || self.unrolled.insert(node) {
                    self.later_uses.push_back(inner);
                }
            }
            self.ready = Some((place, visit.goals.into_iter()));
        }
    }
}

impl NodeGoals<'_> {
    fn valid(&mut self, node: NodeId) -> Set {
        self.schema_sets.valid(self.sets, node)
    }

    fn literals(&mut self, values: impl IntoIterator<Item = Value>) {
        self.goals.extend(values.into_iter().map(|value| self.sets.among(vec![value])));
    }

    fn node(&mut self, node: &Node, kinds: Types) {
        if let Some(values) = &node.values {
            return self.literals(values.iter().cloned());
        }
        if let Some(rules) = &node.object {
            self.object(rules);
        }
        if node.logic.is_none() || node.types != Types::ANY {
            let kinds = KINDS.into_iter().filter(|&kind| kinds.contains(kind));
            self.goals.extend(kinds.map(|kind| self.sets.of_type(kind)));
        }
        if node.types != Types::ANY && kinds.contains(Types::BOOLEAN) {
            self.literals([false.into()]);
        }
        if let Some(rules) = &node.number {
            self.number(rules);
        }
        if let Some(rules) = &node.string {
            self.sizes(Types::STRING, rules.length, LONGEST_STRING);
        }
        if let Some(rules) = &node.array {
            self.array(rules);
        }
        let Some(logic) = &node.logic else { return };
        self.inner.extend(logic.conjuncts().map(|part| (part, Nesting::Within(Set::ALL))));
        for &branch in logic.unions().flat_map(|union| union.iter()) {
            let values = self.valid(branch);
            self.inner.push((branch, Nesting::Within(values)));
        }
        if let Some(condition) = logic.condition {
            let test = self.valid(condition.test);
            self.inner.extend([
                (condition.then, Nesting::Within(test)),
                (condition.otherwise, Nesting::Within(!test)),
            ]);
        }
    }

    fn number(&mut self, rules: &NumberRules) {
        for (bound, inward) in [(&rules.min, 1), (&rules.max, -1)] {
            let Some(bound) = bound else { continue };
            if rules.allows(&bound.limit) {
                self.literals([bound.limit.clone().into()]);
            } else if let Some(limit) = shifted(&bound.limit, inward) {
                let near = Bound { limit, exclusive: false };
                let near = if inward > 0 { self.sets.below(&near) } else { self.sets.above(&near) };
                let number = self.sets.of_type(Types::NUMBER);
                self.goals.push(self.sets.all([number, near]));
            }
        }
    }

    fn sizes(&mut self, kind: Types, range: Count, largest: u64) {
        let sizes = [range.min].into_iter().chain(range.max.filter(|&max| max <= largest));
        self.goals.extend(sizes.map(|size| self.sets.sized(kind, exactly(size))));
    }

    fn array(&mut self, rules: &ArrayRules) {
        self.sizes(Types::ARRAY, rules.length, LARGEST_CONTAINER);
        let (front, back) = (rules.prefix.len(), rules.suffix.len());
        self.goals.push(self.sets.sized(Types::ARRAY, exactly((front + back) as u64 + 2)));
        let prefix = rules.prefix.iter().enumerate().map(|(index, it)| (it.node, ItemRange::At(index)));
        let suffix = rules
            .suffix
            .iter()
            .rev()
            .enumerate()
            .map(|(after, &it)| (it, ItemRange::FromEnd { front, after }));
        let rest = rules.rest.or(rules.unevaluated).map(|it| (it, ItemRange::Between { front, back }));
        let contains = rules.contains.as_ref().map(|it| (it.node, ItemRange::WHOLE));
        self.inner.extend(
            prefix.chain(rest).chain(suffix).chain(contains).map(|(it, span)| (it, Nesting::Item(span))),
        );
    }

    fn object(&mut self, rules: &ObjectRules) {
        let every_key: Vec<_> = rules.properties.keys().map(|key| self.sets.key(key, Set::ALL)).collect();
        self.goals.push(self.sets.all(every_key));
        self.sizes(Types::OBJECT, rules.size, LARGEST_CONTAINER);
        self.inner.extend(rules.properties.iter().map(|(key, it)| (it.node, Nesting::Key(key.into()))));
        for rule in &rules.key_rules {
            let keys = self.valid(rule.key);
            self.inner.push((rule.value, Nesting::SomeKey(keys)));
        }
        let others = match rules.undeclared {
            Undeclared::Match(node) => Some(node),
            Undeclared::Keep => Some(NodeId::ANY),
            _ => rules.unevaluated,
        };
        if let Some(node) = others {
            let declared = self.schema_sets.declared_keys(self.sets, rules);
            self.inner.push((node, Nesting::SomeKey(!declared)));
        }
        for (key, node) in &rules.dependent_schemas {
            self.inner.push((*node, Nesting::Within(self.sets.key(key, Set::ALL))));
        }
    }
}
