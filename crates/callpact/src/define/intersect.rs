//! Intersections, worked out into one node wherever that keeps the meaning.
//!
//! An intersection is spread over the branches of a union, and the rules of two plain nodes are merged.
//! Anything else, and a pair that recursion comes back to, stays an `all_of`. Each pair is met once.

use std::cmp::Ordering;
use std::sync::Arc;

use super::fault::Built;
use super::graph_builder::{GraphBuilder, lasting_notes};
use crate::Schema;
use crate::json::Value;
use crate::schema::{
    ArrayRules, Builder, Count, Element, Fill, Node, NodeId, NumberRules, ObjectRules, Property, Step, Types,
    Undeclared, with_stack,
};

/// What an intersection is for.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum IntersectMode {
    /// The language's `&`: objects pool their keys, and conversions must not conflict.
    Pooled,
    /// Only to learn whether some input satisfies both.
    Inputs,
}

impl GraphBuilder {
    /// The language's `&`, for which an empty result is a mistake.
    pub(super) fn intersect(&mut self, left: NodeId, right: NodeId) -> Built {
        match self.meet(left, right, IntersectMode::Pooled)? {
            NodeId::NEVER => Err(self.fault("no value satisfies both sides of this intersection")),
            node => Ok(node),
        }
    }

    /// What satisfies both: [`NodeId::NEVER`] where that is seen to be nothing.
    pub(super) fn meet(&mut self, left: NodeId, right: NodeId, mode: IntersectMode) -> Built {
        self.charge(1)?;
        if self.nodes[left].types == Types::NONE || self.nodes[right].types == Types::NONE {
            return Ok(NodeId::NEVER);
        }
        if left == right || left == NodeId::ANY || right == NodeId::ANY {
            return Ok(left.max(right));
        }
        match self.intersections.get(&(left, right, mode)) {
            Some(&Some(known)) => return Ok(known),
            None if self.is_settled(left) && self.is_settled(right) => {}
            // Recursion has come back to this pair, or one side is not known yet.
            _ => return Ok(self.both(left, right)),
        }
        self.intersections.insert((left, right, mode), None);
        let open = |id| self.alternatives(id).filter(|_| !is_verbatim(&self.nodes[id]));
        let node = match (open(left), open(right)) {
            (Some(branches), _) => {
                self.map_branches(left, &branches, &mut |it, one| it.meet(one, right, mode))
            }
            (_, Some(branches)) => {
                self.map_branches(right, &branches, &mut |it, one| it.meet(left, one, mode))
            }
            _ => with_stack(|| self.meet_leaves(left, right, mode)),
        }?;
        self.intersections.insert((left, right, mode), Some(node));
        Ok(node)
    }

    fn both(&mut self, left: NodeId, right: NodeId) -> NodeId {
        let mut node = Node::default();
        node.logic_mut().all_of = vec![left, right];
        node.notes = lasting_notes(&self.nodes[left]).or_else(|| lasting_notes(&self.nodes[right]));
        self.add(node)
    }

