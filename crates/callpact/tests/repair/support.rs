//! Short ways to state what `parse` must do.

use callpact::{Outcome, ParseOptions, Schema, Value};

pub(crate) fn json(text: &str) -> Value {
    text.parse().unwrap_or_else(|error| panic!("{text}: {error}"))
}

pub(crate) fn import(schema: &Value) -> Schema {
    Schema::from_json_schema(schema).unwrap_or_else(|error| panic!("{schema}: {error}"))
}

pub(crate) fn schema(text: &str) -> Schema {
    import(&json(text))
}

/// The options of a case file's line.
pub(crate) fn options(options: &Value) -> ParseOptions {
    ParseOptions {
        unknown: options["unknown"].as_str().map(|name| name.parse().unwrap()).unwrap_or_default(),
        destructive: options["destructive"].as_bool().unwrap_or(false),
        read_only: options["read_only"].as_bool().unwrap_or(false),
        not_destructive: options["not_destructive"].as_bool().unwrap_or(false),
        defaults: options["defaults"].as_bool().unwrap_or(false),
        stop: options["stop"].as_str().map(String::from),
        normal_stops: (options["normal_stops"].as_array().into_iter().flatten())
            .map(|reason| reason.as_str().unwrap().into())
            .collect(),
        tool: options["tool"].as_str().map(String::from),
    }
}

/// The distinct codes of the repairs or errors, in order.
pub(crate) fn codes(outcome: &Outcome) -> Vec<&'static str> {
    let mut all: Vec<_> = match outcome {
        Ok(accepted) => accepted.repairs().iter().map(|repair| repair.code.as_str()).collect(),
        Err(refusal) => refusal.errors().iter().map(|error| error.code.as_str()).collect(),
    };
    let mut seen = std::collections::HashSet::new();
    all.retain(|code| seen.insert(*code));
    all
}

/// Asserts that an accepted value is valid, and parses to itself with no repair.
pub(crate) fn assert_settled(schema: &Schema, value: &Value, options: &ParseOptions, about: &str) {
    let text = value.to_string();
    assert!(schema.validate(&text).is_ok(), "{about}: {text} is not valid");
    let again =
        schema.parse_with(&text, options).unwrap_or_else(|refusal| panic!("{about}: {text}: {refusal}"));
    assert_eq!((again.value(), again.repairs()), (value, &[][..]), "{about}");
}
