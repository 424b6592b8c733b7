//! One spelling for the JSON of a listed tool.

use callpact::Value;
use callpact::document::Tool;
use callpact::json::Object;

use super::normalized;

/// The keywords whose value is a list in which order means nothing.
const UNORDERED: [&str; 3] = ["required", "type", "enum"];
/// The keywords that hold schemas by name.
const NAMED_SCHEMAS: [&str; 6] =
    ["properties", "patternProperties", "dependentSchemas", "dependencies", "$defs", "definitions"];
/// The keywords that hold a schema or a list of them.
const SCHEMAS: [&str; 15] = [
    "additionalItems",
    "additionalProperties",
    "allOf",
    "anyOf",
    "contains",
    "else",
    "if",
    "items",
    "not",
    "oneOf",
    "prefixItems",
    "propertyNames",
    "then",
    "unevaluatedItems",
    "unevaluatedProperties",
];

/// What only MCP's tools have: a title, and whether a call must ask for a task.
pub(crate) fn mcp_members(tool: &Tool) -> impl Iterator<Item = (&'static str, Value)> {
    let member = |key| Some((key, normalized(tool.original.get(key).filter(|it| !it.is_null())?)));
    ["title", "execution"].into_iter().filter_map(member)
}

/// The same JSON Schema, with nothing left in it that depends on an order which means nothing.
pub(crate) fn canonical_schema(schema: &Value) -> Value {
    let mut schema = normalized(schema);
    sort_lists(&mut schema);
    schema
}

fn sort_lists(schema: &mut Value) {
    if let Value::Array(schemas) = schema {
        for schema in schemas {
            sort_lists(schema);
        }
    }
    for (keyword, value) in schema.as_object_mut().into_iter().flat_map(Object::iter_mut) {
        match value {
            Value::Array(items) if UNORDERED.contains(&keyword) => {
                items.sort_by_cached_key(|item| (item.as_number().cloned(), item.to_string()));
            }
            Value::Object(named) if NAMED_SCHEMAS.contains(&keyword) => {
                for (_, schema) in named.iter_mut() {
                    sort_lists(schema);
                }
            }
            _ if SCHEMAS.contains(&keyword) => sort_lists(value),
            _ => {}
        }
    }
}
