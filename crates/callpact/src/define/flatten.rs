//! Writing a node in another way for a comparison, which looks at one node's rules at a time.
//!
//! A pipe between types that convert nothing is their intersection. Two arrays of which one is matched from the end
//! intersect in one tuple for each short length, and one more for all the lengths at which the ends do not meet.

use super::fault::Built;
use super::graph_builder::GraphBuilder;
use super::intersect::{IntersectMode, is_closed, is_empty_count, is_plain, lengths};
use crate::schema::{ArrayRules, Count, Node, NodeId, Step, Types};

impl GraphBuilder {
    /// A node that takes the same inputs as `id` and has its rules in one place, if one is known.
    pub(super) fn flattened(&mut self, id: NodeId) -> Built<Option<NodeId>> {
        let node = &self.nodes[id];
        let pipes: Vec<_> = node.steps.iter().map_while(Step::piped).collect();
        if !pipes.is_empty() && pipes.len() == node.steps.len() && self.meets_exactly(id)? {
            let bare = Node { steps: Vec::new(), ..self.copy(id) };
            let mut all = self.add(bare);
            for next in pipes {
                all = self.meet(all, next, IntersectMode::Inputs)?;
            }
            return Ok(Some(all));
        }
        match self.two_arrays(id) {
            Some([left, right]) if self.meets_exactly(id)? => self.aligned(&left, &right).map(Some),
            _ => Ok(None),
        }
    }

    /// Whether intersecting parts of `id` gives just what they all take. Closed objects would pool their keys.
    fn meets_exactly(&mut self, id: NodeId) -> Built<bool> {
        let is_exact = |node: &Node| !node.converts() && !node.object.as_deref().is_some_and(is_closed);
        Ok(self.reachable(&[id])?.into_iter().all(|it| self.is_settled(it) && is_exact(&self.nodes[it])))
    }

    /// The rules of both sides, if `id` is only an intersection of two arrays that could not be merged.
    fn two_arrays(&self, id: NodeId) -> Option<[ArrayRules; 2]> {
        let node = &self.nodes[id];
        let logic = node.logic.as_deref()?;
        let is_alone = node.types == Types::ANY && !node.has_rules() && node.steps.is_empty();
        let is_all =
            logic.reference.is_none() && logic.unions().next().is_none() && logic.tests().next().is_none();
        let rules = |id: NodeId| {
            let side = &self.nodes[id];
            let is_array = side.types == Types::ARRAY && side.values.is_none() && side.steps.is_empty();
            side.array.as_deref().filter(|it| is_array && is_plain(side) && !it.unique).cloned()
        };
        match logic.all_of[..] {
            [left, right] if is_alone && is_all => Some([rules(left)?, rules(right)?]),
            _ => None,
        }
    }

    fn aligned(&mut self, left: &ArrayRules, right: &ArrayRules) -> Built {
        let start = left.prefix.len().max(right.prefix.len());
        let ends = start + left.suffix.len().max(right.suffix.len());
        let allowed = lengths(left).intersect(lengths(right));
        let mut branches = Vec::new();
        // The last length has one item in the middle, and stands for all that are longer too.
        for length in (0..=ends + 1).filter(|&length| length != ends) {
            let own = if length > ends { Count { min: ends as u64, max: None } } else { exactly(length) };
            let mut rules = ArrayRules { length: allowed.intersect(own), ..ArrayRules::default() };
            if is_empty_count(rules.length) {
                continue;
            }
            for at in 0..length {
                let [first, second] = [left, right].map(|it| it.item(at, length).unwrap_or(NodeId::ANY));
                let item = self.meet(first, second, IntersectMode::Inputs)?;
                match at {
                    _ if length < ends || at < start => rules.prefix.push(item.into()),
                    _ if at == start => rules.rest = Some(item),
                    _ => rules.suffix.push(item),
                }
            }
            if is_empty_count(lengths(&rules)) {
                continue;
            }
            branches.push(self.add(Node { array: Some(Box::new(rules)), ..Node::of(Types::ARRAY) }));
        }
        Ok(if branches.is_empty() { NodeId::NEVER } else { self.add(Node::any_of(branches)) })
    }
}

fn exactly(length: usize) -> Count {
    Count { min: length as u64, max: Some(length as u64) }
}
