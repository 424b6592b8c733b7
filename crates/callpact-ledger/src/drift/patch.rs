//! Adopting a key in a JSON Schema.

use std::collections::BTreeSet;

use callpact::{Path, Value, object};
pub(super) use callpact_contract::draft::holders;

/// The narrowest type that takes all of `types`, as a definition and as JSON Schema.
pub(super) fn infer(types: &BTreeSet<String>) -> (String, Value) {
    let wider = |name: &str| name.replace("number.integer", "number");
    // An empty array, whose items are unknown, is the only evidence of `never[]`.
    let is_implied = |name: &String| match name.as_str() {
        "never[]" => types.iter().any(|other| other != name && other.ends_with("[]")),
        _ if name.ends_with("[]") && name != "unknown[]" && types.contains("unknown[]") => true,
        _ => wider(name) != *name && types.contains(&wider(name)),
    };
    let names: Vec<_> =
        types.iter().filter(|name| !is_implied(name)).map(|name| name.replace("never", "unknown")).collect();
    let schema = match &names[..] {
        [only] => json_schema(only),
        names => object! { "anyOf" => names.iter().map(|name| json_schema(name)).collect::<Value>() },
    };
    (names.join(" | "), schema)
}

fn json_schema(name: &str) -> Value {
    match name.strip_suffix("[]") {
        Some("unknown") => object! { "type" => "array" },
        Some(item) => object! { "type" => "array", "items" => json_schema(item) },
        None => object! { "type" => name.trim_start_matches("number.") },
    }
}

/// Declares `key` in each of `holders`, and gives the operations of JSON Patch that do the same.
pub(super) fn adopt(root: &mut Value, holders: &[Path], key: &str, schema: &Value) -> Vec<Value> {
    let add = |holder: &Path| {
        let properties = holder.join("properties");
        root.at_mut(&properties)?.as_object_mut()?.insert(key, schema.clone());
        Some(
            object! { "op" => "add", "path" => properties.join(key).to_pointer(), "value" => schema.clone() },
        )
    };
    holders.iter().filter_map(add).collect()
}
