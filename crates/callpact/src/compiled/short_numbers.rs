//! A node's rules for short numbers, as integer arithmetic.
//!
//! A short number is a whole count of [billionths](Number::billionths). So an exclusive bound is an inclusive one that
//! is one billionth further in, and being an integer is being a multiple of a billion.

use super::scalar::own_rules_allow;
use super::word::SCAN_LIMIT;
use crate::json::{Number, Value};
use crate::schema::{Bound, Node, Types};

/// The short numbers that one node is known to allow, in billionths.
#[derive(Debug, Default)]
pub(super) enum ShortNumbers {
    #[default]
    Unknown,
    Listed(Box<[i64]>),
    Multiples {
        least: i64,
        most: i64,
        step: i64,
    },
}

impl ShortNumbers {
    /// `None` if the node has no rules for numbers, or rules that are not about short numbers.
    pub(super) fn of(node: &Node) -> Option<Self> {
        if let Some(values) = &node.values {
            let allowed = |value: &Value| match value {
                Value::Number(number) if own_rules_allow(node, value) == Ok(true) => number.billionths(),
                _ => None,
            };
            let listed: Box<[_]> = values.iter().take(SCAN_LIMIT).filter_map(allowed).collect();
            return (!listed.is_empty()).then_some(Self::Listed(listed));
        }
        let rules = node.number.as_deref().filter(|_| node.types.contains(Types::INTEGER))?;
        let inclusive = |bound: &Option<Bound>, inward: i64, absent: i64| match bound {
            Some(bound) => Some(bound.limit.billionths()? + inward * i64::from(bound.exclusive)),
            None => Some(absent),
        };
        let unit = if node.types.contains(Types::FRACTION) { 1 } else { Number::from(1).billionths()? };
        let step = match &rules.multiple_of[..] {
            [] => unit,
            [divisor] => divisor.billionths().filter(|&step| step > 0 && step % unit == 0)?,
            _ => return None,
        };
        let (least, most) = (inclusive(&rules.min, 1, i64::MIN)?, inclusive(&rules.max, -1, i64::MAX)?);
        Some(Self::Multiples { least, most, step })
    }

    /// True only if the node allows the number that `text` spells. False says nothing.
    #[inline]
    pub(super) fn include(&self, text: &str) -> bool {
        Number::billionths_of(text).is_some_and(|number| match *self {
            Self::Unknown => false,
            Self::Listed(ref listed) => listed.contains(&number),
            Self::Multiples { least, most, step } => {
                (least..=most).contains(&number) && (step == 1 || number % step == 0)
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::Schema;

    const NUMBER: &str = r"-?[0125](\.(0|5|25|50|000000001|999999999))?";

    proptest! {
        #![proptest_config(callpact_testkit::seeded(3000))]

        #[test]
        fn they_are_those_that_the_rules_allow(
            kind in "number|integer",
            lower in "minimum|exclusiveMinimum",
            upper in "maximum|exclusiveMaximum",
            more in r#"|,"multipleOf":(2|0\.25)|,"enum":\[1,2\.5,0\.0\]"#,
            [least, most, text] in [NUMBER; 3],
        ) {
            let source = format!(r#"{{"type":"{kind}","{lower}":{least},"{upper}":{most}{more}}}"#);
            let schema = Schema::from_json_schema(&source.parse().unwrap()).unwrap();
            let graph = schema.graph();
            for text in [&least, &most, &text] {
                if let Some(short) = ShortNumbers::of(&graph[graph.root()]) {
                    let is_valid = schema.allows(&text.parse::<Value>().unwrap());
                    prop_assert_eq!(short.include(text), is_valid, "{} on {}", source, text);
                }
            }
        }
    }
}
