//! The parts that the neutral form merges.

use crate::schema::{Graph, NodeId, Union};

/// Something that a value must satisfy.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Conjunct {
    /// A node with all its conjuncts.
    Whole(NodeId),
    /// A node without its conjuncts and unions.
    Own(NodeId),
    AnyOf(NodeId),
    OneOf(NodeId),
    /// A node that applies only under a condition. It constrains nothing here, but declares its keys.
    Maybe(NodeId),
    /// The same, where at least one of the nodes of this kind is known to apply.
    Alternative(NodeId),
}

impl Conjunct {
    pub(super) fn node(self) -> NodeId {
        let (Self::Whole(id)
        | Self::Own(id)
        | Self::AnyOf(id)
        | Self::OneOf(id)
        | Self::Maybe(id)
        | Self::Alternative(id)) = self;
        id
    }

    pub(super) fn must_hold(&self) -> bool {
        !matches!(self, Self::Maybe(_) | Self::Alternative(_))
    }

    pub(super) fn union(self, graph: &Graph) -> Option<&Union> {
        let logic = graph[self.node()].logic.as_deref()?;
        match self {
            Self::AnyOf(_) => logic.any_of.as_ref(),
            Self::OneOf(_) => logic.one_of.as_ref(),
            Self::Whole(_) | Self::Own(_) | Self::Maybe(_) | Self::Alternative(_) => None,
        }
    }
}
