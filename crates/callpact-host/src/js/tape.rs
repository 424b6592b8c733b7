//! Values on their way to JavaScript, which `tape.ts` puts together.
//!
//! A tape is a JSON list of entries, each of which makes one value, and the last of which is the result:
//! `["json", value]`, `["slot", number]`, `["bigint", digits]`, `["array", entry…]` and
//! `["object", key, entry…]`, where a symbol's key is in a list.
//! So big integers stay exact, and what did not change keeps its identity.

use std::collections::HashMap;
use std::fmt::Write;

use callpact::check::{Input, View, show};
use callpact::json::{Number, write_string};
use callpact::schema::with_stack;
use callpact::{Code, Error, Path, Refusal, Value};

use crate::js::input::JsValue;
use crate::js::numbers::{BigNumbers, JsNumber, unsafe_integer};
use crate::js::session::Session;
use crate::js::symbols;

struct Tape {
    text: String,
    entries: usize,
    big: BigNumbers,
    path: Path,
    /// The entry of each array or object, so that shared parts stay shared.
    written: HashMap<usize, usize>,
}

/// The tape of a report, a schema or anything else that is not to be acted on.
pub fn report(value: Value) -> String {
    of_value(value, BigNumbers::Report).expect("a report has a form for every number")
}

/// The tape of a value to act on, or the refusal of a number that JavaScript cannot hold.
pub fn of_value(value: Value, big: BigNumbers) -> Result<String, Refusal> {
    if big.is_plain(&value) {
        return Ok(format!(r#"[["json",{value}]]"#));
    }
    of(&JsValue::from_value(value), big, &Path::root())
}

/// The tape of `value`, which stands at `path`.
pub(crate) fn of(value: &JsValue, big: BigNumbers, path: &Path) -> Result<String, Refusal> {
    let mut tape = Tape { text: String::new(), entries: 0, big, path: path.clone(), written: HashMap::new() };
    tape.value(value)?;
    Ok(tape.text + "]")
}

fn came_as_double(number: &Number) -> bool {
    Session::with(|session| session.doubles.contains(number)).unwrap_or(false)
}

impl Tape {
    fn entry(&mut self, kind: &str, rest: impl std::fmt::Display) -> usize {
        let lead = if self.entries == 0 { '[' } else { ',' };
        _ = write!(self.text, r#"{lead}["{kind}"{rest}]"#);
        self.entries += 1;
        self.entries - 1
    }

    fn json(&mut self, value: impl Into<Value>) -> usize {
        self.entry("json", format_args!(",{}", value.into()))
    }

    fn value(&mut self, value: &JsValue) -> Result<usize, Error> {
        if let Some(slot) = value.slot {
            return Ok(self.entry("slot", format_args!(",{slot}")));
        }
        let mut parts = String::new();
        let kind = match value.view() {
            View::Null | View::Foreign(_) => return Ok(self.json(Value::Null)),
            View::Bool(flag) => return Ok(self.json(flag)),
            View::String(text) => return Ok(self.json(text)),
            View::Number(number) => {
                return match self.big.form(number) {
                    JsNumber::Number => Ok(self.json(number.clone())),
                    JsNumber::BigInt(_) if self.big == BigNumbers::Exact && came_as_double(number) => {
                        Err(unsafe_integer(self.path.clone()))
                    }
                    JsNumber::BigInt(digits) => Ok(self.entry("bigint", format_args!(r#","{digits}""#))),
                    JsNumber::Unheld if self.big == BigNumbers::Report => Ok(self.json(number.as_str())),
                    JsNumber::Unheld => {
                        let expected = "a number that JavaScript can hold without rounding";
                        Err(Error::new(Code::Limit, self.path.clone(), expected, show(value)))
                    }
                };
            }
            _ if self.written.contains_key(&value.identity()) => return Ok(self.written[&value.identity()]),
            View::Array(items) => {
                for (index, item) in items.iter().enumerate() {
                    self.path.push(index);
                    self.part(item, &mut parts)?;
                }
                "array"
            }
            View::Object(members) => {
                for (key, member) in members.iter() {
                    parts.push(',');
                    let is_symbol =
                        symbols::is_symbol(key) && Session::with(|it| it.has_symbol_keys()) == Some(true);
                    parts.extend(is_symbol.then_some('['));
                    write_string(key, &mut parts);
                    parts.extend(is_symbol.then_some(']'));
                    self.path.push(key);
                    self.part(member, &mut parts)?;
                }
                "object"
            }
        };
        let entry = self.entry(kind, parts);
        self.written.insert(value.identity(), entry);
        Ok(entry)
    }

    /// Writes the part at the end of the path, and steps back out of it.
    fn part(&mut self, part: &JsValue, parts: &mut String) -> Result<(), Error> {
        let entry = with_stack(|| self.value(part))?;
        self.path.pop();
        _ = write!(parts, ",{entry}");
        Ok(())
    }
}
