//! A schema with its objects read as `parse` reads them.
//!
//! A value *fits* if it is valid and `parse` would drop none of its keys. This module writes that as
//! an ordinary schema, so that the solver and the validator need to know nothing of `parse`.
//!
//! A plain object is copied and closed. Where several subschemas apply to one object, they stay as
//! they are, and rules about the keys that they declare together are put beside them. Which of them
//! apply can depend on the value, so [`parts`] lists each with its *guard*: the node for the values to
//! which it applies. [`objects`] and [`arrays`] write the rules for one level, and [`members`] goes on
//! to the next.
//!
//! Some schemas have more combinations of subschemas than can be written out. For those there are two
//! [`Estimate`]s, one that takes every value which fits and one that takes no other. A proof sets the
//! first of one schema against the second of the other, so that a limit can cost an answer, but
//! cannot make one wrong.

mod arrays;
mod guards;
mod members;
mod objects;
mod parts;

use callpact::Schema;
use callpact::schema::{Builder, Graph, Node, NodeId, ObjectRules, pool_intersections, with_stack};
use hashbrown::HashMap;

use guards::all_of;
use members::Position;
use parts::Subschema;

/// How many nodes may be added for each node of the schema.
const GROWTH: usize = 32;
/// How many nodes may be added to a schema of any size.
const SPARE_NODES: usize = 16_384;

/// The schema whose valid values are those that `parse` leaves as they are: each object from which
/// `parse` would drop an undeclared key is closed.
///
/// A plain object becomes [`Closed`](callpact::schema::Undeclared::Closed). Where several subschemas apply to one object, a
/// closed object with all their keys is put beside them. An object with too many combinations of
/// subschemas stays open, so the result never refuses a value that `parse` leaves alone.
pub fn as_parsed(schema: &Schema) -> Schema {
    ClosedSchema::of(schema, Estimate::Upper).schema
}

/// For a schema that [`as_parsed`] must leave open somewhere, one that takes only values which `parse` leaves alone.
#[doc(hidden)]
pub fn surely_as_parsed(schema: &Schema) -> Option<Schema> {
    let lower = ClosedSchema::of(schema, Estimate::Lower);
    (!lower.is_exact).then_some(lower.schema)
}

/// Which way to err for a value whose fit was not worked out.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Estimate {
    /// Take it.
    Upper,
    /// Refuse it.
    Lower,
}

pub(crate) struct ClosedSchema {
    /// Every node of the original is still there under its id.
    pub(crate) schema: Schema,
    /// Whether the two estimates are the same.
    pub(crate) is_exact: bool,
}

impl ClosedSchema {
    pub(crate) fn of(given: &Schema, estimate: Estimate) -> Self {
        let (graph, stepless) = with_stepless_copies(&pool_intersections(given.graph()));
        let schema = Schema::from(graph);
        let graph = schema.graph();
        let mut closer = Closer {
            schema: &schema,
            graph,
            builder: graph.to_builder(),
            stepless,
            reaches_a_drop: graph
                .reaching(|node| node.object.as_deref().is_some_and(ObjectRules::may_drop_a_valid_key)),
            done: HashMap::new(),
            estimate,
            is_exact: true,
        };
        let root = closer.close(vec![graph.root()]);
        let graph =
            closer.builder.finish(root).expect("a new node applies in place only what its original did");
        Self { schema: Schema::from(graph).with_limits(given.limits()), is_exact: closer.is_exact }
    }
}

/// `graph` with a copy of each node that leads to a step, and for each node the id of its copy.
///
/// `parse` decides unions and conditions before it runs any conversion or callback, so a guard must
/// run none either.
fn with_stepless_copies(graph: &Graph) -> (Graph, Vec<NodeId>) {
    let has_steps = graph.reaching(|node| !node.steps.is_empty());
    let mut builder = graph.to_builder();
    let mut copies: Vec<_> = graph.ids().collect();
    for id in graph.ids().filter(|id| has_steps[id.index()]) {
        copies[id.index()] = builder.add(Node::default());
    }
    for id in graph.ids().filter(|id| has_steps[id.index()]) {
        let mut copy = Node { steps: Vec::new(), ..graph[id].clone() };
        if graph[id].steps.iter().any(|step| step.piped().is_some()) {
            // A pipe names keys. So does a dependency, and one that needs no key refuses nothing.
            for key in graph.named_keys(&graph[id]) {
                copy.object_mut().dependent_required.push((key.into(), Vec::new()));
            }
        }
        copy.map_children(|child| copies[child.index()]);
        builder[copies[id.index()]] = copy;
    }
    (builder.finish(graph.root()).expect("a copy has no loop that its original lacks"), copies)
}

