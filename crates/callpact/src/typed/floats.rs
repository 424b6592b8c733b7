//! Floats inside values that serde buffers.
//!
//! serde reads a flattened or tagged value before it knows the types inside, and later casts its
//! numbers with `as`. Only the schema knows where the floats are, so it is asked when a number has
//! gone by that one of them might not hold.

use std::sync::Arc;

use super::number::{Float, float_words, to_float};
use super::reader::UntypedNumbers;
use crate::json::{Path, Value};
use crate::schema::{Complaint, Host, HostAnswer, Step};
use crate::{Refusal, Schema};

#[derive(Clone)]
pub(super) struct FloatCheck {
    /// The schema, with a test on each float.
    strict: Schema,
    has_f32: bool,
}

#[derive(Debug)]
struct FloatRange(fn(&Value) -> HostAnswer<Value>);

impl Host for FloatRange {
    fn converts(&self) -> bool {
        false
    }

    fn call(&self, value: &Value, _path: &Path) -> HostAnswer<Value> {
        self.0(value)
    }
}

fn holds<F: Float>(value: &Value) -> HostAnswer<Value> {
    match value.as_number().map(to_float::<F>) {
        // serde takes the first variant that is a number and rounds, so a later branch must not save the value.
        Some(None) => HostAnswer::Abort(Complaint::must_be(&float_words::<F>())),
        _ => HostAnswer::Pass,
    }
}

impl FloatCheck {
    /// `None` if the schema marks no float, or has outputs that are not inputs.
    pub(super) fn of(schema: &Schema) -> Option<Self> {
        let graph = schema.graph();
        let format = |id| graph[id].notes.as_ref()?.extra.get("format")?.as_str();
        let floats: Vec<_> =
            graph.ids().filter(|&id| matches!(format(id), Some("float" | "double"))).collect();
        if floats.is_empty() || graph.converts() {
            return None;
        }
        let mut builder = graph.to_builder();
        let is_f32 = |id| format(id) == Some("float");
        for &id in &floats {
            builder[id].steps.push(Step::Host(Arc::new(FloatRange(if is_f32(id) {
                holds::<f32>
            } else {
                holds::<f64>
            }))));
        }
        let strict = Schema::from(builder.finish(graph.root()).ok()?).with_limits(schema.limits());
        Some(Self { strict, has_f32: floats.into_iter().any(is_f32) })
    }

    #[inline]
    pub(super) fn is_needed(&self, seen: UntypedNumbers) -> bool {
        seen.beyond_f64 || (seen.beyond_f32 && self.has_f32)
    }

    pub(super) fn check(&self, value: &Value) -> Result<(), Refusal> {
        self.strict.check(value).map(drop)
    }
}
