//! Hermes, Qwen2.5 and Qwen3: `<tool_call>{"name": N, "arguments": {…}}</tool_call>`.
//!
//! Other families put the same object, or a list of them, between marks of their own.

use super::WrapperKind::{Call, Ordinary};
use super::{Format, Found, Wrapper};
use crate::reply::written::cursor::Cursor;
use crate::reply::written::flaw::Flaw;
use crate::reply::written::json_call;

pub(super) const CLOSE: &str = "</tool_call>";

pub(super) const FORMAT: Format = Format {
    wrappers: &[
        Wrapper::new(Call, "<tool_call>", CLOSE),
        // Nemotron Nano, Command R7B, Phi-4-mini and Granite 3.
        Wrapper::new(Call, "<TOOLCALL>", "</TOOLCALL>"),
        Wrapper::new(Call, "<|START_ACTION|>", "<|END_ACTION|>"),
        Wrapper::new(Call, "<|tool_call|>", "<|/tool_call|>"),
        Wrapper::new(Ordinary, "<function_call>", "</function_call>"),
        Wrapper::new(Ordinary, "<tool_use>", "</tool_use>"),
        Wrapper::new(Ordinary, "<tools>", "</tools>"),
        Wrapper::new(Ordinary, "<json>", "</json>"),
    ],
    words: &[],
    read,
};

fn read<'t>(cursor: &mut Cursor<'t>) -> Option<Found<'t>> {
    let (close, rest) = (cursor.wrapper?.close, cursor.rest());
    let start = cursor.at;
    let found = json_call::read(cursor)?;
    // An object that is never closed most likely ends at the closing mark, and further calls may follow that.
    if let Found::Calls(calls, _) = &found
        && cursor.hit_end
        && calls.iter().any(|call| matches!(call.arguments, Err(Flaw::Json(_))))
        && let Some(length) = close.and_then(|close| rest.find(close))
    {
        cursor.go_back(start + length);
    }
    Some(found)
}
