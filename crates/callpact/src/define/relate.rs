//! Whether one type is part of another, and picking a union's branches by that.
//!
//! The two nodes are compared rule by rule, and then member by member. A union is within a node if each
//! branch is, and a node is within a union if it is within one branch. That is sound but not complete:
//! proofs that need sets and their complements are the work of `callpact-analysis`.

use hashbrown::HashSet;

use super::fault::Built;
use super::graph_builder::GraphBuilder;
use super::intersect::{is_closed, is_plain, is_same_step, lengths};
use super::union::listed;
use crate::json::{Number, Value};
use crate::schema::{
    ArrayRules, Count, Node, NodeId, NumberRules, ObjectRules, Step, StringRules, Types, with_stack,
};

/// The pairs that hold or are being compared: recursion that comes back to one has found no fault.
/// A failure voids the set, so each alternative is tried with a copy.
type Assumed = HashSet<(NodeId, NodeId)>;

/// Which branches of a union to keep.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Keep {
    Subtypes,
    Others,
}

/// `Ok(false)` from the enclosing function unless the condition holds.
macro_rules! need {
    ($condition:expr) => {
        if !$condition {
            return Ok(false);
        }
    };
}

impl GraphBuilder {
    /// Whether the rules show that every input of `inner` is one of `outer`.
    pub(super) fn extends(&mut self, inner: NodeId, outer: NodeId) -> Built<bool> {
        self.within(inner, outer, &mut Assumed::new())
    }

    /// `Extract` and `Exclude`.
    pub(super) fn select(&mut self, union: NodeId, test: NodeId, keep: Keep) -> Built {
        let wanted = |is_subtype: bool| is_subtype == (keep == Keep::Subtypes);
        self.map_leaves(union, &mut |builder, leaf| {
            let Some(values) = listed(&builder.nodes[leaf]).map(<[Value]>::to_vec) else {
                return Ok(if wanted(builder.extends(leaf, test)?) { leaf } else { NodeId::NEVER });
            };
            let test = builder.snapshot(test)?;
            let kept: Vec<_> = values.iter().filter(|&value| wanted(test.allows(value))).cloned().collect();
            if kept.len() == values.len() {
                return Ok(leaf);
            }
            let kept = builder.literals(kept);
            builder.meet(leaf, kept, super::intersect::IntersectMode::Pooled)
        })
    }

    fn within(&mut self, inner: NodeId, outer: NodeId, assumed: &mut Assumed) -> Built<bool> {
        self.charge(1)?;
        if inner == outer || outer == NodeId::ANY || !assumed.insert((inner, outer)) {
            return Ok(true);
        }
        self.settle(inner)?;
        self.settle(outer)?;
        with_stack(|| self.compare(inner, outer, assumed))
    }

    fn compare(&mut self, inner: NodeId, outer: NodeId, assumed: &mut Assumed) -> Built<bool> {
        if self.nodes[inner].types == Types::NONE {
            return Ok(true);
        }
        if let Some(values) = listed(&self.nodes[inner]).map(<[Value]>::to_vec) {
            self.charge(values.len())?;
            let outer = self.snapshot(outer)?;
            return Ok(values.iter().all(|value| outer.allows(value)));
        }
        if let Some(branches) = self.alternatives(inner) {
            return self.all_within(branches.into_iter().map(|branch| (branch, outer)), assumed);
        }
        if let Some(inner) = self.flattened(inner)? {
            return self.within(inner, outer, assumed);
        }
        if let Some(outer) = self.flattened(outer)? {
            return self.within(inner, outer, assumed);
        }
        let (first, mut second) = (self.copy(inner), self.copy(outer));
        let parts = first.logic.iter().flat_map(|logic| logic.conjuncts()).map(|part| (part, outer));
        let branches = self.alternatives(outer).into_iter().flatten().map(|branch| (inner, branch));
        if self.any_within(parts.chain(branches), assumed)? {
            return Ok(true);
        }
        for union in first.logic.iter().flat_map(|logic| logic.unions()) {
            if self.all_within(union.iter().map(|&branch| (branch, outer)), &mut assumed.clone())? {
                return Ok(true);
            }
        }
        if let Some(logic) = second.logic.take() {
            // A union that has steps after it is compared without them here, and the steps below.
            for union in logic.any_of.iter().filter(|_| !second.steps.is_empty()) {
                let bare = self.add(Node { steps: Vec::new(), ..first.clone() });
                let branches = self.add(Node::any_of(union.to_vec()));
                need!(self.within(bare, branches, assumed)?);
            }
            need!(logic.one_of.is_none() && (logic.any_of.is_none() || !second.steps.is_empty()));
            need!(logic.not.is_none() && logic.condition.is_none());
            need!(self.all_within(logic.conjuncts().map(|part| (inner, part)), assumed)?);
        }
        self.rules_within(first, second, assumed)
    }

