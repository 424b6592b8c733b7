//! What the generator works out about a schema's nodes before it writes their code.

use callpact::schema::{Graph, Node, NodeId, Step, Types, Union};

use super::{Generator, scalar};
use crate::js::callback::Callback;
use crate::js::hidden_keys;

pub(super) struct Facts {
    /// For each node, whether it leads to a callback, which needs a path and may run only once.
    pub(super) calls: Vec<bool>,
    /// For each node, whether it calls or converts. Its function gives the output or `F`, not a boolean.
    pub(super) acts: Vec<bool>,
    /// For each node, how many places lead to it.
    pub(super) uses: Vec<u32>,
    /// Whether a key that is not enumerable may count for rules that do not name it.
    pub(super) shares_outputs: bool,
}

impl Facts {
    pub(super) fn of(graph: &Graph) -> Self {
        let (mut uses, mut parents) = (vec![0; graph.size()], vec![Vec::new(); graph.size()]);
        uses[graph.root().index()] = 1;
        let mut waiting = Vec::new();
        for id in graph.reachable(graph.root()) {
            for child in graph[id].children() {
                // An alias is skipped, so that all its uses are its target's.
                uses[graph.resolve(child).index()] +=
                    u32::from(graph[id].alias_of().is_none() || id == graph.root());
                parents[child.index()].push(id);
            }
            waiting.extend(has_callback(&graph[id]).then_some(id));
        }
        let mut calls = vec![false; graph.size()];
        while let Some(id) = waiting.pop() {
            calls[id.index()] = true;
            waiting.append(&mut parents[id.index()]);
        }
        let acts = graph
            .reaching(Node::converts)
            .iter()
            .zip(&calls)
            .map(|(converts, calls)| converts | calls)
            .collect();
        Self { calls, acts, uses, shares_outputs: hidden_keys::shares_outputs(graph) }
    }
}

impl Generator<'_> {
    /// Whether several of its parts may walk one value and lead back to it, which doubles the work at each level.
    pub(super) fn forks_into_itself(&self, id: NodeId) -> bool {
        let graph = self.graph;
        let Some(logic) = &graph[id].logic else { return false };
        let overlap = |parts: &[NodeId]| {
            [Types::OBJECT, Types::ARRAY]
                .into_iter()
                .any(|kind| parts.iter().filter(|&&it| graph.kinds(it).overlaps(kind)).count() > 1)
        };
        let is_open = |union: &Union| match union.tag(graph) {
            Some(tag) => overlap(&tag.when_absent) || tag.literals.iter().any(|it| overlap(tag.select(it))),
            None => overlap(union),
        };
        (logic.unions().any(is_open) || overlap(&logic.conjuncts().collect::<Vec<_>>()))
            && graph.reachable(id).into_iter().any(|inner| graph[inner].children().contains(&id))
    }

    /// False where the interpreter must run the node: for `unevaluated*`, for literals with parts, and
    /// where the outputs of several parts must be pooled or one is thrown away.
    pub(super) fn is_supported(&self, node: &Node) -> bool {
        let mut only_tested = Vec::new();
        let mut givers = 0;
        let any_acts = |ids: &mut dyn Iterator<Item = NodeId>| {
            usize::from(Iterator::any(&mut { ids }, |id| self.acts(id)))
        };
        if let Some(rules) = &node.array {
            let items =
                rules.prefix.iter().map(|it| it.node).chain(rules.rest).chain(rules.suffix.iter().copied());
            givers = any_acts(&mut { items });
            only_tested.extend(rules.contains.as_ref().map(|contains| contains.node));
        }
        if let Some(rules) = &node.object {
            only_tested.extend(rules.dependent_schemas.iter().map(|(_, node)| *node).chain(rules.names));
            only_tested.extend(rules.key_rules.iter().map(|rule| rule.key));
            if rules.key_rules.len() + usize::from(!rules.properties.is_empty()) > 1 {
                only_tested.extend(rules.key_rules.iter().map(|rule| rule.value));
            }
            let bare = Node { object: Some(rules.clone()), ..Node::default() };
            givers |= any_acts(&mut bare.children().into_iter());
        }
        givers |= usize::from(Node { steps: Vec::new(), logic: None, ..node.clone() }.converts());
        if let Some(logic) = &node.logic {
            givers += logic.conjuncts().filter(|&part| self.acts(part)).count();
            givers += logic.any_of.as_ref().map_or(0, |union| any_acts(&mut union.iter().copied()));
            only_tested.extend(logic.one_of.iter().flat_map(|union| union.iter()).chain(&logic.not));
            only_tested.extend(logic.condition.iter().flat_map(|it| [it.test, it.then, it.otherwise]));
        }
        givers <= 1
            && !only_tested.into_iter().any(|id| self.acts(id))
            && node.array.as_ref().is_none_or(|rules| rules.unevaluated.is_none())
            && node.object.as_ref().is_none_or(|rules| rules.unevaluated.is_none())
            && node.values.iter().flat_map(|values| values.iter()).all(scalar::is_comparable)
    }
}

pub(super) fn is_leaf(node: &Node) -> bool {
    node.logic.is_none()
        && node.object.is_none()
        && node.array.is_none()
        && node.steps.is_empty()
        && node.values.iter().flat_map(|values| values.iter()).all(scalar::is_comparable)
}

pub(super) fn has_callback(node: &Node) -> bool {
    let is_callback = |step: &Step| matches!(step, Step::Host(_)) && Callback::test_in(step).is_none();
    node.steps.iter().any(is_callback) || crate::js::sides::has_factory(node)
}
