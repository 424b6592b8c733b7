//! Which places of a schema are sensitive.

use std::collections::{HashMap, HashSet};
use std::sync::OnceLock;

use super::names::letters;
use super::{Part, Pointer, index_of};
use crate::json::DEFAULT_DEPTH;
use crate::schema::view::{Policy, SchemaView, Shape};
use crate::schema::{Graph, Node, NodeId, Types};
use crate::{Schema, Value};

/// How many places a listing of paths visits. Shared parts can give a small schema any number of them.
const MOST_PLACES: usize = 4096;

/// A schema, and what is sensitive in it.
#[derive(Debug)]
pub(super) struct SensitivePlaces {
    pub(super) schema: Schema,
    /// The paths that were named, and those of the places that the schema marks.
    pub(super) paths: Vec<Pointer>,
    /// For a node, the paths that are sensitive from each place where it applies.
    pub(super) from_node: HashMap<NodeId, Vec<Pointer>>,
    /// The nodes that lead to one in `from_node`.
    pub(super) on_route: HashSet<NodeId>,
    /// Whether a value can differ from its text with no repair.
    pub(super) converts: bool,
    /// A valid value for each node, found when first needed.
    pub(super) samples: Vec<OnceLock<Option<Value>>>,
}

impl SensitivePlaces {
    pub(super) fn new(schema: &Schema, named: &[Pointer]) -> Self {
        let mut paths = named.to_vec();
        paths.extend(marked_paths(schema).into_iter().filter(|path| !named.contains(path)));
        let view = schema.view();
        let graph = view.graph();
        let mut from_node = if paths.is_empty() { HashMap::new() } else { recurring_paths(&view, named) };
        for node in graph.ids().filter(|&node| is_marked(&graph[node])) {
            from_node.insert(node, vec![Pointer::default()]);
        }
        Self {
            on_route: leading_to(graph, from_node.keys().copied()),
            samples: graph.ids().map(|_| OnceLock::new()).collect(),
            converts: graph.converts(),
            schema: schema.clone(),
            paths,
            from_node,
        }
    }
}

fn is_marked(node: &Node) -> bool {
    node.notes.as_ref().is_some_and(|notes| {
        notes.extra.get("writeOnly").and_then(Value::as_bool) == Some(true)
            || notes.extra.get("format").and_then(Value::as_str) == Some("password")
    })
}

/// `targets`, and every node from which one of them is reached.
fn leading_to(graph: &Graph, targets: impl Iterator<Item = NodeId>) -> HashSet<NodeId> {
    let mut pending: Vec<_> = targets.collect();
    let mut parents: HashMap<NodeId, Vec<NodeId>> = HashMap::new();
    for parent in graph.ids().filter(|_| !pending.is_empty()) {
        for child in graph[parent].children() {
            parents.entry(child).or_default().push(parent);
        }
    }
    let mut found: HashSet<_> = pending.iter().copied().collect();
    while let Some(node) = pending.pop() {
        pending.extend(parents.get(&node).into_iter().flatten().filter(|&&parent| found.insert(parent)));
    }
    found
}

/// For each recursive object on the way of a path, the rest of that path.
///
/// Generators often write the first level of a recursion out in full, so that an object is known by
/// its keys and not by its node.
fn recurring_paths(view: &SchemaView<'_>, paths: &[Pointer]) -> HashMap<NodeId, Vec<Pointer>> {
    let graph = view.graph();
    let keys_of = |node: NodeId| {
        let mut keys: Vec<_> = graph[node].object.as_ref()?.properties.keys().collect();
        keys.sort_unstable();
        Some(keys).filter(|keys| !keys.is_empty())
    };
    let mut by_keys: HashMap<_, Vec<NodeId>> = HashMap::new();
    for node in graph.ids() {
        if let Some(keys) = keys_of(node) {
            by_keys.entry(keys).or_default().push(node);
        }
    }
    let is_recursive =
        |node: NodeId| graph.reachable(node).iter().any(|&it| graph[it].children().contains(&node));
    let mut found: HashMap<NodeId, Vec<Pointer>> = HashMap::new();
    for path in paths {
        let mut shapes = vec![view.root()];
        for (depth, part) in path.iter().enumerate() {
            for keys in shapes.iter().flat_map(|shape| &view.widen(shape).parts).filter_map(|&it| keys_of(it))
            {
                let is_on_way = !matches!(part, Part::Key(key) if !keys.contains(&key.as_str()));
                for &node in by_keys[&keys].iter().filter(|&&node| is_on_way && is_recursive(node)) {
                    found.entry(node).or_default().push(path[depth..].iter().cloned().collect());
                }
            }
            shapes = follow(view, &shapes, part);
        }
    }
    found
}

/// Whether a member's or an item's schema says anything of its value. One that does not declares nothing.
pub(super) fn is_described(view: &SchemaView<'_>, shape: &Shape) -> bool {
    shape.roots.iter().any(|&node| view.graph().resolve(node) > NodeId::NEVER)
}

/// Each way further into a value of `shape` that the schema declares, in any branch.
fn children<'v>(view: &'v SchemaView<'_>, shape: &Shape) -> Vec<(Part, &'v Shape)> {
    let shape = view.widen(shape);
    let mut found: Vec<_> =
        shape.keys.keys().map(|key| (Part::Key(key.into()), view.member_named(shape, key))).collect();
    let mut others = Vec::new();
    for rules in view.objects(shape) {
        others.extend(rules.key_rules.iter().map(|rule| rule.value).chain(rules.unevaluated));
        if let crate::schema::Undeclared::Match(node) = rules.undeclared {
            others.push(node);
        }
    }
    for rules in view.arrays(shape) {
        let positions = rules.prefix.iter().enumerate();
        found.extend(
            positions.map(|(index, it)| (Part::Key(index.to_string().into()), view.shape_of(&[it.node]))),
        );
        others.extend(rules.rest.iter().chain(&rules.suffix).chain(&rules.unevaluated));
    }
    found
        .extend(Some(view.shape_of(&others)).filter(|it| is_described(view, it)).map(|it| (Part::Every, it)));
    found
}

