//! Llama 3: a bare `{"name": N, "parameters": {…}}`, perhaps after `<|python_tag|>`.
//!
//! A JSON answer looks the same, so only its keys and its name show that it is a call.

use super::{Format, Found, Wrapper};
use crate::reply::written::cursor::Cursor;
use crate::reply::written::json_call;

pub(super) const FORMAT: Format =
    Format { wrappers: &[Wrapper::without_end("<|python_tag|>")], words: &[], read };

fn read<'t>(cursor: &mut Cursor<'t>) -> Option<Found<'t>> {
    json_call::read(cursor)
}
