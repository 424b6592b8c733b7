//! Diffs and snapshots.

use callpact::json_schema::Import;
use callpact::{Value, object};
use callpact_analysis::diff::{Diff, Objects};
use callpact_analysis::snapshot::Snapshot;
use napi_derive::napi;

use crate::fault::{Result, bad_schema};
use crate::options::Options;
use crate::text::Json;
use crate::{Handle, tape};

fn objects(options: &Options) -> Result<Objects> {
    Ok(if options.is_set("exact")? { Objects::Exact } else { Objects::AsParsed })
}

fn reported(json: Value, is_breaking: bool, text: String) -> String {
    tape::report(object! { "json" => json, "breaking" => is_breaking, "text" => text })
}

#[napi(catch_unwind)]
pub fn diff(old: &Handle, new: &Handle, options: Option<Json>) -> Result<String> {
    let options = Options::from(options);
    let compare = if options.is_set("outputs")? { Diff::of_outputs } else { Diff::between };
    let diff = compare(old, new, objects(&options)?);
    Ok(reported(diff.to_json(), diff.is_breaking(), diff.to_string()))
}

#[napi(catch_unwind)]
pub fn diff_tools(old: Json, new: Json, options: Option<Json>) -> Result<String> {
    let [old, new] = [old, new].map(|list| Snapshot::read(&list.0).map_err(bad_schema));
    let diff = old?.diff(&new?, objects(&options.into())?, &Import::new());
    Ok(reported(diff.to_json(), diff.is_breaking(), diff.to_string()))
}

/// The text of a snapshot file.
#[napi(catch_unwind)]
pub fn snapshot(list: Json) -> Result<String> {
    Snapshot::read(&list.0).map(|snapshot| snapshot.to_text()).map_err(bad_schema)
}
