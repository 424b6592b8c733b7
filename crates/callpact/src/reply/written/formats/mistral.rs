//! Mistral: `[TOOL_CALLS]N[ARGS]{…}`, with `[CALL_ID]id` before `[ARGS]` in Small 3.2.
//!
//! The older `[TOOL_CALLS][{"name": N, "arguments": {…}}, …]` is this wrapper around Hermes's objects.

use super::{Format, Found, Look, Wrapper};
use crate::reply::written::cursor::Cursor;

pub(super) const FORMAT: Format =
    Format { wrappers: &[Wrapper::without_end("[TOOL_CALLS]")], words: &[], read };

fn read<'t>(cursor: &mut Cursor<'t>) -> Option<Found<'t>> {
    let name = cursor.tool_name()?;
    let has_id = cursor.eat("[CALL_ID]");
    if has_id {
        cursor.name();
    }
    if !cursor.eat("[ARGS]") && !has_id {
        return None;
    }
    Some(Found::json_call(name, cursor.json_arguments(), Look::Marked))
}