    fn meet_leaves(&mut self, left: NodeId, right: NodeId, mode: IntersectMode) -> Built {
        let types = self.kinds(left)? & self.kinds(right)?;
        let is_excluded = match (self.nodes[left].steps.first(), self.nodes[right].steps.first()) {
            (Some(Step::Host(own)), Some(Step::Host(other))) => own.excludes(&**other),
            _ => false,
        };
        if types == Types::NONE || is_excluded {
            return Ok(NodeId::NEVER);
        }
        let (first, second) = (self.copy(left), self.copy(right));
        let same_steps = first.steps.len() == second.steps.len()
            && first.steps.iter().zip(&second.steps).all(|(a, b)| is_same_step(a, b));
        let (left_converts, right_converts) = (self.is_morph(left)?, self.is_morph(right)?);
        let node = if can_merge(&self.nodes[left], &self.nodes[right]) {
            // A step that only checks is about the input, so it goes before one that converts.
            let steps = match (same_steps, left_converts) {
                (true, _) => first.steps.clone(),
                (false, true) => [&second.steps[..], &first.steps].concat(),
                // Both sides may start with the same test, such as that for a `Date`.
                (false, false) => {
                    let shared =
                        first.steps.iter().zip(&second.steps).take_while(|(a, b)| is_same_step(a, b));
                    [&first.steps[..], &second.steps[shared.count()..]].concat()
                }
            };
            match self.merge_rules(Node { types, steps, ..first }, second, mode)? {
                node if node.types == Types::NONE => return Ok(NodeId::NEVER),
                node => self.add(node),
            }
        } else if mode == IntersectMode::Inputs && self.rules_conflict(left, right)? {
            return Ok(NodeId::NEVER);
        } else {
            self.both(left, right)
        };
        let same_morph = same_steps && !self.nodes[left].steps.is_empty();
        if left_converts && right_converts && !same_morph && mode == IntersectMode::Pooled {
            return Err(self
                .fault("two different conversions cannot be intersected")
                .hint("chain them with `|>`"));
        }
        Ok(node)
    }

    /// Whether the inputs are disjoint once steps and remarks, which hide a union, are set aside.
    fn rules_conflict(&mut self, left: NodeId, right: NodeId) -> Built<bool> {
        let [first, second] = [left, right].map(|id| {
            if self.nodes[id].steps.is_empty() && self.nodes[id].notes.is_none() {
                return id;
            }
            let bare = Node { steps: Vec::new(), notes: None, ..self.copy(id) };
            self.add(bare)
        });
        Ok((first, second) != (left, right)
            && self.meet(first, second, IntersectMode::Inputs)? == NodeId::NEVER)
    }

    /// Adds the rules of `other` to `node`, and drops each type that they leave no value of.
    fn merge_rules(&mut self, mut node: Node, other: Node, mode: IntersectMode) -> Built<Node> {
        node.meet_scalars(&other);
        node.notes = node.notes.or(other.notes);
        node.array = merged(node.array, other.array, |a, b| self.merge_arrays(&a, &b, mode))?;
        node.object = merged(node.object, other.object, |a, b| self.merge_objects(a, b, mode))?;
        let empty = [
            (Types::NUMBER, node.number.as_deref().is_some_and(is_empty_range)),
            (Types::STRING, node.string.as_ref().is_some_and(|rules| is_empty_count(rules.length))),
            (Types::ARRAY, node.array.as_deref().is_some_and(is_empty_array)),
            (Types::OBJECT, node.object.as_deref().is_some_and(is_empty_object)),
        ];
        node.types =
            empty.iter().filter(|(_, empty)| *empty).fold(node.types, |left, &(gone, _)| left & !gone);
        node.number.take_if(|_| !node.types.overlaps(Types::NUMBER));
        node.string.take_if(|_| !node.types.overlaps(Types::STRING));
        node.array.take_if(|_| !node.types.overlaps(Types::ARRAY));
        node.object.take_if(|_| !node.types.overlaps(Types::OBJECT));

        let Some(candidates) = node.values.take() else { return Ok(node) };
        let mut builder = Builder::default();
        let (number, string) = (node.number.take(), node.string.take());
        let scalar = builder.add(Node { number, string, ..Node::of(node.types) });
        let scalar = Schema::from(builder.finish(scalar).map_err(|error| self.fault(error.to_string()))?);
        let kept: Vec<Value> = candidates.iter().filter(|&value| scalar.allows(value)).cloned().collect();
        let Node { types, values, .. } = Node::literals(kept);
        Ok(Node { types, values, ..node })
    }

