//! Unions, and the literal that tells their branches apart.
//!
//! To find a tag, each object branch lists the literals that it allows at each path of up to three keys.
//! The path whose most shared literal leaves the fewest branches is the tag. A table then gives the
//! branches for each literal, so that checking a tagged union does not try them all.

use std::collections::{HashMap, HashSet};
use std::ops::Deref;
use std::sync::OnceLock;

use super::{Fill, Graph, NodeId, Types};
use crate::json::{Text, Value};

/// How many keys deep a tag is looked for.
const TAG_DEPTH: usize = 3;
/// How many properties of one branch are looked at below its top level.
const NESTED_PROPERTIES: usize = 256;
/// How many nodes are looked at for the values of one property.
const LITERAL_NODES: usize = 256;

/// The branches of an `anyOf` or `oneOf`.
#[derive(Clone, Debug)]
pub struct Union {
    branches: Vec<NodeId>,
    tag: OnceLock<Option<Box<Tag>>>,
}

/// The place in an object whose literal value best tells a union's branches apart.
#[derive(Clone, Debug)]
pub struct Tag {
    /// The keys that lead to it.
    pub path: Vec<Text>,
    /// The literals that branches allow there, in the author's order.
    pub literals: Vec<Value>,
    /// The branches that take objects and allow any value there.
    pub untagged: Vec<NodeId>,
    /// The branches that take objects which lack it.
    pub when_absent: Vec<NodeId>,
    by_literal: HashMap<Value, Vec<NodeId>>,
    /// The default that each branch gives a tag at its top level.
    defaults: HashMap<NodeId, Value>,
}

impl Tag {
    /// The branches that an object with `value` at the tag may satisfy, in their order.
    pub fn select(&self, value: &Value) -> &[NodeId] {
        self.by_literal.get(value).unwrap_or(&self.untagged)
    }

    /// Whether two of `branches` give the tag different defaults, so that leaving it out picks neither.
    pub fn has_rival_defaults(&self, branches: &[NodeId]) -> bool {
        let mut defaults = branches.iter().filter_map(|branch| self.defaults.get(branch));
        defaults.next().is_some_and(|first| defaults.any(|other| other != first))
    }

    /// The branches that the tag of `object` leaves, or `None` if it has no tag.
    pub fn select_in(&self, object: &Value) -> Option<&[NodeId]> {
        Some(self.select(self.path.iter().try_fold(object, |value, key| value.get(key))?))
    }
}

impl Union {
    /// The tag, if the object branches differ by a literal. `graph` must be the union's own.
    pub fn tag(&self, graph: &Graph) -> Option<&Tag> {
        self.tag.get_or_init(|| find_tag(graph, &self.branches).map(Box::new)).as_deref()
    }

    /// The branches that `value` may be meant for: those that its tag selects, or else all.
    pub fn candidates(&self, graph: &Graph, value: &Value) -> &[NodeId] {
        let selected = value.as_object().and_then(|_| self.tag(graph)?.select_in(value));
        selected.filter(|selected| !selected.is_empty()).unwrap_or(self)
    }

    /// Whether types, literals or a tag keep any value of `types` from satisfying two branches.
    pub fn is_disjoint(&self, graph: &Graph, types: Types) -> bool {
        let tagged = self.tag(graph).is_some_and(|tag| {
            tag.untagged.is_empty()
                && tag.when_absent.len() <= 1
                && tag.literals.iter().all(|literal| tag.select(literal).len() == 1)
                // A value on the way to a nested tag is known to be an object only where all have the tag.
                && (tag.path.len() == 1 || tag.when_absent.is_empty())
        });
        let types = if tagged { types & !Types::OBJECT } else { types };
        // The types of the branches so far, for those that list their values and for the others.
        let (mut listed, mut unlisted) = (Types::NONE, Types::NONE);
        let mut literals = HashSet::new();
        for &branch in self.iter() {
            let kinds = graph.kinds(branch) & types;
            if unlisted.overlaps(kinds) {
                return false;
            }
            match graph.literals(branch) {
                Some(values) => {
                    if !values.into_iter().all(|value| literals.insert(value)) {
                        return false;
                    }
                    listed = listed | kinds;
                }
                None if listed.overlaps(kinds) => return false,
                None => unlisted = unlisted | kinds,
            }
        }
        true
    }

    /// The branches, to change.
    pub fn branches_mut(&mut self) -> &mut Vec<NodeId> {
        self.tag.take();
        &mut self.branches
    }
}

impl From<Vec<NodeId>> for Union {
    fn from(branches: Vec<NodeId>) -> Self {
        Self { branches, tag: OnceLock::new() }
    }
}

impl Deref for Union {
    type Target = [NodeId];

    fn deref(&self) -> &[NodeId] {
        &self.branches
    }
}

impl Graph {
    /// A list that holds every value of `id`, if its literals give one. Other rules may exclude some.
    pub fn literals(&self, id: NodeId) -> Option<Vec<Value>> {
        self.literals_within(id, &mut { LITERAL_NODES })
    }

