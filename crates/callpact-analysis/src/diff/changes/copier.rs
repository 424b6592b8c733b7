//! Building a schema from parts of the two that are compared.

use callpact::Schema;
use callpact::schema::{ArrayRules, Builder, Graph, Logic, Node, NodeId, ObjectRules, Union};
use hashbrown::HashMap;

use super::alternatives::Alternative;

/// A builder that copies each node of either side at most once.
pub(super) struct Copier<'g> {
    graphs: [&'g Graph; 2],
    copies: [HashMap<NodeId, NodeId>; 2],
    pub(super) builder: Builder,
}

impl<'g> Copier<'g> {
    pub(super) fn new(graphs: [&'g Graph; 2]) -> Self {
        let fixed = || HashMap::from([(NodeId::ANY, NodeId::ANY), (NodeId::NEVER, NodeId::NEVER)]);
        Self { graphs, copies: [fixed(), fixed()], builder: Builder::default() }
    }

    /// The copy of the node `id` of `side`, with all that it leads to.
    pub(super) fn copy(&mut self, side: usize, id: NodeId) -> NodeId {
        let (graph, copies) = (self.graphs[side], &mut self.copies[side]);
        let (mut waiting, mut added) = (vec![id], Vec::new());
        while let Some(next) = waiting.pop() {
            if !copies.contains_key(&next) {
                let copy = self.builder.add(graph[next].clone());
                copies.insert(next, copy);
                added.push(copy);
                waiting.extend(graph[next].children());
            }
        }
        for copy in added {
            self.builder[copy].map_children(|child| copies[&child]);
        }
        copies[&id]
    }

    /// A node for the values that fit all of `ids`, which are nodes of `side`.
    pub(super) fn all_of(&mut self, side: usize, ids: &[NodeId]) -> Node {
        let mut node = Node::default();
        if !ids.is_empty() {
            node.logic_mut().all_of = ids.iter().map(|&id| self.copy(side, id)).collect();
        }
        node
    }

    /// A node with the *other rules* of an alternative: those that the walk does not compare keyword by keyword.
    /// `None` if it has none.
    pub(super) fn other_rules(&mut self, side: usize, alternative: &Alternative) -> Option<Node> {
        let Alternative { nodes, merged, .. } = alternative;
        // The alternative is one branch of each union that has been spread.
        let is_whole = |union: &&&Union| !nodes.iter().any(|node| union.contains(node));
        let mut logic = Vec::new();
        for &union in merged.any_of.iter().filter(is_whole) {
            logic.push(Logic { any_of: Some(union.clone()), ..Logic::default() });
        }
        for &union in merged.one_of.iter().filter(is_whole) {
            logic.push(Logic { one_of: Some(union.clone()), ..Logic::default() });
        }
        logic.extend(merged.not.iter().map(|&it| Logic { not: Some(it), ..Logic::default() }));
        logic.extend(merged.conditions.iter().map(|&it| Logic { condition: Some(it), ..Logic::default() }));
        let mut parts: Vec<_> =
            logic.into_iter().map(|it| Node { logic: Some(it.into()), ..Node::default() }).collect();

        let mut node =
            Node { steps: merged.steps.iter().map(|&step| step.clone()).collect(), ..Node::default() };
        for rules in merged.objects.iter().filter_map(other_object_rules) {
            let earlier = node.object.replace(rules.into());
            parts.extend(earlier.map(|it| Node { object: Some(it), ..Node::default() }));
        }
        for rules in merged.arrays.iter().filter_map(|rules| other_array_rules(rules)) {
            let earlier = node.array.replace(rules.into());
            parts.extend(earlier.map(|it| Node { array: Some(it), ..Node::default() }));
        }
        if parts.is_empty() && node.steps.is_empty() && !node.has_rules() {
            return None;
        }
        node.map_children(|child| self.copy(side, child));
        for mut part in parts {
            part.map_children(|child| self.copy(side, child));
            node.logic_mut().all_of.push(self.builder.add(part));
        }
        Some(node)
    }

    pub(super) fn finish(mut self, root: Node) -> Schema {
        let root = self.builder.add(root);
        self.builder.finish(root).expect("no copied node leads back to a new one").into()
    }
}

fn other_object_rules(rules: &ObjectRules) -> Option<ObjectRules> {
    let ObjectRules { key_rules, names, dependent_schemas, unevaluated, .. } = rules;
    (key_rules.len() + dependent_schemas.len() > 0 || names.or(*unevaluated).is_some()).then(|| ObjectRules {
        key_rules: key_rules.clone(),
        names: *names,
        dependent_schemas: dependent_schemas.clone(),
        unevaluated: *unevaluated,
        ..ObjectRules::default()
    })
}

fn other_array_rules(rules: &ArrayRules) -> Option<ArrayRules> {
    let ArrayRules { suffix, contains, unevaluated, .. } = rules;
    (!suffix.is_empty() || contains.is_some() || unevaluated.is_some()).then(|| ArrayRules {
        suffix: suffix.clone(),
        contains: contains.clone(),
        unevaluated: *unevaluated,
        ..ArrayRules::default()
    })
}
