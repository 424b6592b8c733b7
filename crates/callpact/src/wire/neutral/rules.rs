//! Merging the rules of several nodes into one.

use super::{Conjunct, Neutralizer, json_types};
use crate::schema::{ArrayRules, Bound, Condition, Contains, Element, Graph, Node, NodeId, Step, Types};

/// JavaScript's largest safe integer, which Zod writes as a bound on every integer.
const SAFE: &str = "9007199254740991";

impl Neutralizer<'_> {
    /// One node for `parts`, none of which is whole. `None` if their conditions are too many to search.
    pub(super) fn rules(&mut self, parts: &[Conjunct]) -> Option<Node> {
        let graph = self.graph;
        let mut node = Node::default();
        let mut own = Vec::with_capacity(parts.len());
        // The nodes that apply in place and stay as written.
        let mut beside = Vec::new();
        for &part in parts {
            let id = part.node();
            let merged = match part.union(graph) {
                None if !part.must_hold() => {
                    beside.push(id);
                    true
                }
                Some(union) => {
                    beside.extend(union.iter());
                    let branches = union.iter().map(|&branch| self.copy(branch, None));
                    let branches: Vec<_> = branches.filter(|&branch| branch != NodeId::NEVER).collect();
                    let logic = node.logic_mut();
                    let slot =
                        if part == Conjunct::AnyOf(id) { &mut logic.any_of } else { &mut logic.one_of };
                    slot.is_none() && slot.replace(branches.into()).is_none()
                }
                None => {
                    own.push(id);
                    self.add_own(&mut node, id, &mut beside)
                }
            };
            if !merged {
                let copy = self.copy(id, None);
                node.logic_mut().all_of.push(copy);
            }
        }
        node.types = json_types(node.types);
        if let Some(values) = node.values.as_deref_mut() {
            *values = values
                .iter()
                .filter(|it| node.types.overlaps(Types::of(it)))
                .cloned()
                .collect::<Vec<_>>()
                .into();
        }
        let dependents = own.iter().flat_map(|&id| &graph[id].object).flat_map(|it| &it.dependent_schemas);
        beside.extend(dependents.map(|(_, dependent)| dependent));
        let conditional = self.conditional(&own, &beside)?;
        if node.types.overlaps(Types::ARRAY) {
            self.add_arrays(&mut node, &own, &conditional.nodes);
        }
        if node.types.overlaps(Types::OBJECT) {
            self.add_objects(&mut node, parts, &own, &conditional);
        }
        drop_noise(graph, None, &mut node);
        Some(node)
    }

    /// Adds all of `id` but its rules for arrays and objects. False if something had no room.
    fn add_own(&mut self, node: &mut Node, id: NodeId, beside: &mut Vec<NodeId>) -> bool {
        let own = &self.graph[id];
        node.meet_scalars(own);
        for step in &own.steps {
            let step =
                if let Step::Pipe(to) = *step { Step::Pipe(self.copy(to, None)) } else { step.clone() };
            node.steps.push(step);
        }
        let mut merged = true;
        if let Some(excluded) = own.logic.as_ref().and_then(|logic| logic.not) {
            let excluded = self.copy(excluded, None);
            merged &= *node.logic_mut().not.get_or_insert(excluded) == excluded;
        }
        if let Some(Condition { test, then, otherwise }) = own.logic.as_ref().and_then(|it| it.condition) {
            beside.extend([test, then, otherwise]);
            let [test, then, otherwise] = [test, then, otherwise].map(|id| self.copy(id, None));
            merged &= node.logic_mut().condition.is_none();
            node.logic_mut().condition.get_or_insert(Condition { test, then, otherwise });
        }
        merged
    }

    /// Gives `node` the array rules of `own`. The nodes `conditional` stay beside them as written.
    fn add_arrays(&mut self, node: &mut Node, own: &[NodeId], conditional: &[NodeId]) {
        let graph = self.graph;
        let with_rules = |&id: &NodeId| Some((id, graph[id].array.as_deref()?));
        let all = || own.iter().chain(conditional).filter_map(with_rules);
        let mut unmerged: Vec<_> =
            conditional.iter().filter_map(with_rules).map(|(_, rules)| rules).collect();
        let mut parts: Vec<&ArrayRules> = Vec::new();
        for (id, rules) in own.iter().filter_map(with_rules) {
            // These depend on what else their own node says, so that only the first part may have them.
            let stands_alone =
                !rules.suffix.is_empty() || rules.contains.is_some() || rules.unevaluated.is_some();
            if parts.first().is_some_and(|first| stands_alone || !first.suffix.is_empty())
                || (rules.unevaluated.is_some() && !self.sees_all(id, all().map(|(id, _)| id)))
            {
                let copy = self.copy(id, None);
                node.logic_mut().all_of.push(copy);
                unmerged.push(rules);
            } else {
                parts.push(rules);
            }
        }
        // The nodes that may apply to an item beside its merged ones, and so declare keys for it.
        let mut maybe = Vec::new();
        for rules in unmerged {
            maybe.extend(rules.prefix.iter().map(|element| element.node).chain(rules.rest));
            maybe.extend(rules.suffix.iter().copied().chain(rules.unevaluated));
        }
        if parts.iter().all(|rules| rules.rest.is_none()) {
            self.leave_open(maybe.iter().copied());
        }
        let Some(first) = parts.first() else { return };
        maybe.extend(all().filter_map(|(_, rules)| Some(rules.contains.as_ref()?.node)));
        maybe.retain(|&item| self.is_structured(item));
        let mut item = |nodes: &[NodeId]| {
            let maybe = maybe.iter().copied().filter(|other| !nodes.contains(other));
            self.all_of_beside(nodes, maybe.map(Conjunct::Maybe), None)
        };
        let mut at = |index: usize| {
            let nodes = parts.iter().filter_map(|it| it.prefix.get(index).map(|it| it.node).or(it.rest));
            let nodes: Vec<_> = nodes.collect();
            (!nodes.is_empty()).then(|| item(&nodes))
        };
        let longest = parts.iter().map(|rules| rules.prefix.len()).max().unwrap_or(0);
        let mut merged = ArrayRules {
            prefix: (0..longest).filter_map(&mut at).map(Element::from).collect(),
            rest: at(longest),
            suffix: first.suffix.iter().map(|&last| item(&[last])).collect(),
            length: parts.iter().fold(first.length, |length, rules| length.intersect(rules.length)),
            unique: parts.iter().any(|rules| rules.unique),
            unevaluated: first.unevaluated.map(|rest| item(&[rest])),
            contains: first.contains.as_ref().map(|it| Contains { node: self.copy(it.node, None), ..*it }),
        };
        if node.logic.is_none() && merged.contains.is_none() {
            merged.rest = merged.rest.or(merged.unevaluated.take());
            merged.unevaluated = None;
        }
        node.array = Some(Box::new(merged));
    }
}

/// Whether every key satisfies `id`.
pub(super) fn takes_every_key(graph: &Graph, id: NodeId) -> bool {
    let node = &graph[graph.resolve(id)];
    node.types.contains(Types::STRING) && !node.has_rules() && node.logic.is_none() && node.steps.is_empty()
}

/// Drops the rules that tell a model nothing. `names` is the node's rule for keys, in `graph`.
pub(super) fn drop_noise(graph: &Graph, names: Option<NodeId>, node: &mut Node) {
    if let Some(rules) = node.number.as_deref_mut() {
        let is = |bound: &mut Bound, sign| bound.limit.as_str().strip_prefix(sign) == Some(SAFE);
        rules.min.take_if(|bound| is(bound, "-"));
        rules.max.take_if(|bound| is(bound, ""));
    }
    if names.is_some_and(|names| takes_every_key(graph, names)) {
        node.object_mut().names = None;
    }
}
