//! Properties of reading text.

use callpact::check::{Top, Walk};
use callpact::json::SyntaxErrorKind::{Depth, DuplicateKey, Exponent};
use callpact::json::{MAX_DEPTH, Number, utf8};
use callpact::reply::{Offer, Toolset};
use callpact::schema::pool_intersections;
use callpact::{Accepted, Outcome, ParseOptions, Schema, Unknown, Value};

use crate::{halves, schema};

/// The scanner takes the text that serde_json takes, with the same meaning.
pub fn scanner(input: &[u8]) {
    let theirs = serde_json::from_slice::<serde_json::Value>(input);
    match (utf8(input).and_then(str::parse::<Value>), theirs) {
        (Ok(ours), Ok(theirs)) => {
            // Of a key given twice, they keep the last spelling and we the first.
            let same = |text: String| {
                serde_json::from_str::<serde_json::Value>(&text).is_ok_and(|it| alike(&it, &theirs))
            };
            assert!(same(ours.to_string()) && same(format!("{ours:#}")), "{ours} is not {theirs}");
        }
        (Ok(_), Err(error)) => {
            let their_limit =
                ["out of range", "recursion limit"].iter().any(|it| error.to_string().contains(it));
            assert!(their_limit || input.starts_with("\u{feff}".as_bytes()), "{error}");
        }
        (Err(error), Ok(_)) => assert!(matches!(error.kind, DuplicateKey | Depth | Exponent), "{error}"),
        (Err(_), Err(_)) => {}
    }
}

fn alike(a: &serde_json::Value, b: &serde_json::Value) -> bool {
    use serde_json::Value::{Array, Number, Object};
    match (a, b) {
        (Number(a), Number(b)) => {
            a.as_f64().zip(b.as_f64()).is_some_and(|(a, b)| (a - b).abs() <= a.abs() * 1e-15)
        }
        (Array(a), Array(b)) => a.len() == b.len() && a.iter().zip(b).all(|(a, b)| alike(a, b)),
        (Object(a), Object(b)) => {
            a.keys().eq(b.keys()) && a.values().zip(b.values()).all(|(a, b)| alike(a, b))
        }
        _ => a == b,
    }
}

fn shown(outcome: Outcome<'_>) -> Value {
    outcome.map_or_else(|refusal| refusal.to_json(), |accepted| accepted.to_json())
}

/// Options that vary with the input.
fn options(input: &[u8]) -> ParseOptions {
    let policies = [Unknown::Strip, Unknown::Keep, Unknown::Strip, Unknown::Reject, Unknown::Forward];
    let (destructive, defaults) = (input.len().is_multiple_of(3), input.len().is_multiple_of(2));
    ParseOptions {
        unknown: policies[input.len() % policies.len()],
        destructive,
        defaults,
        ..ParseOptions::default()
    }
}

/// A schema gives the same results before and after it is compiled.
pub fn tiers(input: &[u8]) {
    let (source, text) = halves(input);
    let Some(schema) = schema(source) else { return };
    let options = options(input);
    // As text, so that the order of keys counts.
    let results =
        || [schema.validate(text), schema.parse_with(text, &options)].map(|it| shown(it).to_string());
    let interpreted = results();
    for _ in 0..2 {
        assert_eq!(results(), interpreted);
    }
    for accepted in [schema.validate(text), schema.parse_with(text, &options)].into_iter().flatten() {
        assert_eq!(Value::read(&accepted.json(), MAX_DEPTH).as_ref(), Ok(accepted.value()));
    }
    let Some(value) = crate::json(text).filter(has_only_host_numbers) else { return };
    if schema.passes_value(HostValue(&value)) {
        assert_eq!(schema.check(&value), Ok(None));
    }
    if schema.fits_value(HostValue(&value), &options) {
        let parsed = schema.parse_value(value.clone(), &options).map(Accepted::into_parts);
        assert_eq!(parsed, Ok((value, Vec::new())));
    }
}

/// A value as a binding hands it to the compiled program.
#[derive(Clone, Copy)]
struct HostValue<'a>(&'a Value);

impl<'a> Walk<'a> for HostValue<'a> {
    fn top(self) -> Top<'a> {
        match self.0 {
            Value::Null => Top::Null,
            Value::Bool(flag) => Top::Bool(*flag),
            Value::Number(number) => {
                number.as_str().parse().map_or(Top::Float(number.to_f64()), Top::Integer)
            }
            Value::String(text) => Top::String(text),
            Value::Array(_) => Top::Array,
            Value::Object(_) => Top::Object,
        }
    }

    fn items(self) -> impl Iterator<Item = Self> {
        self.0.as_array().unwrap_or_default().iter().map(Self)
    }

    fn members(self) -> impl Iterator<Item = (&'a str, Self)> {
        self.0
            .as_object()
            .into_iter()
            .flat_map(|members| members.iter().map(|(key, value)| (key, Self(value))))
    }
}

/// Whether an `i64` or a float stands for each number.
fn has_only_host_numbers(value: &Value) -> bool {
    match value {
        Value::Number(number) => {
            number.as_str().parse::<i64>().is_ok()
                || Number::from_f64(number.to_f64()).as_ref() == Some(number)
        }
        Value::Array(items) => items.iter().all(has_only_host_numbers),
        Value::Object(members) => members.values().all(has_only_host_numbers),
        _ => true,
    }
}

/// What `parse` accepts is valid and parses to itself, and no change goes unreported.
pub fn repair(input: &[u8]) {
    let (source, text) = halves(input);
    let Some(schema) = schema(source) else { return };
    let options = options(input);
    let (value, repairs) = match schema.parse_with(text, &options) {
        Ok(accepted) => accepted.into_parts(),
        Err(refusal) => return assert!(!refusal.feedback().is_empty()),
    };
    if schema.graph().converts() {
        return;
    }
    let pooled = Schema::from(pool_intersections(schema.graph()).into_owned());
    assert_eq!(pooled.check(&value), Ok(None), "{value}");
    if repairs.is_empty() {
        assert_eq!(utf8(text).and_then(str::parse).as_ref(), Ok(&value));
    }
    let again = schema.parse_with(&value.to_string(), &options).map(Accepted::into_parts);
    assert_eq!(again, Ok((value, Vec::new())));
}

/// Where a stream is split changes neither what it shows nor its result.
pub fn streams(input: &[u8]) {
    let (source, text) = halves(input);
    let Some(schema) = schema(source) else { return };
    let tools = Toolset::new([Offer::new("f", schema.clone())]).expect("one tool");
    let results = |size: usize| {
        let (mut plain, mut events) = (schema.stream(), tools.stream());
        for chunk in text.chunks(size) {
            plain.push(chunk);
            events.push_sse(chunk);
            _ = (plain.partial(), events.partial_calls().count());
        }
        let partial = plain.partial().map(|partial| partial.to_json());
        (shown(plain.finish(&ParseOptions::default())), partial, events.finish().to_json())
    };
    let whole = results(usize::MAX);
    assert_eq!(whole.0, shown(schema.parse(text)));
    assert_eq!(results(1 + input.len() % 7), whole);
    let reply = tools.read(text);
    assert_eq!(reply.to_json()["ok"], reply.is_ok().into());
}
