//! A name and then its arguments in JSON, with no mark between them.
//!
//! That is what is left of Mistral's and DeepSeek's calls once a server has dropped their tokens. GLM-4 and
//! Functionary 3.2 write it so too, with the name on a line of its own.

use super::{Format, Found, Look};
use crate::reply::written::cursor::Cursor;

/// DeepSeek V3 writes this before the name.
const TYPE: &str = "function";

pub(super) const FORMAT: Format = Format { wrappers: &[], words: &[TYPE], read };

fn read<'t>(cursor: &mut Cursor<'t>) -> Option<Found<'t>> {
    let start = cursor.at;
    let name = cursor.tool_name().or_else(|| {
        cursor.go_back(start);
        cursor.eat(TYPE).then(|| cursor.tool_name())?
    })?;
    let end_of_name = cursor.at;
    let touches = cursor.sees("{");
    if !touches && cursor.wrapper.is_none() {
        let before = cursor.text[..start].trim_end_matches(">>>");
        let starts_line = before.is_empty() || before.ends_with(['\n', '`']);
        if !(starts_line && (cursor.sees("\n") || cursor.sees(" {"))) {
            return None;
        }
    }
    cursor.space();
    cursor.fence();
    if !cursor.eat("{") {
        return None;
    }
    cursor.space();
    // After a colon it is the end of a longer head, such as `declaration:search{query:…}`.
    let is_object =
        cursor.peek().is_none_or(|next| b"\"'}".contains(&next)) || cursor.text[..start].ends_with(':');
    if !is_object && cursor.wrapper.is_none() {
        return None;
    }
    // Style sheets and TeX are full of names with empty braces, as in `@media print{}`, `.now{}` and `\now{}`.
    let is_empty = cursor.wrapper.is_none() && cursor.sees("}");
    let before = &cursor.text[..start];
    let is_class = before.strip_suffix('.').is_some_and(|it| it.is_empty() || it.ends_with([' ', '\n']));
    let is_medium = before.trim_end_matches(' ').ends_with("@media");
    if is_empty && (is_class || is_medium || before.ends_with(['\\', '@', '#', '$'])) {
        return None;
    }
    cursor.go_back(end_of_name);
    // A heading and a sample look the same as a name and its arguments on separate lines.
    let look = if touches || cursor.wrapper.is_some() { Look::of(cursor) } else { Look::Code };
    Some(Found::json_call(name, cursor.fenced_json_arguments(), look))
}
