//! The side of a schema that `diff` and contracts compare.

use callpact_host::js;
use callpact_operation::operation;

use crate::Handle;
use crate::held::Held;
use crate::text::Json;

#[operation]
pub fn compared_side(schema: &Handle, functions: Json) -> Handle {
    Held::new(js::compared_side(schema, &functions.0))
}
