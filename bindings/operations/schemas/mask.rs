//! What is sensitive in a schema.

use callpact::mask::{Mask, Pointer};
use callpact_operation::operation;

use crate::Handle;
use crate::fault::{Result, misuse};
use crate::held::Held;

/// The mask of a schema with these sensitive paths, if anything in it is sensitive.
#[operation]
pub fn schema_mask(schema: &Handle, sensitive: Vec<String>) -> Result<Option<Held<Mask>>> {
    let paths =
        sensitive.iter().map(|path| path.parse().map_err(misuse)).collect::<Result<Vec<Pointer>>>()?;
    let mask = if paths.is_empty() { schema.mask().cloned() } else { Some(Mask::new(schema, &paths)) };
    Ok(mask.map(Held::new))
}