/// The declared places that `part` leads to from any of `shapes`.
fn follow<'v>(view: &'v SchemaView<'_>, shapes: &[&Shape], part: &Part) -> Vec<&'v Shape> {
    let mut found = Vec::new();
    for shape in shapes.iter().map(|shape| view.widen(shape)) {
        match part {
            Part::Key(key) if shape.keys.contains_key(key) => found.push(view.member_named(shape, key)),
            Part::Key(key) => {
                let item =
                    index_of(key).map(|index| view.item(shape, &Value::Null, index, index.saturating_add(1)));
                found.extend(
                    item.into_iter()
                        .chain([view.member_named(shape, key)])
                        .filter(|it| is_described(view, it)),
                );
            }
            Part::Every => found.extend(children(view, shape).into_iter().map(|(_, child)| child)),
        }
    }
    found.sort_by_key(|shape| shape.id);
    found.dedup_by_key(|shape| shape.id);
    found
}

impl Pointer {
    /// Whether `schema` declares a place that this pointer names.
    pub fn is_declared_in(&self, schema: &Schema) -> bool {
        let view = schema.view();
        !self.iter().fold(vec![view.root()], |shapes, part| follow(&view, &shapes, part)).is_empty()
    }

    /// Whether a value that `schema` accepts can have a place that this pointer names.
    ///
    /// An open object can have any key, but one letter away from a declared key is taken for a typo.
    pub fn may_be_in(&self, schema: &Schema) -> bool {
        let view = schema.view();
        let mut shapes = vec![view.root()];
        for part in self.iter() {
            let is_typo =
                |shape: &&Shape| matches!(part, Part::Key(key) if is_typo_in(view.widen(shape), key));
            shapes.retain(|shape| !is_typo(shape));
            let inner = follow(&view, &shapes, part);
            if inner.is_empty() {
                return shapes.iter().any(|shape| takes_undeclared(&view, shape, part));
            }
            shapes = inner;
        }
        true
    }
}

fn is_typo_in(shape: &Shape, key: &str) -> bool {
    let written = letters(key);
    let is_near = |declared: &str| strsim::osa_distance(&letters(declared), &written) <= 1;
    written.len() > 2 && !shape.keys.contains_key(key) && shape.keys.keys().any(is_near)
}

/// Whether `parse` can give a value of `shape` that has something at `part`, which is not declared.
fn takes_undeclared(view: &SchemaView<'_>, shape: &Shape, part: &Part) -> bool {
    let (graph, wide) = (view.graph(), view.widen(shape));
    let can_be =
        |types| shape.roots.is_empty() || shape.roots.iter().any(|&it| graph.kinds(it).overlaps(types));
    let policies: Vec<_> = view.objects(wide).map(Policy::stated).collect();
    let is_map = !wide.declares_keys && policies.iter().all(|&policy| policy == Policy::Unstated);
    let is_index = !matches!(part, Part::Key(key) if index_of(key).is_none());
    wide.parts.iter().any(|&it| !graph[it].steps.is_empty() && graph[it].converts())
        || (can_be(Types::OBJECT) && (is_map || wide.has_key_rules || policies.contains(&Policy::Open)))
        || (can_be(Types::ARRAY) && is_index)
}

/// The paths of the places that `schema` marks with `writeOnly: true` or `format: password`.
pub fn marked_paths(schema: &Schema) -> Vec<Pointer> {
    if !schema.graph().ids().any(|node| is_marked(&schema.graph()[node])) {
        return Vec::new();
    }
    let view = schema.view();
    let graph = view.graph();
    let on_route = leading_to(graph, graph.ids().filter(|&node| is_marked(&graph[node])));
    list_paths(&view, &|shape, _| {
        let parts = &view.widen(shape).parts;
        if parts.iter().any(|&node| is_marked(&graph[node])) {
            Listing::Take
        } else if parts.iter().any(|node| on_route.contains(node)) {
            Listing::Enter
        } else {
            Listing::Skip
        }
    })
}

/// The paths of the innermost places that `schema` declares.
pub fn declared_paths(schema: &Schema) -> Vec<Pointer> {
    list_paths(&schema.view(), &|_, is_leaf| if is_leaf { Listing::Take } else { Listing::Enter })
}

/// What a listing of paths does with a place.
enum Listing {
    Take,
    Enter,
    Skip,
}

/// The paths that `choose` takes, which is told whether a place has none inside it.
///
/// It goes breadth first and enters a recursion once. Past its limits it takes a place whole.
fn list_paths(view: &SchemaView<'_>, choose: &dyn Fn(&Shape, bool) -> Listing) -> Vec<Pointer> {
    let mut places = vec![(Pointer::default(), view.root(), Vec::new())];
    let (mut found, mut next) = (Vec::new(), 0);
    while let Some((path, shape, mut outer)) = places.get(next).cloned() {
        next += 1;
        let inner = children(view, shape);
        match choose(shape, inner.is_empty()) {
            Listing::Skip => {}
            Listing::Enter if outer.contains(&shape.id) => {}
            Listing::Enter if places.len() < MOST_PLACES && path.len() < DEFAULT_DEPTH => {
                outer.push(shape.id);
                places
                    .extend(inner.into_iter().map(|(part, child)| (path.join([part]), child, outer.clone())));
            }
            Listing::Enter | Listing::Take => found.push(path),
        }
    }
    found
}
