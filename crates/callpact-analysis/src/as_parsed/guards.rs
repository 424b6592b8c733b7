//! Nodes as formulas: "and", "or", "not", and the cases that several guards make.

use callpact::schema::{Node, NodeId};

use super::Closer;

/// The values for which exactly some of a list of guards hold.
pub(super) struct GuardCase {
    pub(super) guard: NodeId,
    /// The positions of the guards that hold. `None` is for all the combinations that are not listed.
    pub(super) holding: Option<Vec<usize>>,
}

pub(super) fn all_of(nodes: Vec<NodeId>) -> Node {
    let mut node = Node::default();
    node.logic_mut().all_of = nodes;
    node
}

impl Closer<'_> {
    pub(super) fn all(&mut self, nodes: impl IntoIterator<Item = NodeId>) -> NodeId {
        let nodes: Vec<_> = nodes.into_iter().filter(|&id| id != NodeId::ANY).collect();
        match nodes[..] {
            _ if nodes.contains(&NodeId::NEVER) => NodeId::NEVER,
            [] => NodeId::ANY,
            [only] => only,
            _ => self.builder.add(all_of(nodes)),
        }
    }

    pub(super) fn any(&mut self, nodes: impl IntoIterator<Item = NodeId>) -> NodeId {
        let mut nodes: Vec<_> = nodes.into_iter().filter(|&id| id != NodeId::NEVER).collect();
        nodes.dedup();
        match nodes[..] {
            _ if nodes.contains(&NodeId::ANY) => NodeId::ANY,
            [] => NodeId::NEVER,
            [only] => only,
            _ => self.builder.add(Node::any_of(nodes)),
        }
    }

    pub(super) fn not(&mut self, id: NodeId) -> NodeId {
        match id {
            NodeId::ANY => NodeId::NEVER,
            NodeId::NEVER => NodeId::ANY,
            _ => {
                let mut node = Node::default();
                node.logic_mut().not = Some(id);
                self.builder.add(node)
            }
        }
    }

    /// The values of `id` that are not values of `excluded`.
    pub(super) fn except(&mut self, id: NodeId, excluded: NodeId) -> NodeId {
        let outside = self.not(excluded);
        self.all([id, outside])
    }

    /// The values that satisfy `then` if they satisfy `test`.
    pub(super) fn implies(&mut self, test: NodeId, then: NodeId) -> NodeId {
        if test == NodeId::ANY {
            return then;
        }
        if test == NodeId::NEVER || then == NodeId::ANY {
            return NodeId::ANY;
        }
        let mut node = Node::default();
        node.logic_mut().condition = Some(callpact::schema::Condition { test, then, otherwise: NodeId::ANY });
        self.builder.add(node)
    }

    /// Cases of which each value is in exactly one.
    ///
    /// Up to `most` guards are taken in every combination. Of more, only none and one at a time are
    /// listed, which is still exact for guards that exclude each other, as tags do.
    pub(super) fn cases(&mut self, guards: &[NodeId], most: usize) -> Vec<GuardCase> {
        let mut cases = Vec::new();
        if guards.len() <= most {
            let failing: Vec<_> = guards.iter().map(|&guard| self.not(guard)).collect();
            for bits in 0..1_usize << guards.len() {
                let holds = |at: &usize| bits >> at & 1 == 1;
                let guard =
                    self.all((0..guards.len()).map(|at| if holds(&at) { guards[at] } else { failing[at] }));
                cases.push(GuardCase { guard, holding: Some((0..guards.len()).filter(holds).collect()) });
            }
            return cases;
        }
        let mut exactly_one = Node::default();
        exactly_one.logic_mut().one_of = Some(guards.to_vec().into());
        let (exactly_one, some) = (self.builder.add(exactly_one), self.any(guards.iter().copied()));
        cases.push(GuardCase { guard: self.not(some), holding: Some(Vec::new()) });
        for (at, &guard) in guards.iter().enumerate() {
            cases.push(GuardCase { guard: self.all([guard, exactly_one]), holding: Some(vec![at]) });
        }
        cases.push(GuardCase { guard: self.except(some, exactly_one), holding: None });
        cases
    }
}
