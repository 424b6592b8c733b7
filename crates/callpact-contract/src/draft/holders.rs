//! Finding where a JSON Schema declares the keys of an object.

use std::collections::HashSet;

use callpact::json::Segment;
use callpact::{Path, Value};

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
pub fn holders(root: &Value, path: &[Segment], key: &str) -> Vec<Path> {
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
