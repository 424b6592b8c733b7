//! All that applies to one value, gathered from the nodes that say it.

use std::sync::{Mutex, OnceLock, PoisonError};

use hashbrown::{HashMap, HashSet};

use super::reach::{Reach, Spellings};
use crate::Limits;
use crate::check::Run;
use crate::json::{Map, Value};
use crate::repair::ParseOptions;
use crate::repair::plan::Graphs;
use crate::schema::{ArrayRules, Graph, NodeId, ObjectRules, Step, Types, Undeclared, Union};

/// The shapes of one schema that input has called for so far.
#[derive(Debug, Default)]
pub(in crate::repair) struct Shapes {
    all: boxcar::Vec<Shape>,
    ids: Mutex<HashMap<(Vec<NodeId>, Decided), usize>>,
    root: Link,
}

impl Shapes {
    pub(in crate::repair) fn count(&self) -> usize {
        self.all.count()
    }
}

/// Another shape, found on first use.
type Link = OnceLock<usize>;

/// How many of a shape's unions and conditions already have their branch among its roots.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
struct Decided {
    unions: usize,
    /// The number of parts whose conditions are decided.
    parts: usize,
}

/// What an object's schema says about undeclared keys. Of several, the greatest holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Policy {
    Unstated,
    Open,
    Closed,
    Reject,
}

/// A set of nodes that must all hold.
#[derive(Debug)]
pub(super) struct Shape {
    pub(super) id: usize,
    roots: Vec<NodeId>,
    /// The roots and all their conjuncts.
    pub(super) parts: Vec<NodeId>,
    decided: Decided,
    pub(super) kinds: Types,
    /// Whether every value fits.
    pub(super) is_free: bool,
    /// The shape for each branch of the first undecided union.
    branches: Option<HashMap<NodeId, Link>>,
    pub(super) has_conditions: bool,
    pub(super) keys: Map<Key>,
    /// Whether it has properties, and not only names in `required` and the like.
    pub(super) declares_keys: bool,
    pub(super) has_key_rules: bool,
    pub(super) has_defaults: bool,
    pub(super) policy: Policy,
    other_members: Link,
    /// The shape of all items, where they are all alike.
    items: Option<Link>,
    pub(super) spellings: OnceLock<Spellings>,
    pub(super) reach: OnceLock<Reach>,
}

/// A key that some part of a shape names.
#[derive(Debug, Default)]
pub(super) struct Key {
    pub(super) required: bool,
    /// Whether a definition gives it a default.
    pub(super) has_default: bool,
    shape: Link,
}

/// A schema and the options of one call.
#[derive(Clone, Copy)]
pub(in crate::repair) struct Guide<'a> {
    pub(in crate::repair) graphs: Graphs<'a>,
    pub(in crate::repair) shapes: &'a Shapes,
    pub(in crate::repair) limits: Limits,
    pub(in crate::repair) options: &'a ParseOptions,
}

fn objects<'g>(graph: &'g Graph, parts: &[NodeId]) -> impl Iterator<Item = &'g ObjectRules> {
    parts.iter().filter_map(|&part| graph[part].object.as_deref())
}

fn arrays<'g>(graph: &'g Graph, parts: &[NodeId]) -> impl Iterator<Item = &'g ArrayRules> {
    parts.iter().filter_map(|&part| graph[part].array.as_deref())
}

fn unions<'g>(graph: &'g Graph, parts: &[NodeId]) -> impl Iterator<Item = &'g Union> {
    parts.iter().filter_map(|&part| graph[part].logic.as_deref()).flat_map(|logic| logic.unions())
}

fn policy(rules: &ObjectRules) -> Policy {
    match (rules.undeclared, rules.unevaluated) {
        (Undeclared::Reject, _) => Policy::Reject,
        (Undeclared::Closed | Undeclared::Strip | Undeclared::Match(NodeId::NEVER), _) => Policy::Closed,
        (Undeclared::Unstated, None | Some(NodeId::NEVER)) => Policy::Unstated,
        _ => Policy::Open,
    }
}

