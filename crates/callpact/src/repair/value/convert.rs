//! A scalar that stands for something else.

use super::ValueReading;
use super::branch::settle;
use super::lone::is_one_item;
use super::respell::is_same_choice;
use super::walk::{Decoded, ValuePlace, ValueWalk, address};
use crate::check::{Code, Error, Quotes, list, show};
use crate::json::{Number, Path, Value};
use crate::repair::text::{read_encoded, starts_encoded};
use crate::repair::{Level, RepairCode};
use crate::schema::Types;
use crate::schema::spelling::fold;
use crate::schema::view::Shape;

/// Whether `digits` may be an identifier that has been through a float, as `1e5` and `755.0` may.
///
/// One or two digits before `.0` are how a version is written.
fn may_be_float_form(digits: &str) -> bool {
    let is_version = |major: &str| major.len() <= 2 && !major.starts_with('-');
    digits.contains(['e', 'E']) || digits.strip_suffix(".0").is_some_and(|whole| !is_version(whole))
}

impl<'a> ValueWalk<'a> {
    pub(super) fn scalar(&mut self, shape: &'a Shape, value: &'a Value, place: ValuePlace) -> ValueReading {
        if self.stage.allows(shape, value) {
            return ValueReading::default();
        }
        let names = self.stage.declared_names(shape);
        let takes = |types| names.wanted.overlaps(types);
        // A value of a type that is allowed is out of range, and no other branch rescues it.
        let is_foreign = !shape.kinds.overlaps(Types::of(value));
        let replaced = |code, new: Value| ValueReading::replacing(code, value, new);
        let refusing = |code, expected: &str| {
            ValueReading::refusing(Error::new(code, Path::root(), expected, show(value)))
        };
        let mut readings = Vec::new();
        let mut is_lone = place.may_wrap
            && takes(Types::ARRAY)
            && (is_foreign || value.as_str().is_some() && !names.strings.is_empty());
        match value {
            Value::Number(number) if takes(Types::STRING) && is_foreign => {
                if may_be_float_form(number.as_str()) {
                    return refusing(Code::Domain, "a string, written in quotes");
                }
                readings.push(replaced(RepairCode::NumberToString, number.as_str().into()));
            }
            Value::String(text) => {
                match names.strings.get(&fold(text)).map(Vec::as_slice) {
                    Some([name])
                        if is_same_choice(
                            text,
                            name,
                            names.strings.values().flatten().map(|it| it.as_str()),
                        ) =>
                    {
                        readings.push(replaced(RepairCode::EnumSpelling, name.clone().into()));
                    }
                    Some(names) => {
                        let names = list(names.iter().map(|name| Value::from(name.clone()).to_string()));
                        return refusing(Code::Ambiguous, &format!("exactly {names}, if that is meant"));
                    }
                    None => {}
                }
                if let (true, Ok(number)) = (takes(Types::NUMBER), text.parse::<Number>()) {
                    // Where no fraction is allowed, `"25.000"` may be 25 or 25,000, and `"12e3"` may be a code.
                    if text.contains(['.', 'e', 'E']) && number.is_integer() && !self.takes_fractions(shape) {
                        return refusing(Code::Ambiguous, "an integer, written as bare digits");
                    }
                    readings.push(replaced(RepairCode::StringToNumber, number.into()));
                }
                if takes(Types::NULL) && self.spells_null(shape, value) {
                    readings.push(replaced(RepairCode::StringToNull, Value::Null));
                }
                if let (true, "true" | "True" | "TRUE" | "false" | "False" | "FALSE") =
                    (takes(Types::BOOLEAN), text.as_str())
                {
                    readings.push(replaced(RepairCode::StringToBoolean, text.starts_with(['t', 'T']).into()));
                }
                if takes(Types::OBJECT | Types::ARRAY) && starts_encoded(text) {
                    readings.push(self.encoded(shape, value, text, place));
                }
                // A whole answer that is a string is more likely a remark than an item.
                is_lone =
                    is_lone && !place.is_root() && is_one_item(text, self.level) && !starts_encoded(text);
            }
            _ => {}
        }
        let conversions = readings.len();
        let mut readings: Vec<_> = readings.into_iter().map(|it| self.judged(shape, value, it)).collect();
        // "50" is as much out of range as 50 is.
        if is_lone && (conversions == 0 || readings.iter().any(|reading| !reading.refused)) {
            let reading = self.lone_item(shape, value, place);
            readings.push(self.judged(shape, value, reading));
        }
        // A refused conversion explains itself: "121" is too large, rather than not a number.
        settle(value, readings).unwrap_or_else(|mut refused| {
            if conversions == 1 { refused.swap_remove(0) } else { ValueReading::default() }
        })
    }

    fn takes_fractions(&self, shape: &'a Shape) -> bool {
        let graph = self.stage.graph();
        let mut divisors =
            shape.parts.iter().filter_map(|&part| graph[part].number.as_ref()).flat_map(|it| &it.multiple_of);
        shape.kinds.overlaps(Types::FRACTION) && !divisors.any(Number::is_integer)
    }

    fn encoded(&mut self, shape: &'a Shape, value: &'a Value, text: &str, place: ValuePlace) -> ValueReading {
        match self.decode(value, text, place) {
            Ok((_, repairs))
                if self.level == Level::Destructive
                    && repairs.iter().any(|it| it.code == RepairCode::Comment) =>
            {
                let expected = "written out in full and without comments, as this call cannot be undone";
                let error = Error::new(Code::Syntax, Path::root(), expected, "a string with a comment");
                ValueReading::refusing(error.quoting(Quotes::Nothing))
            }
            Ok((inner, repairs)) => {
                let mut reading = ValueReading::replacing(RepairCode::DecodedString, value, inner.clone());
                for repair in repairs.iter() {
                    reading.note(repair.code, repair.path.clone(), repair.was.clone());
                }
                reading.then(self.repair(shape, inner, place))
            }
            Err(error) if matches!(error.code, Code::DuplicateKey | Code::Limit) => {
                ValueReading::refusing(error)
            }
            Err(_) => ValueReading::default(),
        }
    }

    /// The object or array in `value`, which is the string `text`.
    pub(super) fn decode(&mut self, value: &'a Value, text: &str, place: ValuePlace) -> Decoded<'a> {
        if let Some(known) = self.decoded.get(&address(value)) {
            return known.clone();
        }
        let depth = self.stage.limits.depth().saturating_sub(place.depth);
        let decoded = match read_encoded(text, depth, &mut self.budget) {
            Ok(read) => Ok((self.keep(read.value), read.repairs.into())),
            Err(flaw) => {
                // The offset is one in the string, and not in the input.
                let mut error = flaw.to_error();
                error.offset = None;
                Err(error)
            }
        };
        self.decoded.insert(address(value), decoded.clone());
        decoded
    }
}
