//! DSML, of DeepSeek V3.2 and V4: [`invoke`] with `｜DSML｜` at the start of each tag's name.
//!
//! `string="true"` marks a value as a string, and `string="false"` as JSON.

use super::{Format, Found, Wrapper, WrapperKind, invoke};
use crate::reply::written::cursor::Cursor;

const CALLS: Wrapper = Wrapper::new(WrapperKind::List, "<｜DSML｜tool_calls>", "</｜DSML｜tool_calls>");

pub(super) const FORMAT: Format = Format { wrappers: &[], words: &[], read };

fn read<'t>(cursor: &mut Cursor<'t>) -> Option<Found<'t>> {
    let is_closing = cursor.eat_any(&["</", "<"])? == "</";
    let start = cursor.at;
    if !(bars(cursor) && cursor.eat("DSML") && bars(cursor)) {
        return None;
    }
    cursor.eat(" ");
    let prefix = &cursor.text[start..cursor.at];
    match cursor.eat_any(&["function_calls>", "tool_calls>", "calls>"]) {
        Some(_) if is_closing => Some(Found::Closes(CALLS.kind)),
        Some(_) => Some(Found::Opens(&CALLS)),
        None if is_closing => None,
        None => invoke::call(cursor, prefix, true),
    }
}

/// Passes a bar. Models also double it, and write it in ASCII.
fn bars(cursor: &mut Cursor) -> bool {
    cursor.eat_any(&["｜｜", "｜", "||", "|"]).is_some()
}
