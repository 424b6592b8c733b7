//! `<invoke name="N"><parameter name="K">VALUE</parameter></invoke>`, inside `<function_calls>`.
//!
//! Each tag may have a prefix, such as Muse's `atem:`. Ordinary XML can look alike, so outside a wrapper
//! only a tool's name makes it a call.

use super::WrapperKind::{List, Ordinary};
use super::elements::Marks;
use super::{Format, Found, Look, Wrapper};
use crate::reply::written::arguments::{Argument, Arguments};
use crate::reply::written::cursor::Cursor;
use crate::reply::written::flaw::Flaw;

const CALLS: Wrapper = Wrapper::new(List, "<function_calls>", "</function_calls>");
const ORDINARY_CALLS: Wrapper = Wrapper::new(Ordinary, "<tool_calls>", "</tool_calls>");
/// The header of a message that holds such calls.
pub(super) const MESSAGE: Wrapper = Wrapper::without_end("<|message|>");

pub(super) const FORMAT: Format = Format { wrappers: &[], words: &[], read };

fn read<'t>(cursor: &mut Cursor<'t>) -> Option<Found<'t>> {
    let is_closing = cursor.eat_any(&["</", "<"])? == "</";
    let start = cursor.at;
    // The space is what is left of DeepSeek V4.1's prefix, once its token is dropped.
    if !cursor.eat(" ") && (cursor.word().is_empty() || !cursor.eat(":")) {
        cursor.go_back(start);
    }
    let prefix = &cursor.text[start..cursor.at];
    let wrapper = match cursor.eat_any(&["function_calls>", "tool_calls>", "calls>", "tool_call>"]) {
        Some("function_calls>") => &CALLS,
        Some("tool_call>") if ["", "seed:", "minimax:"].contains(&prefix) => return None,
        Some(_) => &ORDINARY_CALLS,
        None if is_closing => return None,
        None => return call(cursor, prefix, false),
    };
    Some(if is_closing { Found::Closes(wrapper.kind) } else { Found::Opens(wrapper) })
}

/// Reads a call from after the `prefix` of its first tag. If that `is_marked`, any name will do.
pub(super) fn call<'t>(cursor: &mut Cursor<'t>, prefix: &str, is_marked: bool) -> Option<Found<'t>> {
    let name = cursor.eat("invoke").then(|| cursor.attribute("name"))?.unwrap_or_default();
    let is_call = is_marked || cursor.wrapper.is_some() || cursor.is_offered(name);
    is_call.then(|| Found::call(name, arguments(cursor, prefix), Look::Marked))
}

fn arguments<'t>(cursor: &mut Cursor<'t>, prefix: &str) -> Result<Arguments<'t>, Flaw> {
    let marks = Marks {
        argument: &format!("<{prefix}parameter name="),
        end_of_value: &format!("</{prefix}parameter>"),
        end_of_call: &format!("</{prefix}invoke>"),
    };
    cursor.expect(">")?;
    cursor.space();
    if cursor.sees("{") {
        let json = cursor.json_arguments()?;
        return cursor.expect(marks.end_of_call).map(|()| Arguments::Json(json.into()));
    }
    marks.members(cursor, |cursor| {
        cursor.go_back(cursor.at - "name=".len());
        let key = cursor.attribute("name").ok_or_else(|| cursor.unexpected())?;
        let is_string = cursor.attribute("string");
        cursor.expect(">")?;
        let value = marks.value(cursor)?;
        match is_string {
            Some("true") => Ok((key, Argument::String(value))),
            Some("false") => Ok((key, Argument::Json(value))),
            Some(_) => Err(Flaw::Malformed),
            None => Ok((key, Argument::Raw(value))),
        }
    })
}
