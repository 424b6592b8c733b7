//! Numbers whose digits change on their way from or to a language's doubles.

use std::collections::HashSet;

use callpact::json::{Number, Segment};
use callpact::repair::RepairCode;
use callpact::schema::Bound;
use callpact::{Accepted, Code, Error, Path, Refusal, Schema, Value};

/// The numbers of an input that reached callpact as doubles. Another parser has read them, so their digits
/// need not be those that the model wrote: `3.10` has become `3.1`.
#[derive(Clone, Debug, Default)]
pub struct Doubles(HashSet<u64>);

impl Doubles {
    /// Adds one.
    pub fn insert(&mut self, double: f64) {
        self.0.insert(double.to_bits());
    }

    /// Adds each number in `value` that has a point or an exponent.
    pub fn insert_fractions_of(&mut self, value: &Value) {
        match value {
            Value::Number(number) if number.as_str().contains(['.', 'e', 'E']) => {
                self.insert(number.to_f64())
            }
            Value::Array(items) => {
                for item in items {
                    self.insert_fractions_of(item);
                }
            }
            Value::Object(members) => {
                for member in members.values() {
                    self.insert_fractions_of(member);
                }
            }
            _ => {}
        }
    }

    /// Whether `number` may have come from one of them.
    pub fn contains(&self, number: &Number) -> bool {
        !self.0.is_empty() && self.0.contains(&number.to_f64().to_bits())
    }

    /// Refuses a string that a repair made of one of them. `quoted` has the path and the number of each
    /// such repair.
    pub fn check_quoted<'a>(&self, quoted: impl Iterator<Item = (Path, &'a Value)>) -> Result<(), Refusal> {
        let guessed = quoted.filter(|(_, was)| was.as_number().is_some_and(|number| self.contains(number)));
        let errors: Vec<_> =
            guessed.map(|(path, _)| digits_lost(path, "a string, written in quotes")).collect();
        if errors.is_empty() { Ok(()) } else { Err(Refusal::new(errors)) }
    }
}

/// The path and the number of each repair that made a string of a number.
pub fn quoted_numbers<'a>(accepted: &'a Accepted<'_>) -> impl Iterator<Item = (Path, &'a Value)> {
    let quoted = accepted.repairs().iter().filter(|repair| repair.code == RepairCode::NumberToString);
    quoted.map(|repair| (repair.path.clone(), &repair.was))
}

pub(crate) fn digits_lost(path: Path, expected: &str) -> Error {
    Error::new(Code::Limit, path, expected, "a number whose digits may be lost")
}

/// The number that a program gets for a fraction, if that is another. An integer is exact or is refused.
pub(crate) fn rounded(number: &Number) -> Option<Number> {
    // A double holds any 15 digits.
    if number.as_str().len() <= f64::DIGITS as usize || number.is_integer() {
        return None;
    }
    Number::from_f64(number.to_f64()).filter(|nearest| nearest != number)
}

/// Whether the number that `text` writes is a fraction that no double prints as.
pub fn is_rounded(text: &str) -> bool {
    text.len() > f64::DIGITS as usize && text.parse().is_ok_and(|number| rounded(&number).is_some())
}

/// Whether JSON text has anything long enough to be a number that [`rounded`] changes.
pub(crate) fn may_hold_rounded(json: &str) -> bool {
    let ends_number = |byte: &u8| !matches!(byte, b'0'..=b'9' | b'.' | b'e' | b'E' | b'+' | b'-');
    json.as_bytes().split(ends_number).any(|run| run.len() > f64::DIGITS as usize)
}

/// Whether rounding a fraction can make a valid value invalid. Most schemas are spared the search for one.
///
/// Rounding keeps the order of numbers, so it cannot cross an inclusive bound that a double can hold.
pub fn rounding_matters(schema: &Schema) -> bool {
    let is_fragile = |bound: &Bound| bound.exclusive || bound.limit.as_str().len() > f64::DIGITS as usize;
    let graph = schema.graph();
    graph.ids().map(|id| &graph[id]).any(|node| {
        node.number.as_ref().is_some_and(|rules| {
            !rules.multiple_of.is_empty() || rules.min.iter().chain(&rules.max).any(is_fragile)
        }) || node
            .values
            .as_ref()
            .is_some_and(|values| values.iter().any(|it| find_number(it, &rounded).is_some()))
            || node.array.as_ref().is_some_and(|rules| rules.unique || rules.contains.is_some())
            || node
                .logic
                .as_ref()
                .is_some_and(|it| it.not.is_some() || it.one_of.is_some() || it.condition.is_some())
    })
}

/// Refuses an output of `schema` that would break its rules once each fraction is the nearest double, as
/// `0.99999999999999999999` breaks `< 1`.
pub fn check_as_doubles(schema: &Schema, output: &Value) -> Result<(), Refusal> {
    let Some((first, _)) = find_number(output, &rounded) else { return Ok(()) };
    let mut as_doubles = output.clone();
    round_fractions(&mut as_doubles);
    let outputs = schema.output_side().unwrap_or_else(|_| schema.clone());
    // An output that fails as it is shows that `outputs` is not exact, and says nothing about rounding.
    let refusal = match outputs.check(&as_doubles) {
        Err(refusal) if outputs.allows(output) => refusal,
        _ => return Ok(()),
    };
    let at_fault = &refusal.errors()[0].path;
    let inside = output.at(at_fault).and_then(|part| find_number(part, &rounded));
    let path = inside.map_or(first, |(rest, _)| at_fault.iter().chain(rest.iter()).cloned().collect());
    let expected = "a number that is still valid when rounded to 15 digits";
    let actual = output.at(&path).map(callpact::check::show).unwrap_or_default();
    Err(Error::new(Code::Limit, path, expected, actual).into())
}

fn round_fractions(value: &mut Value) {
    match value {
        Value::Number(number) => {
            if let Some(nearest) = rounded(number) {
                *number = nearest;
            }
        }
        Value::Array(items) => {
            for item in items {
                round_fractions(item);
            }
        }
        Value::Object(members) => {
            for (_, member) in members.iter_mut() {
                round_fractions(member);
            }
        }
        _ => {}
    }
}

/// The path of the first number for which `test` gives something, and what it gave.
pub(crate) fn find_number<T>(value: &Value, test: &impl Fn(&Number) -> Option<T>) -> Option<(Path, T)> {
    let inside = |segment: &dyn Fn() -> Segment, part| {
        let (rest, found) = find_number(part, test)?;
        Some((std::iter::once(segment()).chain(rest.iter().cloned()).collect(), found))
    };
    match value {
        Value::Number(number) => Some((Path::root(), test(number)?)),
        Value::Array(items) => items.iter().enumerate().find_map(|(at, item)| inside(&|| at.into(), item)),
        Value::Object(members) => members.iter().find_map(|(key, member)| inside(&|| key.into(), member)),
        _ => None,
    }
}
