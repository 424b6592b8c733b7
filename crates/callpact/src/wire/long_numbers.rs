//! Numbers that a local server may have changed before they arrived.
//!
//! llama.cpp's grammar ends a number after 16 digits, so a model that copies a longer identifier writes only its
//! start. Ollama also reads a tool's arguments as 64-bit floats, which rounds a longer one. Either way the result is a
//! valid number, and nothing in the reply tells it from one that the model meant. So such a number is refused
//! wherever the schema would also have taken one that it may have been made from.

use std::collections::HashSet;

use super::Wire;
use crate::check::{Code, Error, show};
use crate::json::{Number, Path, Segment, Value};
use crate::mask::members;
use crate::schema::view::{SchemaView, Shape};
use crate::schema::with_stack;
use crate::{Accepted, Refusal};

/// The most digits that llama.cpp lets a model write before a decimal point.
const MOST_DIGITS: usize = 16;
/// From here on, a 64-bit float stands for more than one integer.
const LEAST_ROUNDED: f64 = 9_007_199_254_740_992.0;

const EXPECTED: &str = "a number of under 16 digits, since the server changes longer ones (a schema that needs \
    them must make them strings, or integers with a bound of over 16 digits)";

/// What a server does to a number of more than 16 digits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum LongNumbers {
    Kept,
    Cut,
    CutOrRounded,
}

impl LongNumbers {
    fn may_have_changed(self, number: &Number) -> bool {
        let text = number.as_str().trim_start_matches('-');
        let digits = text.bytes().take_while(u8::is_ascii_digit).count();
        match self {
            Self::Kept => false,
            Self::Cut => digits == MOST_DIGITS,
            // From 22 digits on, Ollama writes an exponent.
            Self::CutOrRounded => {
                digits >= MOST_DIGITS
                    || (has_long_number(text.as_bytes()) && number.to_f64().abs() >= LEAST_ROUNDED)
            }
        }
    }

    /// Other numbers that the server would have turned into `number`: a longer one, and a neighbour.
    fn possible_originals(self, number: &Number) -> Vec<Value> {
        let whole = number.as_str().split(['.', 'e', 'E']).next().unwrap_or_default();
        let mut originals = vec![format!("{whole}0")];
        let float = number.to_f64();
        if self == Self::CutOrRounded && float.is_finite() && float.abs() >= LEAST_ROUNDED {
            // Such a float is even, so that the next integer differs only in its last digit.
            let mut neighbour = format!("{float:.0}");
            let last = neighbour.pop().and_then(|digit| digit.to_digit(10)).unwrap_or_default();
            originals.push(format!("{neighbour}{}", last + 1));
        }
        originals.iter().map(|text| Value::Number(Number::known(text))).collect()
    }

    fn find_in<'v>(self, value: &'v Value, found: &mut HashSet<&'v str>) {
        if let Some(number) = value.as_number().filter(|number| self.may_have_changed(number)) {
            found.insert(number.as_str());
        }
        for (_, member) in members(value) {
            with_stack(|| self.find_in(member, found));
        }
    }
}

/// Whether `text` may hold a number that has been changed: it has many digits in a row, or an exponent as Ollama writes it.
pub(super) fn has_long_number(text: &[u8]) -> bool {
    has_many_digits(text) || text.windows(2).any(|pair| pair == b"e+")
}

fn has_many_digits(text: &[u8]) -> bool {
    text.split(|&byte| !byte.is_ascii_digit() && byte != b'.').any(|digits| digits.len() >= MOST_DIGITS)
}

/// Whether `number` is a short one such as `6.02e+23`, at a place that takes fractions, where no last digit is exact.
fn is_measurement(view: &SchemaView<'_>, shape: &Shape, number: &Number) -> bool {
    let float = number.to_f64();
    !has_many_digits(number.as_str().as_bytes())
        && (!float.is_finite() || view.allows(shape, &Value::Number(Number::known(&format!("{float:.0}.5")))))
}

/// Refuses `accepted` if the server may have changed one of its numbers.
pub(super) fn check(wire: &Wire, accepted: &Accepted) -> Result<(), Refusal> {
    let long_numbers = wire.target().table().long_numbers;
    if long_numbers == LongNumbers::Kept
        || accepted.source().is_some_and(|it| !has_long_number(it.as_bytes()))
    {
        return Ok(());
    }
    // A number that travels inside JSON text is a part of a string, which no server changes.
    let (value, mut doubtful) = (accepted.value(), HashSet::new());
    long_numbers.find_in(value, &mut doubtful);
    let sent = if doubtful.is_empty() { None } else { wire.encode(value).ok() };
    if let Some(sent) = &sent {
        doubtful.clear();
        long_numbers.find_in(sent, &mut doubtful);
    }
    if doubtful.is_empty() {
        return Ok(());
    }
    let view = wire.original().view();
    let fault = first_fault(long_numbers, &view, view.root(), value, &doubtful, &mut Path::root());
    fault.map_or(Ok(()), |it| Err(it.into()))
}

fn first_fault(
    long_numbers: LongNumbers,
    view: &SchemaView<'_>,
    shape: &Shape,
    value: &Value,
    doubtful: &HashSet<&str>,
    path: &mut Path,
) -> Option<Error> {
    if let Some(number) = value.as_number().filter(|number| doubtful.contains(number.as_str())) {
        if is_measurement(view, shape, number) {
            return None;
        }
        let originals = long_numbers.possible_originals(number);
        return originals
            .iter()
            .any(|original| view.allows(shape, original))
            .then(|| Error::new(Code::Ambiguous, path.clone(), EXPECTED, show(value)));
    }
    let length = value.as_array().map_or(0, <[_]>::len);
    let shape = view.settle(shape, value);
    for (segment, member) in members(value) {
        let inner = match &segment {
            Segment::Key(key) => view.member_named(shape, key),
            Segment::Index(index) => view.item(shape, member, *index, length),
        };
        path.push(segment);
        if let Some(fault) = with_stack(|| first_fault(long_numbers, view, inner, member, doubtful, path)) {
            return Some(fault);
        }
        path.pop();
    }
    None
}