/// The state while one schema is closed.
struct Closer<'s> {
    schema: &'s Schema,
    graph: &'s Graph,
    builder: Builder,
    stepless: Vec<NodeId>,
    /// For each node, whether it leads to an object that allows a key which `parse` may drop.
    reaches_a_drop: Vec<bool>,
    /// The results of [`close_item`](Self::close_item), which also end recursion.
    done: HashMap<(Vec<NodeId>, Vec<NodeId>), NodeId>,
    estimate: Estimate,
    is_exact: bool,
}

impl Closer<'_> {
    fn has_budget(&self) -> bool {
        self.builder.size() < self.graph.size() * GROWTH + SPARE_NODES
    }

    fn reaches_a_drop(&self, id: NodeId) -> bool {
        self.reaches_a_drop[id.index()]
    }

    /// The node without conversions and callbacks. A copy is its own copy.
    fn stepless(&self, id: NodeId) -> NodeId {
        self.stepless.get(id.index()).copied().unwrap_or(id)
    }

    /// The node for values whose fit is not worked out.
    fn undecided(&mut self) -> NodeId {
        self.is_exact = false;
        match self.estimate {
            Estimate::Upper => NodeId::ANY,
            Estimate::Lower => NodeId::NEVER,
        }
    }

    /// The values that satisfy all of `nodes`, and from which `parse` drops nothing.
    fn close(&mut self, nodes: Vec<NodeId>) -> NodeId {
        self.close_item(nodes, Vec::new())
    }

    /// The same for an array's item, to which each of `contained` also applies if the item satisfies it.
    fn close_item(&mut self, mut nodes: Vec<NodeId>, mut contained: Vec<NodeId>) -> NodeId {
        for list in [&mut nodes, &mut contained] {
            list.retain(|&id| id != NodeId::ANY);
            list.sort_unstable();
            list.dedup();
        }
        if !nodes.iter().chain(&contained).any(|&id| self.reaches_a_drop(id)) {
            return self.all(nodes);
        }
        let key = (nodes.clone(), contained.clone());
        if let Some(&known) = self.done.get(&key) {
            return known;
        }
        let id = self.builder.add(Node::default());
        self.done.insert(key, id);
        self.builder[id] = with_stack(|| {
            if !self.has_budget() {
                nodes.push(self.undecided());
                return all_of(nodes);
            }
            let copy = match nodes[..] {
                [only] if contained.is_empty() => self.closed_copy(only),
                _ => None,
            };
            copy.unwrap_or_else(|| self.close_together(nodes, &contained))
        });
        id
    }

    /// A closed copy of a plain container, a plain reference, or a union that no container satisfies twice.
    fn closed_copy(&mut self, id: NodeId) -> Option<Node> {
        let original = &self.graph[id];
        let (object, array) = (original.object.as_deref(), original.array.as_deref());
        let logic = original.logic.as_deref();
        let subschemas = logic.map_or(0, |it| it.conjuncts().count() + it.unions().count());
        let mut copy = original.clone();
        if logic.is_some_and(|it| it.condition.is_some()) {
            return None;
        }
        if subschemas == 0 {
            let is_plain = object
                .is_none_or(|it| it.dependent_schemas.is_empty() && it.unevaluated.is_none())
                && array.is_none_or(|it| it.unevaluated.is_none());
            return is_plain.then(|| {
                self.close_container(&mut copy, &[Subschema { id, guard: NodeId::ANY }]);
                copy
            });
        }
        let is_plain = subschemas == 1
            && object.is_none()
            && array.is_none()
            && original.steps.is_empty()
            && logic.is_some_and(|it| it.not.is_none() && it.unions().all(|it| self.is_disjoint(it)));
        is_plain.then(|| {
            copy.map_children(|child| self.close(vec![child]));
            copy
        })
    }

    /// Adds to `node` the rules that keep `parse` from dropping a key, where `subschemas` apply.
    fn close_container(&mut self, node: &mut Node, subschemas: &[Subschema]) {
        let mut position = Position::default();
        self.close_object(node, subschemas, &mut position);
        self.close_array(node, subschemas, &mut position);
        if !position.guarded_rules.is_empty() {
            node.logic_mut().all_of.extend(position.guarded_rules);
        }
    }
}
