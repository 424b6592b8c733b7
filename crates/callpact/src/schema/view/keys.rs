//! The rule for keys: which ones a node declares, and what becomes of the others.
//!
//! A [`Shape`](super::Shape) applies it to the nodes that hold for one value. Code that rewrites a
//! schema, and so has no value, applies it to nodes.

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

    /// The policy for an object to which all of `parts` apply. They hold their own conjuncts.
    pub fn of(graph: &Graph, parts: &[NodeId]) -> Self {
        let objects = || super::objects(graph, parts);
        match objects().map(Self::stated).max().unwrap_or(Self::Unstated) {
            Self::Unstated if objects().any(|rules| rules.unevaluated == Some(NodeId::NEVER)) => Self::Closed,
            stated => stated,
        }
    }
}

impl Graph {
    /// The keys that `node` names, some of them more than once.
    ///
    /// A key is named as a property, in a rule about presence, or by a node that tests the same object
    /// or that it is piped to. The keys of conjuncts, branches and outcomes are those nodes' own.
    pub fn named_keys<'g>(&'g self, node: &'g Node) -> Vec<&'g str> {
        let mut keys: Vec<_> = node.object.iter().flat_map(|rules| rules.named_keys()).collect();
        let mut readers: Vec<_> = node.logic.iter().flat_map(|logic| logic.tests()).collect();
        readers.extend(node.steps.iter().map_while(|step| step.piped()));
        if !readers.is_empty() {
            let inner = self.in_place(&readers, Tests::Include);
            keys.extend(
                inner.iter().filter_map(|&id| self[id].object.as_deref()).flat_map(|it| it.named_keys()),
            );
        }
        keys
    }
}

impl ObjectRules {
    /// The properties, and the keys in `required` and in dependencies.
    fn named_keys(&self) -> impl Iterator<Item = &str> {
        let needed = self.dependent_required.iter().flat_map(|(cause, keys)| keys.iter().chain([cause]));
        let causes = self.dependent_schemas.iter().map(|(cause, _)| cause);
        let others = self.also_required.iter().chain(needed).chain(causes);
        self.properties.keys().chain(others.map(|key| key.as_str()))
    }
}
