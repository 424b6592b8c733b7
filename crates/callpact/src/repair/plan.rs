//! What `parse` works out once for a schema.

use std::borrow::Cow;
use std::sync::{Arc, OnceLock, PoisonError, RwLock};

use hashbrown::HashSet;

use super::names::fold;
use super::pool_intersections;
use super::value::Shapes;
use crate::json::{Text, Value};
use crate::schema::{Graph, Node};

/// How many shapes beyond one for each node are kept between calls. Input picks the combinations of
/// conditions that it needs, so that there is no useful bound on how many a long life can meet.
const SPARE_SHAPES: usize = 4096;

#[derive(Debug)]
pub(crate) struct Plan {
    pooled: Option<Graph>,
    without_steps: Option<Graph>,
    shapes: RwLock<Arc<Shapes>>,
    vocabulary: OnceLock<Vocabulary>,
}

/// The graphs that one call of `parse` reads. A node has the same id in both.
#[derive(Clone, Copy)]
pub(super) struct Graphs<'a> {
    /// What the final value must satisfy.
    pub(super) full: &'a Graph,
    /// The same without callbacks, morphs and defaults, for trying out readings.
    pub(super) trial: &'a Graph,
}

impl Plan {
    pub(crate) fn new(graph: &Graph) -> Self {
        let pooled = pool_intersections(graph);
        let without_steps = without_steps(&pooled);
        let pooled = if let Cow::Owned(pooled) = pooled { Some(pooled) } else { None };
        Self { pooled, without_steps, shapes: RwLock::default(), vocabulary: OnceLock::new() }
    }

    /// `own` is the graph that the plan was made for.
    pub(super) fn graphs<'a>(&'a self, own: &'a Graph) -> Graphs<'a> {
        let full = self.pooled.as_ref().unwrap_or(own);
        Graphs { full, trial: self.without_steps.as_ref().unwrap_or(full) }
    }

    pub(super) fn shapes(&self, own: &Graph) -> Arc<Shapes> {
        let shapes = Arc::clone(&self.shapes.read().unwrap_or_else(PoisonError::into_inner));
        if shapes.count() > 2 * own.size() + SPARE_SHAPES {
            *self.shapes.write().unwrap_or_else(PoisonError::into_inner) = Arc::default();
        }
        shapes
    }

    pub(super) fn vocabulary(&self, own: &Graph) -> &Vocabulary {
        self.vocabulary.get_or_init(|| Vocabulary::of(own))
    }
}

fn without_steps(graph: &Graph) -> Option<Graph> {
    let acts = |node: &Node| {
        !node.steps.is_empty()
            || node.object.iter().flat_map(|rules| rules.properties.values()).any(|it| it.default.is_some())
            || node.array.iter().flat_map(|rules| &rules.prefix).any(|it| it.default.is_some())
    };
    let mut builder = None;
    for id in graph.ids().filter(|&id| acts(&graph[id])) {
        let node = &mut builder.get_or_insert_with(|| graph.to_builder())[id];
        node.steps.clear();
        node.object
            .iter_mut()
            .flat_map(|rules| rules.properties.iter_mut())
            .for_each(|(_, it)| it.default = None);
        node.array.iter_mut().flat_map(|rules| &mut rules.prefix).for_each(|it| it.default = None);
    }
    builder?.finish(graph.root()).ok()
}

/// Every key that a schema declares, at any depth.
#[derive(Debug, Default)]
pub(super) struct Vocabulary {
    exact: HashSet<Text>,
    folded: HashSet<Text>,
}

impl Vocabulary {
    fn of(graph: &Graph) -> Self {
        let mut exact = HashSet::new();
        for node in graph.reachable(graph.root()).into_iter().map(|id| &graph[id]) {
            let keys = node.object.iter().flat_map(|rules| rules.properties.keys().chain(rules.required()));
            exact.extend(keys.map(Text::from));
            exact.extend(node.notes.iter().flat_map(|notes| notes.aliases.iter().cloned()));
        }
        Self { folded: exact.iter().map(|key| fold(key)).collect(), exact }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.exact.is_empty()
    }

    pub(super) fn has_exactly(&self, key: &str) -> bool {
        self.exact.contains(key)
    }

    /// Whether `key` is a declared one in any spelling, or a flattened path that starts with one.
    pub(super) fn has(&self, key: &str) -> bool {
        let head = key.split(['.', '[']).next().unwrap_or(key);
        self.folded.contains(&fold(key)) || (head != key && self.folded.contains(&fold(head)))
    }

    /// Whether `value` uses a declared key at any depth.
    pub(super) fn is_used_in(&self, value: &Value) -> bool {
        match value {
            Value::Object(members) => members.iter().any(|(key, it)| self.has(key) || self.is_used_in(it)),
            Value::Array(items) => items.iter().any(|item| self.is_used_in(item)),
            _ => false,
        }
    }
}
