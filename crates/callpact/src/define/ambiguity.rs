//! Refusing a union whose output would depend on the order of its branches.
//!
//! The branches are grouped by type and tag, since only those of one group can take the same input. Two
//! branches agree if no input fits both, or if they have the same steps and defaults and their members
//! and items agree in turn. A pair that recursion comes back to is taken to agree.

use std::cmp::Reverse;

use hashbrown::HashSet;

use super::fault::{Built, DefinitionSite};
use super::graph_builder::GraphBuilder;
use super::intersect::{IntersectMode, is_closed, is_same_fill, is_same_step};
use crate::schema::{
    ArrayRules, Builder, Fill, Graph, Node, NodeId, ObjectRules, Step, Types, Undeclared, Union, with_stack,
};

/// Checks that no two branches of any of `unions` take one input and convert it differently.
///
/// Overlapping branches may differ in the keys that they delete. The result is then a graph with
/// the same ids in which the branch that declares most goes first, so that a point in space does not
/// lose a key to a point in the plane. `spare_budget` is what building the definition left over.
pub(super) fn check(
    graph: &Graph,
    unions: &[(DefinitionSite, NodeId)],
    spare_budget: usize,
) -> Built<Option<Builder>> {
    if !graph.ids().any(|id| graph[id].converts()) {
        return Ok(None);
    }
    let mut builder = GraphBuilder::new(graph.to_builder());
    builder.grant(spare_budget);
    let mut comparison =
        BranchComparison { builder, converting: graph.reaching(Node::converts), agreed: HashSet::new() };
    let mut overlapping = HashSet::new();
    for &(site, id) in unions {
        comparison.builder.site = site;
        let Some(union) = graph[id].logic.as_ref().and_then(|logic| logic.any_of.as_ref()) else { continue };
        for group in competing_branches(graph, union) {
            let converting: Vec<_> = group.iter().copied().filter(|&it| comparison.converts(it)).collect();
            for (&one, &other) in
                converting.iter().flat_map(|one| group.iter().map(move |other| (one, other)))
            {
                if !comparison.agree(one, other)? {
                    return Err(site
                        .fault("two branches of this union take the same input and convert it differently")
                        .hint("tell them apart by type, or by a literal key such as `kind`"));
                }
                if one != other
                    && comparison.builder.meet(one, other, IntersectMode::Inputs)? != NodeId::NEVER
                {
                    overlapping.insert(&union[..]);
                }
            }
        }
    }
    let deletes =
        graph.ids().any(|id| graph[id].object.as_ref().is_some_and(|it| it.undeclared == Undeclared::Strip));
    Ok((deletes && !overlapping.is_empty()).then(|| widest_first(graph, &overlapping)))
}

/// Orders each union that has one of these lists of branches. An alias holds a copy of its union.
fn widest_first(graph: &Graph, unions: &HashSet<&[NodeId]>) -> Builder {
    let keys = |id| graph[id].object.as_ref().map_or(0, |rules| rules.properties.len());
    let width = |&branch: &NodeId| Reverse(graph.reachable(branch).into_iter().map(keys).sum::<usize>());
    let mut builder = graph.to_builder();
    for id in graph.ids().filter(|&id| graph[id].logic.is_some()) {
        if let Some(union) = builder[id].logic_mut().any_of.as_mut().filter(|it| unions.contains(&it[..])) {
            union.branches_mut().sort_by_cached_key(width);
        }
    }
    builder
}

/// The sets of branches that one value's type and tag leave.
fn competing_branches(graph: &Graph, union: &Union) -> Vec<Vec<NodeId>> {
    let taking = |kind| union.iter().copied().filter(|&it| graph.kinds(it).overlaps(kind)).collect();
    let mut groups =
        [Types::NULL, Types::BOOLEAN, Types::NUMBER, Types::STRING, Types::ARRAY].map(taking).to_vec();
    match union.tag(graph) {
        Some(tag) => {
            groups.extend(tag.literals.iter().map(|literal| tag.select(literal).to_vec()));
            groups.push(tag.when_absent.clone());
        }
        None => groups.push(taking(Types::OBJECT)),
    }
    groups
}

struct BranchComparison {
    builder: GraphBuilder,
    converting: Vec<bool>,
    /// Pairs that agree or are being compared. The first disagreement ends the check.
    agreed: HashSet<(NodeId, NodeId)>,
}

impl BranchComparison {
    fn converts(&self, id: NodeId) -> bool {
        self.converting.get(id.index()) == Some(&true)
    }

