//! The nodes that apply to a value only under a condition, and what they may declare.

use hashbrown::{HashMap, HashSet};

use super::{Conjunct, Neutralizer};
use crate::json::Map;
use crate::schema::view::Policy;
use crate::schema::{KeyRule, NodeId, ObjectRules, Tests, Types, with_stack};

/// What applies to a value only under a condition, and so stays beside its merged rules as written.
#[derive(Default)]
pub(super) struct Conditional<'a> {
    /// The nodes, with all that apply in place with them.
    pub(super) nodes: Vec<NodeId>,
    pub(super) objects: Vec<&'a ObjectRules>,
    /// Each key that they name, with the nodes of its properties.
    pub(super) keys: Map<Vec<NodeId>>,
    /// The keys that they name without a schema.
    pub(super) mentioned: HashSet<&'a str>,
    pub(super) key_rules: Vec<&'a KeyRule>,
    /// Their schemas for the values of undeclared keys, where those may declare keys in turn.
    pub(super) other_values: Vec<NodeId>,
}

impl<'a> Neutralizer<'a> {
    /// Whether `id` may declare keys, at any depth.
    pub(super) fn is_structured(&self, id: NodeId) -> bool {
        let node = &self.graph[self.graph.resolve(id)];
        self.kinds(id).overlaps(Types::CONTAINER)
            && (node.object.is_some() || node.array.is_some() || node.logic.is_some())
    }

    /// Gathers `starts`, which apply under a condition beside the nodes `own`. `None` once the budget is spent.
    pub(super) fn conditional(&mut self, own: &[NodeId], starts: &[NodeId]) -> Option<Conditional<'a>> {
        let graph = self.graph;
        let mut searched = starts.to_vec();
        for node in own.iter().map(|&id| &graph[id]) {
            searched.extend(node.logic.iter().flat_map(|logic| logic.tests()));
            searched.extend(node.steps.iter().filter_map(|step| step.piped()));
        }
        if searched.is_empty() {
            return Some(Conditional::default());
        }
        if self.search_work == 0 {
            return None;
        }
        self.search_work = self.search_work.saturating_sub(graph.in_place(&searched, Tests::Include).len());

        let mut found =
            Conditional { nodes: graph.in_place(starts, Tests::SkipNot), ..Conditional::default() };
        let nodes = found.nodes.iter().map(|&id| &graph[id]);
        found.objects = nodes.clone().filter_map(|node| node.object.as_deref()).collect();
        found.mentioned = graph.mentioned_keys(nodes.clone()).into_iter().collect();
        found.keys = graph.named_keys_of(nodes).into_iter().map(|key| (key, Vec::new())).collect();
        for rules in &found.objects {
            for (key, property) in rules.properties.iter() {
                if let Some(values) = found.keys.get_mut(key) {
                    values.push(property.node);
                }
            }
            found.key_rules.extend(&rules.key_rules);
            found.other_values.extend(rules.undeclared_node().or(rules.unevaluated));
        }
        found.other_values.retain(|&value| self.is_structured(value));
        // Each rule for other keys is later tried on each key.
        let own_keys: usize =
            own.iter().filter_map(|&id| graph[id].object.as_ref()).map(|it| it.properties.len()).sum();
        let cost = (found.key_rules.len() + found.other_values.len()) * (found.keys.len() + own_keys);
        self.search_work = self.search_work.checked_sub(cost)?;
        Some(found)
    }

    /// Whether the branches of a union say more about keys than that `declared` are scalars.
    pub(super) fn adds_keys(&mut self, branches: &[NodeId], declared: &HashSet<&str>) -> bool {
        let Some(found) = self.conditional(&[], branches) else { return false };
        let adds = |(key, values): (&str, &Vec<_>)| {
            !declared.contains(key) || values.iter().any(|&value| self.is_structured(value))
        };
        let opens = |rules: &&ObjectRules| {
            Policy::stated(rules) == Policy::Open || rules.size.min > declared.len() as u64
        };
        !found.key_rules.is_empty() || found.objects.iter().any(opens) || found.keys.iter().any(adds)
    }

    /// Whether each object that satisfies `id` has properties declared, whichever way its conditions go.
    fn always_declares(&self, id: NodeId, known: &mut HashMap<NodeId, bool>) -> bool {
        let node = &self.graph[id];
        let has_properties = node.object.as_ref().is_some_and(|rules| !rules.properties.is_empty());
        if has_properties || !self.kinds(id).overlaps(Types::OBJECT) {
            return true;
        }
        let Some(logic) = &node.logic else { return false };
        if let Some(&answer) = known.get(&id) {
            return answer;
        }
        let mut declares = |inner| with_stack(|| self.always_declares(inner, known));
        let answer = logic.conjuncts().any(&mut declares)
            || logic.unions().any(|union| union.iter().all(|&branch| declares(branch)))
            || logic
                .condition
                .is_some_and(|it| (declares(it.test) || declares(it.then)) && declares(it.otherwise));
        known.insert(id, answer);
        answer
    }

    /// Whether an object that satisfies `parts` is never a map.
    pub(super) fn is_never_a_map(&mut self, parts: &[Conjunct]) -> bool {
        let mut known = std::mem::take(&mut self.declaring);
        let mut declares = |part: &Conjunct| self.always_declares(part.node(), &mut known);
        let alternatives = || parts.iter().filter(|part| matches!(part, Conjunct::Alternative(_)));
        let answer = parts.iter().filter(|part| part.must_hold()).any(&mut declares)
            || (alternatives().next().is_some() && alternatives().all(declares));
        self.declaring = known;
        answer
    }

    /// Whether `unevaluated*` in `id` sees all of `others`, so that it means the same on their merger.
    pub(super) fn sees_all(&self, id: NodeId, others: impl IntoIterator<Item = NodeId>) -> bool {
        let mut others = others.into_iter().filter(|&other| other != id).peekable();
        if others.peek().is_none() {
            return true;
        }
        let seen: HashSet<_> = self.graph.in_place(&[id], Tests::SkipNot).into_iter().collect();
        others.all(|other| seen.contains(&other))
    }
}