/// The keys that `parts` name: as properties, or in rules about presence, tests and piped nodes.
fn named_keys(graph: &Graph, parts: &[NodeId]) -> Map<Key> {
    let mut keys: Map<Key> = Map::new();
    let mut name = |name: &str, required: bool, has_default: bool| match keys.get_mut(name) {
        Some(key) => {
            (key.required, key.has_default) = (key.required | required, key.has_default | has_default)
        }
        None => _ = keys.insert(name, Key { required, has_default, shape: Link::new() }),
    };
    for rules in objects(graph, parts) {
        rules.properties.iter().for_each(|(key, it)| name(key, it.required, it.default.is_some()));
        rules.also_required.iter().for_each(|key| name(key, true, false));
        let dependent = rules.dependent_required.iter().flat_map(|(cause, keys)| keys.iter().chain([cause]));
        dependent
            .chain(rules.dependent_schemas.iter().map(|(cause, _)| cause))
            .for_each(|key| name(key, false, false));
    }
    for node in parts.iter().map(|&part| &graph[part]) {
        let tests = node
            .logic
            .iter()
            .flat_map(|logic| logic.not.into_iter().chain(logic.condition.map(|it| it.test)));
        let piped =
            node.steps.iter().map_while(|step| if let Step::Pipe(next) = step { Some(*next) } else { None });
        for rules in objects(graph, &super::reach::in_place(graph, &tests.chain(piped).collect::<Vec<_>>())) {
            rules.properties.keys().chain(rules.required()).for_each(|key| name(key, false, false));
        }
    }
    keys
}

impl Shape {
    fn new(graph: &Graph, id: usize, roots: Vec<NodeId>, decided: Decided) -> Self {
        let mut seen = HashSet::new();
        let parts: Vec<_> =
            roots.iter().flat_map(|&root| graph.conjuncts(root)).filter(|&it| seen.insert(it)).collect();
        let nodes: Vec<_> = parts.iter().map(|&part| &graph[part]).collect();
        let stated = objects(graph, &parts).map(policy).max().unwrap_or(Policy::Unstated);
        let open_union = unions(graph, &parts).nth(decided.unions);
        let objects: Vec<_> = objects(graph, &parts).collect();
        let arrays: Vec<_> = arrays(graph, &parts).collect();
        let sealed = objects.iter().any(|rules| rules.unevaluated == Some(NodeId::NEVER));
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
            has_defaults: objects
                .iter()
                .flat_map(|rules| rules.properties.values())
                .any(|it| it.default.is_some())
                || arrays.iter().flat_map(|rules| &rules.prefix).any(|it| it.default.is_some()),
            policy: if sealed && stated == Policy::Unstated { Policy::Closed } else { stated },
            other_members: Link::new(),
            items: arrays.iter().copied().all(is_plain).then(Link::new),
            spellings: OnceLock::new(),
            reach: OnceLock::new(),
            id,
            roots,
            parts,
            decided,
        }
    }
}

