//! The subschemas that apply to one value, each with its guard.
//!
//! A condition or a dependency applies by the value alone, and so becomes a guard. So does a branch
//! of a union whose branches exclude each other. Where a value can satisfy several branches, `parse`
//! tries each alone and then all of them pooled, and leaves the value alone if any of these readings
//! does. Each reading is therefore followed on its own, and the result is their union.

use std::collections::VecDeque;

use callpact::schema::{Count, Node, NodeId, Tests, Types, Undeclared, Union, with_stack};
use hashbrown::HashSet;

use super::Closer;
use super::guards::all_of;

/// How many guarded unions with overlapping branches are split in one reading. Each multiplies the readings.
const GUARDED_SPLITS: usize = 3;

/// A node that may apply to a value.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Subschema {
    pub(super) id: NodeId,
    /// The node for the values to which it applies: `ANY` if it always does.
    pub(super) guard: NodeId,
}

/// One way to read a value, as far as it has been followed.
#[derive(Clone, Default)]
struct PartialReading<'s> {
    /// What a value must satisfy to be read in this way.
    required: Vec<NodeId>,
    subschemas: Vec<Subschema>,
    known: HashSet<Subschema>,
    /// How many of the subschemas have had their conditions and unions looked at.
    followed: usize,
    open_unions: VecDeque<OpenUnion<'s>>,
    /// The branch taken from each overlapping union, or `None` if its branches are pooled. A union
    /// that is reached under two guards is still decided only once.
    choices: Vec<(&'s Union, Option<NodeId>)>,
    guarded_splits: usize,
}

#[derive(Clone, Copy)]
struct OpenUnion<'s> {
    branches: &'s Union,
    guard: NodeId,
    is_one_of: bool,
}

impl<'s> Closer<'s> {
    /// All of `nodes` as they are, and beside them the rules about the keys that they declare together.
    pub(super) fn close_together(&mut self, nodes: Vec<NodeId>, contained: &[NodeId]) -> Node {
        let mut reading = PartialReading::default();
        for &id in &nodes {
            self.add_subschema(&mut reading, id, NodeId::ANY);
        }
        for &id in contained {
            self.add_subschema(&mut reading, id, self.stepless(id));
        }
        reading.required = nodes;
        self.finish_reading(reading)
    }

    /// Whether no object or array satisfies two branches.
    pub(super) fn is_disjoint(&self, union: &Union) -> bool {
        union.is_disjoint(self.graph, Types::OBJECT | Types::ARRAY)
    }

    pub(super) fn may_be_container(&self, id: NodeId) -> bool {
        self.graph.kinds(id).overlaps(Types::OBJECT | Types::ARRAY)
    }

    fn add_subschema(&self, reading: &mut PartialReading, id: NodeId, guard: NodeId) {
        let id = if guard == NodeId::ANY { id } else { self.stepless(id) };
        for id in self.graph.conjuncts(id) {
            let (subschema, unguarded) = (Subschema { id, guard }, Subschema { id, guard: NodeId::ANY });
            if id != NodeId::ANY
                && guard != NodeId::NEVER
                && !reading.known.contains(&unguarded)
                && reading.known.insert(subschema)
            {
                reading.subschemas.push(subschema);
            }
        }
    }

    /// Adds `id` for the values that pass both `guard` and `test`.
    fn add_tested(&mut self, reading: &mut PartialReading, id: NodeId, guard: NodeId, test: NodeId) {
        if id != NodeId::ANY && self.may_be_container(id) {
            let guard = self.all([guard, test]);
            self.add_subschema(reading, self.stepless(id), guard);
        }
    }

    /// Adds each branch for the values that satisfy it.
    fn add_pooled(&mut self, reading: &mut PartialReading, union: OpenUnion) {
        for &branch in union.branches.iter() {
            self.add_tested(reading, branch, union.guard, self.stepless(branch));
        }
    }

