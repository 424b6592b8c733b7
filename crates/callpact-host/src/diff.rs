//! Diffs and snapshots.

use callpact::json_schema::Import;
use callpact::{Schema, Value};
use callpact_analysis::diff::{Diff, Objects};
use callpact_analysis::snapshot::Snapshot;

use crate::{Options, Result};

fn objects(options: &Options) -> Result<Objects> {
    Ok(if options.is_set("exact")? { Objects::Exact } else { Objects::AsParsed })
}

/// The form that `--json` prints, with whether it is `breaking` and the `text` for people.
fn report(mut json: Value, is_breaking: bool, text: String) -> Value {
    if let Some(members) = json.as_object_mut() {
        members.insert("breaking", is_breaking.into());
        members.insert("text", text.into());
    }
    json
}

/// The report on the change from one schema to another.
pub fn schemas(old: &Schema, new: &Schema, options: Options) -> Result<Value> {
    let compare = if options.is_set("outputs")? { Diff::of_outputs } else { Diff::between };
    let diff = compare(old, new, options.read_all(objects)?);
    Ok(report(diff.to_json(), diff.is_breaking(), diff.to_string()))
}

/// The report on the change from one list of tools to another.
pub fn tools(old: &Value, new: &Value, options: Options) -> Result<Value> {
    let diff = Snapshot::read(old)?.diff(&Snapshot::read(new)?, options.read_all(objects)?, &Import::new());
    Ok(report(diff.to_json(), diff.is_breaking(), diff.to_string()))
}

/// The text of the snapshot file for a list of tools.
pub fn snapshot(list: &Value) -> Result<String> {
    Ok(Snapshot::read(list)?.to_text())
}
