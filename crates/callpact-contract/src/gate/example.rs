//! From a value in the middle of a migration to an input that may lead to it.
//!
//! Nothing here has to be right: each input is tried before it is shown.

use std::collections::HashSet;

use callpact::json::Segment;
use callpact::{Code, Error, Path, Schema, Value};
use callpact_analysis::sample::sample_of;

use crate::contract::Step;

/// How often a value is checked and mended before it is taken as it is.
const MENDINGS: usize = 8;

/// A value of `source` that `steps` may turn into `value`.
pub(super) fn input_for(mut value: Value, steps: &[Step], source: &Schema) -> Value {
    for step in steps.iter().rev() {
        step.undo_roughly(&mut value);
        mend(&mut value, &step.before);
    }
    mend(&mut value, source);
    value
}

/// The most values that [`edge_cases`] gives.
const EDGE_CASES: usize = 500;

/// `samples`, each with one string made blank or one number made zero or negative. A schema that allows such
/// values has no bound there for a sample to reach, and they are what validators most often refuse.
pub(super) fn edge_cases(samples: &[Value]) -> Vec<Value> {
    let (mut cases, mut seen) = (Vec::new(), HashSet::new());
    let mut parts: Vec<_> = samples.iter().rev().map(|sample| (sample, Path::root(), sample)).collect();
    while let Some((sample, path, part)) = parts.pop().filter(|_| cases.len() < EDGE_CASES) {
        let edges: Vec<Value> = match part {
            Value::String(_) => vec!["".into(), " ".into()],
            Value::Number(_) => vec![0.into(), (-1).into()],
            Value::Array(items) => {
                parts.extend(items.iter().enumerate().map(|(index, item)| (sample, path.join(index), item)));
                continue;
            }
            Value::Object(members) => {
                parts.extend(members.iter().map(|(key, member)| (sample, path.join(key), member)));
                continue;
            }
            _ => continue,
        };
        if !seen.insert(path.to_pointer()) {
            continue;
        }
        for edge in edges {
            let mut case = sample.clone();
            if let Some(place) = case.at_mut(&path) {
                *place = edge;
            }
            cases.push(case);
        }
    }
    cases
}

/// Changes the parts of `value` that do not fit `schema`, and leaves the rest.
fn mend(value: &mut Value, schema: &Schema) {
    for _ in 0..MENDINGS {
        let Err(refusal) = schema.check(&*value) else { return };
        for error in refusal.errors() {
            mend_one(value, schema, error);
        }
    }
}

/// Removes or replaces the part that `error` is about. It is `None` if no replacement was found.
fn mend_one(value: &mut Value, schema: &Schema, error: &Error) -> Option<()> {
    let mut holder = error.path.clone();
    match (error.code, holder.pop()) {
        (Code::Undeclared, Some(Segment::Key(key))) => {
            _ = value.at_mut(&holder)?.as_object_mut()?.remove(&key)
        }
        (Code::Required, Some(Segment::Key(key))) => {
            value.at_mut(&holder)?.as_object_mut()?.insert(key, sample_of(schema, error.node?)?);
        }
        _ => *value.at_mut(&error.path)? = sample_of(schema, error.node?)?,
    }
    Some(())
}
