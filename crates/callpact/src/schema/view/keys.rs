//! The rule for keys: which ones a node declares, and what becomes of the others.
//!
//! A [`Shape`](super::Shape) applies it to the nodes that hold for one value. Code that rewrites a
//! schema, and so has no value, applies it to nodes.

use hashbrown::HashSet;

use crate::schema::{Graph, Node, NodeId, ObjectRules, Tests, Undeclared};

/// What an object's schema says about undeclared keys. Of several, the greatest holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Policy {
    /// Nothing. `parse` reads an object with properties as closed, and one without as a map.
    Unstated,
    /// They are kept.
    Open,
    /// They are not kept, and `parse` may drop them.
    Closed,
    /// They are a fault, which `parse` does not repair.
    Reject,
}

impl Policy {
    /// What one set of rules says, apart from `unevaluatedProperties: false`, which yields to any other policy.
    pub fn stated(rules: &ObjectRules) -> Self {
        match (rules.undeclared, rules.unevaluated) {
            (Undeclared::Reject, _) => Self::Reject,
            (Undeclared::Closed | Undeclared::Strip | Undeclared::Match(NodeId::NEVER), _) => Self::Closed,
            (Undeclared::Unstated, None | Some(NodeId::NEVER)) => Self::Unstated,
            _ => Self::Open,
        }
    }

    /// Whether `parse` by default keeps the undeclared keys of an object with this policy.
    pub fn keeps_undeclared(self, has_properties: bool) -> bool {
        self == Self::Open || (self == Self::Unstated && !has_properties)
    }

    /// The policy for an object to which all of `parts` apply. They hold their own conjuncts.
    pub fn of(graph: &Graph, parts: &[NodeId]) -> Self {
        let objects = || super::objects(graph, parts);
        match objects().map(Self::stated).max().unwrap_or(Self::Unstated) {
            Self::Unstated if objects().any(|rules| rules.unevaluated == Some(NodeId::NEVER)) => Self::Closed,
            Self::Unstated if graph.needs_more_keys(parts) => Self::Open,
            stated => stated,
        }
    }
}

impl Graph {
    /// Whether `minProperties` asks for more keys than `parts` can declare, so that the author means
    /// further keys to be sent. `parts` hold their own conjuncts, and the branches that are chosen.
    ///
    /// The keys under a condition count whether it holds or not, so that the answer needs no value.
    pub fn needs_more_keys(&self, parts: &[NodeId]) -> bool {
        let least = super::objects(self, parts).map(|rules| rules.size.min).max().unwrap_or(0);
        if least == 0 {
            return false;
        }
        let chosen: HashSet<_> = parts.iter().collect();
        let mut undecided = Vec::new();
        for node in parts.iter().map(|&part| &self[part]) {
            if let Some(logic) = &node.logic {
                let open = logic.unions().filter(|union| !union.iter().any(|branch| chosen.contains(branch)));
                undecided.extend(open.flat_map(|union| union.iter()));
                undecided.extend(logic.condition.iter().flat_map(|it| [it.test, it.then, it.otherwise]));
            }
            undecided.extend(node.object.iter().flat_map(|rules| &rules.dependent_schemas).map(|it| it.1));
        }
        let all = [parts, &self.in_place(&undecided, Tests::SkipNot)].concat();
        let named: HashSet<_> = self.named_keys_of(all.iter().map(|&id| &self[id])).into_iter().collect();
        (named.len() as u64) < least && super::objects(self, &all).all(|rules| rules.key_rules.is_empty())
    }

    /// The keys that `node` names, some of them more than once: its properties, and then its
    /// [mentioned keys](Self::mentioned_keys). Conjuncts, branches and outcomes name their own.
    pub fn named_keys<'g>(&'g self, node: &'g Node) -> Vec<&'g str> {
        self.named_keys_of([node])
    }

    /// The same for several nodes, with all their properties first.
    pub fn named_keys_of<'g>(&'g self, nodes: impl IntoIterator<Item = &'g Node> + Clone) -> Vec<&'g str> {
        let objects = nodes.clone().into_iter().filter_map(|node| node.object.as_deref());
        objects.flat_map(|rules| rules.properties.keys()).chain(self.mentioned_keys(nodes)).collect()
    }

    /// The keys that `nodes` name without giving their values a schema: in `required`, in a
    /// dependency, or in a node that tests the same object or that it is piped to.
    pub fn mentioned_keys<'g>(&'g self, nodes: impl IntoIterator<Item = &'g Node>) -> Vec<&'g str> {
        let (mut keys, mut readers) = (Vec::new(), Vec::new());
        for node in nodes {
            keys.extend(node.object.as_deref().into_iter().flat_map(presence_keys));
            readers.extend(node.logic.iter().flat_map(|logic| logic.tests()));
            readers.extend(node.steps.iter().map_while(|step| step.piped()));
        }
        if !readers.is_empty() {
            for rules in super::objects(self, &self.in_place(&readers, Tests::Include)) {
                keys.extend(rules.properties.keys().chain(presence_keys(rules)));
            }
        }
        keys
    }
}

impl ObjectRules {
    /// Whether `parse` may drop a key that these rules allow.
    pub fn may_drop_a_valid_key(&self) -> bool {
        self.undeclared == Undeclared::Strip
            || (Policy::stated(self) == Policy::Unstated && !self.properties.is_empty())
    }
}

/// The keys in `required` that are no properties, and those in dependencies.
fn presence_keys(rules: &ObjectRules) -> impl Iterator<Item = &str> {
    let needed = rules.dependent_required.iter().flat_map(|(cause, keys)| keys.iter().chain([cause]));
    let causes = rules.dependent_schemas.iter().map(|(cause, _)| cause);
    rules.also_required.iter().chain(needed).chain(causes).map(|key| key.as_str())
}
