//! The line of a schema file that a change is about.
//!
//! A change has a path in a value. The path is followed through the text of a JSON Schema or a definition, with its
//! branches and its references within the file. Where it leads no further, as for a removed key or into another
//! file, the last place that it reached is taken.

use callpact::document::Document;
use callpact::json::Segment;
use callpact::{Path, Value};

/// The most subschemas that are looked at for one step.
const MOST_PARTS: usize = 1000;

/// The line of the place `path` in the values of the schema that stands at `start`.
pub(super) fn line_of(document: &Document, start: &Path, path: &Path) -> usize {
    let top = document.value();
    let mut places = vec![start.clone()];
    for step in path.iter() {
        let inner: Vec<_> = (parts(top, start, &places).iter())
            .flat_map(|part| inner_places(part, step))
            .filter(|place| top.at(place).is_some())
            .collect();
        if inner.is_empty() {
            break;
        }
        places = inner;
    }
    // A YAML block starts on the line after its key.
    let offset = document.locate(&places[0]).start;
    let before = document.text().get(..offset).unwrap_or_default().trim_end();
    document.line_of(if before.ends_with(':') { before.len() } else { offset })
}

/// `places`, and the subschemas that apply to the same value.
fn parts(top: &Value, start: &Path, places: &[Path]) -> Vec<Path> {
    let (mut found, mut next) = (places.to_vec(), 0);
    while let Some(place) = found.get(next).filter(|_| next < MOST_PARTS).cloned() {
        next += 1;
        let Some(schema) = top.at(&place) else { continue };
        let mut beside = vec![place.join("then"), place.join("else")];
        for keyword in ["allOf", "anyOf", "oneOf"] {
            beside.extend(
                (0..schema[keyword].as_array().map_or(0, <[_]>::len)).map(|at| place.join(keyword).join(at)),
            );
        }
        if let Some(pointer) = schema["$ref"].as_str().and_then(|it| it.strip_prefix('#')) {
            let keys = pointer.split('/').skip(1).map(|key| key.replace("~1", "/").replace("~0", "~"));
            beside.push(keys.fold(start.clone(), |path, key| path.join(key.as_str())));
        }
        beside.retain(|it| top.at(it).is_some() && !found.contains(it));
        found.extend(beside);
    }
    found
}

/// Where the schema at `place` may describe what lies one `step` further in.
fn inner_places(place: &Path, step: &Segment) -> Vec<Path> {
    let is_definition =
        place.iter().any(|it| *it == "def".into()) && place.iter().all(|it| *it != "properties".into());
    match step {
        Segment::Key(key) if key == "*" && is_definition => vec![place.join(0), place.clone()],
        Segment::Key(key) if key == "*" => vec![place.join("items"), place.join("additionalProperties")],
        Segment::Key(key) if is_definition => {
            vec![place.join(key.as_str()), place.join(format!("{key}?").as_str())]
        }
        Segment::Key(key) => vec![place.join("properties").join(key.as_str())],
        index => [place.join("prefixItems"), place.join("items"), place.clone()]
            .map(|it| it.join(index.clone()))
            .into(),
    }
}