impl<'a> Guide<'a> {
    fn shape(&self, mut roots: Vec<NodeId>, decided: Decided) -> &'a Shape {
        let mut seen = HashSet::new();
        roots.retain(|&root| root != NodeId::ANY && seen.insert(root));
        let mut ids = self.shapes.ids.lock().unwrap_or_else(PoisonError::into_inner);
        let id = *ids.entry((roots, decided)).or_insert_with_key(|(roots, _)| {
            self.shapes.all.push_with(|id| Shape::new(self.graphs.full, id, roots.clone(), decided))
        });
        &self.shapes.all[id]
    }

    #[inline]
    fn follow(&self, link: &Link, find: impl FnOnce() -> &'a Shape) -> &'a Shape {
        &self.shapes.all[*link.get_or_init(|| find().id)]
    }

    pub(super) fn root(&self) -> &'a Shape {
        self.follow(&self.shapes.root, || self.shape(vec![self.graphs.full.root()], Decided::default()))
    }

    pub(super) fn node_allows(&self, node: NodeId, value: &Value) -> bool {
        Run::new(self.graphs.trial, self.limits).verdict(node, value).is_some()
    }

    pub(super) fn allows(&self, shape: &Shape, value: &Value) -> bool {
        shape.roots.iter().rev().all(|&root| self.node_allows(root, value))
    }

    pub(super) fn objects(&self, shape: &'a Shape) -> impl Iterator<Item = &'a ObjectRules> + use<'a> {
        objects(self.graphs.full, &shape.parts)
    }

    pub(super) fn arrays(&self, shape: &'a Shape) -> impl Iterator<Item = &'a ArrayRules> + use<'a> {
        arrays(self.graphs.full, &shape.parts)
    }

    /// The first union whose branch is still to be chosen.
    pub(super) fn open_union(&self, shape: &Shape) -> Option<&'a Union> {
        shape.branches.as_ref().and_then(|_| unions(self.graphs.full, &shape.parts).nth(shape.decided.unions))
    }

    /// `shape`, once all of `chosen` are taken from its open union.
    pub(super) fn with_branches(&self, shape: &Shape, chosen: &[NodeId]) -> &'a Shape {
        let decided = Decided { unions: shape.decided.unions + 1, ..shape.decided };
        let find = || self.shape([&shape.roots, chosen].concat(), decided);
        match (chosen, &shape.branches) {
            ([only], Some(links)) if let Some(link) = links.get(only) => self.follow(link, find),
            _ => find(),
        }
    }

    /// `shape` with what its conditions ask of `value`.
    pub(super) fn with_conditions(&self, shape: &Shape, value: &Value) -> &'a Shape {
        let mut roots = shape.roots.clone();
        for node in shape.parts[shape.decided.parts..].iter().map(|&part| &self.graphs.full[part]) {
            match node.logic.as_ref().and_then(|logic| logic.condition) {
                Some(it) if self.node_allows(it.test, value) => roots.extend([it.test, it.then]),
                Some(it) => roots.push(it.otherwise),
                None => {}
            }
            let dependents = node.object.iter().flat_map(|rules| &rules.dependent_schemas);
            roots.extend(dependents.filter(|(key, _)| value.get(key).is_some()).map(|(_, node)| node));
        }
        self.shape(roots, Decided { parts: shape.parts.len(), ..shape.decided })
    }

    /// Whether a key rule declares `name`.
    pub(super) fn matches_key_rule(&self, shape: &'a Shape, name: &str) -> bool {
        shape.has_key_rules
            && self
                .objects(shape)
                .flat_map(|rules| &rules.key_rules)
                .any(|rule| self.node_allows(rule.key, &name.into()))
    }

    /// The shape of the member `name`, which is `key` if the shape names it.
    #[inline]
    pub(super) fn member(&self, shape: &'a Shape, name: &str, key: Option<&Key>) -> &'a Shape {
        match key {
            Some(key) => self.follow(&key.shape, || self.find_member(shape, name)),
            None if shape.has_key_rules => self.find_member(shape, name),
            None => self.follow(&shape.other_members, || self.find_member(shape, name)),
        }
    }

    fn find_member(&self, shape: &'a Shape, name: &str) -> &'a Shape {
        let mut roots = Vec::new();
        for rules in self.objects(shape) {
            let before = roots.len();
            roots.extend(rules.properties.get(name).map(|property| property.node));
            roots.extend(
                rules
                    .key_rules
                    .iter()
                    .filter(|rule| self.node_allows(rule.key, &name.into()))
                    .map(|rule| rule.value),
            );
            if let (Undeclared::Match(node), true) = (rules.undeclared, roots.len() == before) {
                roots.push(node);
            }
        }
        if roots.is_empty() {
            roots.extend(self.objects(shape).filter_map(|rules| rules.unevaluated));
        }
        self.shape(roots, Decided::default())
    }

    /// The shape of `item`, which stands at `index` of `length` items.
    #[inline]
    pub(super) fn item(&self, shape: &'a Shape, item: &Value, index: usize, length: usize) -> &'a Shape {
        let find = || {
            let mut roots: Vec<_> =
                self.arrays(shape).filter_map(|rules| rules.item(index, length)).collect();
            // `contains` declares keys for a matching item, but does not make a free item a closed one.
            let wanted = self.arrays(shape).filter_map(|rules| rules.contains.as_ref()).map(|it| it.node);
            let matched: Vec<_> = wanted.filter(|&node| self.node_allows(node, item)).collect();
            if !roots.is_empty() {
                roots.extend(matched);
            } else if matched.is_empty() {
                roots.extend(self.arrays(shape).filter_map(|rules| rules.unevaluated));
            }
            self.shape(roots, Decided::default())
        };
        match &shape.items {
            Some(link) => self.follow(link, find),
            None => find(),
        }
    }
}
