//! Kimi K2: `<|tool_call_begin|>functions.N:0<|tool_call_argument_begin|>{…}<|tool_call_end|>`.
//!
//! The call's id is the only place that has the tool's name.

use super::{Format, Found, Look, Wrapper, WrapperKind};
use crate::reply::written::cursor::Cursor;

const PREFIX: &str = "functions.";

pub(super) const FORMAT: Format = Format {
    wrappers: &[
        Wrapper::new(WrapperKind::List, "<|tool_calls_section_begin|>", "<|tool_calls_section_end|>"),
        Wrapper::new(WrapperKind::List, "<|tool_call_section_begin|>", "<|tool_call_section_end|>"),
    ],
    words: &[PREFIX],
    read,
};

fn read<'t>(cursor: &mut Cursor<'t>) -> Option<Found<'t>> {
    if !cursor.eat("<|tool_call_begin|>") {
        return without_tokens(cursor);
    }
    cursor.space();
    let id = cursor.name();
    let name = id.strip_prefix(PREFIX).unwrap_or(id);
    let json = cursor.expect("<|tool_call_argument_begin|>").and_then(|()| {
        let json = cursor.json_arguments()?;
        cursor.expect("<|tool_call_end|>").map(|()| json)
    });
    Some(Found::json_call(before_number(name).unwrap_or(name), json, Look::Marked))
}

/// Reads `functions.N:0{…}`, which is what a server that drops the tokens leaves.
fn without_tokens<'t>(cursor: &mut Cursor<'t>) -> Option<Found<'t>> {
    let name = before_number(cursor.eat(PREFIX).then(|| cursor.name())?)?;
    cursor.space();
    cursor.sees("{").then(|| Found::json_call(name, cursor.json_arguments(), Look::Marked))
}

fn before_number(id: &str) -> Option<&str> {
    let (name, number) = id.rsplit_once(':')?;
    (!number.is_empty() && number.bytes().all(|byte| byte.is_ascii_digit())).then_some(name)
}
