//! The `jsonschema` crate's prover, for what the search leaves undecided. Its API is experimental,
//! so that no other module names it.
//!
//! It cannot be interrupted. It is therefore given only a few small questions, and only ones that
//! it reads as we do: no formats, no callbacks, and no numbers that it would round.

use callpact::Value;
use callpact::json::Number;
use callpact::schema::Types;
use jsonschema::canonical::Containment;
use serde_json::{Value as Json, json};

use super::Solver;
use super::sets::{Set, Sets, Span, Term};

/// The most rules in one question, and the most questions for one solver.
const RULES: usize = 48;
const QUESTIONS: usize = 8;
/// The longest pattern, and the largest size or count, in a question.
const LARGEST: u64 = 256;

impl Solver {
    /// Whether the complements in `set` are proved to cover the rest of it.
    pub(super) fn prover_shows_empty(&mut self, set: Set) -> bool {
        let parts = match self.sets.term(set) {
            Term::All(parts) if !set.is_complement() => parts.clone(),
            _ => vec![set],
        };
        let (outside, inside): (Vec<Set>, Vec<Set>) = parts.iter().partition(|part| part.is_complement());
        let (inner, outer) = (self.sets.all(inside), !self.sets.all(outside));
        let mut writer = Writer { sets: &self.sets, rules_left: RULES };
        let question = writer.write(inner).zip(writer.write(outer)).filter(|_| self.prover_calls < QUESTIONS);
        self.prover_calls += usize::from(question.is_some());
        question.is_some_and(|(inner, outer)| covers(&outer, &inner))
    }
}

fn covers(outer: &Json, inner: &Json) -> bool {
    let (Ok(outer), Ok(inner)) = (jsonschema::canonicalize(outer), jsonschema::canonicalize(inner)) else {
        return false;
    };
    matches!(outer.covers(&inner), Ok(Containment::Yes))
}

struct Writer<'s> {
    sets: &'s Sets,
    rules_left: usize,
}

impl Writer<'_> {
    /// The set as JSON Schema, if it is small and can be written exactly.
    fn write(&mut self, set: Set) -> Option<Json> {
        self.rules_left = self.rules_left.checked_sub(1)?;
        let small = |count: u64| (count <= LARGEST).then_some(count);
        let plain = match self.sets.term(set) {
            Term::All(parts) if parts.is_empty() => return Some(json!(set == Set::ALL)),
            Term::All(parts) => {
                let parts: Option<Vec<_>> =
                    parts.iter().map(|part| self.write(part.signed_like(set))).collect();
                return Some(json!({ if set.is_complement() { "anyOf" } else { "allOf" }: parts? }));
            }
            Term::Type(types) if types.overlaps(Types::FRACTION) && !types.overlaps(Types::INTEGER) => {
                return None;
            }
            Term::Type(types) => json!({ "type": types.names().collect::<Vec<_>>() }),
            Term::Among(values) => {
                small(values.len() as u64)?;
                json!({ "enum": values.iter().map(scalar).collect::<Option<Vec<_>>>()? })
            }
            Term::Above { limit, exclusive } => {
                json!({ "type": "number", if *exclusive { "exclusiveMinimum" } else { "minimum" }: integer(limit)? })
            }
            Term::MultipleOf(divisor) => json!({ "type": "number", "multipleOf": integer(divisor)? }),
            Term::Size(Types::STRING, min) => json!({ "type": "string", "minLength": small(*min)? }),
            Term::Size(Types::ARRAY, min) => json!({ "type": "array", "minItems": small(*min)? }),
            Term::Size(_, min) => json!({ "type": "object", "minProperties": small(*min)? }),
            Term::Pattern(pattern) => {
                small(pattern.source().len() as u64)?;
                // The dialects differ on some classes and escapes.
                json!({ "type": "string", "pattern": Some(pattern.source()).filter(|it| !it.contains(['\\', '.']))? })
            }
            Term::Items { span: Span::WHOLE, of, count } => {
                json!({ "type": "array", "contains": self.write(*of)?, "minContains": small(*count)? })
            }
            Term::Unique => json!({ "type": "array", "uniqueItems": true }),
            Term::Key(key, value) => {
                json!({ "type": "object", "required": [key.as_str()], "properties": { key.as_str(): self.write(*value)? } })
            }
            Term::SomeKey { keys, value } => {
                let each = match (*keys, *value) {
                    (Set::ALL, value) => json!({ "additionalProperties": self.write(!value)? }),
                    (keys, Set::ALL) => json!({ "propertyNames": self.write(!keys)? }),
                    _ => return None,
                };
                return Some(if set.is_complement() { each } else { json!({ "not": each }) });
            }
            Term::Items { .. } | Term::Later(_) | Term::Format(_) | Term::Opaque(_) => return None,
        };
        Some(if set.is_complement() { json!({ "not": plain }) } else { plain })
    }
}

fn integer(number: &Number) -> Option<i32> {
    number.to_integer()
}

fn scalar(value: &Value) -> Option<Json> {
    match value {
        Value::Number(number) => integer(number).map(Json::from),
        Value::Array(_) | Value::Object(_) => None,
        _ => value.to_serde(),
    }
}
