//! The rules that both bindings share.

use std::sync::Arc;

use callpact::schema::{Host, HostAnswer};
use callpact::{Code, ParseOptions, Path, Schema, Value};
use callpact_host::{HostError, Language, Options, converters, python, rounding};

fn json(text: &str) -> Value {
    text.parse().unwrap()
}

fn schema(text: &str) -> Schema {
    Schema::from_json_schema(&json(text)).unwrap()
}

#[test]
fn each_language_has_its_own_spelling_and_no_other() {
    let read = |text, language| Options::new(json(text), language).read_all(Options::parse);
    let (camel, snake) = (r#"{"readOnly": true}"#, r#"{"read_only": true}"#);
    assert!(read(camel, Language::JavaScript).unwrap().read_only);
    assert!(read(snake, Language::Python).unwrap().read_only);
    for (text, language, right) in
        [(snake, Language::JavaScript, "readOnly"), (camel, Language::Python, "read_only")]
    {
        assert!(matches!(read(text, language), Err(HostError::Type(message)) if message.contains(right)));
    }
}

#[test]
fn an_option_of_the_wrong_kind_is_never_read_as_the_default() {
    let read = |text| Options::new(json(text), Language::Python).read_all(Options::parse);
    assert_eq!(read(r#"{"stop": null}"#), Ok(ParseOptions::default()));
    for text in [r#"{"destructive": "yes"}"#, r#"{"normal_stops": "done"}"#, r#"{"normal_stops": [1]}"#] {
        assert!(matches!(read(text), Err(HostError::Type(_))), "{text}");
    }
    assert!(matches!(read(r#"{"unknown": "discard"}"#), Err(HostError::Value(_))));
}

#[test]
fn a_fraction_is_refused_only_if_rounding_breaks_a_rule() {
    let check = |rules, value| rounding::check_as_doubles(&schema(rules), &json(value));
    let value = "[0.30000000000000000001, 0.99999999999999999999]";
    let refusal = check(r#"{"items": {"exclusiveMaximum": 1}}"#, value).unwrap_err();
    assert_eq!((refusal.errors()[0].code, &refusal.errors()[0].path), (Code::Limit, &Path::root().join(1)));
    assert!(check(r#"{"items": {"maximum": 1}}"#, value).is_ok());
    assert!(check(r#"{"not": {"type": "integer"}}"#, "0.99999999999999999999").is_err());
}

#[test]
fn python_holds_what_its_limits_allow() {
    let holds = |text, max_digits| python::check_numbers(&json(text), max_digits).is_ok();
    assert!(holds("[-123, 1e300, 0.0, 0e999]", 3) && holds("1234", 0));
    assert!(!holds("1234", 3) && !holds("1e400", 0) && !holds(r#"{"a": 1e-400}"#, 0));
}

/// Takes an amount with a point, would guess at `null`, and refuses the rest.
#[derive(Debug)]
struct ToCents;

impl Host for ToCents {
    fn converts(&self) -> bool {
        false
    }

    fn call(&self, value: &Value, _path: &Path) -> HostAnswer<Value> {
        converters::reply(&json(match value {
            Value::String(text) if text.contains('.') => "[]",
            Value::Null => "null",
            _ => "[[]]",
        }))
    }
}

#[test]
fn a_converter_decides_what_is_repaired() {
    let marked = r#"{"type": "number", "x-converter": 0}"#;
    for member in [marked.to_owned(), format!(r#"{{"anyOf": [{marked}, {{"type": "boolean"}}]}}"#)] {
        let object = schema(&format!(r#"{{"type": "object", "properties": {{"cents": {member}}}}}"#));
        let object = converters::attach(&object, None, |_| Some(Arc::new(ToCents)));
        let parse = |sent| {
            object.parse(&format!(r#"{{"cents": {sent}}}"#)).ok().map(|it| it.value()["cents"].to_string())
        };
        assert_eq!(parse(r#""12.50""#).as_deref(), Some(r#""12.50""#));
        assert_eq!(parse(r#""12""#).as_deref(), Some("12"));
        assert_eq!(parse("null"), None);
    }
}