    fn all_within(
        &mut self,
        pairs: impl IntoIterator<Item = (NodeId, NodeId)>,
        assumed: &mut Assumed,
    ) -> Built<bool> {
        for (inner, outer) in pairs {
            need!(self.within(inner, outer, assumed)?);
        }
        Ok(true)
    }

    fn any_within(
        &mut self,
        pairs: impl IntoIterator<Item = (NodeId, NodeId)>,
        assumed: &Assumed,
    ) -> Built<bool> {
        for (inner, outer) in pairs {
            self.charge(assumed.len() / 16)?;
            if self.within(inner, outer, &mut assumed.clone())? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn rules_within(&mut self, inner: Node, outer: Node, assumed: &mut Assumed) -> Built<bool> {
        let number = inner.number.unwrap_or_default();
        let whole = number.multiple_of.iter().any(|divisor| divisor.is_integer());
        let types = if whole { inner.types & !Types::FRACTION } else { inner.types };
        need!(outer.types.contains(types) && outer.values.is_none() && is_plain(&outer));
        need!(outer.steps.len() <= inner.steps.len());
        for (at, steps) in inner.steps.iter().zip(&outer.steps).enumerate() {
            need!(match steps {
                // The steps that follow a pipe must see the same value on both sides.
                (&Step::Pipe(own), &Step::Pipe(other)) => {
                    self.within(own, other, assumed)?
                        && (at + 1 == outer.steps.len() || self.within(other, own, assumed)?)
                }
                (own, other) => is_same_step(own, other),
            });
        }
        if let Some(outer) = outer.number.filter(|_| types.overlaps(Types::NUMBER)) {
            need!(numbers_within(&number, types, &outer));
        }
        if let Some(outer) = outer.string.filter(|_| types.overlaps(Types::STRING)) {
            need!(strings_within(&inner.string.unwrap_or_default(), &outer));
        }
        if let Some(outer) = outer.array.filter(|_| types.overlaps(Types::ARRAY)) {
            need!(self.arrays_within(&inner.array.unwrap_or_default(), &outer, assumed)?);
        }
        if let Some(outer) = outer.object.filter(|_| types.overlaps(Types::OBJECT)) {
            need!(self.objects_within(*inner.object.unwrap_or_default(), *outer, assumed)?);
        }
        Ok(true)
    }

    fn arrays_within(
        &mut self,
        inner: &ArrayRules,
        outer: &ArrayRules,
        assumed: &mut Assumed,
    ) -> Built<bool> {
        let is_never = |&rest: &NodeId| self.nodes[rest].types == Types::NONE;
        let rest = inner.rest.map(|rest| if is_never(&rest) { NodeId::NEVER } else { rest });
        let allowed = lengths(&ArrayRules { rest, ..inner.clone() });
        need!(counts_within(allowed, lengths(outer)) && (inner.unique || !outer.unique));
        // Past this length, a longer array only repeats the middle.
        let longest =
            inner.prefix.len().max(outer.prefix.len()) + inner.suffix.len().max(outer.suffix.len()) + 1;
        let longest = allowed.max.map_or(longest, |max| max.min(longest as u64) as usize);
        let from_end = !inner.suffix.is_empty() || !outer.suffix.is_empty();
        for length in (if from_end { allowed.min.min(longest as u64) as usize } else { longest })..=longest {
            let item = |rules: &ArrayRules, at| rules.item(at, length).unwrap_or(NodeId::ANY);
            need!(self.all_within((0..length).map(|at| (item(inner, at), item(outer, at))), assumed)?);
        }
        Ok(true)
    }

    fn objects_within(
        &mut self,
        inner: ObjectRules,
        outer: ObjectRules,
        assumed: &mut Assumed,
    ) -> Built<bool> {
        let (inner, outer) = (self.with_index(inner), self.with_index(outer));
        let required: HashSet<_> = inner.required().collect();
        need!(outer.required().all(|key| required.contains(key)));
        need!(counts_within(inner.size, outer.size) && outer.dependent_required.is_empty());
        let extra = inner.properties.keys().filter(|key| !outer.properties.contains_key(key));
        for key in outer.properties.keys().chain(extra) {
            let known = self.all_values_at(&inner, key)?;
            for wanted in self.all_values_at(&outer, key)? {
                need!(match known[..] {
                    [only] => self.within(only, wanted, assumed)?,
                    _ => self.any_within(known.iter().map(|&value| (value, wanted)), assumed)?,
                });
            }
        }
        // What is left are the keys that neither names.
        let every_key = self.add(Node::of(Types::STRING));
        let possible = if is_closed(&inner) {
            inner.key_rules.iter().map(|it| it.key).collect()
        } else {
            vec![every_key]
        };
        for keys in possible {
            let declared = outer.key_rules.iter().map(|rule| (keys, rule.key));
            need!(!is_closed(&outer) || self.any_within(declared, assumed)?);
            for rule in &outer.key_rules {
                let mut values = vec![NodeId::ANY];
                for own in &inner.key_rules {
                    let applies = self.any_within([(keys, own.key), (rule.key, own.key)], assumed)?;
                    values.extend(applies.then_some(own.value));
                }
                need!(self.any_within(values.into_iter().map(|value| (value, rule.value)), assumed)?);
            }
        }
        Ok(true)
    }

    /// Every node that the value of `key` must satisfy.
    pub(super) fn all_values_at(&mut self, rules: &ObjectRules, key: &str) -> Built<Vec<NodeId>> {
        let matched = self.matching_rules(rules, key)?;
        let values = rules.nodes_for(key, |rule| matched.iter().any(|it| it.key == rule));
        Ok(if values.is_empty() { vec![NodeId::ANY] } else { values })
    }
}

fn counts_within(inner: Count, outer: Count) -> bool {
    inner.intersect(outer) == inner
}

fn numbers_within(inner: &NumberRules, types: Types, outer: &NumberRules) -> bool {
    let mut both = inner.clone();
    both.meet(outer);
    let one = (!types.overlaps(Types::FRACTION)).then(|| 1.into());
    let common = least_common_multiple(&inner.multiple_of).map(Number::from);
    let known = || inner.multiple_of.iter().chain(&one).chain(&common);
    let divides = |divisor| known().any(|own| own.is_multiple_of(divisor));
    (&both.min, &both.max) == (&inner.min, &inner.max) && outer.multiple_of.iter().all(divides)
}

/// Nothing unless there are divisors, and they and the result are small integers.
fn least_common_multiple(divisors: &[Number]) -> Option<u64> {
    let mut multiple = None;
    for divisor in divisors {
        let (divisor, so_far) = (divisor.as_str().parse::<u64>().ok()?, multiple.unwrap_or(1));
        let (mut greatest, mut remainder) = (so_far, divisor);
        while remainder != 0 {
            (greatest, remainder) = (remainder, greatest % remainder);
        }
        multiple = Some(so_far.checked_div(greatest)?.checked_mul(divisor)?);
    }
    multiple
}

fn strings_within(inner: &StringRules, outer: &StringRules) -> bool {
    // `string.uuid.v4` is a kind of `string.uuid`, but `string.base64.url` is not one of `string.base64`.
    let implies = |own: &str, name: &str| {
        own.strip_prefix(name).is_some_and(|it| it.is_empty() || it.starts_with(".v"))
    };
    counts_within(inner.length, outer.length)
        && outer.patterns.iter().all(|it| inner.patterns.iter().any(|own| own.source() == it.source()))
        && outer.formats.iter().all(|it| inner.formats.iter().any(|own| implies(own.name, it.name)))
}
