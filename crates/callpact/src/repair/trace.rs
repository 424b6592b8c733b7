//! Events for `tracing`. They hold codes and the schema's own keys, and nothing that the model wrote.

use tracing::Level;

use crate::json::{Path, Segment};
use crate::{Accepted, Outcome, Schema};

pub(super) fn report(schema: &Schema, outcome: &Outcome<'_>) {
    match outcome {
        Ok(accepted) => report_repairs(schema, accepted),
        Err(refusal) if tracing::enabled!(target: "callpact::parse", Level::INFO) => {
            for error in refusal.errors() {
                let (code, path) = (error.code.as_str(), schema.loggable_path(&error.path));
                tracing::info!(target: "callpact::parse", code, path, "refused");
            }
        }
        _ => {}
    }
}

pub(super) fn report_repairs(schema: &Schema, accepted: &Accepted<'_>) {
    if tracing::enabled!(target: "callpact::parse", Level::DEBUG) {
        for repair in accepted.repairs() {
            let (code, path) = (repair.code.as_str(), schema.loggable_path(&repair.path));
            tracing::debug!(target: "callpact::parse", code, path, "repaired");
        }
    }
}

impl Schema {
    /// `path` as a JSON Pointer that is safe to log: a key that the schema does not declare is `*`.
    pub fn loggable_path(&self, path: &Path) -> String {
        let vocabulary = self.vocabulary();
        let mask = |segment: &Segment| match segment {
            Segment::Key(key) if !vocabulary.has_exactly(key) => "*".into(),
            _ => segment.clone(),
        };
        path.iter().map(mask).collect::<Path>().to_pointer()
    }
}
