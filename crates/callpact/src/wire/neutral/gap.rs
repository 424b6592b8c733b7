//! Where closed objects cannot say exactly which keys `parse` keeps.

use hashbrown::HashSet;

use super::{Conjunct, Neutralizer};
use crate::schema::view::{Policy, SchemaView, Shape};
use crate::schema::{Node, NodeId, ObjectRules, Types, Union};
use crate::wire::{Loss, LossKind};

/// The most branches that are compared in pairs. A wider union is taken to have a gap.
const COMPARED_BRANCHES: usize = 64;

/// A difference between one node of the neutral form and what `parse` leaves as it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::wire) enum Gap {
    /// The form allows each key that some value may have, where `parse` looks at the value.
    ConditionalKeys,
    /// A value may fit one closed branch of a `oneOf`, and yet several as they are written.
    OverlappingBranches,
    /// `parse` pools the keys of all the branches of an `anyOf` that a value fits.
    MixedBranches,
}

impl Gap {
    /// The keyword, kind and words of the loss that reports it.
    pub(in crate::wire) fn loss(self) -> (&'static str, LossKind, &'static str) {
        match self {
            Self::ConditionalKeys => (
                Loss::UNDECLARED,
                LossKind::Unsaid,
                "which keys are declared depends on the value, so that is checked locally",
            ),
            Self::OverlappingBranches => (
                "oneOf",
                LossKind::Unsaid,
                "the branches are closed; that only one fits as written is checked locally",
            ),
            Self::MixedBranches => (
                "anyOf",
                LossKind::Narrowed,
                "the branches are closed, so one value cannot mix the keys of several",
            ),
        }
    }
}

/// One branch of a union, with all else that holds for the value.
struct Branch<'v> {
    shape: &'v Shape,
    /// Whether `parse` may drop a key from it, at any depth.
    drops_keys: bool,
    /// Whether its shape has all its keys, with no further union or condition to add any.
    is_decided: bool,
}

impl Neutralizer<'_> {
    /// Whether `id` leads to an object that takes a key which `parse` would drop.
    pub(super) fn drops_keys(&self, id: NodeId) -> bool {
        let drops = |node: &Node| node.object.as_deref().is_some_and(ObjectRules::may_drop_a_valid_key);
        self.dropping.get_or_init(|| self.graph.reaching(drops))[id.index()]
    }

    /// The gap that closing each branch of `union` leaves. `parts` has the union as `part`.
    pub(super) fn union_gap(&self, part: Conjunct, union: &Union, parts: &[Conjunct]) -> Option<Gap> {
        let types = self.shared_kinds(parts) & Types::CONTAINER;
        let containers = || union.iter().copied().filter(|&id| self.kinds(id).overlaps(types));
        if containers().count() < 2
            || Union::from(containers().collect::<Vec<_>>()).is_disjoint(self.graph, types)
        {
            return None;
        }
        let others = || parts.iter().copied().filter(|&other| other != part);
        let others_drop =
            others().any(|other| self.is_structured(other.node()) && self.drops_keys(other.node()));
        let is_any_of = matches!(part, Conjunct::AnyOf(_));
        let gap = if is_any_of { Gap::MixedBranches } else { Gap::OverlappingBranches };
        if containers().count() > COMPARED_BRANCHES {
            return (others_drop || containers().any(|id| self.drops_keys(id))).then_some(gap);
        }

        let view = self.source.view();
        let shared: Vec<_> = others().filter(Conjunct::must_hold).map(Conjunct::node).collect();
        let others_are_decided = others().all(|other| matches!(other, Conjunct::Own(_)));
        let branch = |id| {
            let shape = view.shape_of(&[&shared[..], &[id]].concat());
            let has_union = view.open_union(view.shape_of(&[id])).is_some();
            let is_decided = others_are_decided && !shape.has_conditions && !has_union;
            Branch { shape, drops_keys: others_drop || self.drops_keys(id), is_decided }
        };
        let branches: Vec<_> = containers().map(branch).collect();
        let leave_gap = |a: &Branch, b: &Branch| {
            if is_any_of {
                a.drops_keys && b.drops_keys && !covers(&view, a, b) && !covers(&view, b, a)
            } else {
                (b.drops_keys && !lacks_a_required_key(&view, a, b))
                    || (a.drops_keys && !lacks_a_required_key(&view, b, a))
            }
        };
        let mut pairs =
            branches.iter().enumerate().flat_map(|(at, a)| branches[..at].iter().map(move |b| (a, b)));
        pairs.any(|(a, b)| leave_gap(a, b) && !are_apart(&view, a.shape, b.shape)).then_some(gap)
    }
}

fn share_only_objects(a: &Shape, b: &Shape) -> bool {
    !(a.kinds & b.kinds).overlaps(Types::ARRAY)
}

fn required_keys(shape: &Shape) -> impl Iterator<Item = &str> {
    shape.keys.iter().filter(|(_, key)| key.required).map(|(name, _)| name)
}

/// Whether no object or array satisfies both, since they disagree about a key that one requires.
fn are_apart(view: &SchemaView, a: &Shape, b: &Shape) -> bool {
    let forbids = |shape: &Shape, key: &str| {
        let matches = |rule| view.node_allows(rule, &key.into());
        view.objects(shape).any(|rules| rules.nodes_for(key, matches).contains(&NodeId::NEVER))
    };
    let literals = |shape: &Shape| shape.parts.iter().find_map(|&part| view.graph().literals(part));
    let disagree = |key: &str| {
        let (left, right) = (view.member_named(a, key), view.member_named(b, key));
        forbids(a, key)
            || forbids(b, key)
            || !left.kinds.overlaps(right.kinds)
            || literals(left).zip(literals(right)).is_some_and(|(left, right)| {
                let left: HashSet<_> = left.iter().collect();
                !right.iter().any(|value| left.contains(value))
            })
    };
    // A member gets the node of `unevaluatedProperties` even where an undecided branch evaluates it.
    let is_sure = |shape: &Shape| view.objects(shape).all(|rules| rules.unevaluated.is_none());
    !(a.kinds & b.kinds).overlaps(Types::CONTAINER)
        || (share_only_objects(a, b)
            && is_sure(a)
            && is_sure(b)
            && required_keys(a).chain(required_keys(b)).any(disagree))
}

/// Whether no value of the closed branch `a` has all the keys that `b` requires.
fn lacks_a_required_key(view: &SchemaView, a: &Branch, b: &Branch) -> bool {
    a.is_decided
        && share_only_objects(a.shape, b.shape)
        && !a.shape.keeps_undeclared()
        && view.objects(a.shape).all(|rules| rules.size.min == 0)
        && required_keys(b.shape).any(|key| !view.declares(a.shape, key))
}

/// Whether `a` keeps every key that `b` does, at any depth, so that pooling them adds nothing to `a`.
fn covers(view: &SchemaView, a: &Branch, b: &Branch) -> bool {
    let (is_decided, a, b) = (a.is_decided && b.is_decided, a.shape, b.shape);
    let keeps = |key: &str| {
        let (own, other) = (view.member_named(a, key), view.member_named(b, key));
        (a.keeps_undeclared() || view.declares(a, key))
            && (!(own.kinds & other.kinds).overlaps(Types::CONTAINER)
                || own.is_free
                || other.parts.iter().all(|part| own.parts.contains(part)))
    };
    is_decided
        && share_only_objects(a, b)
        && !b.has_key_rules
        && b.policy != Policy::Open
        && b.keys.keys().all(keeps)
}