    fn merge_arrays(
        &mut self,
        left: &ArrayRules,
        right: &ArrayRules,
        mode: IntersectMode,
    ) -> Built<ArrayRules> {
        let rest = |rules: &ArrayRules| rules.rest.unwrap_or(NodeId::ANY);
        let mut rules = ArrayRules {
            length: left.length.intersect(right.length),
            unique: left.unique || right.unique,
            rest: Some(self.meet(rest(left), rest(right), mode)?).filter(|&it| it != NodeId::ANY),
            ..ArrayRules::default()
        };
        for at in 0..left.prefix.len().max(right.prefix.len()) {
            let [first, second] =
                [left, right].map(|it| it.prefix.get(at).cloned().unwrap_or(rest(it).into()));
            let node = self.meet(first.node, second.node, mode)?;
            // Only a position that may be either present or absent has use for a default.
            let settled =
                (at as u64) < rules.length.min || rules.length.max.is_some_and(|max| max <= at as u64);
            let default = self.merge_defaults(node, [first.default, second.default], settled, mode)?;
            rules.prefix.push(Element { node, default });
        }
        for (own, other) in [(left, right), (right, left)] {
            for &node in &own.suffix {
                rules.suffix.push(self.meet(node, rest(other), mode)?);
            }
        }
        Ok(rules)
    }

    fn merge_objects(
        &mut self,
        left: ObjectRules,
        right: ObjectRules,
        mode: IntersectMode,
    ) -> Built<ObjectRules> {
        let (mut left, right) = (self.with_index(left), self.with_index(right));
        // A key that one side refuses, as seen by an input that must satisfy both.
        let absent = |rules: &ObjectRules| {
            let never = mode == IntersectMode::Inputs && is_closed(rules) && rules.key_rules.is_empty();
            Property::optional(if never { NodeId::NEVER } else { NodeId::ANY })
        };
        let added = right.properties.keys().filter(|key| !left.properties.contains_key(key));
        let mut properties = crate::json::Map::new();
        for key in left.properties.keys().chain(added) {
            let [first, second] =
                [&left, &right].map(|it| it.properties.get(key).cloned().unwrap_or_else(|| absent(it)));
            properties.insert(key, self.merge_properties(first, second, mode)?);
        }
        left.properties = properties;
        left.key_rules.extend(right.key_rules);
        left.also_required.extend(right.also_required);
        left.dependent_required.extend(right.dependent_required);
        left.size = left.size.intersect(right.size);
        let order = [Undeclared::Keep, Undeclared::Strip, Undeclared::Closed, Undeclared::Reject];
        let strictness = |policy: &Undeclared| order.iter().position(|it| it == policy);
        left.undeclared = std::cmp::max_by_key(left.undeclared, right.undeclared, strictness);
        self.finished(left)
    }

    pub(super) fn merge_properties(
        &mut self,
        first: Property,
        second: Property,
        mode: IntersectMode,
    ) -> Built<Property> {
        let node = self.meet(first.node, second.node, mode)?;
        let required = first.required || second.required;
        let default = self.merge_defaults(node, [first.default, second.default], required, mode)?;
        Ok(Property { node, required, default })
    }

    fn merge_defaults(
        &mut self,
        node: NodeId,
        defaults: [Option<Fill>; 2],
        required: bool,
        mode: IntersectMode,
    ) -> Built<Option<Fill>> {
        match defaults {
            _ if required || mode == IntersectMode::Inputs => Ok(None),
            [Some(first), Some(second)] if !is_same_fill(&first, &second) => {
                Err(self.fault("the two sides of this intersection give different defaults"))
            }
            [first, second] => {
                let default = first.or(second);
                self.require_fit(node, default.as_ref());
                Ok(default)
            }
        }
    }

    /// Whether a step of `id` itself converts, whatever happens to its members or items.
    pub(super) fn is_morph(&mut self, id: NodeId) -> Built<bool> {
        let (mut waiting, mut seen) = (vec![id], hashbrown::HashSet::new());
        while let Some(next) = waiting.pop() {
            self.charge(1)?;
            for step in self.nodes[next].steps.clone() {
                if match step {
                    Step::Convert(_) => true,
                    Step::Host(host) => host.converts(),
                    Step::Pipe(to) => self.snapshot(to)?.graph().converts(),
                } {
                    return Ok(true);
                }
            }
            waiting.extend(self.nodes[next].in_place().into_iter().filter(|&it| seen.insert(it)));
        }
        Ok(false)
    }
}

