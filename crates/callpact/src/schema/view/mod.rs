//! What applies to a value: which keys its object declares, what becomes of the others, and which
//! nodes hold for a member or an item.
//!
//! `parse`, wire forms, `diff` and masking all take their answer from here, so that they agree.
//!
//! A [`Shape`] is a set of nodes that must all hold for one value. Its unions and conditions start
//! out undecided, and deciding one gives another shape, which has the chosen branch among its nodes.
//! Shapes are made when input first calls for them and are then kept, with links to the shapes of
//! their members. So a walk over a value costs one look-up for each member, and ends with the value
//! even where the schema is recursive.
//!
//! ```
//! use callpact::{Schema, Value};
//!
//! let json: Value = r#"{"properties": {"a": {"required": ["b"]}}}"#.parse()?;
//! let schema = Schema::from_json_schema(&json)?;
//! let view = schema.view();
//! let inner = view.member_named(view.root(), "a");
//! assert!(view.declares(inner, "b") && !view.declares(inner, "a"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod keys;
mod names;
mod shape;

use std::borrow::Cow;
use std::sync::{Arc, Mutex, PoisonError, RwLock};

use hashbrown::{HashMap, HashSet};

pub use keys::Policy;
pub use names::Spellings;
use shape::{Decided, Link, arrays, objects, unions};
pub use shape::{Key, Shape};

use super::{
    ArrayRules, Graph, Node, NodeId, ObjectRules, Tests, Types, Undeclared, Union, pool_intersections,
};
use crate::Limits;
use crate::check::Run;
use crate::json::Value;

/// How many shapes beyond two for each node are kept between views. Input picks the combinations of
/// conditions that it needs, so that there is no useful bound on how many a long life can meet.
const SPARE_SHAPES: usize = 4096;

/// What the views of one schema share.
#[derive(Debug)]
pub(crate) struct ViewCache {
    pooled: Option<Graph>,
    without_steps: Option<Graph>,
    shapes: RwLock<Arc<Shapes>>,
}

/// The shapes of one schema that input has called for so far.
#[derive(Debug, Default)]
struct Shapes {
    all: boxcar::Vec<Shape>,
    ids: Mutex<HashMap<(Vec<NodeId>, Decided), usize>>,
    root: Link,
}

/// The graphs that a view reads. A node has the same id in both, and in the schema's own graph.
#[derive(Clone, Copy)]
pub(crate) struct Graphs<'a> {
    /// What the final value must satisfy.
    pub(crate) full: &'a Graph,
    /// The same without callbacks, morphs and defaults, for trying out readings.
    pub(crate) trial: &'a Graph,
}

/// A schema as `parse` reads it. [`Schema::view`](crate::Schema::view) gives one cheaply, for one value.
pub struct SchemaView<'g> {
    pub(crate) graphs: Graphs<'g>,
    pub(crate) limits: Limits,
    shapes: Arc<Shapes>,
}

impl ViewCache {
    pub(crate) fn new(graph: &Graph) -> Self {
        let pooled = pool_intersections(graph);
        let without_steps = without_steps(&pooled);
        let pooled = if let Cow::Owned(pooled) = pooled { Some(pooled) } else { None };
        Self { pooled, without_steps, shapes: RwLock::default() }
    }

    /// `own` is the graph that the cache was made for.
    pub(crate) fn view<'g>(&'g self, own: &'g Graph, limits: Limits) -> SchemaView<'g> {
        let shapes = Arc::clone(&self.shapes.read().unwrap_or_else(PoisonError::into_inner));
        if shapes.all.count() > 2 * own.size() + SPARE_SHAPES {
            *self.shapes.write().unwrap_or_else(PoisonError::into_inner) = Arc::default();
        }
        let full = self.pooled.as_ref().unwrap_or(own);
        let graphs = Graphs { full, trial: self.without_steps.as_ref().unwrap_or(full) };
        SchemaView { graphs, limits, shapes }
    }
}

