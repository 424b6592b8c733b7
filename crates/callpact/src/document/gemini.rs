//! Gemini's own spelling of a schema.

use crate::json::{Number, Value};
use crate::schema::{Types, with_stack};

/// Field names as the Python library and protocol buffers write them, beside JSON Schema's.
const RENAMED: [(&str, &str); 10] = [
    ("any_of", "anyOf"),
    ("additional_properties", "additionalProperties"),
    ("min_items", "minItems"),
    ("max_items", "maxItems"),
    ("min_length", "minLength"),
    ("max_length", "maxLength"),
    ("min_properties", "minProperties"),
    ("max_properties", "maxProperties"),
    ("defs", "$defs"),
    ("ref", "$ref"),
];

/// The types by their numbers, which Google's older clients send in place of the names.
const TYPES: [&str; 8] =
    ["type_unspecified", "string", "number", "integer", "boolean", "array", "object", "null"];

/// Whether the schema names its type in capitals, as only Gemini does.
pub(super) fn has_capital_type(schema: &Value) -> bool {
    schema["type"].as_str().is_some_and(|name| name.bytes().all(|byte| byte.is_ascii_uppercase()))
}

/// The same schema in JSON Schema's spelling.
pub(super) fn to_json_schema(schema: &Value) -> Value {
    let Value::Object(members) = schema else { return schema.clone() };
    let inner = |schema| with_stack(|| to_json_schema(schema));
    let number = |value: &Value| {
        value.as_str().and_then(|it| it.parse::<Number>().ok()).map_or_else(|| value.clone(), Value::from)
    };
    let numbered = schema["type"].as_integer::<usize>().and_then(|number| TYPES.get(number).copied());
    let kind = schema["type"].as_str().or(numbered).map(str::to_ascii_lowercase);
    let numeric = kind.as_deref().and_then(Types::named).is_some_and(|types| Types::NUMBER.contains(types));
    let respelled = members.iter().filter_map(|(written, value)| {
        let renamed = RENAMED.iter().find(|(old, new)| *old == written && !members.contains_key(new));
        let key = renamed.map_or(written, |(_, new)| new);
        let value = match (key, value) {
            ("type", _) if kind.is_some() => kind.clone().filter(|kind| kind != "type_unspecified")?.into(),
            ("$ref", Value::String(to)) if written == "ref" => to.replacen("#/defs/", "#/$defs/", 1).into(),
            // Protocol buffers write 64-bit counts as strings, and Gemini has only strings in `enum`.
            ("minItems" | "maxItems" | "minLength" | "maxLength" | "minProperties" | "maxProperties", _) => {
                number(value)
            }
            ("enum", Value::Array(values)) if numeric => values.iter().map(number).collect(),
            ("items" | "additionalProperties", _) => inner(value),
            ("anyOf", Value::Array(branches)) => branches.iter().map(inner).collect(),
            ("properties" | "$defs", Value::Object(named)) => {
                Value::Object(named.iter().map(|(name, schema)| (name, inner(schema))).collect())
            }
            _ => value.clone(),
        };
        Some((key, value))
    });
    Value::Object(respelled.collect())
}
