//! Keeping a union's branches apart once they are encoded.
//!
//! Two branches clash if one wire value could be read as either with different results: a string
//! beside JSON text, or a list beside a map's pairs. One of them is then wrapped in an object under a
//! key of its own, so that decoding never has to choose.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use hashbrown::HashSet;

use super::Fitting;
use super::object::closed;
use crate::schema::{Builder, Node, NodeId, ObjectRules, Types, Undeclared, with_stack};
use crate::wire::codec::{Coding, Encoding, WireBuilder, choices};
use crate::wire::neutral::bare_union;

/// How many pairs of nodes are compared for any schema, and for each of its nodes. Past that, encoded
/// branches are all wrapped.
const LEAST_COMPARISONS: usize = 50_000;
const COMPARISONS_PER_NODE: usize = 16;

impl Fitting<'_> {
    pub(super) fn wrap_clashing_branches(&mut self) {
        let mut budget = LEAST_COMPARISONS + COMPARISONS_PER_NODE * self.builder.ids.len();
        let mut wrappers = 0;
        // Wrapping changes what the unions around it accept, so that they are looked at again.
        loop {
            let coded = self.builder.reaches(|encoding| *encoding != Encoding::Same);
            let mut found = Vec::new();
            for &id in self.builder.ids.iter().filter(|id| coded[id.index()]) {
                let Some(union) = bare_union(&self.builder.nodes[id]) else { continue };
                let mut search = ClashSearch {
                    builder: &self.builder,
                    coded: &coded,
                    assumed: HashSet::new(),
                    budget: &mut budget,
                };
                found.extend(search.branches_to_wrap(union).into_iter().map(|at| (id, at)));
            }
            if found.is_empty() {
                return;
            }
            // Inner unions come later, and wrapping them first leaves the outer ones little to look through.
            for (id, at) in found.into_iter().rev() {
                wrappers += 1;
                self.wrap_branch(id, at, wrappers);
            }
        }
    }

    fn wrap_branch(&mut self, union: NodeId, at: usize, number: usize) {
        let Some(branch) = bare_union(&self.builder.nodes[union]).map(|it| it[at]) else { return };
        let inner = choices(&self.builder.nodes, branch);
        let stem = match self.builder.codings[inner[0].index()].encoding {
            Encoding::Text => "json",
            Encoding::Pairs => "entries",
            _ => "option",
        };
        let key = self.made_up_key(&if number == 1 { stem.into() } else { format!("{stem}{number}") });
        let takes = inner.iter().fold(Types::NONE, |all, it| all | self.builder.codings[it.index()].takes);
        let coding = Coding::new(Encoding::Wrapped, self.builder.codings[branch.index()].source, takes);
        let wrapper = self.builder.add(closed([(&key, branch)]), coding);
        if let Some(it) = &mut self.builder.nodes[union].logic_mut().any_of {
            it.branches_mut()[at] = wrapper;
        }
    }
}

struct ClashSearch<'a> {
    builder: &'a WireBuilder,
    coded: &'a [bool],
    /// The pairs under comparison or found not to clash.
    assumed: HashSet<(NodeId, NodeId)>,
    budget: &'a mut usize,
}

