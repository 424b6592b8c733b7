//! Which keys a node declares to `parse`, and what becomes of the others.

use callpact::schema::{Graph, Node, NodeId, ObjectRules, Step, Undeclared};
use callpact::{Schema, Value};
use hashbrown::HashSet;

/// Whether the author has said that undeclared keys are kept.
pub(super) fn is_opened(rules: &ObjectRules) -> bool {
    match (rules.undeclared, rules.unevaluated) {
        (Undeclared::Keep, _) => true,
        (Undeclared::Match(node), _) | (Undeclared::Unstated, Some(node)) => node != NodeId::NEVER,
        _ => false,
    }
}

/// Whether `parse` keeps no undeclared key of an object to which all of `parts` apply.
pub(super) fn drops_keys<'r>(parts: impl IntoIterator<Item = &'r ObjectRules> + Clone) -> bool {
    let any = |test: fn(&ObjectRules) -> bool| parts.clone().into_iter().any(test);
    any(|rules| rules.undeclared == Undeclared::Strip)
        || (any(|rules| !rules.properties.is_empty()) && !any(is_opened))
}

/// The keys that `node` names: as properties, or in rules about presence, tests and piped nodes.
pub(super) fn named_keys<'g>(graph: &'g Graph, node: &'g Node) -> Vec<&'g str> {
    let declared = |rules: &'g ObjectRules| rules.properties.keys().chain(rules.required());
    let mut keys = Vec::new();
    if let Some(rules) = &node.object {
        let needed = rules.dependent_required.iter().flat_map(|(cause, keys)| keys.iter().chain([cause]));
        keys.extend(declared(rules));
        keys.extend(
            needed.chain(rules.dependent_schemas.iter().map(|(cause, _)| cause)).map(|key| key.as_str()),
        );
    }
    let tests =
        node.logic.iter().flat_map(|logic| logic.not.into_iter().chain(logic.condition.map(|it| it.test)));
    let (mut work, mut seen): (Vec<_>, _) = (tests.chain(piped(node)).collect(), HashSet::new());
    while let Some(id) = work.pop() {
        if seen.insert(id) {
            keys.extend(graph[id].object.as_deref().into_iter().flat_map(declared));
            work.extend(beside(&graph[id]).into_iter().chain(piped(&graph[id])));
        }
    }
    keys
}

fn piped(node: &Node) -> impl Iterator<Item = NodeId> {
    node.steps.iter().map_while(|step| if let Step::Pipe(next) = step { Some(*next) } else { None })
}

/// The nodes that apply in the place of `node`, or may.
pub(super) fn beside(node: &Node) -> Vec<NodeId> {
    let mut found = Vec::new();
    if let Some(logic) = &node.logic {
        found.extend(logic.conjuncts().chain(logic.unions().flat_map(|union| union.iter().copied())));
        found.extend(logic.condition.iter().flat_map(|it| [it.then, it.otherwise]));
    }
    found.extend(node.object.iter().flat_map(|rules| &rules.dependent_schemas).map(|(_, node)| node));
    found
}

/// The nodes that `rules` apply to the value of `key`.
pub(super) fn member(schema: &Schema, rules: &ObjectRules, key: &str) -> Vec<NodeId> {
    let matched = rules.key_rules.iter().filter(|rule| schema.node_allows(rule.key, &Value::from(key)));
    let nodes: Vec<_> =
        rules.properties.get(key).map(|it| it.node).into_iter().chain(matched.map(|it| it.value)).collect();
    match rules.undeclared {
        Undeclared::Closed | Undeclared::Reject if nodes.is_empty() => vec![NodeId::NEVER],
        _ if nodes.is_empty() => other_member(rules).into_iter().collect(),
        _ => nodes,
    }
}

/// The node for the value of an undeclared key, if there is one.
pub(super) fn other_member(rules: &ObjectRules) -> Option<NodeId> {
    if let Undeclared::Match(node) = rules.undeclared { Some(node) } else { None }
}
