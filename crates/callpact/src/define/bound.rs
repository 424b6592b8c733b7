//! Bounds and divisors.

use super::fault::Built;
use super::graph_builder::GraphBuilder;
use super::intersect::{IntersectMode, is_empty_count, is_empty_range};
use crate::json::Number;
use crate::schema::{Bound, Count, Node, NodeId, NumberRules, Types};

/// How a value or a length compares with a limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparator {
    /// `>`
    Above,
    /// `>=`
    AtLeast,
    /// `<`
    Below,
    /// `<=`
    AtMost,
    /// `==`
    Exactly,
}

impl Comparator {
    fn limits_below(self) -> bool {
        !matches!(self, Self::Below | Self::AtMost)
    }

    fn limits_above(self) -> bool {
        !matches!(self, Self::Above | Self::AtLeast)
    }

    fn is_strict(self) -> bool {
        matches!(self, Self::Above | Self::Below)
    }
}

/// At most one limit for each side, as the text of a JSON number.
type Bounds<'a> = &'a [(Comparator, &'a str)];

/// What a bound may apply to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Measure {
    Value,
    Length,
    Either,
}

impl GraphBuilder {
    pub(super) fn bound(&mut self, id: NodeId, measure: Measure, limits: Bounds) -> Built {
        self.charge(1)?;
        let kinds = self.kinds_to_limit(id)?;
        let mut limit = Node::of(kinds);
        if Types::NUMBER.contains(kinds) && measure != Measure::Length {
            let rules = limit.number_mut();
            for &(comparator, limit) in limits.iter() {
                limit_value(rules, comparator, limit);
            }
            if is_empty_range(rules) {
                return Err(self.fault("no number is in this range"));
            }
        } else if (Types::STRING | Types::ARRAY).contains(kinds) && measure != Measure::Value {
            let length = self.lengths(limits)?;
            if kinds.overlaps(Types::STRING) {
                limit.string_mut().length = length;
            }
            if kinds.overlaps(Types::ARRAY) {
                limit.array_mut().length = length;
            }
        } else {
            return Err(self.fault(match measure {
                Measure::Value => "this bound applies only to numbers",
                Measure::Length => "this bound applies only to strings and arrays",
                Measure::Either => "a bound applies either to numbers, or to strings and arrays",
            }));
        }
        self.restrict(id, limit)
    }

    fn lengths(&self, limits: Bounds) -> Built<Count> {
        let mut lengths = Count::ANY;
        let empty = || self.fault("no length is in this range");
        for (comparator, limit) in limits {
            let Some(limit) = limit.parse::<u64>().ok() else {
                return Err(self.fault(format!("a length must be a non-negative integer (was {limit})")));
            };
            let step = u64::from(comparator.is_strict());
            if comparator.limits_below() {
                lengths.min = lengths.min.max(limit.checked_add(step).ok_or_else(empty)?);
            }
            if comparator.limits_above() {
                lengths = lengths
                    .intersect(Count { min: 0, max: Some(limit.checked_sub(step).ok_or_else(empty)?) });
            }
        }
        if is_empty_count(lengths) { Err(empty()) } else { Ok(lengths) }
    }

    pub(super) fn divisible(&mut self, id: NodeId, divisor: &Number) -> Built {
        let kinds = self.kinds_to_limit(id)?;
        if !Types::NUMBER.contains(kinds) {
            return Err(self.fault("`%` applies only to numbers"));
        }
        if !divisor.is_integer() || *divisor == Number::from(0) {
            return Err(self.fault(format!("a divisor must be an integer other than 0 (was {divisor})")));
        }
        let mut limit = Node::of(kinds);
        limit.number_mut().multiple_of.push(Number::known(divisor.as_str().trim_start_matches('-')));
        self.restrict(id, limit)
    }

    #[inline]
    fn kinds_to_limit(&mut self, id: NodeId) -> Built<Types> {
        let node = &self.nodes[id];
        if node.logic.is_none() && node.steps.is_empty() && node.values.is_none() && node.types != Types::NONE
        {
            return Ok(node.types);
        }
        if self.is_morph(id)? {
            return Err(self
                .fault("a converting type cannot take a bound")
                .hint("bound its output through a pipe, as in `string.trim |> string > 0`"));
        }
        Some(self.kinds(id)?)
            .filter(|&it| it != Types::NONE)
            .ok_or_else(|| self.fault("`never` cannot take a bound"))
    }

    #[inline]
    fn restrict(&mut self, id: NodeId, limit: Node) -> Built {
        let node = &self.nodes[id];
        let bare = !node.has_rules() && node.logic.is_none() && node.steps.is_empty() && node.notes.is_none();
        let limit = self.add(limit);
        if bare {
            return Ok(limit);
        }
        match self.meet(id, limit, IntersectMode::Pooled)? {
            NodeId::NEVER => Err(self.fault("no value of the type is within this limit")),
            node => Ok(node),
        }
    }
}

#[inline(always)]
fn limit_value(rules: &mut NumberRules, comparator: Comparator, limit: &str) {
    let bound = || Some(Bound { limit: Number::known(limit), exclusive: comparator.is_strict() });
    if comparator.limits_below() {
        rules.min = bound();
    }
    if comparator.limits_above() {
        rules.max = bound();
    }
}
