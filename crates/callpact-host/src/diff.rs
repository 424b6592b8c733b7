//! Diffs and snapshots.

use callpact::json_schema::Import;
use callpact::{Schema, Value};
use callpact_analysis::diff::{AcceptedIds, Diff, HOST_CHECKS, Objects, Verdict};
use callpact_analysis::snapshot::Snapshot;

use crate::{Options, Result};

fn objects(options: &Options) -> Result<Objects> {
    Ok(if options.is_set("exact")? { Objects::Exact } else { Objects::AsParsed })
}

/// The ids under `accept`, each of whose items is an id or the text of a file of them.
fn accepted(options: &Options) -> Result<AcceptedIds> {
    Ok(AcceptedIds::read(&options.texts("accept")?.join("\n")))
}

/// The form that `--json` prints, with the `text` for people.
fn report(mut json: Value, text: String) -> Value {
    if let Some(members) = json.as_object_mut() {
        members.insert("text", text.into());
    }
    json
}

/// The report on the change from one schema to another.
///
/// A witness that would have to pass the program's own checks leaves the verdict `unknown`. So the program
/// is asked: `takes` runs its old or its new schema on a value, and gives nothing if that threw.
pub fn schemas(
    old: &Schema,
    new: &Schema,
    options: Options,
    takes: impl Fn(Age, &Value) -> Option<bool>,
) -> Result<Value> {
    let is_output = options.is_set("outputs")?;
    let accepted = accepted(&options)?;
    let objects = options.read_all(objects)?;
    let compare = if is_output { Diff::of_outputs_accepting } else { Diff::accepting };
    let mut diff = compare(old, new, objects, &accepted);
    let is_unknown = |verdict: &Verdict| matches!(verdict, Verdict::Unknown { .. });
    let is_open = is_unknown(&diff.backward) || is_unknown(&diff.forward);
    if is_open && !is_output && (has_host_checks(old) || has_host_checks(new)) {
        let unchecked = Diff::between(&without_host_checks(old), &without_host_checks(new), objects);
        for (verdict, candidate, from, to) in [
            (&mut diff.backward, unchecked.backward, Age::Old, Age::New),
            (&mut diff.forward, unchecked.forward, Age::New, Age::Old),
        ] {
            if let Verdict::No { witness } = &candidate
                && is_unknown(verdict)
                && takes(from, witness) == Some(true)
                && takes(to, witness) == Some(false)
            {
                *verdict = candidate;
            }
        }
    }
    Ok(report(diff.to_json(), diff.to_string()))
}

/// One of the two schemas that are compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Age {
    /// The schema before the change.
    Old,
    /// The schema after it.
    New,
}

fn has_host_checks(schema: &Schema) -> bool {
    let graph = schema.graph();
    graph.ids().any(|id| graph[id].notes.as_ref().is_some_and(|notes| notes.extra.contains_key(HOST_CHECKS)))
}

fn without_host_checks(schema: &Schema) -> Schema {
    schema.map_nodes(|id, builder| {
        if let Some(notes) = &mut builder[id].notes {
            notes.extra.remove(HOST_CHECKS);
        }
    })
}

/// The report on the change from one list of tools to another.
pub fn tools(old: &Value, new: &Value, options: Options) -> Result<Value> {
    let (accepted, objects) = (accepted(&options)?, options.read_all(objects)?);
    let diff = Snapshot::read(old)?.diff_accepting(&Snapshot::read(new)?, objects, &Import::new(), &accepted);
    Ok(report(diff.to_json(), diff.to_string()))
}

/// The text of the snapshot file for a list of tools.
pub fn snapshot(list: &Value) -> Result<String> {
    Ok(Snapshot::read(list)?.to_text())
}
