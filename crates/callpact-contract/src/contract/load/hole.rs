//! Holes as they are written.

use super::fields::{Field, Read};
use crate::contract::{Hole, Pointer};

/// The keys that a hole shares with the steps. A hole fails the gate whatever they say.
const SHARED: [&str; 3] = ["when", "name", "otherwise"];

/// The hole that `entry` of a `migrate` list is, if it is one.
pub(super) fn written_hole(entry: &Field) -> Read<Option<Hole>> {
    let Some(body) = entry.get("hole") else { return Ok(None) };
    entry.only_keys(&[&["hole"][..], &SHARED].concat())?;
    let decide = match body.value.as_str() {
        Some(words) => words,
        None => {
            body.only_keys(&[&["at", "decide", "candidates"][..], &SHARED].concat())?;
            body.required("decide")?.text()?
        }
    };
    let at = body.get("at").map_or(Ok(Pointer::default()), |at| at.pointer())?;
    let name = match body.get("name").or_else(|| entry.get("name")) {
        Some(name) => name.name()?.to_owned(),
        None => Hole::default_name(&at),
    };
    Ok(Some(Hole { name, place: entry.path.clone(), at, decide: decide.to_owned() }))
}