    /// Whether both give the same output for every input that both take.
    fn agree(&mut self, left: NodeId, right: NodeId) -> Built<bool> {
        self.builder.charge(1)?;
        if left == right
            || !(self.converts(left) || self.converts(right))
            || !self.agreed.insert((left.min(right), left.max(right)))
            || self.builder.meet(left, right, IntersectMode::Inputs)? == NodeId::NEVER
        {
            return Ok(true);
        }
        let pairs = match (self.builder.alternatives(left), self.builder.alternatives(right)) {
            (Some(branches), _) => Some(branches.into_iter().map(|branch| (branch, right)).collect()),
            (_, Some(branches)) => Some(branches.into_iter().map(|branch| (left, branch)).collect()),
            _ => {
                let (left, right) = (self.builder.copy(left), self.builder.copy(right));
                self.inner_pairs(left, right)?
            }
        };
        let Some(pairs) = pairs else { return Ok(false) };
        for (left, right) in pairs {
            if !with_stack(|| self.agree(left, right))? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The parts that must agree for the two nodes to; `None` if the nodes themselves do not.
    fn inner_pairs(&mut self, left: Node, right: Node) -> Built<Option<Vec<(NodeId, NodeId)>>> {
        let logic = |node: &Node| Node { logic: node.logic.clone(), ..Node::default() }.in_place();
        let (first, second) = (logic(&left), logic(&right));
        if first != second && first.iter().chain(&second).any(|&part| self.converts(part)) {
            return Ok(None);
        }
        let converting = |step: &&Step| match step {
            Step::Convert(_) => true,
            Step::Host(host) => host.converts(),
            Step::Pipe(to) => self.converts(*to),
        };
        let [first, second] =
            [&left, &right].map(|it| it.steps.iter().filter(converting).collect::<Vec<_>>());
        let mut pairs = Vec::new();
        for at in 0..first.len().max(second.len()) {
            match (first.get(at), second.get(at)) {
                (Some(Step::Pipe(a)), Some(Step::Pipe(b))) => pairs.push((*a, *b)),
                (Some(a), Some(b)) if is_same_step(a, b) => {}
                _ => return Ok(None),
            }
        }
        let shared = left.types & right.types;
        let (first, second) = (left.array.unwrap_or_default(), right.array.unwrap_or_default());
        if shared.overlaps(Types::ARRAY) && !item_pairs(&first, &second, &mut pairs) {
            return Ok(None);
        }
        let [first, second] =
            [left.object, right.object].map(|it| self.builder.with_index(*it.unwrap_or_default()));
        let agree = !shared.overlaps(Types::OBJECT)
            || (self.member_pairs(&first, &second, &mut pairs)?
                && self.member_pairs(&second, &first, &mut pairs)?);
        Ok(agree.then_some(pairs))
    }

    fn member_pairs(
        &mut self,
        own: &ObjectRules,
        other: &ObjectRules,
        pairs: &mut Vec<(NodeId, NodeId)>,
    ) -> Built<bool> {
        // Branches that all delete may overlap: the first that fits says which keys stay.
        if own.undeclared == Undeclared::Strip && other.undeclared != Undeclared::Strip && !is_closed(other) {
            return Ok(false);
        }
        for (key, property) in own.properties.iter() {
            let rival = other.properties.get(key);
            let can_be_absent = !property.required && !rival.is_some_and(|it| it.required);
            if can_be_absent && !same_default(&property.default, &rival.and_then(|it| it.default.clone())) {
                return Ok(false);
            }
            match self.builder.value_at(other, key)? {
                Some(node) => pairs.push((property.node, node)),
                None if is_closed(other) || other.undeclared == Undeclared::Strip => {}
                None => pairs.push((property.node, NodeId::ANY)),
            }
        }
        for rule in &own.key_rules {
            pairs.extend(other.key_rules.iter().map(|rival| (rule.value, rival.value)));
            if other.key_rules.is_empty() && !is_closed(other) {
                pairs.push((rule.value, NodeId::ANY));
            }
        }
        Ok(true)
    }
}

fn item_pairs(left: &ArrayRules, right: &ArrayRules, pairs: &mut Vec<(NodeId, NodeId)>) -> bool {
    let start = left.prefix.len().max(right.prefix.len());
    let length = start + left.suffix.len().max(right.suffix.len()) + 1;
    let item = |rules: &ArrayRules, at| rules.item(at, length).unwrap_or(NodeId::ANY);
    pairs.extend((0..length).map(|at| (item(left, at), item(right, at))));
    let default = |rules: &ArrayRules, at: usize| rules.prefix.get(at).and_then(|it| it.default.clone());
    let present = left.length.min.max(right.length.min).min(start as u64) as usize;
    (present..start).all(|at| same_default(&default(left, at), &default(right, at)))
}

fn same_default(left: &Option<Fill>, right: &Option<Fill>) -> bool {
    left.as_ref().zip(right.as_ref()).map_or(left.is_none() && right.is_none(), |(a, b)| is_same_fill(a, b))
}