    fn literals_within(&self, id: NodeId, budget: &mut usize) -> Option<Vec<Value>> {
        *budget = budget.checked_sub(1)?;
        let node = &self[id];
        if let Some(values) = &node.values {
            return Some(values.to_vec());
        }
        if Types::NULL.contains(node.types) {
            return Some(node.types.overlaps(Types::NULL).then_some(Value::Null).into_iter().collect());
        }
        let logic = node.logic.as_deref()?;
        logic.conjuncts().find_map(|part| self.literals_within(part, budget)).or_else(|| {
            logic.unions().find_map(|union| {
                let lists = union.iter().map(|&branch| self.literals_within(branch, budget));
                Some(lists.collect::<Option<Vec<_>>>()?.concat())
            })
        })
    }
}

/// What one branch says about one place.
struct TagRule {
    values: Vec<Value>,
    required: bool,
}

type TagRules = Vec<(Vec<Text>, TagRule)>;

fn tag_rules(graph: &Graph, branch: NodeId) -> TagRules {
    let mut rules_at = TagRules::new();
    let mut places = vec![(branch, Vec::new(), true)];
    let (mut next, mut nested) = (0, 0);
    while let Some((id, path, required)) = places.get(next).cloned() {
        let parts = graph.conjuncts(id);
        let objects = parts.iter().filter_map(|&part| graph[part].object.as_deref());
        for (key, property) in objects.flat_map(|rules| rules.properties.entries()) {
            nested += usize::from(next > 0);
            if nested > NESTED_PROPERTIES {
                return rules_at;
            }
            let required = required && property.required;
            let path = || path.iter().chain([key]).cloned().collect::<Vec<_>>();
            let kinds = graph.kinds(property.node);
            if kinds == Types::OBJECT {
                places.extend(
                    Some(path()).filter(|it| it.len() < TAG_DEPTH).map(|it| (property.node, it, required)),
                );
            } else if !kinds.overlaps(Types::CONTAINER) {
                rules_at.extend(
                    graph.literals(property.node).map(|values| (path(), TagRule { values, required })),
                );
            }
        }
        next += 1;
    }
    rules_at
}

fn find_tag(graph: &Graph, branches: &[NodeId]) -> Option<Tag> {
    let objects: Vec<_> =
        branches.iter().copied().filter(|&id| graph.kinds(id).overlaps(Types::OBJECT)).collect();
    if objects.len() < 2 {
        return None;
    }
    let mut order = Vec::new();
    let mut places: HashMap<Vec<Text>, HashMap<usize, TagRule>> = HashMap::new();
    for (position, &branch) in objects.iter().enumerate() {
        for (path, rule) in tag_rules(graph, branch) {
            let place = places.entry(path).or_insert_with_key(|path| {
                order.push(path.clone());
                HashMap::new()
            });
            place.entry(position).or_insert(rule);
        }
    }
    // The best place leaves the fewest branches for its most shared literal, then has the most literals.
    let rank = |path: &Vec<Text>| {
        let mut shares: HashMap<&Value, usize> = HashMap::new();
        for rule in places[path].values() {
            for value in rule.values.iter().collect::<HashSet<_>>() {
                *shares.entry(value).or_default() += 1;
            }
        }
        let untagged = objects.len() - places[path].len();
        let differs = places[path].len() > 1 && shares.values().any(|&share| share < places[path].len());
        differs.then(|| (untagged + shares.values().max().unwrap_or(&0), std::cmp::Reverse(shares.len())))
    };
    let (_, path) =
        order.into_iter().filter_map(|path| Some((rank(&path)?, path))).min_by_key(|(rank, _)| *rank)?;
    let rules_at = places.remove(&path)?;
    let mut tag = tabulate(path, &objects, &rules_at);
    if let [key] = &tag.path[..] {
        let default = |&branch: &NodeId| Some((branch, default_of(graph, branch, key)?.clone()));
        tag.defaults = tag.when_absent.iter().filter_map(default).collect();
    }
    Some(tag)
}

/// The default that a definition or JSON Schema gives the property `key` of `branch`.
fn default_of<'g>(graph: &'g Graph, branch: NodeId, key: &str) -> Option<&'g Value> {
    graph.conjuncts(branch).into_iter().find_map(|part| {
        let property = graph[part].object.as_ref()?.properties.get(key)?;
        if let Some(Fill::Value(default)) = &property.default {
            return Some(default);
        }
        graph.conjuncts(property.node).into_iter().find_map(|it| graph[it].notes.as_ref()?.default.as_ref())
    })
}

fn tabulate(path: Vec<Text>, objects: &[NodeId], rules_at: &HashMap<usize, TagRule>) -> Tag {
    let (literals, untagged, when_absent) = (Vec::new(), Vec::new(), Vec::new());
    let mut tag =
        Tag { path, literals, untagged, when_absent, by_literal: HashMap::new(), defaults: HashMap::new() };
    for (position, &branch) in objects.iter().enumerate() {
        let rule = rules_at.get(&position);
        if !rule.is_some_and(|rule| rule.required) {
            tag.when_absent.push(branch);
        }
        let Some(rule) = rule else {
            tag.untagged.push(branch);
            for selected in tag.by_literal.values_mut() {
                selected.push(branch);
            }
            continue;
        };
        let mut seen = HashSet::new();
        for value in rule.values.iter().filter(|&value| seen.insert(value)) {
            let selected = tag.by_literal.entry(value.clone()).or_insert_with(|| {
                tag.literals.push(value.clone());
                tag.untagged.clone()
            });
            selected.push(branch);
        }
    }
    tag
}