impl ClashSearch<'_> {
    fn encoding(&self, id: NodeId) -> &Encoding {
        &self.builder.codings[id.index()].encoding
    }

    /// The positions of enough branches to wrap that none of the rest clash.
    fn branches_to_wrap(&mut self, branches: &[NodeId]) -> Vec<usize> {
        // These are closed objects under keys of their own, or null.
        let is_fixed = |this: &Self, id| {
            matches!(this.encoding(id), Encoding::Wrapped | Encoding::Null | Encoding::Absent)
        };
        let tags: Vec<_> = branches.iter().map(|&branch| tag(&self.builder.nodes, branch)).collect();
        let mut wrapped = Vec::new();
        for (at, &branch) in branches.iter().enumerate() {
            if is_fixed(self, branch) {
                continue;
            }
            let is_coded = self.coded[branch.index()];
            let clashes = branches.iter().enumerate().any(|(other_at, &other)| {
                if let (Some((key, value)), Some((other_key, other_value))) = (&tags[at], &tags[other_at])
                    && key == other_key
                    && value != other_value
                {
                    return false;
                }
                // Of two encoded branches the later one yields; a plain one yields only to a wrapper.
                let yields =
                    is_fixed(self, other) || is_coded && (other_at < at || !self.coded[other.index()]);
                // The branches that an optional key adds are apart from all others by construction.
                let apart = matches!(self.encoding(other), Encoding::Absent | Encoding::Null);
                yields && !apart && other_at != at && wrapped.binary_search(&other_at).is_err() && {
                    self.assumed.clear();
                    self.clash(branch, other)
                }
            });
            if clashes {
                wrapped.push(at);
            }
        }
        wrapped
    }

    fn clash(&mut self, a: NodeId, b: NodeId) -> bool {
        if a == b || !(self.coded[a.index()] || self.coded[b.index()]) || !self.assumed.insert((a, b)) {
            return false;
        }
        if *self.budget == 0 {
            return true;
        }
        let (left, right) = (choices(&self.builder.nodes, a), choices(&self.builder.nodes, b));
        *self.budget = self.budget.saturating_sub(left.len() * right.len());
        left.iter().any(|&a| right.iter().any(|&b| a != b && with_stack(|| self.rules_clash(a, b))))
    }

    fn rules_clash(&mut self, a: NodeId, b: NodeId) -> bool {
        let (left, right) = (&self.builder.nodes[a], &self.builder.nodes[b]);
        let objects = left.object.as_deref().zip(right.object.as_deref());
        let only_objects = left.types & right.types == Types::OBJECT;
        if disjoint(left, right)
            || only_objects && objects.is_some_and(|(a, b)| self.objects_are_disjoint(a, b))
        {
            return false;
        }
        if self.encoding(a) != self.encoding(b) {
            return true;
        }
        let longest = |node: &Node| node.array.as_ref().map_or(0, |it| it.prefix.len());
        let item = |node: &Node, at| {
            node.array.as_ref().and_then(|it| it.item(at, usize::MAX)).unwrap_or(NodeId::ANY)
        };
        let keys =
            [left, right].into_iter().flat_map(|node| &node.object).flat_map(|it| it.properties.keys());
        (0..=longest(left).max(longest(right))).any(|at| self.clash(item(left, at), item(right, at)))
            || keys.map(Some).chain([None]).any(|key| self.clash(member(left, key), member(right, key)))
    }

    /// Whether one requires a key that the other forbids, or gives other literals.
    fn objects_are_disjoint(&self, left: &ObjectRules, right: &ObjectRules) -> bool {
        let resolved = |id| resolved(&self.builder.nodes, id);
        [(left, right), (right, left)].into_iter().any(|(one, other)| {
            let mut required = one.properties.iter().filter(|(_, property)| property.required);
            required.any(|(key, property)| match other.properties.get(key) {
                Some(theirs) => disjoint(resolved(property.node), resolved(theirs.node)),
                None => other.undeclared == Undeclared::Closed,
            })
        })
    }
}

fn resolved(nodes: &Builder, mut id: NodeId) -> &Node {
    while let Some(target) = nodes[id].alias_of() {
        id = target;
    }
    &nodes[id]
}

/// An object's first required key with one literal, and a hash of that: most pairs of a large union
/// differ there.
fn tag(nodes: &Builder, id: NodeId) -> Option<(&str, u64)> {
    let node = Some(resolved(nodes, id)).filter(|node| node.types == Types::OBJECT)?;
    node.object.as_ref()?.properties.iter().filter(|(_, it)| it.required).find_map(|(key, property)| {
        let [literal] = &resolved(nodes, property.node).values.as_ref()?[..] else { return None };
        Some((key, BuildHasherDefault::<DefaultHasher>::new().hash_one(literal)))
    })
}

fn disjoint(left: &Node, right: &Node) -> bool {
    let values = left.values.as_ref().zip(right.values.as_ref());
    !left.types.overlaps(right.types)
        || values.is_some_and(|(left, right)| !left.iter().any(|it| right.contains(it)))
}

/// The node for the member `key`, or for the undeclared ones.
fn member(node: &Node, key: Option<&str>) -> NodeId {
    let Some(rules) = &node.object else { return NodeId::ANY };
    let declared = key.and_then(|key| rules.properties.get(key)).map(|property| property.node);
    declared.or(rules.undeclared_node()).unwrap_or(NodeId::ANY)
}
