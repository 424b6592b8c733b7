//! Closing the items of one array, given all the subschemas that may apply to it.

use callpact::schema::{ArrayRules, Node, NodeId};

use super::members::{Position, Selector};
use super::{Closer, Subschema};

impl Closer<'_> {
    pub(super) fn close_array(&mut self, node: &mut Node, subschemas: &[Subschema], position: &mut Position) {
        let graph = self.graph;
        let arrays: Vec<_> =
            subschemas.iter().filter_map(|it| Some((graph[it.id].array.as_deref()?, it.guard))).collect();
        let nodes = |pick: &dyn Fn(&ArrayRules) -> Option<NodeId>| -> Vec<_> {
            arrays.iter().filter_map(|&(rules, guard)| Some(Subschema { id: pick(rules)?, guard })).collect()
        };
        let Some(front) = arrays.iter().map(|(rules, _)| rules.prefix.len()).max() else { return };
        if arrays.iter().any(|(rules, _)| !rules.suffix.is_empty()) {
            return self.close_with_suffix(node, &arrays, position);
        }
        let contained = nodes(&|rules| Some(rules.contains.as_ref()?.node));
        let unevaluated = nodes(&|rules| rules.unevaluated);
        let own = node.array_mut();
        own.prefix.resize(front, NodeId::ANY.into());
        // The positions are those of the longest prefix, and then one that stands for all later ones.
        for index in 0..=front {
            let selector = if index < front { Selector::Item(index) } else { Selector::ItemsFrom(front) };
            let sources = nodes(&|rules| rules.item(index, usize::MAX));
            let evaluated = self.close_member(position, &selector, &sources, &contained);
            let other =
                self.close_unevaluated(position, &selector, subschemas, &unevaluated, [&sources, &contained]);
            match (own.prefix.get_mut(index), self.all([evaluated, other])) {
                (_, NodeId::ANY) => {}
                (Some(element), closed) => element.node = closed,
                (None, closed) => own.rest = Some(closed),
            }
        }
    }

    /// Positions that count from the end cannot be lined up with another subschema's.
    fn close_with_suffix(
        &mut self,
        node: &mut Node,
        arrays: &[(&ArrayRules, NodeId)],
        position: &mut Position,
    ) {
        let copies: Vec<_> = arrays
            .iter()
            .map(|&(rules, _)| Node { array: Some(Box::new(rules.clone())), ..Node::default() })
            .collect();
        if !copies.iter().flat_map(Node::children).any(|child| self.reaches_a_drop(child)) {
            return;
        }
        let guards: Vec<_> = arrays.iter().map(|&(_, guard)| guard).collect();
        for case in self.cases(&guards, 1) {
            let rule = match case.holding.as_deref() {
                _ if case.guard == NodeId::NEVER => continue,
                Some([]) => continue,
                Some(&[only])
                    if arrays[only].0.contains.is_none() && arrays[only].0.unevaluated.is_none() =>
                {
                    let mut closed = copies[only].clone();
                    closed.map_children(|child| self.close(vec![child]));
                    if case.guard == NodeId::ANY {
                        node.array = closed.array;
                        continue;
                    }
                    self.builder.add(closed)
                }
                _ => self.undecided(),
            };
            self.require(position, case.guard, rule);
        }
    }
}
