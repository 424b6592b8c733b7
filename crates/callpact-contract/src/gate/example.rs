//! From a value in the middle of a migration to an input that may lead to it.
//!
//! Nothing here has to be right: each input is tried before it is shown.

use callpact::json::Segment;
use callpact::{Code, Error, Schema, Value};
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
