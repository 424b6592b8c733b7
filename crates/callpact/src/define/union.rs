//! Making unions, and taking them apart.

use hashbrown::HashSet;

use super::fault::Built;
use super::graph_builder::GraphBuilder;
use crate::json::Value;
use crate::schema::{Node, NodeId, Types, with_stack};

/// Up to this many values, a scan finds repeats quicker than hashing.
const SCAN_LIMIT: usize = 16;

impl GraphBuilder {
    /// The node that takes exactly `values`.
    pub(super) fn literals(&mut self, mut values: Vec<Value>) -> NodeId {
        let repeats = |values: &[Value]| (1..values.len()).any(|at| values[..at].contains(&values[at]));
        if values.len() > SCAN_LIMIT || repeats(&values) {
            let mut seen = HashSet::with_capacity(values.len());
            values.retain(|value| seen.insert(value.clone()));
        }
        match values[..] {
            [] => NodeId::NEVER,
            [Value::Null] => self.add(Node::of(Types::NULL)),
            [Value::Bool(_), Value::Bool(_)] => self.add(Node::of(Types::BOOLEAN)),
            _ => self.add(Node::literals(values)),
        }
    }

    /// The node that takes what any of `operands` does. Bare literals are gathered into one branch.
    pub(super) fn union(&mut self, operands: &[NodeId]) -> Built {
        let mut flat = Vec::with_capacity(operands.len());
        for &operand in operands {
            match self.alternatives(operand).filter(|_| self.nodes[operand].notes.is_none()) {
                Some(branches) => flat.extend(branches),
                None => flat.push(operand),
            }
        }
        let mut seen = HashSet::new();
        flat.retain(|&branch| self.nodes[branch].types != Types::NONE && seen.insert(branch));
        let (mut branches, mut values, mut place) = (Vec::new(), Vec::new(), None);
        for &branch in &flat {
            match bare_literals(&self.nodes[branch]).filter(|_| flat.len() > 1) {
                Some(more) => {
                    place.get_or_insert(branches.len());
                    values.extend_from_slice(more);
                }
                None => branches.push(branch),
            }
        }
        self.charge(flat.len() + values.len())?;
        if let Some(place) = place {
            branches.insert(place, self.literals(values));
        }
        Ok(match branches[..] {
            [] => NodeId::NEVER,
            [only] => only,
            _ => {
                let union = self.add(Node::any_of(branches));
                self.unions.push((self.site, union));
                union
            }
        })
    }

    /// The branches of a node that is only a union, or the target of one that is only a reference.
    pub(super) fn alternatives(&self, id: NodeId) -> Option<Vec<NodeId>> {
        let node = &self.nodes[id];
        let logic = node.logic.as_deref()?;
        let alone = node.types == Types::ANY && !node.has_rules() && node.steps.is_empty();
        let plain = logic.conjuncts().next().is_none() && logic.not.is_none() && logic.condition.is_none();
        let union = logic.any_of.as_ref().filter(|_| alone && plain && logic.one_of.is_none());
        union.map(|branches| branches.to_vec()).or_else(|| Some(vec![node.alias_of()?]))
    }

    /// The branches of `id` at any depth, in order; only itself if it is not a union.
    pub(super) fn leaves(&mut self, id: NodeId) -> Built<Vec<NodeId>> {
        let (mut leaves, mut waiting, mut seen) = (Vec::new(), vec![id], HashSet::new());
        while let Some(next) = waiting.pop() {
            self.charge(1)?;
            match self.alternatives(next) {
                Some(branches) => waiting.extend(branches.into_iter().rev().filter(|&it| seen.insert(it))),
                None => leaves.push(next),
            }
        }
        Ok(leaves)
    }

    /// The [`leaves`](Self::leaves) of `id` that take any value, with a node of its own for each literal.
    pub(super) fn branches(&mut self, id: NodeId) -> Built<Vec<NodeId>> {
        let mut branches = Vec::new();
        for leaf in self.leaves(id)? {
            let node = &self.nodes[leaf];
            match listed(node).filter(|values| values.len() > 1).map(<[Value]>::to_vec) {
                Some(values) => {
                    let rest = Node { values: None, ..self.copy(leaf) };
                    for value in values {
                        let Node { types, values, .. } = Node::literals(vec![value]);
                        branches.push(self.add(Node { types: types & rest.types, values, ..rest.clone() }));
                    }
                }
                None => branches.extend((node.types != Types::NONE).then_some(leaf)),
            }
        }
        Ok(branches)
    }

    /// The union of what `change` makes of each branch of `id`, with the remarks on the way kept.
    pub(super) fn map_leaves(
        &mut self,
        id: NodeId,
        change: &mut dyn FnMut(&mut Self, NodeId) -> Built,
    ) -> Built {
        self.charge(1)?;
        match self.alternatives(id) {
            Some(branches) => {
                self.map_branches(id, &branches, &mut |builder, it| builder.map_leaves(it, change))
            }
            None => change(self, id),
        }
    }

    /// The union of what `change` makes of `branches`, which are the alternatives of `id`.
    pub(super) fn map_branches(
        &mut self,
        id: NodeId,
        branches: &[NodeId],
        change: &mut dyn FnMut(&mut Self, NodeId) -> Built,
    ) -> Built {
        let changed = with_stack(|| branches.iter().map(|&it| change(self, it)).collect::<Built<Vec<_>>>())?;
        if changed == branches {
            return Ok(id);
        }
        let union = self.union(&changed)?;
        Ok(self.inherit_notes(union, id))
    }
}

/// All the values of a node that has a short list of them. Other rules may exclude some.
pub(super) fn listed(node: &Node) -> Option<&[Value]> {
    static SMALL: [Value; 3] = [Value::Bool(true), Value::Bool(false), Value::Null];
    match (&node.values, node.types) {
        (Some(values), _) => Some(values),
        (None, Types::BOOLEAN) => Some(&SMALL[..2]),
        (None, Types::NULL) => Some(&SMALL[2..]),
        _ => None,
    }
}

/// The values of a node that says nothing else.
fn bare_literals(node: &Node) -> Option<&[Value]> {
    let rules =
        node.number.is_some() || node.string.is_some() || node.array.is_some() || node.object.is_some();
    let more = rules || node.logic.is_some() || node.notes.is_some() || !node.steps.is_empty();
    let keyword = node.values.is_none() && node.types == Types::BOOLEAN;
    listed(node)
        .filter(|values| !more && !keyword && values.iter().all(|it| node.types.contains(Types::of(it))))
}
