//! What `util.inspect` may show of an outcome.

use callpact::mask::Mask;
use callpact_operation::operation;

use crate::held::Held;
use crate::text::Json;

/// The JSON of an outcome's value, repairs and errors, masked.
#[operation]
pub fn masked(mask: &Held<Mask>, outcome: Json, version: Option<u32>) -> String {
    mask.outcome_json(&outcome.0, version).to_string()
}
