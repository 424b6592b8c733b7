//! Expressions for the rules that look at one value and at nothing inside it.

use callpact::Value;
use callpact::json::Number;
use callpact::schema::{Bound, Count, Literals, Node, NodeId, NumberRules, Types};

use super::{CALL_COST, Generator};

/// Up to this many literals, comparing with each is quicker than a `Set`.
const COMPARED: usize = 12;

/// Whether `===` can tell it from other values.
pub(super) fn is_comparable(value: &Value) -> bool {
    !matches!(value, Value::Array(_) | Value::Object(_))
}

/// The number as JavaScript prints it, if it is one. The core reads a JavaScript number as it prints, and
/// printing keeps order, so that comparing with this is exact.
fn as_double(number: &Number) -> Option<Number> {
    Number::from_f64(number.to_f64()).filter(|nearest| nearest == number)
}

pub(super) fn all(tests: Vec<String>) -> String {
    if tests.is_empty() { "true".into() } else { format!("({})", tests.join("&&")) }
}

pub(super) fn any(tests: Vec<String>) -> String {
    if tests.is_empty() { "false".into() } else { format!("({})", tests.join("||")) }
}

/// The tests that `count` is in the range.
pub(super) fn within(range: Count, count: &str) -> Vec<String> {
    let min = (range.min > 0).then(|| format!("{count}>={}", range.min));
    min.into_iter().chain(range.max.map(|max| format!("{count}<={max}"))).collect()
}

impl Generator<'_> {
    /// Whether `v` has one of the node's types and literals, and keeps its rules for numbers and strings.
    pub(super) fn scalar(&mut self, id: NodeId, v: &str) -> String {
        let node = &self.graph[id];
        if let Some(values) = &node.values {
            return self.literals(node, values, v);
        }
        let whole = node.types.contains(Types::FOREIGN);
        let mut cases = Vec::new();
        let mut case = |types: Types, is_kind: String, rules: Vec<String>| {
            let allowed = node.types.overlaps(types);
            // A node that takes foreign values is written as what it rules out.
            match (whole, allowed) {
                (false, true) => cases.push(all([vec![is_kind], rules].concat())),
                (true, true) if !rules.is_empty() => cases.push(format!("(!({is_kind})||{})", all(rules))),
                (true, false) => cases.push(format!("!({is_kind})")),
                _ => {}
            }
        };
        let strings = node.string.as_ref().map(|rules| self.string(id, rules, v));
        case(Types::STRING, format!(r#"typeof {v}==="string""#), strings.unwrap_or_default());
        let mut numbers = node.number.as_ref().map_or(Vec::new(), |rules| number(id, rules, v));
        let mut is_number = format!("isFinite({v})");
        match node.types & Types::NUMBER {
            Types::INTEGER if !whole => is_number = format!("isInteger({v})"),
            Types::INTEGER => numbers.insert(0, format!("isInteger({v})")),
            Types::FRACTION => numbers.insert(0, format!("!isInteger({v})")),
            _ => {}
        }
        case(Types::NUMBER, is_number, numbers);
        case(Types::BOOLEAN, format!(r#"typeof {v}==="boolean""#), Vec::new());
        case(Types::NULL, format!("{v}===null"), Vec::new());
        case(Types::ARRAY, format!("isArray({v})"), Vec::new());
        case(Types::OBJECT, format!("isRecord({v})"), Vec::new());
        if whole { all(cases) } else { any(cases) }
    }

    fn literals(&mut self, node: &Node, values: &Literals, v: &str) -> String {
        let mut allowed = Vec::new();
        for value in values.iter().filter(|&value| node.types.contains(Types::of(value))) {
            let keeps_rules = match (value, &node.number, &node.string) {
                (Value::Number(number), Some(rules), _) => Ok(rules.allows(number)),
                (Value::String(text), _, Some(rules)) => rules.allows(text),
                _ => Ok(true),
            };
            match keeps_rules {
                Ok(true) => allowed.push(value),
                Ok(false) => {}
                Err(_) => return "bail()".into(),
            }
        }
        self.one_of(allowed, v)
    }

    /// Whether `v` is one of some scalars.
    pub(super) fn one_of(&mut self, values: Vec<&Value>, v: &str) -> String {
        let written = values.into_iter().filter_map(|value| match value {
            Value::Number(number) => as_double(number).map(|it| it.to_string()),
            _ => Some(value.to_string()),
        });
        let written: Vec<_> = written.collect();
        if written.len() <= COMPARED {
            return any(written.iter().map(|value| format!("{v}==={value}")).collect());
        }
        format!("{}.has({v})", self.constant(format!("new Set([{}])", written.join(","))))
    }
}

fn number(id: NodeId, rules: &NumberRules, v: &str) -> Vec<String> {
    let core = format!("(fuel-={CALL_COST},allowsNumber({},{v}))", id.index());
    let Some((bounds, divisors)) = exact_number_tests(rules, v) else { return vec![core] };
    let divisors = (!divisors.is_empty()).then(|| format!("(isSafeInteger({v})?{}:{core})", all(divisors)));
    bounds.into_iter().chain(divisors).collect()
}

/// One test for each bound, and one for each divisor that holds for safe integers. There are none if JavaScript's
/// arithmetic would not be exact.
pub(super) fn exact_number_tests(rules: &NumberRules, v: &str) -> Option<(Vec<String>, Vec<String>)> {
    let bound = |bound: &Bound, relation: &str| {
        Some(format!("{v}{relation}{} {}", if bound.exclusive { "" } else { "=" }, as_double(&bound.limit)?))
    };
    let bounds = rules.min.iter().map(|it| bound(it, ">")).chain(rules.max.iter().map(|it| bound(it, "<")));
    let divisors = rules.multiple_of.iter().map(|it| Some(format!("{v}%{}===0", it.to_integer::<u32>()?)));
    Some((bounds.collect::<Option<_>>()?, divisors.collect::<Option<_>>()?))
}