fn merged<T>(
    left: Option<Box<T>>,
    right: Option<Box<T>>,
    merge: impl FnOnce(T, T) -> Built<T>,
) -> Built<Option<Box<T>>> {
    match (left, right) {
        (Some(left), Some(right)) => merge(*left, *right).map(|rules| Some(Box::new(rules))),
        (left, right) => Ok(left.or(right)),
    }
}

/// Whether an undeclared key makes an object invalid.
pub(super) fn is_closed(rules: &ObjectRules) -> bool {
    matches!(rules.undeclared, Undeclared::Closed | Undeclared::Reject)
}

fn is_verbatim(node: &Node) -> bool {
    node.notes.as_ref().is_some_and(|notes| notes.verbatim.is_some())
}

/// Whether the node says only what the definition language can say without an operator.
pub(super) fn is_plain(node: &Node) -> bool {
    node.logic.is_none()
        && node.array.as_ref().is_none_or(|rules| rules.contains.is_none() && rules.unevaluated.is_none())
        && node.object.as_ref().is_none_or(|rules| {
            let declares = !rules.properties.is_empty() || !rules.key_rules.is_empty();
            rules.names.is_none()
                && rules.unevaluated.is_none()
                && rules.dependent_schemas.is_empty()
                && !(declares && matches!(rules.undeclared, Undeclared::Match(_)))
        })
}

fn can_merge(left: &Node, right: &Node) -> bool {
    // Items that are matched from the end line up only with an array of one kind of item.
    let lines_up = |own: &ArrayRules, other: &ArrayRules| {
        own.suffix.is_empty() || (other.prefix.is_empty() && other.suffix.is_empty())
    };
    [left, right].iter().all(|node| is_plain(node) && !is_verbatim(node))
        && left.array.as_ref().zip(right.array.as_ref()).is_none_or(|(a, b)| lines_up(a, b) && lines_up(b, a))
}

#[inline]
pub(super) fn is_empty_range(rules: &NumberRules) -> bool {
    rules.min.as_ref().zip(rules.max.as_ref()).is_some_and(|(min, max)| match min.limit.cmp(&max.limit) {
        Ordering::Less => false,
        Ordering::Equal => min.exclusive || max.exclusive,
        Ordering::Greater => true,
    })
}

#[inline]
pub(super) fn is_empty_count(count: Count) -> bool {
    count.max.is_some_and(|max| max < count.min)
}

/// The lengths that an array can have, given the positions that nothing fits.
pub(super) fn lengths(rules: &ArrayRules) -> Count {
    let closed = (rules.rest == Some(NodeId::NEVER)).then_some(rules.prefix.len() + rules.suffix.len());
    let max = rules.prefix.iter().position(|element| element.node == NodeId::NEVER).or(closed);
    rules.length.intersect(Count { min: 0, max: max.map(|max| max as u64) })
}

fn is_empty_array(rules: &ArrayRules) -> bool {
    is_empty_count(lengths(rules)) || rules.suffix.contains(&NodeId::NEVER)
}

fn is_empty_object(rules: &ObjectRules) -> bool {
    is_empty_count(rules.size) || rules.properties.values().any(|it| it.required && it.node == NodeId::NEVER)
}

pub(super) fn is_same_step(left: &Step, right: &Step) -> bool {
    match (left, right) {
        (Step::Convert(a), Step::Convert(b)) => a.name == b.name,
        (Step::Host(a), Step::Host(b)) => Arc::ptr_eq(a, b) || a.is_same_as(&**b),
        (Step::Pipe(a), Step::Pipe(b)) => a == b,
        _ => false,
    }
}

pub(super) fn is_same_fill(left: &Fill, right: &Fill) -> bool {
    match (left, right) {
        (Fill::Value(a), Fill::Value(b)) => a == b,
        (Fill::Factory(a), Fill::Factory(b)) => Arc::ptr_eq(a, b) || a.is_same_as(&**b),
        _ => false,
    }
}
