//! The texts that go back to the model.

use super::{Repair, RepairCode};
use crate::check::Error;

pub(crate) fn feedback(errors: &[Error]) -> String {
    errors.iter().map(Error::message).collect::<Vec<_>>().join("\n")
}

pub(crate) fn notice(repairs: &[Repair]) -> Option<String> {
    let dropped = repairs.iter().filter(|repair| repair.code == RepairCode::DroppedKey);
    let keys: Vec<_> = dropped.map(|repair| repair.path.to_string()).collect();
    (!keys.is_empty()).then(|| format!("Ignored undeclared keys: {}.", keys.join(", ")))
}