    /// Adds what the conditions and dependencies of `subschema` bring in, and notes its unions.
    fn follow(&mut self, reading: &mut PartialReading<'s>, Subschema { id, guard }: Subschema) {
        let node = &self.graph[id];
        for (key, dependent) in node.object.iter().flat_map(|rules| &rules.dependent_schemas) {
            let mut present = Node::of(Types::OBJECT);
            present.object_mut().also_required.push(key.clone());
            let present = self.builder.add(present);
            self.add_tested(reading, *dependent, guard, present);
        }
        let Some(logic) = &node.logic else { return };
        if let Some(condition) = logic.condition {
            let holds = self.stepless(condition.test);
            let fails = self.not(holds);
            self.add_tested(reading, condition.test, guard, holds);
            self.add_tested(reading, condition.then, guard, holds);
            self.add_tested(reading, condition.otherwise, guard, fails);
        }
        for (union, is_one_of) in [(&logic.any_of, false), (&logic.one_of, true)] {
            reading.open_unions.extend(union.as_ref().map(|branches| OpenUnion {
                branches,
                guard,
                is_one_of,
            }));
        }
    }

    /// The values that fit in `reading`, however its open unions are decided.
    fn finish_reading(&mut self, mut reading: PartialReading<'s>) -> Node {
        loop {
            if !self.has_budget() {
                reading.required.push(self.undecided());
                return all_of(reading.required);
            }
            if let Some(&subschema) = reading.subschemas.get(reading.followed) {
                reading.followed += 1;
                self.follow(&mut reading, subschema);
                continue;
            }
            let Some(union) = reading.open_unions.pop_front() else {
                let mut node = all_of(reading.required);
                self.close_container(&mut node, &reading.subschemas);
                return node;
            };
            let runs_no_step = union.branches.iter().all(|&branch| self.stepless(branch) == branch);
            let is_exclusive = self.is_disjoint(union.branches) || (union.is_one_of && runs_no_step);
            let earlier = reading.choices.iter().find(|(other, _)| std::ptr::eq(*other, union.branches));
            if let Some(&(_, choice)) = earlier {
                self.choose(&mut reading, union, choice);
            } else if self.only_names_keys(union.branches) || (is_exclusive && union.guard != NodeId::ANY) {
                self.add_pooled(&mut reading, union);
            } else if is_exclusive {
                return self.split_exclusive(&reading, union.branches);
            } else {
                return self.split_overlapping(reading, union);
            }
        }
    }

    /// Whether the branches at most name keys, so that pooling them keeps all that one alone would.
    fn only_names_keys(&self, branches: &Union) -> bool {
        self.graph.in_place(branches, Tests::Include).into_iter().all(|id| {
            let node = &self.graph[id];
            node.array.is_none()
                && node.object.as_deref().is_none_or(|rules| {
                    rules.properties.is_empty()
                        && rules.key_rules.is_empty()
                        && rules.undeclared == Undeclared::Unstated
                        && rules.unevaluated.is_none()
                        && rules.size == Count::ANY
                })
        })
    }

    fn finish_as_node(&mut self, reading: PartialReading<'s>) -> NodeId {
        let node = with_stack(|| self.finish_reading(reading));
        self.builder.add(node)
    }

    /// One reading for each branch. Guards would say the same, but a migration's proof can follow
    /// a tag only into a branch that stands on its own.
    fn split_exclusive(&mut self, reading: &PartialReading<'s>, branches: &Union) -> Node {
        let mut options = Vec::new();
        for &branch in branches.iter() {
            let mut reading = reading.clone();
            reading.required.push(branch);
            self.add_subschema(&mut reading, branch, NodeId::ANY);
            options.push(self.finish_as_node(reading));
        }
        Node::any_of(options)
    }

    fn split_overlapping(&mut self, mut reading: PartialReading<'s>, union: OpenUnion<'s>) -> Node {
        reading.guarded_splits += usize::from(union.guard != NodeId::ANY);
        if reading.guarded_splits > GUARDED_SPLITS && union.guard != NodeId::ANY {
            let undecided = self.undecided();
            let with_union = self.all(reading.required.iter().copied().chain([union.guard, undecided]));
            reading.required.push(self.not(union.guard));
            return Node::any_of(vec![with_union, self.finish_as_node(reading)]);
        }
        let mut options = Vec::new();
        for choice in union.branches.iter().copied().map(Some).chain([None]) {
            let mut reading = reading.clone();
            reading.choices.push((union.branches, choice));
            self.choose(&mut reading, union, choice);
            options.push(self.finish_as_node(reading));
        }
        Node::any_of(options)
    }

    fn choose(&mut self, reading: &mut PartialReading, union: OpenUnion, choice: Option<NodeId>) {
        match choice.map(|branch| self.stepless(branch)) {
            Some(branch) => {
                reading.required.push(self.implies(union.guard, branch));
                self.add_subschema(reading, branch, union.guard);
            }
            None => self.add_pooled(reading, union),
        }
    }
}
