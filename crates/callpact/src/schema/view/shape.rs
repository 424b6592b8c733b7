//! All that applies to one value, gathered from the nodes that say it.

use std::sync::OnceLock;

use hashbrown::{HashMap, HashSet};

use super::Policy;
use super::names::{DeclaredNames, Spellings};
use crate::json::Map;
use crate::schema::{ArrayRules, Graph, NodeId, ObjectRules, Types, Union};

/// The id of another shape, found on first use.
pub(super) type Link = OnceLock<usize>;

/// How many of a shape's unions and conditions already have their branch among its roots.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Decided {
    pub(super) unions: usize,
    /// The number of parts whose conditions are decided.
    pub(super) parts: usize,
}

impl Decided {
    pub(super) const ALL: Self = Self { unions: usize::MAX, parts: usize::MAX };
}

/// A set of nodes that must all hold for one value.
#[derive(Debug)]
pub struct Shape {
    /// A number that no other shape of the same view has.
    pub id: usize,
    /// The nodes that it was made from.
    pub roots: Vec<NodeId>,
    /// Its nodes, with all their conjuncts.
    pub parts: Vec<NodeId>,
    pub(super) decided: Decided,
    /// The types that a value can have.
    pub kinds: Types,
    /// Whether every value fits.
    pub is_free: bool,
    /// The shape for each branch of the first undecided union.
    pub(super) branches: Option<HashMap<NodeId, Link>>,
    /// Whether it has an undecided `if` or dependent schema.
    pub has_conditions: bool,
    /// The keys that it names. An undecided branch names none yet.
    pub keys: Map<Key>,
    /// Whether it has properties, and not only names in `required` and the like.
    pub declares_keys: bool,
    /// Whether it has an index signature or `patternProperties`.
    pub has_key_rules: bool,
    /// Whether a definition gives one of its keys or items a default.
    pub has_defaults: bool,
    /// What it says about undeclared keys.
    pub policy: Policy,
    pub(super) other_members: Link,
    /// The shape of all items, where they are all alike.
    pub(super) items: Option<Link>,
    pub(super) widened: Link,
    pub(super) spellings: OnceLock<Spellings>,
    pub(super) names: OnceLock<DeclaredNames>,
}

/// A key that some part of a shape names.
#[derive(Debug, Default)]
pub struct Key {
    /// Whether it must be present.
    pub required: bool,
    /// Whether a definition gives it a default.
    pub has_default: bool,
    pub(super) shape: Link,
}

pub(super) fn objects<'g>(graph: &'g Graph, parts: &[NodeId]) -> impl Iterator<Item = &'g ObjectRules> {
    parts.iter().filter_map(|&part| graph[part].object.as_deref())
}

pub(super) fn arrays<'g>(graph: &'g Graph, parts: &[NodeId]) -> impl Iterator<Item = &'g ArrayRules> {
    parts.iter().filter_map(|&part| graph[part].array.as_deref())
}

pub(super) fn unions<'g>(graph: &'g Graph, parts: &[NodeId]) -> impl Iterator<Item = &'g Union> {
    parts.iter().filter_map(|&part| graph[part].logic.as_deref()).flat_map(|logic| logic.unions())
}

/// The keys that `parts` name.
fn named_keys(graph: &Graph, parts: &[NodeId]) -> Map<Key> {
    let mut keys: Map<Key> = Map::new();
    for name in graph.named_keys_of(parts.iter().map(|&part| &graph[part])) {
        if !keys.contains_key(name) {
            keys.insert(name, Key::default());
        }
    }
    for rules in objects(graph, parts) {
        for name in rules.required() {
            if let Some(key) = keys.get_mut(name) {
                key.required = true;
            }
        }
        for (name, _) in rules.properties.iter().filter(|(_, property)| property.default.is_some()) {
            if let Some(key) = keys.get_mut(name) {
                key.has_default = true;
            }
        }
    }
    keys
}

impl Shape {
    pub(super) fn new(graph: &Graph, id: usize, roots: Vec<NodeId>, decided: Decided) -> Self {
        let mut seen = HashSet::new();
        let parts: Vec<_> =
            roots.iter().flat_map(|&root| graph.conjuncts(root)).filter(|&it| seen.insert(it)).collect();
        let nodes: Vec<_> = parts.iter().map(|&part| &graph[part]).collect();
        let open_union = unions(graph, &parts).nth(decided.unions);
        let objects: Vec<_> = objects(graph, &parts).collect();
        let arrays: Vec<_> = arrays(graph, &parts).collect();
        let is_plain = |rules: &ArrayRules| {
            rules.prefix.is_empty() && rules.suffix.is_empty() && rules.contains.is_none()
        };
        Self {
            kinds: roots.iter().fold(Types::ANY, |kinds, &root| kinds & graph.kinds(root)),
            is_free: nodes
                .iter()
                .all(|node| node.types.contains(Types::JSON) && !node.has_rules() && node.logic.is_none()),
            branches: open_union.map(|it| it.iter().map(|&branch| (branch, Link::new())).collect()),
            has_conditions: nodes.iter().skip(decided.parts).any(|node| {
                node.logic.as_ref().is_some_and(|logic| logic.condition.is_some())
                    || node.object.as_ref().is_some_and(|rules| !rules.dependent_schemas.is_empty())
            }),
            keys: named_keys(graph, &parts),
            declares_keys: objects.iter().any(|rules| !rules.properties.is_empty()),
            has_key_rules: objects.iter().any(|rules| !rules.key_rules.is_empty()),
            has_defaults: nodes.iter().any(|node| node.defaults().next().is_some()),
            policy: Policy::of(graph, &parts),
            other_members: Link::new(),
            items: arrays.iter().copied().all(is_plain).then(Link::new),
            widened: Link::new(),
            spellings: OnceLock::new(),
            names: OnceLock::new(),
            id,
            roots,
            parts,
            decided,
        }
    }

    /// Whether `parse` by default keeps a key that the shape does not declare.
    pub fn keeps_undeclared(&self) -> bool {
        self.policy.keeps_undeclared(self.declares_keys)
    }
}
