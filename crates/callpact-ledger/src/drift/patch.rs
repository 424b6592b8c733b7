//! Adopting a key in a JSON Schema.

use std::collections::{BTreeSet, HashSet};

use callpact::json::Segment;
use callpact::{Path, Value, object};

/// The place that a local `$ref` names.
fn referred(reference: &str) -> Option<Path> {
    let keys = reference.strip_prefix('#')?.split('/').skip(1);
    let decoded = |key| {
        percent_encoding::percent_decode_str(key).decode_utf8_lossy().replace("~1", "/").replace("~0", "~")
    };
    Some(keys.map(|key| Segment::Key(decoded(key).into())).collect())
}

/// `places`, and every subschema that applies to the same value.
fn with_parts(root: &Value, mut places: Vec<Path>) -> Vec<Path> {
    let (mut seen, mut found) = (HashSet::new(), Vec::new());
    while let Some(place) = places.pop() {
        let Some(schema) = root.at(&place).filter(|_| seen.insert(place.clone())) else { continue };
        places.extend(schema["$ref"].as_str().and_then(referred));
        places.extend(["then", "else"].map(|keyword| place.join(keyword)));
        for keyword in ["allOf", "anyOf", "oneOf"] {
            places.extend(
                (0..schema[keyword].as_array().map_or(0, <[_]>::len))
                    .map(|index| place.join(keyword).join(index)),
            );
        }
        found.push(place);
    }
    found
}

/// The subschemas that declare the keys of the object at `path` in a value, and lack `key`.
pub(super) fn holders(root: &Value, path: &[Segment], key: &str) -> Vec<Path> {
    let inner = |place: &Path, segment: &Segment| {
        let (own, others) = match segment {
            Segment::Key(key) => (place.join("properties").join(key.as_str()), "additionalProperties"),
            Segment::Index(index) => (place.join("prefixItems").join(*index), "items"),
        };
        if root.at(&own).is_some() { own } else { place.join(others) }
    };
    let mut places = with_parts(root, vec![Path::root()]);
    for segment in path {
        places = with_parts(root, places.iter().map(|place| inner(place, segment)).collect());
    }
    let lacks = |place: &Path| {
        root.at(place).and_then(|it| it["properties"].as_object()).is_some_and(|it| !it.contains_key(key))
    };
    places.retain(lacks);
    places.sort();
    places
}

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