/// The graph without callbacks, morphs and defaults, if it has any.
fn without_steps(graph: &Graph) -> Option<Graph> {
    let acts = |node: &Node| {
        !node.steps.is_empty() || node.defaults().next().is_some() || node.converter().is_some()
    };
    graph.ids().any(|id| acts(&graph[id])).then(|| {
        graph.map_nodes(|id, builder| {
            builder[id].steps.clear();
            if let Some(converter) = graph[id].converter() {
                builder[id].notes_mut().converter = Some(Arc::new(TrialConverter(Arc::clone(converter))));
            }
            for default in builder[id].defaults_mut() {
                *default = None;
            }
        })
    })
}

/// A converter in the trial graph. There a value that it would guess at counts as fitting, so that no repair
/// is tried, and the final check refuses it.
#[derive(Debug)]
struct TrialConverter(Arc<dyn super::Host>);

impl super::Host for TrialConverter {
    fn converts(&self) -> bool {
        false
    }

    fn call(&self, value: &Value, path: &crate::Path) -> super::HostAnswer<Value> {
        match self.0.call(value, path) {
            super::HostAnswer::Abort(_) => super::HostAnswer::Pass,
            reply => reply,
        }
    }
}

impl<'g> SchemaView<'g> {
    /// The graph that the shapes' nodes belong to: the schema's own, with its intersections pooled.
    pub fn graph(&self) -> &'g Graph {
        self.graphs.full
    }

    /// The shape of the whole value.
    pub fn root(&self) -> &Shape {
        self.follow(&self.shapes.root, || self.shape_of(&[self.graph().root()]))
    }

    /// The shape of a value that must satisfy all of `nodes`.
    pub fn shape_of(&self, nodes: &[NodeId]) -> &Shape {
        self.shape(nodes.to_vec(), Decided::default())
    }

    fn shape(&self, mut roots: Vec<NodeId>, decided: Decided) -> &Shape {
        let mut seen = HashSet::new();
        roots.retain(|&root| root != NodeId::ANY && seen.insert(root));
        let mut ids = self.shapes.ids.lock().unwrap_or_else(PoisonError::into_inner);
        let id = *ids.entry((roots, decided)).or_insert_with_key(|(roots, _)| {
            self.shapes.all.push_with(|id| Shape::new(self.graph(), id, roots.clone(), decided))
        });
        &self.shapes.all[id]
    }

    #[inline]
    fn follow<'v>(&'v self, link: &Link, find: impl FnOnce() -> &'v Shape) -> &'v Shape {
        &self.shapes.all[*link.get_or_init(|| find().id)]
    }

    /// Whether `value` satisfies `node`. No callback, morph or default runs.
    pub fn node_allows(&self, node: NodeId, value: &Value) -> bool {
        Run::new(self.graphs.trial, self.limits).verdict(node, value).is_some()
    }

    /// Whether `value` satisfies `shape`. No callback, morph or default runs.
    pub fn allows(&self, shape: &Shape, value: &Value) -> bool {
        shape.roots.iter().rev().all(|&root| self.node_allows(root, value))
    }

    /// The rules for objects among the shape's nodes.
    pub fn objects<'v>(&'v self, shape: &'v Shape) -> impl Iterator<Item = &'v ObjectRules> + use<'v> {
        objects(self.graph(), &shape.parts)
    }

    /// The rules for arrays among the shape's nodes.
    pub fn arrays<'v>(&'v self, shape: &'v Shape) -> impl Iterator<Item = &'v ArrayRules> + use<'v> {
        arrays(self.graph(), &shape.parts)
    }

    /// The first union whose branch is still to be chosen.
    pub fn open_union(&self, shape: &Shape) -> Option<&'g Union> {
        shape.branches.as_ref().and_then(|_| unions(self.graph(), &shape.parts).nth(shape.decided.unions))
    }

    /// `shape`, once all of `chosen` are taken from its open union.
    pub fn with_branches(&self, shape: &Shape, chosen: &[NodeId]) -> &Shape {
        let decided = Decided { unions: shape.decided.unions + 1, ..shape.decided };
        let find = || self.shape([&shape.roots, chosen].concat(), decided);
        match (chosen, &shape.branches) {
            ([only], Some(links)) if let Some(link) = links.get(only) => self.follow(link, find),
            _ => find(),
        }
    }

    /// `shape` with what its conditions ask of `value`.
    pub fn with_conditions(&self, shape: &Shape, value: &Value) -> &Shape {
        let mut roots = shape.roots.clone();
        for node in shape.parts.iter().skip(shape.decided.parts).map(|&part| &self.graph()[part]) {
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

    /// `shape` with every union and condition decided by `value`, which need not be valid.
    ///
    /// A union gives the branches that the value satisfies. If there are none, it gives those that
    /// the value's tag selects, or else all that take its type.
    pub fn settle<'v>(&'v self, mut shape: &'v Shape, value: &Value) -> &'v Shape {
        let kind = if value.as_number().is_some() { Types::NUMBER } else { Types::of(value) };
        loop {
            if let Some(union) = self.open_union(shape) {
                let mut possible = union.candidates(self.graph(), value).to_vec();
                possible.retain(|&branch| self.graph().kinds(branch).overlaps(kind));
                if possible.len() > 1 {
                    let satisfied: Vec<_> =
                        possible.iter().copied().filter(|&branch| self.node_allows(branch, value)).collect();
                    if !satisfied.is_empty() {
                        possible = satisfied;
                    }
                }
                shape = self.with_branches(shape, &possible);
            } else if shape.has_conditions {
                shape = self.with_conditions(shape, value);
            } else {
                return shape;
            }
        }
    }

    /// `shape` with every branch of its unions and every outcome of its conditions.
    ///
    /// Its keys, members and items are all that any value of `shape` may have. Its nodes do not hold
    /// together, so that its types, its policy and [`allows`](Self::allows) mean nothing.
    pub fn widen(&self, shape: &Shape) -> &Shape {
        let find = || self.shape(self.graph().in_place(&shape.roots, Tests::SkipNot), Decided::ALL);
        self.follow(&shape.widened, find)
    }

    /// Whether `shape` declares the key `name`, by naming it or by a key rule.
    pub fn declares(&self, shape: &Shape, name: &str) -> bool {
        shape.keys.contains_key(name) || self.matches_key_rule(shape, name)
    }

    /// Whether a key rule declares `name`.
    pub fn matches_key_rule(&self, shape: &Shape, name: &str) -> bool {
        shape.has_key_rules
            && self
                .objects(shape)
                .flat_map(|rules| &rules.key_rules)
                .any(|rule| self.node_allows(rule.key, &name.into()))
    }

    /// The shape of the member `name`.
    pub fn member_named(&self, shape: &Shape, name: &str) -> &Shape {
        self.member(shape, name, shape.keys.get(name))
    }

    /// The same, for a caller that has already looked `name` up in the shape's keys.
    #[inline]
    pub fn member(&self, shape: &Shape, name: &str, key: Option<&Key>) -> &Shape {
        match key {
            Some(key) => self.follow(&key.shape, || self.find_member(shape, name)),
            None if shape.has_key_rules => self.find_member(shape, name),
            None => self.follow(&shape.other_members, || self.find_member(shape, name)),
        }
    }

    fn find_member(&self, shape: &Shape, name: &str) -> &Shape {
        let mut roots = Vec::new();
        for rules in self.objects(shape) {
            let declared = rules.declared_nodes(name, |rule| self.node_allows(rule, &name.into()));
            // A closed part adds nothing: where several branches are pooled, another may declare the key.
            match rules.undeclared {
                Undeclared::Match(node) if declared.is_empty() => roots.push(node),
                _ => roots.extend(declared),
            }
        }
        // `additionalProperties: true` evaluates every key, although it has no node to add.
        if roots.is_empty() && !self.objects(shape).any(|rules| rules.undeclared == Undeclared::Keep) {
            roots.extend(self.objects(shape).filter_map(|rules| rules.unevaluated));
        }
        self.shape(roots, Decided::default())
    }

    /// The shape of `item`, which stands at `index` of `length` items.
    #[inline]
    pub fn item(&self, shape: &Shape, item: &Value, index: usize, length: usize) -> &Shape {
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
